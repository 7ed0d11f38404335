package policy

import (
	"cmp"
	"errors"
	"iter"
	"regexp"
	"slices"

	"cuelang.org/go/cue"

	"mcppol.dev/mcppol/schemas"
)

// Check is a group of rules that gets one verdict for each target of its kind.
type Check struct {
	ID, Summary string
	At          schemas.Location
	ForHosts    bool

	Rules, Observations                       []*Rule
	Errors, Skips, Compared, Unvouched, Notes []*Rule
}

// Demand is one thing that a policy enforces: a field of rule.#Enforce, the
// rule or check that it names, and its value.
type Demand struct {
	Field, Name, Value string
	At                 schemas.Location
}

// members yields a struct's regular fields, in order of appearance.
func members(v cue.Value) iter.Seq2[string, cue.Value] {
	return func(yield func(string, cue.Value) bool) {
		fields, _ := v.Fields()
		for fields != nil && fields.Next() {
			if !yield(fields.Selector().Unquoted(), fields.Value()) {
				return
			}
		}
	}
}

var plainID = regexp.MustCompile(`^[A-Za-z0-9][\w./-]*$`)

// readPackage adds what one evaluated package defines.
func (p *Policy) readPackage(in *inspector, v cue.Value) error {
	var problems []error
	for name, member := range members(v) {
		switch near := Suggest(name, []string{"checks", "enforce"}); {
		case name == "checks":
			problems = append(problems, isStruct(name, member))
			for id, value := range members(member) {
				check, err := in.readCheck(id, value)
				p.Checks, problems = append(p.Checks, check), append(problems, err)
			}
		case name == "enforce":
			problems = append(problems, isStruct(name, member), p.readDemands(member))
		case near != "" || name == "rules" || field(member, "rules").Exists() || field(member, "when").Exists():
			problems = append(problems, problemAt(member.Pos(), "%q would never run: rules go under checks: CHECK: rules%s", name, near))
		}
	}
	return errors.Join(problems...)
}

func isStruct(name string, v cue.Value) error {
	if err := v.Err(); err != nil {
		return describe(err)
	}
	if _, err := v.Fields(); err != nil || v.Kind() != cue.StructKind {
		return problemAt(v.Pos(), "%s must be a struct of named entries, and not depend on an item", name)
	}
	return nil
}

func (in *inspector) readCheck(id string, v cue.Value) (*Check, error) {
	c := &Check{ID: id, At: location(v.Pos())}
	groups := map[string]*[]*Rule{
		"rules": &c.Rules, "observations": &c.Observations, "errors": &c.Errors, "skips": &c.Skips,
		"compared": &c.Compared, "unvouched": &c.Unvouched, "notes": &c.Notes,
	}
	var problems []error
	var all []*Rule
	for group, member := range members(v) {
		if group == "summary" {
			c.Summary, _ = member.String()
			continue
		}
		if groups[group] == nil {
			problems = append(problems, problemAt(member.Pos(), "a check has no field %q%s", group, Suggest(group, shapes()["#Check"].names)))
			continue
		}
		problems = append(problems, isStruct(group, member))
		for name, value := range members(member) {
			r, err := in.compile(name, value)
			if err == nil {
				err = r.fits(group)
				*groups[group], all = append(*groups[group], r), append(all, r)
			}
			problems = append(problems, err)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return c, err
	}
	if len(all) == 0 || !plainID.MatchString(id) {
		return c, problemAt(v.Pos(), "check %q needs a rule, and an id of letters, digits and dashes", id)
	}
	c.ForHosts = all[0].ForHosts()
	if i := slices.IndexFunc(all, func(r *Rule) bool { return r.ForHosts() != c.ForHosts }); i >= 0 {
		return c, all[i].problem("would have check " + id + " judge both servers and hosts")
	}
	// Fallbacks go last, since they give way to the others.
	slices.SortStableFunc(c.Rules, func(a, b *Rule) int { return cmp.Compare(a.order(), b.order()) })
	return c, nil
}

func (r *Rule) order() int {
	if r.Fallback {
		return 1
	}
	return 0
}

// ForHosts reports whether the rule judges hosts, and not servers.
func (r *Rule) ForHosts() bool { return r.Kind == "host" || r.Kind == "canary" }

func (r *Rule) fits(group string) error {
	silent := group == "compared" || group == "unvouched"
	switch {
	case !plainID.MatchString(r.ID):
		return r.problem("needs an id of letters, digits and dashes")
	case group == "rules" && !slices.Contains(Severities, r.Severity):
		return r.problem(`needs a severity of "low", "medium", "high" or "critical"` + Suggest(r.Severity, Severities))
	case group != "rules" && r.Severity != "":
		return r.problem("has a severity but is under " + group + ", where it would fail nothing")
	case group != "rules" && group != "observations" && r.Kind != "server" && r.Kind != "host":
		return r.problem("is under " + group + ", so it must be a rule.#Server or rule.#Host")
	case !silent && !field(r.value, "message").Exists() && !field(r.value, "each").Exists():
		return r.problem("needs a message")
	}
	return nil
}

func (p *Policy) readDemands(enforce cue.Value) error {
	var problems []error
	add := func(field, name string, v cue.Value, into func(*Demand) *string) {
		demand := Demand{Field: field, Name: name, At: location(v.Pos())}
		text, err := v.String()
		if days, isCount := v.Uint64(); field == "maxWaiverDays" && isCount == nil && days > 0 {
			raw, _ := v.MarshalJSON()
			text, err = string(raw), nil
		} else if field == "maxWaiverDays" || err != nil {
			err = problemAt(v.Pos(), "enforce.%s holds the wrong kind of value", field)
		}
		*into(&demand) = text
		p.Demands, problems = append(p.Demands, demand), append(problems, err)
	}
	asName, asValue := func(d *Demand) *string { return &d.Name }, func(d *Demand) *string { return &d.Value }
	for name, member := range members(enforce) {
		switch name {
		case "require", "unwaivable":
			entries, err := member.List()
			for err == nil && entries.Next() {
				add(name, "", entries.Value(), asName)
			}
			problems = append(problems, describe(err))
		case "severity":
			problems = append(problems, isStruct(name, member))
			for rule, severity := range members(member) {
				add(name, rule, severity, asValue)
			}
		case "failOn", "maxWaiverDays":
			add(name, "", member, asValue)
		default:
			problems = append(problems, problemAt(member.Pos(), "enforce has no field %q%s", name, Suggest(name, shapes()["#Enforce"].names)))
		}
	}
	return errors.Join(problems...)
}
