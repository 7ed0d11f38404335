package guard

import (
	"testing"

	"mcppol.dev/mcppol/schemas"
)

func TestEverySpellingOfAFileLeadsToIt(t *testing.T) {
	for uri, want := range map[string]bool{
		"file:///a/b.txt":          true,
		"file:/a/b.txt":            true,
		"file:a/b.txt":             true,
		"file://localhost/a/b.txt": true,
		"FILE:////a/c/../b%2Etxt":  true,
		`file:///a\b.txt`:          true,
		"file:///a/b.\ttxt":        true,
		"file:///a/c.md":           false,
		"note:///a/b.txt":          false,
	} {
		if got := leadsTo(uri, schemas.Resources, "file:///a/b.txt"); got != want {
			t.Errorf("%q leads to the resource: %v, want %v", uri, got, want)
		}
		if got := leadsTo(uri, schemas.Templates, "file:///a/{name}.txt"); got != want {
			t.Errorf("%q fits the template: %v, want %v", uri, got, want)
		}
	}
}
