package registry

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"deps.dev/util/semver"
)

const defaultIndex = "https://pypi.org/simple"

// index is a Python package index, as uv.toml describes one.
type index struct {
	Name, URL         string
	Default, Explicit bool
}

// pythonConfig is what decides which release uv or pip installs.
type pythonConfig struct {
	// extra are asked before main.
	extra []index
	main  index
	// mergesIndexes takes the best version of all indexes, and not that of the first which has the package.
	mergesIndexes bool
	prereleases   bool
	// python is the version of Python that is asked for, or nil.
	python *semver.Version
	// cutoff, unless it is zero, leaves out what was uploaded later.
	cutoff       time.Time
	certificates string
}

func (c pythonConfig) indexes() []index { return append(slices.Clone(c.extra), c.main) }

// offers reports whether a file may be chosen for a requirement that names no exact version.
func (c pythonConfig) offers(f file) bool {
	if f.Yanked != nil && f.Yanked != false {
		return false
	}
	if !c.cutoff.IsZero() {
		uploaded, err := time.Parse(time.RFC3339, f.UploadTime)
		if err != nil || !uploaded.Before(c.cutoff) {
			return false
		}
	}
	if c.python == nil || f.RequiresPython == "" {
		return true
	}
	required, err := semver.PyPI.ParseConstraint(f.RequiresPython)
	return err != nil || required.MatchVersion(c.python)
}

func (l *lookup) pythonConfig() (pythonConfig, error) {
	read := l.pipConfig
	if l.Tool == "uv" {
		read = l.uvConfig
	}
	config, err := read()
	if err != nil {
		return pythonConfig{}, err
	}
	switch {
	case l.isOn("--offline") || isTrue(l.env["UV_OFFLINE"]):
		return pythonConfig{}, errors.New("its runner is told to stay offline")
	case l.isOn("--no-index") || l.Options["--find-links"] != nil:
		return pythonConfig{}, errNoIndex
	}
	for _, flag := range []string{"--constraints", "--prerelease-package", "--exclude-newer-package"} {
		if l.Options[flag] != nil && !l.Pinned {
			return pythonConfig{}, notFollowed(flag)
		}
	}
	config.main.URL = cmp.Or(config.main.URL, defaultIndex)
	config.python = pythonVersion(l.option("--python"))
	return config, nil
}

var errNoIndex = errors.New("find-links or no-index lets it come from elsewhere than an index")

func notFollowed(setting string) error {
	return fmt.Errorf("mcppol does not follow %s in choosing a release; name an exact version", setting)
}

// pythonVersion reads a request such as "3.12" or "/usr/bin/python3.12". It returns nil for any other.
func pythonVersion(request string) *semver.Version {
	text := strings.TrimLeft(filepath.Base(request), "cpython@-")
	if strings.Count(text, ".") == 1 {
		// The newest patch release is assumed.
		text += ".99"
	}
	version, err := publicVersion(text)
	if err != nil || strings.Count(text, ".") != 2 {
		return nil
	}
	return version
}

func (l *lookup) pythonAddresses(config pythonConfig) map[string]string {
	var extra []string
	for _, next := range config.extra {
		extra = append(extra, l.withoutCredentials(next.URL))
	}
	// A variable ranks as its setting does in a file, so the launch's own flags and variables keep their say.
	mainVariable, extraVariable := "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"
	switch {
	case l.Tool == "pipx":
		mainVariable, extraVariable = "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"
	case config.main.Default:
		mainVariable = "UV_DEFAULT_INDEX"
	}
	addresses := map[string]string{mainVariable: l.withoutCredentials(config.main.URL)}
	if len(extra) > 0 {
		addresses[extraVariable] = strings.Join(extra, " ")
	}
	return addresses
}
