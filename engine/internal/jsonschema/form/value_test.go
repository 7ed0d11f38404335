package form

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mustDecode(t *testing.T, text string) any {
	t.Helper()
	value, err := Decode(text)
	if err != nil {
		t.Fatal(text, err)
	}
	return value
}

func TestDecodeKeepsNumbersExactAndEncodeSortsNames(t *testing.T) {
	got := Encode(mustDecode(t, ` { "b" : [1.50, 9007199254740993, true, false, null, {}], "\u0061": "x\n" } `))
	if diff := cmp.Diff(`{"a":"x\n","b":[1.50,9007199254740993,true,false,null,{}]}`, got); diff != "" {
		t.Error(diff)
	}
}

func TestDecodeRefusesBrokenJSON(t *testing.T) {
	for _, text := range []string{``, `[1,`, `{"a"}`, `{1:2}`, `{"a":}`, `"a`, `[}`, `tru`, `-`} {
		if _, err := Decode(text); err == nil {
			t.Errorf("%s was read", text)
		}
	}
}

func TestEqualValuesShareAKey(t *testing.T) {
	got := Encode(Distinct([]any{json.Number("1"), json.Number("1.0"), json.Number("10e-1"), "1", json.Number("-0"), json.Number("0")}))
	if got != `["1",0,10e-1]` {
		t.Error(got)
	}
}

func TestRange(t *testing.T) {
	if !InRange(mustDecode(t, `{"a":[1e400,"1e401"]}`)) || InRange(mustDecode(t, `{"a":[1e-401]}`)) {
		t.Error("exponents go up to 400")
	}
	if got := Decimal(Rat(json.Number("-25e-3"))); got != "-0.025" {
		t.Error(got)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"a":[1e3,"\u00e9",null],"b":{"$ref":"#/a/0","$id":"x#y"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		value, err := Decode(text)
		if err != nil {
			return
		}
		if again := mustDecode(t, Encode(value)); !cmp.Equal(value, again) {
			t.Errorf("%s came back as %s", text, Encode(again))
		}
		b := NewBuilder()
		b.Outline(b.Read(value, Common).Set())
	})
}
