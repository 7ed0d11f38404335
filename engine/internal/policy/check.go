package policy

import (
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

// Check is a group of rules that gets one verdict for each target of one kind.
// A policy's check that has rules for several kinds of target is one Check for each.
type Check struct {
	ID, Summary string
	At          schemas.Location
	Of          *item.TargetKind
	// definedIn is nil in a check from a snapshot.
	definedIn *pkg

	Rules, Observations                             []*Rule
	Errors, Skips, Compared, Unvouched, Gaps, Notes []*Rule
}

// groups returns the lists that the fields of rule.#Check fill.
func (c *Check) groups() map[string]*[]*Rule {
	return map[string]*[]*Rule{
		"rules": &c.Rules, "observations": &c.Observations, "errors": &c.Errors, "skips": &c.Skips,
		"compared": &c.Compared, "unvouched": &c.Unvouched, "gaps": &c.Gaps, "notes": &c.Notes,
	}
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
	// What stands under an `if` that cannot be decided would be left out without a word.
	problems := []error{describe(v.Err())}
	for name, member := range members(v) {
		near := Suggest(name, []string{"checks", "enforce"})
		switch {
		case name == "checks":
			problems = append(problems, p.readChecks(in, member))
		case name == "enforce":
			demands, err := readDemands(member)
			p.Demands = append(p.Demands, demands...)
			problems = append(problems, err)
		case name == "params":
		case strings.HasPrefix(name, "enforce") && !field(v, "enforce").Exists() && hasTerms(member):
			problems = append(problems, problemAt(member.Pos(), "%q would never be enforced: terms go under enforce", name))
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

func (p *Policy) readChecks(in *inspector, checks cue.Value) error {
	problems := []error{isStruct("checks", checks)}
	for id, v := range members(checks) {
		parts, err := in.readCheck(id, v)
		p.Checks = append(p.Checks, parts...)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// readCheck returns a check's parts, one for each kind of target.
func (in *inspector) readCheck(id string, v cue.Value) ([]*Check, error) {
	reader := checkReader{inspector: in, id: id, at: location(v.Pos())}
	problems := []error{describe(v.Err())}
	for group, member := range members(v) {
		problems = append(problems, reader.readGroup(group, member))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	if len(reader.parts) == 0 || !plainID.MatchString(id) {
		return nil, problemAt(v.Pos(), "check %q needs a rule, and an id of letters, digits and dashes", id)
	}
	for _, part := range reader.parts {
		if len(part.Rules) == 0 {
			return nil, problemAt(v.Pos(), "check %q has no rule for a %s, so it could never fail", id, part.Of.Name)
		}
		part.Summary = reader.summary
		part.Rules = fallbacksLast(part.Rules)
	}
	return reader.parts, nil
}

// fallbacksLast orders rules so that a fallback can give way to the others.
func fallbacksLast(rules []*Rule) []*Rule {
	var first, last []*Rule
	for _, r := range rules {
		if r.Fallback {
			last = append(last, r)
		} else {
			first = append(first, r)
		}
	}
	return append(first, last...)
}

type checkReader struct {
	*inspector
	id, summary string
	at          schemas.Location
	parts       []*Check
}

func (c *checkReader) readGroup(group string, v cue.Value) error {
	if group == "summary" {
		c.summary, _ = v.String()
		return nil
	}
	if new(Check).groups()[group] == nil {
		return problemAt(v.Pos(), "a check has no field %q%s", group, Suggest(group, shapes()["#Check"].names))
	}
	problems := []error{isStruct(group, v)}
	for id, value := range members(v) {
		problems = append(problems, c.readRule(group, id, value))
	}
	return errors.Join(problems...)
}

func (c *checkReader) readRule(group, id string, v cue.Value) error {
	r, err := c.compile(id, v)
	if err != nil {
		return err
	}
	if err := r.fits(group); err != nil {
		return err
	}
	if len(c.parts) > 0 && c.parts[0].Of.About != r.Kind.Of.About {
		return r.problem("would have check " + c.id + " judge both servers and hosts")
	}
	list := c.part(r.Kind.Of).groups()[group]
	*list = append(*list, r)
	return nil
}

func (c *checkReader) part(of *item.TargetKind) *Check {
	if i := slices.IndexFunc(c.parts, func(part *Check) bool { return part.Of == of }); i >= 0 {
		return c.parts[i]
	}
	part := &Check{ID: c.id, At: c.at, Of: of}
	c.parts = append(c.parts, part)
	return part
}

func (r *Rule) fits(group string) error {
	isCondition := group != "rules" && group != "observations"
	isSilent := group == "compared" || group == "unvouched"
	switch {
	case !plainID.MatchString(r.ID):
		return r.problem("needs an id of letters, digits and dashes")
	case group == "rules" && !slices.Contains(Severities, r.Severity):
		return r.problem(`needs a severity of "low", "medium", "high" or "critical"` + Suggest(r.Severity, Severities))
	case group != "rules" && r.Severity != "":
		return r.problem("has a severity but is under " + group + ", where it would fail nothing")
	case isCondition && !r.Kind.Whole:
		return r.problem("is under " + group + ", so it must be a rule.#Server, rule.#Config or rule.#Host")
	case !isSilent && !field(r.value, "message").Exists() && !field(r.value, "each").Exists():
		return r.problem("needs a message")
	}
	return nil
}
