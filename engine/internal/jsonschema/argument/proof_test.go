package argument

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"mcppol.dev/mcppol/schemas"
)

func TestKindsOfChange(t *testing.T) {
	const list = `"$defs":{"list":{"type":"object","properties":{"next":{"$ref":"#/$defs/list"},"n":{"maximum":%d}}}},"properties":{"x":{"$ref":"#/$defs/list"}}`
	const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`
	doubling := func(leaf, join string) string {
		defs := `"d0":` + leaf
		for i := 1; i <= 40; i++ {
			defs += fmt.Sprintf(`,"d%d":`+join, i, fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i-1))
		}
		return `{"properties":{"x":{"$ref":"#/$defs/d40"}},"$defs":{` + defs + `}}`
	}
	branches := func(from int, branch string) string {
		var all []string
		for i := from; i < 400; i++ {
			all = append(all, fmt.Sprintf(branch, i))
		}
		return asArgument(`{"oneOf":[` + strings.Join(all, ",") + `]}`)
	}
	const titled, tagged = `{"const":%d,"title":"t"}`, `{"type":"object","required":["kind"],"properties":{"kind":{"const":%d}}}`
	const inPlace, nested = `{"allOf":[%s,%[2]s]}`, `{"properties":{"a":%s,"b":%[2]s}}`
	for name, c := range map[string]struct {
		declared, live string
		want           Outcome
		witness        string
	}{
		"recursion widened":   {fmt.Sprintf("{"+list+"}", 5), fmt.Sprintf("{"+list+"}", 6), Wider, `{"x":{"n":6}}`},
		"recursion narrowed":  {fmt.Sprintf("{"+list+"}", 6), fmt.Sprintf("{"+list+"}", 5), NoWider, ""},
		"recursion unrolled":  {`{"properties":{"x":{"$ref":"#"}},"maxProperties":1}`, `{"properties":{"x":{"properties":{"x":{"$ref":"#"}},"maxProperties":1}},"maxProperties":1}`, NoWider, ""},
		"reference to itself": {asArgument(`{"type":"string"}`), asArgument(`{"$ref":"#/properties/x"}`), Undecided, ""},
		"tuple across drafts": {`{` + draft7 + `"properties":{"x":{"items":[{"type":"null"}],"additionalItems":false}}}`, asArgument(`{"prefixItems":[{"type":"null"}],"items":false}`), NoWider, ""},
		"draft 7 ignores what is beside $ref": {
			`{"properties":{"x":{"$ref":"#/definitions/s","maxLength":0}},"definitions":{"s":{"type":"string"}}}`,
			`{` + draft7 + `"properties":{"x":{"$ref":"#/definitions/s","maxLength":0}},"definitions":{"s":{"type":"string"}}}`, Wider, `{"x":"x"}`,
		},
		"unknown dialect":   {`{}`, `{"$schema":"https://example.com/mine"}`, NoWider, ""},
		"out of a dialect":  {`{"required":["a"]}`, `{"$schema":"https://example.com/mine","required":["a"]}`, Undecided, ""},
		"exact multiples":   {asArgument(`{"multipleOf":0.1}`), asArgument(`{"multipleOf":0.3}`), NoWider, ""},
		"past 2^53":         {asArgument(`{"const":9007199254740992}`), asArgument(`{"const":9007199254740993}`), Wider, `{"x":9007199254740993}`},
		"out of range":      {asArgument(`{"maximum":10}`), asArgument(`{"maximum":1e999999}`), Undecided, ""},
		"remote reference":  {asArgument(`{"type":"string"}`), asArgument(`{"$ref":"file:///etc/passwd"}`), Undecided, ""},
		"ECMAScript spaces": {asArgument(`{"pattern":"^[\\t-\\r ]$"}`), asArgument(`{"pattern":"^\\s$"}`), Wider, "{\"x\":\"\u00a0\"}"},
		"word boundary":     {asArgument(`{"pattern":"\\brm\\b"}`), asArgument(`{"pattern":"^rm( |$)"}`), NoWider, ""},
		"a look-ahead beside the change": {
			`{"required":["m"],"properties":{"m":{"pattern":"^(?!-)"},"x":{"enum":[1]}}}`, `{"required":["m"],"properties":{"m":{"pattern":"^(?!-)"},"x":{"enum":[1,2]}}}`, Wider, `{"m":"x","x":2}`,
		},
		"formats that tell branches apart": {
			`{"required":["a"],"properties":{"a":{"type":"string","oneOf":[{"format":"ipv4"},{"format":"ipv6"}]},"x":{"enum":[1]}}}`,
			`{"required":["a"],"properties":{"a":{"type":"string","oneOf":[{"format":"ipv4"},{"format":"ipv6"}]},"x":{"enum":[1,2]}}}`, Wider, `{"a":"192.0.2.1","x":2}`,
		},
		"one constant fewer":     {branches(0, titled), branches(1, titled), NoWider, ""},
		"one constant more":      {branches(1, titled), branches(0, titled), Wider, `{"x":0}`},
		"one variant fewer":      {branches(0, tagged), branches(1, tagged), NoWider, ""},
		"constants that overlap": {asArgument(`{"oneOf":[{"enum":[1,2]},{"enum":[2,3]}]}`), asArgument(`{"enum":[1,2,3]}`), Wider, `{"x":2}`},
		"tags that bind only objects": {
			asArgument(`{"oneOf":[{"required":["k"],"properties":{"k":{"const":1}}},{"required":["k"],"properties":{"k":{"const":2}}}]}`), asArgument(`{"type":"null"}`), Wider, `{"x":null}`,
		},
		"doubling in place":  {doubling(`{"maximum":1}`, inPlace), doubling(`{"maximum":2}`, inPlace), Undecided, ""},
		"doubling in depth":  {doubling(`{"maximum":1}`, nested), doubling(`{"maximum":2}`, nested), Wider, "*"},
		"doubling, narrowed": {doubling(`{"maximum":2}`, nested), doubling(`{"maximum":1}`, nested), NoWider, ""},
		"past the budget":    {asArgument(`{"pattern":"^[ab]*a[ab]{24}$"}`), asArgument(`{"pattern":"^(a|b)*a(a|b){24}$"}`), Undecided, ""},
	} {
		if got, _ := pair(t, c.declared, c.live).worst(); got.Outcome != c.want || got.Witness != c.witness && c.witness != "*" {
			t.Errorf("%s: got %v %s", name, got.Outcome, got.Witness)
		}
	}
}

func FuzzSchemas(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#"}},"required":["a"],"oneOf":[{"minProperties":2},{"not":{}}]}`, `{"patternProperties":{"^a\\d+":{"multipleOf":0.5}}}`)
	f.Add(`{"$schema":"http://json-schema.org/draft-04/schema#","items":[{"minimum":1,"exclusiveMinimum":true}]}`, `{"unevaluatedProperties":false,"if":{"$ref":"#"}}`)
	f.Fuzz(func(t *testing.T, declared, live string) {
		for _, text := range []string{declared, live} {
			if _, err := schemas.Canonical(text); err != nil || schemas.Unmarshal("", []byte(text), nil) != nil || strings.TrimSpace(text) == "null" {
				return
			}
		}
		for _, tree := range []*Tree{pair(t, declared, live), pair(t, asArgument(declared), asArgument(live))} {
			if direction, witness := tree.Direction(Declared); witness != "" && (direction != "wider" || !json.Valid([]byte(witness))) {
				t.Errorf("%s, with the witness %s", direction, witness)
			}
		}
		if got, _ := pair(t, live, live).worst(); got.Outcome == Wider {
			t.Errorf("wider than itself: %s", got.Witness)
		}
	})
}
