package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// quickly keeps npm from retrying an unreachable registry for more than a minute, and from asking for anything else.
var quickly = []string{
	"--json", "--fetch-retries=1", "--fetch-retry-mintimeout=100", "--fetch-retry-maxtimeout=100",
	"--update-notifier=false", "--logs-max=0", "--loglevel=error",
}

// harmlessly keeps npm from running anything. A registry can give a folder or a git
// repository as a tarball's address, and npm 10 then prepares it despite --ignore-scripts.
var harmlessly = []string{"--dry-run", "--ignore-scripts", "--script-shell=" + os.DevNull, "--git=" + os.DevNull}

// tarball is what `npm pack` says of a release.
type tarball struct{ Version, Integrity, Shasum string }

// npm asks `npm pack`, which chooses a version just as npx does, and checks the tarball against the registry's digest.
func (l *lookup) npm(ctx context.Context) (Answer, error) {
	npm, err := l.find("npm")
	if err != nil {
		return Answer{}, fmt.Errorf("npm is needed to look it up, and %w", err)
	}
	config, err := l.npmConfig(ctx, npm)
	if err != nil {
		return Answer{}, err
	}
	// Without a version, an installed copy is run whatever the registry has.
	if l.Version == "" {
		if err := l.checkNotInstalled(config, ""); err != nil {
			return Answer{}, err
		}
	}
	packed, err := l.pack(ctx, npm)
	if err != nil {
		return Answer{}, err
	}
	if err := l.checkNotInstalled(config, packed.Version); err != nil {
		return Answer{}, err
	}
	addresses := l.npmAddresses(config)
	return Answer{
		Release:   schemas.Release{Version: packed.Version, Digest: packed.Integrity},
		Exact:     packed.Version,
		Addresses: addresses,
		source:    fmt.Sprint(addresses),
		seed:      func(ctx context.Context, cache string) error { return l.seedNPM(ctx, npm, cache, packed) },
	}, nil
}

func (l *lookup) pack(ctx context.Context, npm string) (tarball, error) {
	// With a cache that knows the package, npm would answer from it when the registry is down.
	cache, err := os.MkdirTemp("", "mcppol-npm-")
	if err != nil {
		return tarball{}, err
	}
	defer os.RemoveAll(cache)

	spec := l.Name + "@" + cmp.Or(l.Version, "*")
	output, err := l.askNPM(ctx, npm, slices.Concat([]string{"pack", spec, "--cache=" + cache}, harmlessly))
	if err != nil {
		return tarball{}, err
	}
	// Some versions of npm print a list, and others an object with a member for each package.
	var list []tarball
	var byName map[string]tarball
	if json.Unmarshal(output, &list) != nil && json.Unmarshal(output, &byName) == nil {
		list = slices.Collect(maps.Values(byName))
	}
	if len(list) != 1 || list[0].Integrity == "" {
		return tarball{}, errors.New("npm pack gave no digest")
	}
	// The version is the registry's text, and goes onto a command line.
	named := runner.Find([]string{"npx", l.Name + "@" + list[0].Version}, nil)[0]
	if !named.Pinned || named.Name != l.Name {
		return tarball{}, fmt.Errorf("the registry gives %q as its version", list[0].Version)
	}
	return list[0], nil
}

// seedNPM caches the registry's full description of a package, from which npx installs it, and checks that it is of the same tarball.
func (l *lookup) seedNPM(ctx context.Context, npm, cache string, packed tarball) error {
	output, err := l.askNPM(ctx, npm, []string{"view", l.Name + "@" + packed.Version, "dist", "--cache=" + cache})
	if err != nil {
		return err
	}
	var dists []tarball
	if json.Unmarshal(output, &dists) != nil {
		dists = make([]tarball, 1)
		if err := json.Unmarshal(output, &dists[0]); err != nil {
			return fmt.Errorf("npm view: %w", err)
		}
	}
	for _, dist := range dists {
		// An old release has only a SHA-1 digest.
		hasOnlySHA1 := !strings.Contains(dist.Integrity, "sha512-") && dist.Shasum == packed.Shasum
		if hasOnlySHA1 || slices.Contains(strings.Fields(dist.Integrity), packed.Integrity) {
			return nil
		}
	}
	return fmt.Errorf("the registry's digest for %s@%s is not that of the tarball which it has just served", l.Name, packed.Version)
}

// askNPM runs npm, and turns its report of a failure into a short error.
func (l *lookup) askNPM(ctx context.Context, npm string, args []string) ([]byte, error) {
	args = slices.Concat(args, quickly)
	if prefix := l.projectPrefix(); prefix != "" {
		args = append(args, "--prefix="+prefix)
	}
	output, err := l.run(ctx, "", npm, args...)
	var report struct{ Error struct{ Summary string } }
	if err != nil && json.Unmarshal(output, &report) == nil && report.Error.Summary != "" {
		summary, _, _ := strings.Cut(report.Error.Summary, "\n")
		return nil, errors.New("npm: " + summary)
	}
	return output, err
}
