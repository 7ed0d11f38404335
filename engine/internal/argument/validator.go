package argument

import (
	"errors"
	"maps"
	"net/url"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"mcppol.dev/mcppol/engine/internal/form"
)

// confirms has an independent validator check that live accepts the call and base rejects it.
func (t *Tree) confirms(base Side, call any) bool {
	accepted, err := t.validator(Live, call).accepts(call)
	if err != nil || !accepted {
		return false
	}
	accepted, err = t.validator(base, call).accepts(call)
	return err == nil && !accepted
}

// validator compiles as little as it can: the schema of an argument that the call
// leaves out cannot matter, unless a reference leads into it.
func (t *Tree) validator(side Side, call any) *validator {
	doc, v := t.documents[side], new(validator)
	if listed, ok := doc.Root.Keywords()["properties"].(map[string]any); ok && len(doc.Referenced) == 0 {
		arguments, _ := call.(map[string]any)
		root, used := maps.Clone(doc.Root.Keywords()), map[string]any{}
		for name := range arguments {
			if schema, ok := listed[name]; ok {
				used[name] = schema
			}
		}
		root["properties"] = used
		v.err = v.compile(doc, root)
		return v
	}
	if t.validators[side] == nil {
		t.validators[side], v.err = v, v.compile(doc, doc.Root.Value)
	}
	return t.validators[side]
}

type validator struct {
	schema *jsonschema.Schema
	err    error
	visits int
}

// maxVisits bounds the references that one validation follows.
const maxVisits = 100_000

// errTooCostly unwinds a validation, which the library cannot otherwise stop.
var errTooCostly = errors.New("validation is too costly")

func (v *validator) compile(doc *form.Document, root any) (err error) {
	location := "mcppol:///input"
	if !doc.HasOpaque {
		// Every keyword is known to be well formed, and checking that again would be
		// most of the cost. The library leaves that check out at this address, which is never fetched.
		location = "https://json-schema.org/mcppol/input"
	}
	if doc.HasOpaqueRef || !form.InRange(root) {
		return errTooCostly
	}
	compiler := jsonschema.NewCompiler()
	// With no loader for any scheme, a reference can reach neither network nor disk.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if doc.OldTuples {
		compiler.DefaultDraft(jsonschema.Draft7)
	}
	if err = compiler.AddResource(location, root); err != nil {
		return err
	}
	if v.schema, err = compiler.Compile(location); err != nil {
		return err
	}
	for _, source := range doc.Referenced {
		target, err := compiler.Compile(location + "#" + (&url.URL{Fragment: string(source.Pointer())}).EscapedFragment())
		if err != nil {
			return err
		}
		v.meter(target)
	}
	return nil
}

// meter counts visits to a subschema through its format check, the one hook that runs before its references.
func (v *validator) meter(s *jsonschema.Schema) {
	format := s.Format
	s.Format = &jsonschema.Format{Validate: func(value any) error {
		if v.visits++; v.visits > maxVisits {
			panic(errTooCostly)
		}
		if format == nil {
			return nil
		}
		return format.Validate(value)
	}}
}

func (v *validator) accepts(call any) (accepted bool, err error) {
	if v.err != nil {
		return false, v.err
	}
	defer func() {
		if recover() != nil {
			accepted, err = false, errTooCostly
		}
	}()
	v.visits = 0
	return v.schema.Validate(call) == nil, nil
}

// pattern is an ECMAScript pattern, matched by an engine other than the prover's.
type pattern struct{ *regexp2.Regexp }

func compilePattern(text string) (jsonschema.Regexp, error) {
	compiled, err := regexp2.Compile(text, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	// The engine backtracks, and has no count of steps to bound it by.
	compiled.MatchTimeout = time.Second
	return pattern{compiled}, nil
}

func (p pattern) MatchString(text string) bool {
	matched, err := p.Regexp.MatchString(text)
	if err != nil {
		panic(errTooCostly)
	}
	return matched
}
