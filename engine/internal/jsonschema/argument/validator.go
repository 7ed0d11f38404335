package argument

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// ErrUnchecked means that a call could be neither accepted nor rejected.
var ErrUnchecked = errors.New("the call cannot be checked against the input schema")

// The reasons for ErrUnchecked.
var (
	errDialect = fmt.Errorf("%w, whose $schema is not a known draft", ErrUnchecked)
	errKeyword = fmt.Errorf("%w, which has a malformed keyword or a $ref that leads out of it", ErrUnchecked)
	errPattern = fmt.Errorf("%w, which has a pattern that is malformed or not supported", ErrUnchecked)
	errNumber  = fmt.Errorf("%w, as it holds a number that is out of range", ErrUnchecked)
	errCost    = fmt.Errorf("%w within the limits on steps and on patterns", ErrUnchecked)
)

// Violation is one way in which a call breaks a schema. It holds no value from the call.
type Violation struct {
	// Path leads to the value that is rejected or missing. It is "" for the arguments object.
	Path    jsontext.Pointer
	Keyword string
	// Wanted says what the schema asks for there, or is "".
	Wanted string
}

func (v *Violation) Error() string {
	text := fmt.Sprintf("%s fails the schema's %q", cmp.Or(string(v.Path), "the arguments object"), v.Keyword)
	if v.Wanted != "" {
		text += ", which wants " + v.Wanted
	}
	return text
}

// Validator checks calls against one input schema, with santhosh-tekuri/jsonschema, which shares none of the
// prover's reasoning. It is safe for concurrent use, and never fetches a reference.
type Validator struct {
	doc      *form.Document
	compiled map[*form.Source]*jsonschema.Schema

	// mu is held during a check, to which the fields below belong.
	mu             sync.Mutex
	assertsFormats bool
	// isReal marks a call that a host makes, as opposed to a witness. Its patterns are read as the server would.
	isReal       bool
	steps, limit int
}

// NewValidator takes a schema from [form.Decode], and reads it as Ajv does (see [form.Common]).
// Its error is ErrUnchecked, if no call could be checked.
func NewValidator(schema any) (*Validator, error) {
	doc := form.NewBuilder().Read(schema, form.Common)
	if doc.UnknownDialect {
		return nil, errDialect
	}
	return validatorOf(doc), nil
}

func validatorOf(doc *form.Document) *Validator {
	return &Validator{doc: doc, compiled: map[*form.Source]*jsonschema.Schema{}}
}

// Check takes a call's arguments from [form.Decode]. It returns nil, a *Violation or ErrUnchecked. Formats are not asserted.
func (v *Validator) Check(call any) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.isReal = true
	defer func() { v.isReal = false }()
	return v.check(call, false)
}

// A check may take a fixed number of steps, and some more for each value and letter of the call.
const (
	stepsPerCheck = 300_000
	stepsPerUnit  = 30
)

func (v *Validator) check(call any, assertsFormats bool) (err error) {
	if v.doc.UnknownDialect {
		return errDialect
	}
	if !form.InRange(call) {
		return errNumber
	}
	v.assertsFormats = assertsFormats
	v.steps = 0
	v.limit = stepsPerCheck + stepsPerUnit*sizeOf(call)
	defer func() {
		switch stopped := recover().(type) {
		case nil:
		case abandoned:
			err = stopped.reason
		default:
			err = ErrUnchecked
		}
	}()
	if failure, rejected := errors.AsType[*jsonschema.ValidationError](v.compile(v.doc.Root).Validate(call)); rejected {
		return firstViolation(failure)
	}
	return nil
}

// sizeOf counts the values and letters in a value.
func sizeOf(value any) int {
	size := 1
	switch value := value.(type) {
	case string:
		size += len(value)
	case []any:
		for _, item := range value {
			size += sizeOf(item)
		}
	case map[string]any:
		for name, member := range value {
			size += len(name) + sizeOf(member)
		}
	}
	return size
}

// abandoned unwinds a check from one of its hooks, since the library has no other way to stop.
type abandoned struct{ reason error }

func (v *Validator) spend(steps int) {
	v.steps += steps
	if v.steps > v.limit {
		panic(abandoned{errCost})
	}
}

// firstViolation picks the same one of a call's violations on every run. It does not look into a union, all of whose branches failed.
func firstViolation(failure *jsonschema.ValidationError) *Violation {
	switch failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		if len(failure.Causes) == 0 {
			break
		}
		violations := make([]*Violation, len(failure.Causes))
		for i, cause := range failure.Causes {
			violations[i] = firstViolation(cause)
		}
		return slices.MinFunc(violations, func(x, y *Violation) int {
			return cmp.Or(cmp.Compare(x.Path, y.Path), cmp.Compare(x.Keyword, y.Keyword))
		})
	}
	violation := &Violation{Keyword: keywordOf(failure), Wanted: wantedBy(failure)}
	for _, token := range failure.InstanceLocation {
		violation.Path = violation.Path.AppendToken(token)
	}
	if required, ok := failure.ErrorKind.(*kind.Required); ok {
		// The name is the schema's, and not the caller's.
		violation.Path = violation.Path.AppendToken(required.Missing[0])
	}
	return violation
}

func keywordOf(failure *jsonschema.ValidationError) string {
	switch failure.ErrorKind.(type) {
	case *kind.Not:
		return "not"
	case *kind.FalseSchema:
		return "false"
	}
	if keywords := failure.ErrorKind.KeywordPath(); len(keywords) > 0 {
		return keywords[0]
	}
	return "$ref"
}

// wantedBy quotes only the schema.
func wantedBy(failure *jsonschema.ValidationError) string {
	number := func(r *big.Rat) string { return strings.TrimSuffix(strings.TrimRight(r.FloatString(10), "0"), ".") }
	switch k := failure.ErrorKind.(type) {
	case *kind.Type:
		return strings.Join(k.Want, " or ")
	case *kind.Enum:
		return "one of " + form.Encode(k.Want)
	case *kind.Const:
		return form.Encode(k.Want)
	case *kind.Pattern:
		return "a match of " + k.Want
	case *kind.Minimum:
		return "at least " + number(k.Want)
	case *kind.Maximum:
		return "at most " + number(k.Want)
	case *kind.ExclusiveMinimum:
		return "more than " + number(k.Want)
	case *kind.ExclusiveMaximum:
		return "less than " + number(k.Want)
	case *kind.MultipleOf:
		return "a multiple of " + number(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("at least %d characters", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("at most %d characters", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("at least %d items", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("at most %d items", k.Want)
	case *kind.AdditionalProperties:
		return "no argument but those that it lists"
	case *kind.AnyOf, *kind.OneOf:
		var choices []string
		for _, cause := range failure.Causes {
			choice := firstViolation(cause)
			choices = append(choices, strings.TrimSpace(cmp.Or(choice.Wanted, choice.Keyword)+" "+placeBelow(choice, failure)))
		}
		return strings.Join(slices.Compact(choices), ", or ")
	}
	return ""
}

func placeBelow(inner *Violation, failure *jsonschema.ValidationError) string {
	if strings.Count(string(inner.Path), "/") > len(failure.InstanceLocation) {
		return "at " + string(inner.Path)
	}
	return ""
}
