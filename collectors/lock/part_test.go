package lock

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

func partOf(text string, read func(io.Reader) io.Reader, server string) *Lock {
	open := func(string) (io.ReadCloser, error) { return io.NopCloser(read(strings.NewReader(text))), nil }
	return OpenPart("lock", open, func(name string) bool { return name == server })
}

func awkwardLock(t testing.TB) (text string, names []string) {
	lock, names := empty("lock"), []string{`a"}\`, "notes", "é{<"}
	lock.Bundles = map[string]string{"acme.example/mcp@v1.0.0": "sha256:0"}
	for _, name := range names {
		target := configured("notes", showing("", `read="}}\"notes":{<`))
		if target.Name = name; lock.approve(target, nil) != nil {
			t.Fatal(name)
		}
	}
	written, _ := schemas.Marshal(lock)
	return string(written), names
}

func TestAPartOfALockIsWhatTheWholeHasOfThatServer(t *testing.T) {
	text, names := awkwardLock(t)
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", ""), strings.Replace(text, `"notes": {`, `"\u006eotes": {`, 1)} {
		for _, read := range []func(io.Reader) io.Reader{iotest.HalfReader, iotest.OneByteReader} {
			for _, name := range names {
				part, whole := partOf(text, read, name), mustRead(t, text)
				if diff := cmp.Diff(whole.Approved(name), part.Approved(name)) + cmp.Diff(whole.Bundles, part.Bundles); diff != "" {
					t.Error(name, diff)
				}
			}
		}
	}
	for _, damaged := range []string{text[:len(text)-20], strings.Replace(text, `"launch"`, "\n<<<<<<< HEAD\n\"launch\"", 1)} {
		if got := partOf(damaged, iotest.HalfReader, "notes").Approved("notes"); got.State != schemas.Failed {
			t.Errorf("a damaged lock is %s", got.State)
		}
	}
}

func FuzzPartAgreesWithTheWhole(f *testing.F) {
	text, _ := awkwardLock(f)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := readText(text)
		if err != nil || whole.Servers["notes"] == nil {
			return
		}
		// Lines that end in a carriage return alone are numbered otherwise.
		describe := func(l *Lock) string { return fmt.Sprint(l.Approved("notes").State, l.differences(whole, "notes")) }
		if got := describe(partOf(text, iotest.HalfReader, "notes")); got != describe(whole) {
			t.Error(got)
		}
	})
}
