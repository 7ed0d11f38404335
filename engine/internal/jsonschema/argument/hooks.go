package argument

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/engine/internal/jsonschema/pattern"
)

// hook is the subschema's format check, which is the one place where the library calls back before it goes deeper.
func (v *Validator) hook(out *jsonschema.Schema, s *form.Source) *jsonschema.Format {
	name, _ := s.Keywords()["format"].(string)
	unclear := s.Unclear()
	steps := 1 + len(out.AllOf) + len(out.AnyOf) + len(out.OneOf) + len(out.Required)/16
	return &jsonschema.Format{Name: name, Validate: func(value any) error {
		if unclear {
			panic(abandoned{errKeyword})
		}
		array, _ := value.([]any)
		object, _ := value.(map[string]any)
		v.spend(steps + len(array) + len(object))
		if out.Properties != nil {
			v.compileProperties(out, s.Child("properties"), object)
		}
		if !v.assertsFormats || name == "" {
			return nil
		}
		return checkFormat(name, value)
	}}
}

// checkFormat runs the library's check of a format, which only its compiler can look up.
func checkFormat(name string, value any) error {
	const location = "mcppol:///format"
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource(location, map[string]any{"format": name}); err != nil {
		return err
	}
	schema, err := compiler.Compile(location)
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// enum stands in for the library's own, which only its compiler can make.
type enum struct {
	values    []any
	validator *Validator
}

func (e enum) Validate(ctx *jsonschema.ValidatorContext, value any) {
	e.validator.spend(len(e.values) / 16)
	isValue := func(listed any) bool {
		equal, _ := ctx.Equals(listed, value) // Both are JSON, so there is no error.
		return equal
	}
	if !slices.ContainsFunc(e.values, isValue) {
		ctx.AddError(&kind.Enum{Want: e.values})
	}
}

// evaluatedItems tells unevaluatedItems which items a subschema has dealt with.
type evaluatedItems struct{ of *jsonschema.Schema }

func (e evaluatedItems) Validate(ctx *jsonschema.ValidatorContext, value any) {
	array, _ := value.([]any)
	for i := range array {
		if i < len(e.of.PrefixItems) || e.of.Items2020 != nil {
			ctx.EvaluatedItem(i)
		}
	}
}

// inPlaceSchema applies one more schema to the same value.
type inPlaceSchema struct{ schema *jsonschema.Schema }

func (s inPlaceSchema) Validate(ctx *jsonschema.ValidatorContext, value any) {
	if err := ctx.Validate(s.schema, value, nil); err != nil {
		ctx.AddErr(err)
	}
}

// meteredPattern is a pattern that takes its steps from a validator. It is read when a call first has a string for it.
type meteredPattern struct {
	text      string
	parsed    *pattern.Pattern
	validator *Validator
	foreign   *regexp2.Regexp
}

func (p *meteredPattern) String() string { return p.text }

func (p *meteredPattern) MatchString(text string) bool {
	if p.parsed == nil {
		p.parsed, _ = pattern.Parse(p.text)
	}
	if p.validator.isReal && (p.parsed == nil || strings.Contains(p.text, "[[:")) {
		return p.matchForeign(text)
	}
	if p.parsed == nil {
		panic(abandoned{errPattern})
	}
	result := p.parsed.Match(text)
	if !result.Decided {
		panic(abandoned{errCost})
	}
	p.validator.spend(result.Steps / 8)
	return result.Matched
}

// inPython matches what Python and Java write otherwise than the library: a count with no least, and a possessive repeat.
var inPython = regexp.MustCompile(`\\.|\[(\\.|[^\]])*\]|\{,|[*+?]\+`)

// matchForeign is for a pattern that is not ECMAScript's, such as (?i)^[a-z]+$. Servers in Python, Go, Java and C# write their own.
func (p *meteredPattern) matchForeign(text string) bool {
	if p.foreign == nil {
		written := inPython.ReplaceAllStringFunc(p.text, func(part string) string {
			switch {
			case part == "{,":
				return "{0,"
			case strings.ContainsAny(part[:1], "*+?"):
				return part[:1]
			}
			return part
		})
		var err error
		if p.foreign, err = regexp2.Compile(written, regexp2.RE2); err != nil {
			panic(abandoned{errPattern})
		}
		p.foreign.MatchTimeout = time.Second
	}
	matched, err := p.foreign.MatchString(text)
	if err != nil {
		panic(abandoned{errCost})
	}
	return matched
}
