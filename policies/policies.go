// Package policies holds the rules that ship with mcppol, as CUE. They are
// loaded exactly as an organisation's are.
package policies

import (
	"embed"
	"io/fs"
)

//go:embed builtin hardening composition
var files embed.FS

// FS holds the built-in checks.
var FS = folder("builtin")

var hardening, composition = folder("hardening"), folder("composition")

// Packs returns the opt-in packs by name.
func Packs() map[string]fs.FS {
	return map[string]fs.FS{"hardening": hardening, "composition": composition}
}

func folder(name string) fs.FS {
	sub, _ := fs.Sub(files, name) // The name is a constant, and valid.
	return sub
}
