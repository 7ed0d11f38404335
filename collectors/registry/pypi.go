package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"mcppol.dev/mcppol/schemas"
)

// pypi reads the indexes itself. pip and uv may build a source distribution to learn about it, which runs its code.
func (l *lookup) pypi(ctx context.Context) (Answer, error) {
	if err := l.checkNoPythonCopy(); err != nil {
		return Answer{}, err
	}
	config, err := l.pythonConfig()
	if err != nil {
		return Answer{}, err
	}
	transport, err := l.transport(config.certificates)
	if err != nil {
		return Answer{}, err
	}
	files, err := l.listFiles(ctx, transport, config)
	if err != nil {
		return Answer{}, err
	}
	version, err := l.choose(files, config)
	if err != nil {
		return Answer{}, err
	}
	files = slices.DeleteFunc(files, func(f file) bool { return f.version.Compare(version) != 0 })
	digest, err := releaseDigest(ctx, files)
	if err != nil {
		return Answer{}, err
	}

	release := schemas.Release{Version: version.String(), Digest: digest}
	answer := Answer{Release: release, Exact: release.Version, Addresses: l.pythonAddresses(config)}
	if l.Pinned {
		// The written version may have a local part, as in 1.2+cpu.
		answer.Exact = l.Version
	}
	return answer, nil
}

func (l *lookup) listFiles(ctx context.Context, transport http.RoundTripper, config pythonConfig) ([]file, error) {
	var files []file
	var asked []string
	for _, index := range config.indexes() {
		shown := l.withoutCredentials(index.URL)
		asked = append(asked, shown)
		found, err := l.readIndex(ctx, transport, index)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", shown, err)
		}
		files = append(files, found...)
		if len(files) > 0 && !config.mergesIndexes {
			break
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no such package", strings.Join(asked, " or "))
	}
	return files, nil
}

// choose returns the newest version that the requirement and the runner's settings allow.
func (l *lookup) choose(files []file, config pythonConfig) (*semver.Version, error) {
	allows, err := l.requirement()
	if err != nil {
		return nil, err
	}
	var finals, all []*semver.Version
	for _, f := range files {
		if !allows(f.version) || (!l.Pinned && !config.offers(f)) {
			continue
		}
		all = append(all, f.version)
		if !isPrerelease(f.version) {
			finals = append(finals, f.version)
		}
	}
	// A requirement that names a prerelease asks for them, and a package with nothing else gets one too.
	if config.prereleases || strings.ContainsAny(strings.TrimPrefix(l.Version, "latest"), "abcd") || len(finals) == 0 {
		finals = all
	}
	if len(finals) == 0 {
		return nil, fmt.Errorf("no release matches %s", cmp.Or(l.Version, "its runner's settings"))
	}
	return slices.MaxFunc(finals, (*semver.Version).Compare), nil
}

func (l *lookup) requirement() (allows func(*semver.Version) bool, err error) {
	if l.Version == "" || l.Version == "latest" {
		return func(*semver.Version) bool { return true }, nil
	}
	if l.Pinned {
		exact, err := publicVersion(l.Version)
		return func(v *semver.Version) bool { return v.Compare(exact) == 0 }, err
	}
	constraint, err := semver.PyPI.ParseConstraint(l.Version)
	if err != nil {
		return nil, err
	}
	return constraint.MatchVersionPrerelease, nil
}

// publicVersion drops a local part. "==1.2" also installs 1.2+other, so such a file belongs to the release 1.2.
func publicVersion(text string) (*semver.Version, error) {
	public, _, _ := strings.Cut(text, "+")
	version, err := semver.PyPI.Parse(strings.ToLower(public))
	if err == nil && (version.IsWildcard() || strings.Trim(version.String(), "0123456789abcdefghijklmnopqrstuvwxyz.!_-") != "") {
		err = errors.New("not a version")
	}
	return version, err
}

// isPrerelease reports whether a version has an "a", "b", "rc" or "dev" part.
func isPrerelease(version *semver.Version) bool {
	return strings.ContainsAny(version.Canon(false), "abcd")
}

// releaseDigest covers every file of a release, since which of them is installed depends on the machine.
// It is the SHA-256 of the sorted lines "DIGEST  FILENAME", as sha256sum prints them.
func releaseDigest(ctx context.Context, files []file) (string, error) {
	var lines []string
	for _, f := range files {
		digest, err := f.digest(ctx)
		if err != nil {
			return "", fmt.Errorf("%s: %w", f.Filename, err)
		}
		lines = append(lines, digest+"  "+f.Filename+"\n")
	}
	slices.Sort(lines)
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(slices.Compact(lines), "")))), nil
}
