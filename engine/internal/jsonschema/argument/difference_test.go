package argument

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func numbersUpTo(n int) string {
	numbers := make([]string, n)
	for i := range numbers {
		numbers[i] = fmt.Sprint(i)
	}
	return strings.Join(numbers, ",")
}

func TestDifferences(t *testing.T) {
	const twoDefinitions = `{"properties":{"a":{"$ref":"#/$defs/%s"},"b":{"$ref":"#/$defs/%s"}},
		"$defs":{"on":{"default":true},"off":{"default":false}}}`
	const twoBranches = `{"anyOf":[
		{"properties":{"do":{"const":"read"},"o":{"properties":{"dry":{%s}}}}},
		{"properties":{"do":{"const":"wipe"},"o":{"properties":{"dry":{%s}}}}}]}`
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"respelt": {asArgument(`{"enum":[1],"default":1}`), asArgument(`{"allOf":[{"const":1,"default":1.0}]}`), nil},
		"a new object": {
			`{}`, asArgument(`{"type":"object","properties":{"y":{"default":1}}}`),
			[]string{`x added  -> {"type":"object"} `},
		},
		"removed": {asArgument(`{"type":"string"}`), `{"type":"object"}`, []string{`x removed {"type":"string"} ->  `}},
		"wider, optional and another default": {
			`{"required":["x"],"properties":{"x":{"type":"integer","maximum":5,"default":1}}}`,
			asArgument(`{"type":"integer","maximum":6,"default":2}`),
			[]string{
				`x wider {"maximum":5} -> {"maximum":6} {"x":6}`,
				`x optional {"required":true} -> {"required":false} {}`,
				`x default {"default":1} -> {"default":2} `,
			},
		},
		"narrower": {asArgument(`{}`), asArgument(`{"maxLength":1}`), []string{`x narrower {} -> {"maxLength":1} `}},
		"undecided": {
			asArgument(`{"type":"null"}`), asArgument(`{"$ref":"https://example.com/x"}`),
			[]string{`x undecided {"type":"null"} -> {} `},
		},
		"a long enum": {
			asArgument(`{"enum":[` + numbersUpTo(99) + `]}`), asArgument(`{"enum":[` + numbersUpTo(100) + `]}`),
			[]string{`x wider {"enum":["… 99 unchanged"]} -> {"enum":[99,"… 99 unchanged"]} {"x":99}`},
		},
		"a header": {asArgument(`{}`), asArgument(`{"x-mcp-header":"Region"}`), []string{`x header {} -> {"x-mcp-header":"Region"} `}},
		"definitions swapped": {
			fmt.Sprintf(twoDefinitions, "on", "off"), fmt.Sprintf(twoDefinitions, "off", "on"),
			[]string{`a default {"default":true} -> {"default":false} `, `b default {"default":false} -> {"default":true} `},
		},
		"a default moved to another branch": {
			fmt.Sprintf(twoBranches, "", `"default":true`), fmt.Sprintf(twoBranches, `"default":true`, ""),
			[]string{`o.dry default {"default":true} -> {"default":true} `},
		},
	} {
		var got []string
		for _, d := range pair(t, c.before, c.after).Differences(Declared) {
			got = append(got, fmt.Sprintf("%s %s %s -> %s %s", d.Label, d.Kind, d.Before, d.After, d.Witness))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
