package item

import (
	"testing"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

func TestAStringIsConvertedWhereOnlyItsContentFits(t *testing.T) {
	for _, c := range []struct{ schema, given, want string }{
		{`{"type":"integer"}`, `"5"`, `5`},
		{`{"type":"number"}`, `" 1.50e3"`, `1.50e3`},
		{`{"type":"boolean"}`, `"false"`, `false`},
		{`{"anyOf":[{"type":"integer"},{"type":"null"}]}`, `"null"`, `null`},
		{`{"enum":[1,2]}`, `"2"`, `2`},
		{`{"type":"array","items":{"$ref":"#/$defs/n"}}`, `"[\"1\", 2]"`, `[1,2]`},
		{`{"prefixItems":[{"type":"string"},{"type":"integer"}]}`, `["1","1"]`, `["1",1]`},
		{`{"type":["string","integer"]}`, `"5"`, `"5"`},
		{`{"anyOf":[{"type":"integer"},{"type":"string","const":"auto"}]}`, `"5"`, `5`},
		{`{"anyOf":[{"type":"integer"},{"enum":["5"]}]}`, `"5"`, `"5"`},
		{`{}`, `"5"`, `"5"`},
		{`{"type":"integer"}`, `"05"`, `"05"`},
		{`{"type":"integer"}`, `"true"`, `"true"`},
		{`{"type":"object"}`, `"{\"a\":1,\"a\":2}"`, `"{\"a\":1,\"a\":2}"`},
	} {
		schema, err := form.Decode(`{"$defs":{"n":{"type":"integer"}},"properties":{"x":` + c.schema + `}}`)
		if got := Converted(schema, `{"x":`+c.given+`,"y":"1"}`); got != `{"x":`+c.want+`,"y":"1"}` || err != nil {
			t.Errorf("%s under %s: got %s, %v", c.given, c.schema, got, err)
		}
	}
}
