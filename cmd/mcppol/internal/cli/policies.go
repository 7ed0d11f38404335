package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"mcppol.dev/mcppol/cmd/mcppol/internal/bundle"
	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
)

// shipped holds the packs that have a name. A folder cannot shadow one: it is written ./hardening.
var shipped = map[string]fs.FS{"builtin": policies.FS, "hardening": policies.Hardening}

// builtinOnly is the bundle of a run that has no policies of its own.
var builtinOnly = sync.OnceValues(func() (*engine.Bundle, error) { return engine.Load(engine.Source{FS: policies.FS, Name: "builtin"}) })

// policyLoader turns the names of policies into a bundle.
type policyLoader struct {
	store   *bundle.Store
	sources []engine.Source
	loaded  []string
}

func (a *app) policyLoader(lock *collectors.Lock, timeout time.Duration) *policyLoader {
	return &policyLoader{store: &bundle.Store{Pins: lock.Pins, Timeout: cmp.Or(timeout, 30*time.Second), Logger: a.logger, Fetched: map[string]string{}}}
}

// load returns the built-in checks, the policies on the command line and those of the config, which may be nil.
func (l *policyLoader) load(ctx context.Context, names []string, c *config.Config) (*engine.Bundle, error) {
	for _, name := range append([]string{"builtin"}, names...) {
		if err := l.add(ctx, name, config.Anywhere); err != nil {
			return nil, err
		}
	}
	for i := 0; c != nil && i < len(c.Policies); i++ {
		if err := l.add(ctx, c.Policies[i].Value, c.Folder); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Policies[i].At, err)
		}
	}
	if len(l.sources) == 1 {
		return builtinOnly()
	}
	files := make([]fs.FS, len(l.sources))
	for i, source := range l.sources {
		files[i] = source
	}
	return engine.Load(files...)
}

func (l *policyLoader) add(ctx context.Context, name string, folder config.Folder) error {
	identity, _, _ := strings.Cut(name, "@sha256:")
	if shipped[name] == nil && !bundle.IsReference(name) {
		identity, _ = filepath.Abs(folder.Path(name))
	}
	// A pipeline and a config may well name the same policy.
	if slices.Contains(l.loaded, identity) && (!bundle.IsReference(name) || strings.HasSuffix(identity+"@"+l.store.Fetched[identity], name) || name == identity) {
		return nil
	}
	source, err := l.source(ctx, name, folder)
	l.sources, l.loaded = append(l.sources, source), append(l.loaded, identity)
	return err
}

func (l *policyLoader) source(ctx context.Context, name string, folder config.Folder) (engine.Source, error) {
	needsTrust := fmt.Errorf("%s means contacting a registry, and %w; pass --trust-config, or name it with --policy", name, collectors.ErrUntrusted)
	switch {
	case name == "":
		return engine.Source{}, fmt.Errorf("a policy's name is empty: %w", fs.ErrInvalid)
	case shipped[name] != nil:
		return engine.Source{FS: shipped[name], Name: name}, nil
	case bundle.IsReference(name) && !folder.Trusted:
		return engine.Source{}, needsTrust
	case bundle.IsReference(name):
		return l.store.Fetch(ctx, name)
	}
	path := folder.Path(name)
	source := engine.Source{FS: folder.Tree(path), Name: filepath.ToSlash(path)}
	info, err := fs.Stat(source, ".")
	if errors.Is(err, fs.ErrNotExist) {
		return source, fmt.Errorf(`%w; a policy is a file, a folder, MODULE@VERSION or "hardening"`, err)
	}
	if err != nil {
		return source, err
	}
	if !info.IsDir() {
		text, err := folder.ReadText(path)
		source.FS, source.Dir = fstest.MapFS{filepath.Base(path): {Data: text}}, filepath.ToSlash(filepath.Dir(path))
		return source, err
	}
	if dependencies, _, _ := bundle.Dependencies(source); len(dependencies) > 0 && !folder.Trusted {
		return source, needsTrust
	}
	source.Imports, err = l.store.Imports(ctx, source)
	return source, err
}
