package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"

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
	kind, err := v.LookupPath(cue.MakePath(cue.Def("item"))).String()
	if err != nil {
		return nil, problemAt(v.Pos(), "%q is not a rule: begin it with rule.#Tool &, rule.#Argument & or the like", id)
	}
	for name, member := range members(v) {
		if known := shapes()["#Rule"].names; itemDefinitions[name] != "" && name != kind {
			return nil, problemAt(member.Pos(), "the item of rule %q is called %s, and not %s", id, kind, name)
		} else if name != kind && !slices.Contains(known, name) {
			return nil, problemAt(member.Pos(), "a rule has no field %q (a helper's name starts with _)%s", name, Suggest(name, known))
		}
	}
	bodies := in.bodiesOf(v)
	whens := valuesOf(bodies, "when")
	switch {
	case len(whens) == 0:
		return nil, problemAt(v.Pos(), "rule %q has no `when`; write it as one plain field, outside any `if`", id)
	case len(whens) > 1:
		return nil, problemAt(whens[1].Pos(), "duplicate id: rule %q is also defined at %s", id, location(whens[0].Pos()))
	}
	r := &Rule{ID: id, Kind: kind, At: location(whens[0].Pos()), value: v, constant: Hit{}, copied: map[string]*reads{}}
	if kind != "server" && kind != "host" {
		r.Needs, r.Touches = []item.Side{item.Live}, []item.Side{item.Live}
	}
	err = errors.Join(r.readTraits(), in.compileWhen(r, bodies), in.compileHits(r, bodies))
	if r.BeforeStart && (kind != "server" || slices.Contains(r.Needs, item.Live) || slices.Contains(r.Needs, item.Declared)) {
		err = errors.Join(err, r.problem("has beforeStart, so it must be a server rule that reads neither live nor declared"))
	}
	return r, err
}

func (r *Rule) problem(what string) error {
	return errors.New(r.At.String() + ": rule " + strconv.Quote(r.ID) + " " + what)
}

func (in *inspector) bodiesOf(v cue.Value) (bodies []*ast.StructLit) {
	fields, _ := v.Fields(cue.Definitions(true))
	for fields != nil && fields.Next() {
		if number, marked := strings.CutPrefix(fields.Selector().String(), markerPrefix); marked {
			if i, err := strconv.Atoi(number); err == nil && i < len(in.bodies) {
				bodies = append(bodies, in.bodies[i])
			}
		}
	}
	return bodies
}

func (r *Rule) readTraits() (err error) {
	for name, into := range map[string]any{
		"severity": &r.Severity, "summary": &r.Summary, "details": &r.Details, "compares": &r.Compares,
		"fallback": &r.Fallback, "beforeStart": &r.BeforeStart,
	} {
		if v := field(r.value, name); v.Exists() && v.Decode(into) != nil {
			return r.problem("needs a constant of the right type for " + name)
		}
	}
	if side, known := item.SideNamed[r.Compares]; known && side != item.Live {
		r.note([]string{r.Compares})
	} else if r.Compares != "" {
		return r.problem(`can compare only "declared" or "approved"`)
	}
	return nil
}

func (in *inspector) compileWhen(r *Rule, bodies []*ast.StructLit) error {
	for _, body := range bodies {
		if i := slices.IndexFunc(body.Elts, func(decl ast.Decl) bool { _, is := decl.(*ast.Comprehension); return is }); i >= 0 {
			return problemAt(body.Elts[i].Pos(), "rule %q sets fields under `if` or `for`; write each as one expression, such as [if a {x}, y][0]", r.ID)
		}
	}
	// What `when` makes of an item is remembered for others, so it must be told apart wherever `given` is.
	r.depend(in.readsOf(bodies, "given"), &r.given.reads, &r.when.reads, &r.all)
	r.depend(in.readsOf(bodies, "when"), &r.when.reads, &r.all)
	if _, err := field(r.value, "when").Bool(); err != nil && len(r.when.reads.inner) == 0 {
		return r.problem("has a `when` that reads nothing of its item; declare `" + r.Kind + ": _` beside it")
	}
	return nil
}

func (in *inspector) compileHits(r *Rule, bodies []*ast.StructLit) error {
	for _, name := range append(slices.Clip(hitFields), "each") {
		refs, values := in.readsOf(bodies, name), valuesOf(bodies, name)
		switch {
		case !field(r.value, name).Exists():
		case len(refs) == 0 && name != "each":
			if r.constant.read(r.value, []string{name}) != nil {
				return r.problem("has a " + name + " of the wrong type, or one that is neither constant nor made from its item")
			}
		case len(values) == 1 && in.isCopy(name, values[0]):
			r.copied[name] = new(reads)
			r.depend(refs, r.copied[name])
		default:
			r.computed = append(r.computed, name)
			r.depend(refs, &r.hits.reads, &r.all)
		}
	}
	if r.Remedy = r.constant.Text("remedy"); r.Summary == "" {
		r.Summary = r.constant.Text("message")
	}
	return nil
}

// isCopy reports whether a field of a hit just repeats a field of the item, which needs no evaluation.
func (in *inspector) isCopy(name string, value ast.Expr) bool {
	ref := in.resolve(value, 0)
	return ref != nil && !ref.inList && ref.shape.fields == nil &&
		(name == "expected" || name == "actual" || name == "witness" && ref.path[len(ref.path)-1] == "witness")
}

func (r *Rule) depend(refs []*reference, into ...*reads) {
	for _, ref := range refs {
		r.SeesAbsent = r.SeesAbsent || slices.Equal(ref.path, []string{"live", "present"})
		for _, path := range ref.leaves() {
			for _, tree := range into {
				tree.add(path)
			}
			r.note(path)
		}
	}
}

// derivedFrom gives the side behind each item field that is not under a side's name.
var derivedFrom = map[string]item.Side{
	"proof": item.Declared, "omission": item.Declared, "narrowed": item.Declared, "insideDeclared": item.Declared,
	"sameLimits": item.Declared, "reworded": item.Declared, "outputChanged": item.Declared, "inNewBranch": item.Declared,
	"changes": item.Approved, "unreviewed": item.Approved, "lock": item.Approved,
}

// note records which side's facts lie behind a path.
func (r *Rule) note(path []string) {
	for i, name := range path {
		side, named := item.SideNamed[name]
		if !named {
			if side, named = derivedFrom[name]; !named {
				continue
			}
		}
		// A rule about a side being missing must run when it is.
		ofServer := append([]string{r.Kind}, path...)[i] == "server"
		asksAfter := ofServer && slices.Contains([]string{"present", "reason", "inUse", "hasEntry"}, path[len(path)-1])
		if !asksAfter && !slices.Contains(r.Needs, side) {
			r.Needs = append(r.Needs, side)
		}
		if !slices.Contains(r.Touches, side) {
			r.Touches = append(r.Touches, side)
		}
		return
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
			examples = append(examples, Example{title, group == "fires", text})
		}
	}
	return examples, nil
}
