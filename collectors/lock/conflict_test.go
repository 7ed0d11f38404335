package lock

import (
	"io"
	"strings"
	"testing"

	"mcppol.dev/mcppol/schemas"
)

// A lock with git's markers approves nothing, and what is made of its sides can be read again.
func FuzzConflict(f *testing.F) {
	ours := sample(f)
	theirs := strings.Replace(ours, `"`+mustRead(f, ours).Names()[0]+`": {`, `"other": {`, 1)
	f.Add(ours[1:], theirs[1:], "")
	f.Add(ours[1:], ours[1:], "||||||| base\r\n}\r\n")
	f.Add(`"version": 3, "bundles": {"a": "1"}}`, `"version": 3, "bundles": {"a": "2"}}`, "")
	f.Fuzz(func(t *testing.T, ours, theirs, base string) {
		text := "{\n<<<<<<< HEAD\n" + ours + "\n" + base + "=======\n" + theirs + "\n>>>>>>> other\n"
		lock := Open("lock", func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil })
		if state := lock.Approved("other").State; state != schemas.Failed {
			t.Fatalf("the lock is %s", state)
		}
		first, second := lock.Sides()
		if first == nil {
			return
		}
		merged, _, err := Merge(nil, first, second)
		if err != nil {
			return
		}
		written, err := schemas.Marshal(merged)
		if err != nil {
			t.Fatal(err)
		}
		again := mustRead(t, string(written))
		for _, name := range append(first.Names(), second.Names()...) {
			if again.differences(first, name) != nil && again.differences(second, name) != nil || again.Servers[name] == nil {
				t.Errorf("%q is as neither side has it", name)
			}
		}
	})
}
