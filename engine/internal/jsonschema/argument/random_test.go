package argument

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) name() string { return pick(g, "a", "b", "ab", "c") }

func (g generator) value(depth int) any {
	switch kind := g.IntN(7); {
	case kind < 2:
		return json.Number(pick(g, "-1", "0", "0.5", "1", "1.5", "2", "3", "4", "6"))
	case kind < 4:
		return pick[any](g, "", "a", "b", "ab", "ba", "abab", "c\n", "é", true, false, nil)
	case depth == 0:
		return nil
	case kind == 4:
		array := []any{}
		for range g.IntN(4) {
			array = append(array, g.value(depth-1))
		}
		return array
	}
	object := map[string]any{}
	for range g.IntN(4) {
		object[g.name()] = g.value(depth - 1)
	}
	return object
}

func (g generator) schema(depth int) any {
	if depth < 0 || g.IntN(8) == 0 {
		return g.IntN(3) > 0
	}
	s := map[string]any{}
	for range 1 + g.IntN(3) {
		g.addKeyword(s, depth)
	}
	return s
}

func (g generator) addKeyword(s map[string]any, depth int) {
	inner := func() any {
		if g.IntN(10) == 0 {
			return map[string]any{"$ref": "#/properties/x"}
		}
		return g.schema(depth - 1)
	}
	pattern := func() string { return pick(g, "a", "^a", "b$", "^(ab)*$", "^.$", "[^a]") }
	pick(g,
		func() {
			s["type"] = pick[any](g, "string", "integer", "number", "array", "object", []any{"null", "object", "boolean"})
		},
		func() { s["enum"] = []any{g.value(1), g.value(1)} },
		func() { s[pick(g, "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")] = g.IntN(4) },
		func() { s["multipleOf"] = pick(g, 0.5, 1.5, 2) },
		func() { s[pick(g, "min", "max")+pick(g, "Length", "Items", "Properties", "Contains")] = g.IntN(4) },
		func() { s["pattern"] = pattern() },
		func() { s["uniqueItems"] = true },
		func() { s["required"] = []any{g.name()} },
		func() { s["dependentRequired"] = map[string]any{g.name(): []any{g.name()}} },
		func() { s["properties"] = map[string]any{g.name(): inner(), g.name(): inner()} },
		func() { s["patternProperties"] = map[string]any{pattern(): inner()} },
		func() { s["prefixItems"] = []any{inner(), inner()} },
		func() {
			s[pick(g, "items", "contains", "additionalProperties", "unevaluatedItems", "unevaluatedProperties")] = inner()
		},
		func() { s[pick(g, "not", "propertyNames")] = g.schema(depth - 1) },
		func() { s["if"], s[pick(g, "then", "else")] = g.schema(depth-1), g.schema(depth-1) },
		func() { s[pick(g, "allOf", "anyOf", "oneOf")] = []any{g.schema(depth - 1), g.schema(depth - 1)} },
	)()
}

// edited returns a schema that is near another, as a new release's is.
func (g generator) edited(schema any) any {
	s, ok := schema.(map[string]any)
	if !ok || len(s) == 0 {
		return g.schema(1)
	}
	s = maps.Clone(s)
	keyword := pick(g, form.SortedNames(s)...)
	members, _ := s[keyword].(map[string]any)
	branches, _ := s[keyword].([]any)
	switch {
	case keyword == "properties" && len(members) > 0:
		name := pick(g, form.SortedNames(members)...)
		members = maps.Clone(members)
		members[name] = g.edited(members[name])
		s[keyword] = members
		if g.IntN(3) == 0 {
			delete(members, name)
			required, _ := s["required"].([]any)
			s["required"] = slices.DeleteFunc(append([]any{}, required...), func(other any) bool { return other == name })
		}
	case keyword == "anyOf" || keyword == "oneOf" || keyword == "allOf":
		i := g.IntN(len(branches))
		branches = slices.Clone(branches)
		branches[i] = g.edited(branches[i])
		if len(branches) > 1 && g.IntN(3) == 0 {
			branches = slices.Delete(branches, i, i+1)
		}
		s[keyword] = branches
	case keyword == "items" || keyword == "additionalProperties":
		s[keyword] = g.edited(s[keyword])
	case g.IntN(3) == 0:
		delete(s, keyword)
	default:
		g.addKeyword(s, 1)
	}
	return s
}

