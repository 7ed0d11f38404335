// Package policies holds the rules that ship with mcppol, as CUE. They are
// loaded exactly as an organisation's are.
package policies

import (
	"embed"
	"io/fs"
	"maps"
	"slices"
)

//go:embed builtin hardening composition restrict
var files embed.FS

// FS holds the built-in checks.
var FS = folder("builtin")

var hardening, composition, restrict = folder("hardening"), folder("composition"), folder("restrict")

// Packs returns the opt-in packs by name.
func Packs() map[string]fs.FS {
	return map[string]fs.FS{"hardening": hardening, "composition": composition, "restrict": restrict}
}

// IsShipped reports whether files are the built-in checks or a pack. A name would not do, since a folder can have any.
func IsShipped(files fs.FS) bool {
	return files == FS || slices.Contains(slices.Collect(maps.Values(Packs())), files)
}

func folder(name string) fs.FS {
	sub, _ := fs.Sub(files, name) // The name is a constant, and valid.
	return sub
}
