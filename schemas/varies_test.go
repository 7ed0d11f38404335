package schemas

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

func TestVarying(t *testing.T) {
	listing := func(definitions ...string) Surface {
		list := new(List)
		for _, text := range definitions {
			list.Items = append(list.Items, Definition{Name: gjson.Get(text, "uri").Str, JSON: text})
		}
		return Surface{Resources: list}
	}
	for _, test := range []struct{ place, approved, live, want string }{
		{"/resources/a/x", `{"uri":"a","x":1,"y":1}`, `{"uri":"a","x":2,"y":2}`, `{"uri":"a","x":2,"y":1}`},
		{"/resources/b/x", `{"uri":"a","x":1}`, `{"uri":"a","x":2}`, `{"uri":"a","x":1}`},
		{"/resources/a~1b/x/y", `{"uri":"a/b"}`, `{"uri":"a/b","x":{"y":1,"z":1}}`, `{"uri":"a/b","x":{"y":1}}`},
		{"/resources/*/x/*/y", `{"uri":"a","x":[{"y":1},{"z":1}]}`, `{"uri":"a","x":[{},{"y":2}]}`, `{"uri":"a","x":[{},{"y":2,"z":1}]}`},
		{"/resources/a/x/y", `{"uri":"a","x":"text"}`, `{"uri":"a","x":{"y":1}}`, `{"uri":"a","x":"text"}`},
		{"/resources/a/*", `{"uri":"a","x":1}`, `{"uri":"b"}`, `{"uri":"a"}`},
		{"/resources/*", `{"uri":"a"}`, `{"uri":"b"}`, `{"uri":"b"}`},
		{"/tools/*", `{"uri":"a","size":1,"annotations":{"lastModified":"now"}}`, `{"uri":"a"}`, `{"uri":"a"}`},
	} {
		if err := CheckVaries(test.place); err != nil {
			t.Error(err)
		}
		got := listing(test.approved).Varying([]string{test.place}, listing(test.live))
		if diff := cmp.Diff(listing(test.want), got); diff != "" {
			t.Errorf("%s: %s", test.place, diff)
		}
	}
	for _, place := range []string{"", "/", "code", "/tools", "/tool/a", "/tools/a/", "/tools/a~b", "/*/a", "/launch/args"} {
		if CheckVaries(place) == nil {
			t.Errorf("%q was taken", place)
		}
	}
}

func TestWhatIsHiddenAndPinnedStaysCompared(t *testing.T) {
	surface := func(text, digest string) Surface { return Surface{ServerInfo: Definition{JSON: text, Masked: digest}} }
	for approved, want := range map[string]string{`{"a":"[redacted]"}`: "new", `{"a":"[redacted]","b":"[redacted]"}`: "old"} {
		if got := surface(approved, "old").Varying([]string{"/serverInfo/a"}, surface(approved, "new")).ServerInfo.Masked; got != want {
			t.Errorf("%s has the digest %q", approved, got)
		}
	}
}
