package engine

import (
	"cmp"
	_ "embed"
	"io/fs"

	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/policies"
)

// Source is a folder of policies with its provenance. [Load] takes one wherever it takes an fs.FS.
type Source struct {
	fs.FS
	// Name stands for it in reports, and Dir comes before its file names in messages. Dir defaults to Name.
	Name, Dir string
	// Digest defaults to a digest of its CUE files. Pinned says that it was checked against a pin.
	Digest string
	Pinned bool
	// Imports are the CUE modules that it may import.
	Imports []Source
}

// builtinSnapshot is what the loader makes of the built-in checks, which would else be half of every short run.
// A test keeps it current, and one that is not of the embedded files is passed over.
//
//go:embed builtin.snapshot.json
var builtinSnapshot []byte

func (s Source) load(params []Param, keepExamples bool) (*policy.Policy, error) {
	if s.FS == policies.FS && len(s.Imports) == 0 && !keepExamples {
		if restored := policy.Restore(builtinSnapshot, s.tree()); restored != nil {
			return restored, nil
		}
	}
	options := policy.Options{KeepExamples: keepExamples}
	for _, module := range s.Imports {
		options.Imports = append(options.Imports, module.tree())
	}
	for _, param := range params {
		options.Params = append(options.Params, policy.Param(param))
	}
	return policy.Load(s.tree(), options)
}

func (s Source) tree() policy.Tree { return policy.Tree{FS: s.FS, Name: cmp.Or(s.Dir, s.Name)} }

// PolicyFiles names the files of a folder that [Load] reads, and the folders in which it looks for them, up to the first that cannot be read.
func PolicyFiles(folder fs.FS) (files, folders []string, _ error) { return policy.Files(folder) }
