package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

// Severities lists the severities in rising order.
var Severities = []string{"low", "medium", "high", "critical"}

func location(pos token.Pos) schemas.Location {
	return schemas.Location{Source: pos.Filename(), Line: pos.Line()}
}

// compile prepares one evaluated rule.
func (in *inspector) compile(id string, v cue.Value) (*Rule, error) {
	own := in.contentsOf(v)
	kind, err := own.kind(id, v)
	if err != nil {
		return nil, err
	}
	bodies := own.bodies
	whens := fieldsNamed(bodies, "when")
	switch {
	case len(whens) == 0:
		return nil, problemAt(v.Pos(), "rule %q has no `when`; write it as one plain field, outside any `if`", id)
	case len(whens) > 1:
		return nil, problemAt(whens[1].Pos(), "duplicate id: rule %q is also defined at %s", id, location(whens[0].Pos()))
	}
	r := &Rule{ID: id, Kind: kind, At: location(whens[0].Pos()), value: v, bodies: bodies, constant: Hit{}, copied: map[string]*copied{}}
	if err := in.declareLateItem(bodies, kind); err != nil {
		return nil, err
	}
	if kind.NeedsLive {
		r.note(item.Live, false)
	}
	if err := errors.Join(r.readTraits(own), in.compileWhen(r, own), in.compileHits(r, own)); err != nil {
		return nil, err
	}
	r.origin = in.originOf(r)
	return r, r.checkTraits()
}

// contents is what an evaluated rule holds. It is listed once, since CUE is slow both to list fields and to miss one.
type contents struct {
	names  []string
	fields map[string]cue.Value
	// bodies are the struct literals that the rule was unified from, known by the markers that the inspector put in them.
	bodies []*ast.StructLit
}

func (in *inspector) contentsOf(v cue.Value) contents {
	c := contents{fields: map[string]cue.Value{}}
	fields, _ := v.Fields(cue.Definitions(true))
	for fields != nil && fields.Next() {
		selector := fields.Selector()
		if selector.IsString() {
			c.names = append(c.names, selector.Unquoted())
			c.fields[selector.Unquoted()] = fields.Value()
			continue
		}
		number, marked := strings.CutPrefix(selector.String(), markerPrefix)
		if i, err := strconv.Atoi(number); marked && err == nil && i < len(in.bodies) {
			c.bodies = append(c.bodies, in.bodies[i])
		}
	}
	return c
}

// kind returns the kind of item that a rule is over, and refuses a field that such a rule does not have.
func (c contents) kind(id string, v cue.Value) (*item.Kind, error) {
	itemName, _ := v.LookupPath(cue.MakePath(cue.Def("item"))).String()
	kind := item.KindNamed(itemName)
	if kind == nil {
		return nil, problemAt(v.Pos(), "%q is not a rule: begin it with rule.#Tool &, rule.#Argument & or the like", id)
	}
	known := shapes()["#Rule"].names
	for _, name := range c.names {
		member := c.fields[name]
		switch {
		case name == kind.Name || slices.Contains(known, name):
		case item.KindNamed(name) != nil:
			return nil, problemAt(member.Pos(), "the item of rule %q is called %s, and not %s", id, kind.Name, name)
		default:
			return nil, problemAt(member.Pos(), "a rule has no field %q (a helper's name starts with _)%s", name, Suggest(name, known))
		}
	}
	return kind, nil
}

func (r *Rule) problem(what string) error {
	return fmt.Errorf("%s: rule %q %s", r.At, r.ID, what)
}

func (r *Rule) readTraits(own contents) error {
	traits := map[string]any{
		"severity": &r.Severity, "summary": &r.Summary, "details": &r.Details, "compares": &r.Compares, "warnUntil": &r.WarnUntil,
		"fallback": &r.Fallback, "beforeStart": &r.BeforeStart, "evenIfDisabled": &r.EvenIfDisabled,
	}
	for name, into := range traits {
		if v := own.fields[name]; v.Exists() && v.Decode(into) != nil {
			return r.problem("needs a constant of the right type for " + name)
		}
	}
	if r.Compares == "" {
		return nil
	}
	side, known := item.SideNamed[r.Compares]
	if !known || side == item.Live || r.Kind.Of == item.Configs || r.Kind.Of == item.Calls {
		return r.problem(`can compare only "declared" or "approved", and only of a server`)
	}
	r.note(side, false)
	return nil
}