// variants returns a union of objects, which is where a removal can hide a widening.
func (g generator) variants() any {
	var branches []any
	for range 2 + g.IntN(2) {
		properties := map[string]any{}
		for range 1 + g.IntN(3) {
			properties[g.name()] = pick(g, g.schema(0), any(map[string]any{"const": g.value(0)}), any(map[string]any{"$ref": "#/properties/x"}))
		}
		branch := map[string]any{"properties": properties, "required": []any{pick(g, form.SortedNames(properties)...)}}
		if g.IntN(2) == 0 {
			branch["additionalProperties"] = false
		}
		branches = append(branches, branch)
	}
	return map[string]any{pick(g, "anyOf", "oneOf"): branches}
}

// oracle is a tool's schema as the library reads it with no help from this package.
type oracle struct {
	text   string
	schema *jsonschema.Schema
}

func newOracle(t *testing.T, argument any) oracle {
	t.Helper()
	text, _ := json.Marshal(argument)
	o := oracle{text: asArgument(string(text))}
	compiler := jsonschema.NewCompiler()
	// At this address the library does not check the schema itself, which would be most of the test's time.
	const location = "https://json-schema.org/test"
	if err := compiler.AddResource(location, decode(t, o.text)); err != nil {
		t.Fatal(err)
	}
	o.schema = compiler.MustCompile(location)
	return o
}

func (o oracle) accepts(call any) bool { return o.schema.Validate(call) == nil }

// passes reports whether a value has any of the names, at any depth.
func passes(value any, names map[string]bool) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return passes(item, names) })
	case map[string]any:
		for name, member := range value {
			if names[name] || passes(member, names) {
				return true
			}
		}
	}
	return false
}

func TestRandomEditsAgainstAnOracle(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(8, 2))}
	directions := map[string]int{}
	for i := range 800 {
		schema := g.schema(2)
		if i%2 == 0 {
			schema = g.variants()
		}
		edited := g.edited(schema)
		for range g.IntN(3) {
			edited = g.edited(edited)
		}
		directions[g.checkEdit(t, newOracle(t, schema), newOracle(t, edited))]++
	}
	t.Log(directions)
	if directions["narrower"] < 150 || directions["wider"] < 150 || directions["undecided"] > 8 {
		t.Error("too few pairs were decided either way")
	}
}

// checkEdit returns the edit's direction, which no call may contradict.
func (g generator) checkEdit(t *testing.T, before, after oracle) string {
	t.Helper()
	fail := func(why, call string) {
		t.Fatalf("%s: %s\ndeclared %s\nlive     %s", why, call, before.text, after.text)
	}
	tree := pair(t, before.text, after.text)
	direction, witness := tree.Direction(Declared)
	if witness != "" && (before.accepts(decode(t, witness)) || !after.accepts(decode(t, witness))) {
		fail("the witness is false", witness)
	}
	placed, added := tree.worst()
	if whole := tree.whole(); whole.Outcome == Wider && placed.Outcome == NoWider && !added {
		fail("no place answers for a call", whole.Witness)
	}
	dropped := map[string]bool{}
	for _, a := range tree.Arguments {
		dropped[a.Name] = dropped[a.Name] || a.Dropped(Declared)
	}
	for range 40 {
		call := map[string]any{"x": g.value(2)}
		was, is := before.accepts(call), after.accepts(call)
		err := validatorOf(tree.documents[Live]).Check(call)
		switch {
		case is != (err == nil) && !errors.Is(err, ErrUnchecked):
			fail("the validator disagrees", form.Encode(call))
		case direction == "equivalent" && was != is:
			fail("they are not equivalent", form.Encode(call))
		case direction == "narrower" && is && !was && !passes(call, dropped):
			fail("live is not narrower", form.Encode(call))
		}
	}
	return direction
}
