package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"mcppol.dev/mcppol/cmd/mcppol/internal/bundle"
	"mcppol.dev/mcppol/cmd/mcppol/internal/checkout"
	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
)

// sourceFinder turns the names of policies into sources, each once.
type sourceFinder struct {
	store     *bundle.Store
	usesCache bool
	versions  *checkout.Versions

	sources []engine.Source
	// found holds what tells the sources apart: a pack's name, an absolute path or MODULE@VERSION.
	found map[string]bool
	// preferred holds, by module, the bundles that the command line names or imports.
	preferred map[string]engine.Source

	files, paths, notes []string
}

// moduleOf returns MODULE for MODULE@VERSION.
func moduleOf(reference string) string {
	module, _, _ := strings.Cut(reference, "@")
	return module
}

// preferThese makes the versions of the bundles found so far win over those that are named later.
func (f *sourceFinder) preferThese() {
	f.preferred = map[string]engine.Source{}
	for _, source := range f.sources {
		for _, imported := range source.Imports {
			f.preferred[moduleOf(imported.Name)] = imported
		}
	}
	for _, source := range f.sources {
		if bundle.IsReference(source.Name) {
			f.preferred[moduleOf(source.Name)] = source
		}
	}
}

// add finds a pack, a bundle, a folder or a file. A pack comes first, so a folder of its name is written ./hardening.
func (f *sourceFinder) add(ctx context.Context, name string, folder config.Folder) error {
	switch pack := policies.Packs()[name]; {
	case name == "":
		return errors.New("a policy's name is empty")
	case name == builtin.Name:
		return nil
	case pack != nil:
		f.keep(name, engine.Source{FS: pack, Name: name})
		return nil
	case bundle.IsReference(name):
		return f.addBundle(ctx, name, folder.Trusted)
	}
	source, err := f.local(ctx, name, folder)
	if err != nil {
		return err
	}
	f.keep(absolute(folder.Path(name)), source)
	return nil
}

// keep adds a source unless it has been found before, as when a pipeline and a config name the same policy.
func (f *sourceFinder) keep(identity string, source engine.Source) {
	if f.found[identity] {
		return
	}
	f.found[identity] = true
	source.Imports = slices.Clone(source.Imports)
	for i, imported := range source.Imports {
		if winner := f.preferred[moduleOf(imported.Name)]; winner.FS != nil && winner.Name != imported.Name {
			f.notePreference(winner.Name, imported.Name, source.Name)
			source.Imports[i] = winner
			source.Imports = append(source.Imports, winner.Imports...)
		}
	}
	f.sources = append(f.sources, source)
}

func (f *sourceFinder) notePreference(winner, loser, namer string) {
	f.notes = append(f.notes, fmt.Sprintf("the command line's %s is used in place of %s, which %s names", winner, loser, namer))
}

func (f *sourceFinder) addBundle(ctx context.Context, reference string, trusted bool) error {
	name, digest, _ := strings.Cut(reference, "@sha256:")
	if winner, has := f.preferred[moduleOf(name)]; has && (digest == "" || winner.Name != name || winner.Digest == "sha256:"+digest) {
		if winner.Name != name {
			f.notePreference(winner.Name, name, "the config")
		}
		if f.found[winner.Name] {
			return nil
		}
		// The command line has already had it fetched, so that needs no trust.
		name, reference, trusted = winner.Name, winner.Name, true
	}
	if err := f.checkOneVersion(name); err != nil {
		return err
	}
	source, err := f.fetch(ctx, reference, trusted)
	if err != nil {
		return err
	}
	f.keep(name, source)
	return nil
}

func (f *sourceFinder) checkOneVersion(name string) error {
	for _, other := range slices.Sorted(maps.Keys(f.found)) {
		if bundle.IsReference(other) && other != name && moduleOf(other) == moduleOf(name) {
			return fmt.Errorf("both %s and %s are named; keep one", other, name)
		}
	}
	return nil
}

func (f *sourceFinder) fetch(ctx context.Context, reference string, trusted bool) (engine.Source, error) {
	if trusted {
		return f.store.Fetch(ctx, reference)
	}
	if f.usesCache {
		cached := *f.store
		cached.Offline = true
		if source, err := cached.Fetch(ctx, reference); err == nil {
			return source, nil
		}
	}
	return engine.Source{}, needsTrust(reference)
}

func needsTrust(name string) error {
	return fmt.Errorf("%s means contacting a registry, and %w; pass --trust-config, or name it with --policy", name, collectors.ErrUntrusted)
}

func (f *sourceFinder) local(ctx context.Context, name string, folder config.Folder) (engine.Source, error) {
	path := folder.Path(name)
	source := engine.Source{FS: folder.Tree(path), Name: filepath.ToSlash(path)}
	open := config.Opener(folder.Open)
	f.paths = append(f.paths, path)
	reviewed, err := f.versions.Tree(path)
	if err != nil {
		return source, err
	}
	if reviewed != nil {
		source.FS, open = reviewed, func(string) (io.ReadCloser, error) { return reviewed.Open(".") }
	}
	info, err := fs.Stat(source, ".")
	if errors.Is(err, fs.ErrNotExist) {
		return source, fmt.Errorf(`%w; a policy is a file, a folder, MODULE@VERSION, "hardening", "composition" or "restrict"`, err)
	}
	if err != nil {
		return source, err
	}
	if !info.IsDir() {
		f.files = append(f.files, path)
		text, err := open.ReadText(path)
		source.FS, source.Dir = fstest.MapFS{filepath.Base(path): {Data: text}}, filepath.ToSlash(filepath.Dir(path))
		return source, err
	}
	if dependencies, _, _ := bundle.Dependencies(source); len(dependencies) > 0 && !folder.Trusted {
		return source, needsTrust(name)
	}
	files, _, _ := engine.PolicyFiles(source) // Loading the policy reports what cannot be read.
	for _, file := range append(files, "cue.mod/module.cue") {
		f.files = append(f.files, filepath.Join(path, file))
	}
	source.Imports, err = f.store.Imports(ctx, source)
	return source, err
}
