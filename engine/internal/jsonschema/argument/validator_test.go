package argument

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

func check(t *testing.T, schema, call string) error {
	t.Helper()
	v, err := NewValidator(decode(t, schema))
	if err != nil {
		return err
	}
	arguments, err := form.Decode(call)
	if err != nil {
		t.Fatal(err)
	}
	return v.Check(arguments)
}

func TestViolationsNameThePathAndKeywordAndNoValue(t *testing.T) {
	const draft4 = `{"$schema":"http://json-schema.org/draft-04/schema#",`
	for _, c := range []struct {
		schema, call string
		want         *Violation
	}{
		{asArgument(`{"type":"string","nullable":true}`), `{"x":null}`, nil},
		{asArgument(`{"format":"email"}`), `{"x":"hunter2"}`, nil},
		{asArgument(`{"$ref":"https://a.example/x"}`), `{}`, nil},
		{`{"properties":null,"required":null}`, `{}`, nil},
		{`{"properties":null,"additionalProperties":false}`, `{"x":1}`, &Violation{"", "additionalProperties", "no argument but those that it lists"}},
		{asArgument(`{"items":{"enum":["a"]}}`), `{"x":["a","hunter2"]}`, &Violation{"/x/1", "enum", "one of [\"a\"]"}},
		{asArgument(`{"allOf":[{"pattern":"^(?!h)"},{"maxLength":1}]}`), `{"x":"hunter2"}`, &Violation{"/x", "maxLength", "at most 1 characters"}},
		{asArgument(`{"anyOf":[{"type":"null"},{"const":1}]}`), `{"x":"hunter2"}`, &Violation{"/x", "anyOf", "null, or 1"}},
		{asArgument(`{"not":{}}`), `{"x":"hunter2"}`, &Violation{"/x", "not", ""}},
		{asArgument(`false`), `{"x":"hunter2"}`, &Violation{"/x", "false", ""}},
		{`{"additionalProperties":false}`, `{"hunter2":1}`, &Violation{"", "additionalProperties", "no argument but those that it lists"}},
		{`{"$ref":"#n","$defs":{"d":{"$anchor":"n","required":["a"]}}}`, `{}`, &Violation{"/a", "required", ""}},
		{`{"dependentSchemas":{"a":{"maxProperties":1}}}`, `{"a":1,"b":2}`, &Violation{"", "maxProperties", ""}},
		{draft4 + `"properties":{"x":{"minimum":1,"exclusiveMinimum":true}}}`, `{"x":1}`, &Violation{"/x", "exclusiveMinimum", "more than 1"}},
	} {
		err := check(t, c.schema, c.call)
		got, _ := errors.AsType[*Violation](err)
		if diff := cmp.Diff(c.want, got); diff != "" || errors.Is(err, ErrUnchecked) {
			t.Errorf("%s: %v %s", c.schema, err, diff)
		}
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: the error holds a value: %v", c.schema, err)
		}
	}
}

func TestWhatCannotBeCheckedIsNeitherAcceptedNorRejected(t *testing.T) {
	doubling := `"d0":{"type":"null"}`
	for i := 1; i <= 40; i++ {
		doubling += fmt.Sprintf(`,"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i-1)
	}
	for _, c := range []struct {
		schema, call string
		want         error
	}{
		{`{"$schema":"https://a.example/mine"}`, `{}`, errDialect},
		{asArgument(`{"not":{"$ref":"https://a.example/x"}}`), `{"x":1}`, errKeyword},
		{asArgument(`{"maximum":"1"}`), `{"x":1}`, errKeyword},
		{matching(`(a`), `{"x":"a"}`, errPattern},
		{matching(`^(a+)+\1b`), `{"x":"` + strings.Repeat("a", 50) + `"}`, errCost},
		{`{"$ref":"#/$defs/d40","$defs":{` + doubling + `}}`, `{}`, errCost},
		{asArgument(`{"maximum":1}`), `{"x":1e999999999}`, errNumber},
	} {
		if err := check(t, c.schema, c.call); !errors.Is(err, c.want) || !errors.Is(err, ErrUnchecked) {
			t.Errorf("%.80s: got %v", c.schema, err)
		}
	}
}

func TestConcurrentChecks(t *testing.T) {
	v, err := NewValidator(decode(t, closed(50, `"a#":{"pattern":"^#$"}`)))
	if err != nil {
		t.Fatal(err)
	}
	var checks sync.WaitGroup
	for i := range 50 {
		checks.Go(func() {
			if err := v.Check(map[string]any{fmt.Sprint("a", i): "7"}); (err == nil) != (i == 7) {
				t.Errorf("a%d: got %v", i, err)
			}
		})
	}
	checks.Wait()
}

func TestACallIsHeldToAPatternOfAnotherLanguage(t *testing.T) {
	for _, pattern := range []string{`(?i)^[a-z]+$`, `\A(?i:abc)(?!x)\Z`, `(?x) ^ [A-Za-z]{,3} $`, `^[[:alpha:]]+$`, `^[A-Za-z+]++$`} {
		schema := asArgument(`{"pattern":` + form.Encode(pattern) + `}`)
		if err := check(t, schema, `{"x":"aBc"}`); err != nil {
			t.Errorf("%s: %v", pattern, err)
		}
		if _, violates := errors.AsType[*Violation](check(t, schema, `{"x":"aBc1"}`)); !violates {
			t.Errorf("%s lets a digit pass", pattern)
		}
	}
}
