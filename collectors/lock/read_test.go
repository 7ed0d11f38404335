package lock

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

const patience = time.Minute

// sample returns a lock in which one of two views has an extra tool.
func sample(t testing.TB) string {
	lock := empty("lock")
	live := showing("claude", "read=Reads.")
	live.Tools.Items[0].Protocol = "2025-06-18"
	if err := lock.approve(configured("notes", live, showing("zed", "read=Reads. upload")), nil); err != nil {
		t.Fatal(err)
	}
	text, err := schemas.Marshal(lock)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readText(text string) (*Lock, error) {
	return read("lock", func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil })
}

func mustRead(t testing.TB, text string) *Lock {
	t.Helper()
	lock, err := readText(text)
	if err != nil {
		t.Fatal(err)
	}
	return lock
}

func TestADamagedLockNamesItsFault(t *testing.T) {
	const restore = "; restore the lock from version control"
	edit := func(from, to string) string { return strings.Replace(sample(t), from, to, 1) }
	entry := func(text string) string { return "{\"version\": 2, \"servers\": {\n\"notes\": " + text + "}}" }
	for text, want := range map[string]string{
		"":                           "lock:1: is empty",
		`{"tools": []}`:              `lock:1: is the wrong kind of file: a lock file has "version" and "servers"`,
		`{"version": 4, "other": 1}`: "lock:1: is in lock format 4, and this mcppol reads formats 1 to 3; upgrade mcppol",

		entry(`null`):                       `lock: the entry of "notes" is not an object`,
		entry("{\n\"trusted\": true}"):      `lock:3: unknown field "trusted"`,
		entry(`{"tools": [null]}`):          `lock:2: "tools" holds null`,
		entry(`{"format": -1}`):             `lock:2: "format" is -1, which this lock's format does not allow`,
		entry(`{"tools": [{"views": []}]}`): `lock:2: an approval in "tools" has empty "views"` + restore,

		edit(`"Reads."`, `"Deletes."`):             `lock:27: the approval of "read" disagrees with its hashes` + restore,
		edit(`"name": "read"`, `"name": "delete"`): `lock:27: the approval of "delete" disagrees with its hashes` + restore,
	} {
		if _, err := readText(text); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhichEditsMakeADifference(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{from: "\n", to: "\r\n"},
		{from: `"version": 1`, to: `"version": 7`},
		{from: "\"claude\",\n        \"zed\"", to: `"zed", "claude"`},
		{from: `"claude",`, want: "views"},
		{from: `"2025-06-18"`, to: `"2024-11-05"`, want: "tools"},
		{from: "[\n            \"zed\"", to: `["claude"`, want: "tools"},
		{from: `"launch": {`, to: `"lacks": ["code"], "code": {`, want: "lacks launch code"},
		{from: `"notes": {`, to: `"other": {`, want: "entry"},
	} {
		text := sample(t)
		edited := strings.ReplaceAll(text, c.from, c.to)
		got := strings.Join(mustRead(t, text).differences(mustRead(t, edited), "notes"), " ")
		if got != c.want || edited == text {
			t.Errorf("%q to %q: got %q, want %q", c.from, c.to, got, c.want)
		}
	}
}

func TestTheKeysOfFormat1AreMaskedAsToday(t *testing.T) {
	lock := empty("lock")
	for _, address := range []string{
		"https://a.example/q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Y",
		"https://b.example/q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Y",
		"https://b.example/Y5nH6jR3cW8bT4mL9xV2kZ7q",
		"https://c.example/mcp",
	} {
		target := typed("", showing("", "read"))
		target.Name, target.Server.Launch.URL = address, address
		if err := lock.approve(target, nil); err != nil {
			t.Fatal(err)
		}
	}
	lock.Version = 1
	text, _ := schemas.Marshal(lock)
	upgraded := mustRead(t, string(text))
	want := []string{"https://a.example/[redacted]", "https://b.example/[redacted] (1)", "https://b.example/[redacted] (2)", "https://c.example/mcp"}
	if diff := cmp.Diff(want, upgraded.Names()); diff != "" {
		t.Error(diff)
	}
}

func TestADamagedLockIsNotOverwritten(t *testing.T) {
	lock := newFile(t)
	lock.write(`{"version": 2, "servers": {`)
	_, _, err := Update{}.Apply(t.Context(), lock.path)
	if want := lock.path + ":1: is cut off in the middle of its JSON"; fmt.Sprint(err) != want || lock.text() != `{"version": 2, "servers": {` {
		t.Errorf("got %v and %s", err, lock.text())
	}
}

func TestAnUpdateWaitsForAnotherOnlySoLong(t *testing.T) {
	lock := newFile(t)
	lock.write(sample(t))
	release, err := exclude(t.Context(), lock.path, patience)
	if err != nil {
		t.Fatal(err)
	}
	_, _, inner := Update{Timeout: time.Millisecond}.Apply(t.Context(), lock.path)
	release()
	_, _, err = Update{Forget: []string{"notes"}, Pins: map[string]string{"acme.example/mcp@v1.0.0": "sha256:0"}}.Apply(t.Context(), lock.path)
	if want := lock.path + ": cannot lock it for writing: timed out after 1ms, while another program held its folder"; err != nil || fmt.Sprint(inner) != want {
		t.Errorf("got %v and %v", err, inner)
	}
	want := `{"version":3,"bundles":{"acme.example/mcp@v1.0.0":"sha256:0"},"servers":{}}`
	if diff := cmp.Diff(want, strings.Join(strings.Fields(lock.text()), "")); diff != "" {
		t.Error(diff)
	}
}

// Whatever is read as a lock approves the same once it has been written again.
func FuzzRead(f *testing.F) {
	released, err := os.ReadFile("../../cmd/mcppol/testdata/format1/mcppol.lock.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(released)
	f.Add([]byte(sample(f)))
	f.Add([]byte(`{"version":2,"servers":{"a":{"views":["x","x"],"instructions":[],"serverInfo":null},"":{}}}`))
	f.Add([]byte(`{"version":1,"servers":{"a":{"launch":{},"tools":[{"definition":null}]}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		lock, err := readText(string(data))
		if err != nil {
			return
		}
		text, err := schemas.Marshal(lock)
		if err != nil {
			t.Fatal(err)
		}
		again := mustRead(t, string(text))
		for _, name := range lock.Names() {
			if approved := lock.Approved(name); approved.State != schemas.Read {
				t.Errorf("%q is %s", name, approved.State)
			}
			if differences := lock.differences(again, name); differences != nil {
				t.Errorf("%q now differs in %q", name, differences)
			}
		}
	})
}