// checkTraits needs to know what the rule reads.
func (r *Rule) checkTraits() error {
	isServerRule := r.Kind.Whole && r.Kind.Of == item.Servers
	readsListing := slices.Contains(r.Needs, item.Live) || slices.Contains(r.Needs, item.Declared)
	_, badDate := time.Parse(time.DateOnly, r.WarnUntil)
	switch {
	case r.BeforeStart && (!isServerRule || readsListing):
		return r.problem("has beforeStart, so it must be a server rule that reads neither live nor declared")
	case r.EvenIfDisabled && (!isServerRule || readsListing):
		return r.problem("has evenIfDisabled, so it must be a server rule that reads neither live nor declared")
	case r.WarnUntil != "" && badDate != nil:
		return r.problem(fmt.Sprintf("needs a date such as 2027-03-31 for warnUntil, and %q is not one", r.WarnUntil))
	}
	return nil
}

func (in *inspector) compileWhen(r *Rule, own contents) error {
	bodies := own.bodies
	for _, body := range bodies {
		for _, decl := range body.Elts {
			if _, conditional := decl.(*ast.Comprehension); conditional && !in.allowed[decl] && isBody(body) {
				return problemAt(decl.Pos(), "rule %q sets fields under `if` or `for`; write each as one expression, such as [if a {x}, y][0]", r.ID)
			}
		}
	}
	if own.fields["given"].Exists() {
		r.given = r.newQuestion()
		r.depend(in.usageOf(r.Kind, bodies, "given"), &r.given.reads)
	}
	r.when = r.newQuestion()
	r.depend(in.usageOf(r.Kind, bodies, "when"), &r.when.reads)
	if r.given.readsItem() || r.when.readsItem() {
		return nil
	}
	if _, err := own.fields["when"].Bool(); err != nil {
		return r.problem("has a `when` that reads nothing of its item; declare `" + r.Kind.Name + ": _` beside it")
	}
	return nil
}

func (r *Rule) newQuestion() *question {
	return &question{value: func() cue.Value { return r.value }}
}

// compileHits sorts the fields of a finding into those that are constant, copied from the item, or computed.
func (in *inspector) compileHits(r *Rule, own contents) error {
	bodies := own.bodies
	for _, name := range append(slices.Clip(hitFields), "each") {
		if !own.fields[name].Exists() {
			continue
		}
		used := in.usageOf(r.Kind, bodies, name)
		source := in.copySource(r.Kind, name, valuesOf(bodies, name))
		switch {
		case len(used.paths) == 0 && name != "each":
			if r.constant.read(r.value, []string{name}) != nil {
				return r.problem("has a " + name + " of the wrong type, or one that is neither constant nor made from its item")
			}
		case source != nil:
			r.copied[name] = source
			r.depend(used, new(reads))
		default:
			r.computed = append(r.computed, name)
			if r.hits == nil {
				r.hits = r.newQuestion()
			}
			r.depend(used, &r.hits.reads)
		}
	}
	r.Remedy = r.constant.Text("remedy")
	if r.Summary == "" {
		r.Summary = r.constant.Text("message")
	}
	return nil
}

// copySource returns the field of the item that a field of a finding just repeats, which needs no evaluation, or nil.
func (in *inspector) copySource(kind *item.Kind, name string, values []ast.Expr) *copied {
	if len(values) != 1 {
		return nil
	}
	ref := in.resolve(values[0], 0)
	if ref == nil || ref.kind != kind || ref.inList || ref.shape.fields != nil || ref.insideOpen {
		return nil
	}
	// A field that must be a string is copied only from its namesake, which is known to be one.
	if !takesAnyValue(name) && ref.path[len(ref.path)-1] != name {
		return nil
	}
	source := &copied{path: ref.path}
	for _, path := range ref.shape.leaves(nil) {
		source.whole.add(path)
	}
	return source
}

// depend notes the sources behind the fields read, and adds the fields to a tree.
func (r *Rule) depend(used usage, into *reads) {
	r.SeesAbsent = r.SeesAbsent || used.asksIfLive
	for _, path := range used.paths {
		into.add(path)
		sources, always := shapes()[r.Kind.Schema()].sources(path)
		for _, source := range sources {
			r.note(source, always)
		}
	}
}

// note records that the rule reads a source, or only asks whether it is there.
func (r *Rule) note(source item.Side, onlyAsks bool) {
	if !onlyAsks && !slices.Contains(r.Needs, source) {
		r.Needs = append(r.Needs, source)
	}
	if !slices.Contains(r.Touches, source) {
		r.Touches = append(r.Touches, source)
	}
}

// Example is one of a rule's examples, as JSON in the form of rule.#Example.
type Example struct {
	Title string
	Fires bool
	JSON  []byte
}

// Examples returns the rule's examples, if the policy was loaded with them.
func (r *Rule) Examples() (examples []Example, _ error) {
	for _, group := range []string{"fires", "quiet"} {
		for title, v := range members(field(r.value, group)) {
			text, err := v.MarshalJSON()
			if err != nil {
				return nil, describe(err)
			}
			examples = append(examples, Example{Title: title, Fires: group == "fires", JSON: text})
		}
	}
	return examples, nil
}
