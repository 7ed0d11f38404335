package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// kind is what a mount makes of a path. Of two mounts at one path, the lower kind wins.
type kind int

const (
	writable kind = iota
	readable
	device
	// hidden covers a part of a folder that is shown.
	hidden
	link
)

// mount is one entry of the root folder that the program gets.
type mount struct {
	Kind kind
	Path string
	// Source is the target of a link, or else what is shown at Path, if that is not Path itself.
	Source string `json:",omitempty"`
}

// systemPaths are shown where they exist. Those in /etc are named because they are often links to elsewhere.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt",
	"/etc", "/etc/resolv.conf", "/etc/hosts", "/etc/localtime", "/etc/ssl/certs",
	"/sys/devices/system/cpu", "/sys/fs/cgroup",
	"/nix/store", "/run/current-system", "/home/linuxbrew/.linuxbrew", "/var/lib/ca-certificates",
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

var deviceLinks = map[string]string{
	"/dev/fd":     "/proc/self/fd",
	"/dev/stdin":  "/proc/self/fd/0",
	"/dev/stdout": "/proc/self/fd/1",
	"/dev/stderr": "/proc/self/fd/2",
}

// layout gathers the mounts of one sandbox.
type layout struct {
	mounts []mount
	// private folders are shown only if the user allows them by name. A path inside one can be shown alone.
	private []string
	homes   []string
	// secret is never shown, in whole or in part.
	secret string
	// projects have been searched for credentials, and censored are the files of settings in which some were found.
	projects, censored []string
}

func newLayout(secret string) *layout {
	l := &layout{homes: realPaths(os.Getenv("HOME"))}
	if account, err := user.Current(); err == nil {
		l.homes = append(l.homes, realPaths(account.HomeDir)...)
	}
	l.private = realPaths("/", "/home", "/root", "/run", "/dev", "/tmp", "/var", "/var/tmp", os.TempDir(), os.Getenv("XDG_RUNTIME_DIR"))
	l.private = append(l.private, l.homes...)
	if secret != "" {
		l.secret = realPath(secret)
	}
	return l
}

func (l *layout) add(mounts ...mount) { l.mounts = append(l.mounts, mounts...) }

func (l *layout) isPrivate(path string) bool { return slices.Contains(l.private, path) }

// isProject reports whether a server's folder may be shown. One in the user's settings, as ~/.codex
// is, holds a host's credentials beside its config, so it counts only if it is a checkout or a package.
func (l *layout) isProject(folder string) bool {
	if l.isPrivate(folder) {
		return false
	}
	inSettings := slices.ContainsFunc(l.homes, func(home string) bool { return strings.HasPrefix(folder, home+"/.") })
	return !inSettings || isPackage(folder) || exists(filepath.Join(folder, ".git"))
}

func (l *layout) isForbidden(path string) bool {
	return path == "/" || within(path, "/proc") || within(path, l.secret)
}

// show makes a path readable if it exists and is not private.
func (l *layout) show(path string) {
	target, links, err := follow(path)
	if err != nil {
		return
	}
	l.add(links...)
	if !l.isPrivate(target) && !l.isForbidden(target) {
		l.add(mount{Kind: readable, Path: target})
	}
}

// allow adds a path that the user named.
func (l *layout) allow(path string, access kind) error {
	target, links, err := follow(path)
	if err != nil {
		return fmt.Errorf("cannot allow %s: %w; a path must exist before the server starts", path, err)
	}
	if l.isForbidden(target) {
		return fmt.Errorf("cannot allow %s: the root folder, /proc and mcppol's stored tokens are never shown", path)
	}
	l.add(links...)
	l.add(mount{Kind: access, Path: target})
	return nil
}

func (l *layout) addSystem() {
	for _, path := range systemPaths {
		l.show(path)
	}
	for _, path := range devices {
		l.add(mount{Kind: device, Path: path})
	}
	for path, target := range deviceLinks {
		l.add(mount{Kind: link, Path: path, Source: target})
	}
	// Root has no privilege inside, but still owns the machine's password hashes and keys.
	if os.Geteuid() == 0 {
		l.hideUnshared("/etc")
	}
}

// hideUnshared hides everything in a folder that not every user may read.
func (l *layout) hideUnshared(folder string) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Type() == fs.ModeSymlink {
			return nil
		}
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o004 == 0 {
			l.add(mount{Kind: hidden, Path: path})
		}
		return nil
	})
}

// finish returns the mounts that make a difference, each after the one that holds it.
func (l *layout) finish() ([]mount, error) {
	for _, folder := range l.private {
		if _, err := os.Stat(folder); err == nil {
			l.add(mount{Kind: hidden, Path: folder})
		}
	}
	if l.secret != "" && isShown(l.mounts, l.secret) {
		// Only what exists can be covered, and a token may be stored while the server runs.
		if err := os.MkdirAll(l.secret, 0o700); err != nil {
			return nil, fmt.Errorf("cannot hide the folder of stored tokens: %w", err)
		}
		l.add(mount{Kind: hidden, Path: l.secret})
	}
	slices.SortStableFunc(l.mounts, func(a, b mount) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind))
	})
	distinct := slices.CompactFunc(l.mounts, func(a, b mount) bool { return a.Path == b.Path })

	var needed []mount
	for _, m := range distinct {
		if makesDifference(m, holder(needed, m.Path)) {
			needed = append(needed, m)
		}
	}
	return needed, nil
}

// holder returns the kind of the innermost mount that holds a path. Outside all mounts, everything is hidden.
func holder(mounts []mount, path string) kind {
	innermost := mount{Kind: hidden}
	for _, m := range mounts {
		if within(path, m.Path) && len(m.Path) > len(innermost.Path) {
			innermost = m
		}
	}
	// A scratch folder shows nothing of what is really at its path.
	if innermost.Source != "" {
		return hidden
	}
	return innermost.Kind
}

func isShown(mounts []mount, path string) bool {
	around := holder(mounts, path)
	return around == readable || around == writable
}

func makesDifference(m mount, around kind) bool {
	switch m.Kind {
	case hidden:
		return around != hidden
	case readable:
		return around == hidden || m.Source != ""
	case link:
		return around == hidden
	case writable:
		return around != writable || m.Source != ""
	default:
		return true
	}
}
