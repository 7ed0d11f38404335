package gate

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/cmd/mcppol/internal/bundle"
	"mcppol.dev/mcppol/cmd/mcppol/internal/checkout"
	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
	"mcppol.dev/mcppol/schemas"
)

// PolicyRequest is what the command line says of policies.
type PolicyRequest struct {
	Names []string
	// Params are written NAME=VALUE, and win over those in ParamsFile.
	Params     []string
	ParamsFile string
	// UsesCache lets an untrusted config have a bundle that is already cached. It suits commands that only describe rules.
	UsesCache bool

	// versions, unless nil, chooses between a checkout's versions of the local ones.
	versions *checkout.Versions
}

// Policies is the rules of one run.
type Policies struct {
	Bundle *engine.Bundle
	// Sources are the built-in checks, then the command line's policies, then the config's.
	Sources []engine.Source
	params  []engine.Param

	// pins holds the digest of each bundle that was fetched, and files the local files that were read.
	pins  map[string]string
	files []string
	// paths are the local files and folders as they were named.
	paths []string
	notes []string
}

// builtinOnly is the bundle of a run that has no policies of its own.
var builtinOnly = sync.OnceValues(func() (*engine.Bundle, error) { return engine.Load(builtin) })

var builtin = engine.Source{FS: policies.FS, Name: "builtin"}

// prefetch loads the built-in checks on a core that reading the configs leaves idle.
func (q PolicyRequest) prefetch() {
	if len(q.Names) == 0 {
		go builtinOnly() //nolint:errcheck // LoadPolicies asks again.
	}
}

// LoadPolicies returns the built-in checks, the policies on the command line and those of the config. The config and the lock may be nil.
func LoadPolicies(ctx context.Context, request PolicyRequest, c *config.Config, approvals *lock.Lock, timeout time.Duration, logger hclog.Logger) (*Policies, error) {
	if c == nil {
		c = &config.Config{}
	}
	store := &bundle.Store{Pins: approvals.Pins, Timeout: cmp.Or(timeout, 30*time.Second), Logger: logger, Fetched: map[string]string{}}
	finder := &sourceFinder{store: store, usesCache: request.UsesCache, found: map[string]bool{builtin.Name: true}, sources: []engine.Source{builtin}}
	// The machine's come first, so that nobody chooses another version of its bundles.
	for _, named := range c.Machine {
		if err := finder.add(ctx, named.Value, config.Folder{Dir: filepath.Dir(named.At.Source), Trusted: true}); err != nil {
			return nil, fmt.Errorf("%s: %w", named.At, err)
		}
	}
	finder.preferThese()
	finder.versions = request.versions
	for _, name := range request.Names {
		if err := finder.add(ctx, name, config.Anywhere); err != nil {
			return nil, err
		}
	}
	finder.preferThese()
	for _, named := range c.Policies {
		if err := finder.add(ctx, named.Value, c.FolderOf(named)); err != nil {
			return nil, fmt.Errorf("%s: %w", named.At, err)
		}
	}
	params, err := request.params(c)
	if err != nil {
		return nil, err
	}
	p := &Policies{Sources: finder.sources, params: params, pins: store.Fetched, files: append(finder.files, request.ParamsFile), notes: finder.notes}
	if p.paths = finder.paths; request.ParamsFile != "" {
		p.paths = append(p.paths, request.ParamsFile)
	}
	p.Bundle, err = p.With(nil)
	return p, err
}

// Inputs returns the local files that the policies were read from.
func (p *Policies) Inputs() []string { return p.files }

// With loads the policies with further values for their parameters.
func (p *Policies) With(params []engine.Param) (*engine.Bundle, error) {
	params = slices.Concat(p.params, params)
	if len(p.Sources) == 1 && len(params) == 0 {
		return builtinOnly()
	}
	sources := make([]fs.FS, len(p.Sources))
	for i, source := range p.Sources {
		sources[i] = source
	}
	return engine.LoadWith(params, sources...)
}

// params returns the values for parameters, those that count most last.
func (q PolicyRequest) params(c *config.Config) (params []engine.Param, _ error) {
	add := func(settings map[string]engine.Setting, fromConfig bool) {
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			params = append(params, engine.Param{Name: name, Value: settings[name].Value, FromConfig: fromConfig, At: settings[name].At})
		}
	}
	add(c.Params, true)
	if q.ParamsFile != "" {
		settings, err := config.Params(q.ParamsFile, q.versions.Open)
		if err != nil {
			return nil, err
		}
		add(settings, false)
	}
	for _, written := range q.Params {
		name, value, assigns := strings.Cut(written, "=")
		if !assigns || name == "" {
			return nil, fmt.Errorf("--param %q: write NAME=VALUE", written)
		}
		params = append(params, engine.Param{Name: name, Value: value, Loose: true, At: schemas.Location{Source: "--param"}})
	}
	return params, nil
}
