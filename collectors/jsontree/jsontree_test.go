package jsontree

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

func mustParse(t *testing.T, text string) Value {
	t.Helper()
	root, err := Parse("file", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestValuesKeepTheirTextAndLine(t *testing.T) {
	root := mustParse(t, "\n{\"a\" :\n[ 1.50 ,\n{ \"b\\u0063\": \"x\\ny\" } ],\n\"n\": null, \"one\": [[2, 3]]}\n")
	var elements []Value
	for element := range root.Get("a").Elements {
		elements = append(elements, element)
	}
	describe := func(v Value) string {
		return fmt.Sprintf("%s|%q|line %d|size %d|%t", v.Raw(), v.Str(), v.Line(), v.Size(), v.Stated())
	}
	got := []string{
		describe(root.Get("n")), describe(elements[0]), describe(elements[1]), describe(elements[1].Get("bc")),
		describe(root.Get("one").Sole()), describe(root.Get("a").Sole()), describe(root.Get("a", "missing")), describe(Value{}.Get("a")),
	}
	absent := `|""|line 0|size 0|false`
	want := []string{
		`null|""|line 5|size 1|false`, `1.50|""|line 3|size 1|true`, `{ "b\u0063": "x\ny" }|""|line 4|size 3|true`, `"x\ny"|"x\ny"|line 4|size 1|true`,
		`[2, 3]|""|line 5|size 3|true`, absent, absent, absent,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	const text = "{\n\"a\": 1}"
	reply, _ := ParseUnlined("a reply", text)
	_, broken := ParseUnlined("a reply", "{")
	got := []string{mustParse(t, text).Get("a").Errorf("is %s", "odd").Error(), reply.Get("a").Errorf("is odd").Error(), broken.Error()}
	if diff := cmp.Diff([]string{"file:2: is odd", "a reply: is odd", "a reply is cut off in the middle of its JSON"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRedactionMayRepeatAKey(t *testing.T) {
	clean, err := mustParse(t, `{"a":1,"b":2}`).Rewritten(`{"x":1,"x":2}`)
	if err != nil || clean.Source() != `{"x":1,"x":2}` {
		t.Error(clean, err)
	}
}

func nested(depth int, inner string) string {
	return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
}

func TestLimits(t *testing.T) {
	zeros := func(n int) string { return strings.Repeat("0,", n-1) + "0" }
	for _, c := range []struct{ text, want string }{
		{nested(schemas.MaxDepth, ""), ""},
		{nested(schemas.MaxDepth+1, ""), "file:1: is nested deeper than the limit of 512 levels"},
		{nested(deepLevel, zeros(2*maxDeepValues)), ""},
		{nested(deepLevel+1, zeros(maxDeepValues)), "file:1: has more than the limit of 10000 JSON keys and values nested deeper than 64 levels"},
		{"\n" + nested(1, zeros(MaxValues)), "file:2: has more than the limit of 2000000 JSON keys and values"},
	} {
		got := ""
		if _, err := Parse("file", []byte(c.text)); err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%.20s: got %q, want %q", c.text, got, c.want)
		}
	}
}

// rebuild writes a value out again from its parts alone.
func rebuild(v Value) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for key, member := range v.Members {
			object[key] = rebuild(member)
		}
		return object
	case v.IsArray():
		array := []any{}
		for element := range v.Elements {
			array = append(array, rebuild(element))
		}
		return array
	case v.IsString():
		return v.Str()
	}
	return decode(v.Raw())
}

func decode(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// Parse must refuse what schemas.Unmarshal does, in the same words, and read the rest as encoding/json does.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,{"b":"\u00e9"},[]],"":{}, "c" : true }`, ` 1 `, `"a"`, ``, `{} {}`, `{"a":1,"\u0061":2}`, "\"\xff\"", `[1,]`, `{"a"`, `<html>`, `"\ud800"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		root, err := Parse("file", data)
		if strict := schemas.Unmarshal("file", data, nil); fmt.Sprint(strict) != fmt.Sprint(err) && len(data) < maxDeepValues {
			t.Fatalf("got %v, want %v", err, strict)
		}
		if err != nil {
			return
		}
		if diff := cmp.Diff(decode(string(data)), rebuild(root)); diff != "" {
			t.Error(diff)
		}
	})
}
