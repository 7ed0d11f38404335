package runner

import (
	"fmt"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/schemas"
)

var (
	// unknown matches a variable reference in any host's or shell's syntax, and what was redacted.
	unknown = lazy.Regexp("[$`]|\\{\\w+:|\\{\\{|%[A-Za-z_]\\w{2,}%|\\[redacted")
	commit  = lazy.Regexp(`^[0-9a-f]{40}$`)
	local   = lazy.Regexp(`(?i)^(file:|[./\\]|~[/\\]|[a-z]:[/\\])`)

	npmName    = lazy.Regexp(`^(@[\w~-][\w.~-]*/)?[\w~][\w.~-]*$`)
	npmRange   = lazy.Regexp(`^[\w.*^~<>=|+ -]*$`)
	npmExact   = lazy.Regexp(`^=?v?(\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?)$`)
	npmArchive = lazy.Regexp(`(?i)\.(tgz|tar\.gz|tar)$`)
	npmGit     = lazy.Regexp(`(?i)^(git[+:@]|(github|gitlab|bitbucket|gist):|[^:@]+$|https://(github|gitlab)\.com/[^/]+/[^/]+$)`)

	requirement  = lazy.Regexp(`^([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?) *(\[[\w., -]*\])? *(.*)$`)
	pypiRange    = lazy.Regexp(`^((===?|~=|!=|<=?|>=?)[\w.*+!-]+,?)+$`)
	pypiExact    = lazy.Regexp(`(?i)^v?(\d+!)?\d+(\.\d+)*([._-]?(a|b|c|rc|alpha|beta|pre|preview)[._-]?\d*)?(-\d+|[._-]?(post|rev|r)[._-]?\d*)?([._-]?dev[._-]?\d*)?(\+[\w.-]+)?$`)
	pypiFile     = lazy.Regexp(`(?i)\.(whl|zip|tar\.gz|py)$`)
	pypiURL      = lazy.Regexp(`(?i)^[a-z+]+://`)
	pypiDividers = lazy.Regexp(`[-_.]+`)

	image = lazy.Regexp(`^([\w.:\[\]-]+/)?([a-z0-9][a-z0-9._/-]*)(?::(\w[\w.-]*))?(?:@(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}))?$`)
)

// readSpec fills in a fetch's name and version from its Spec. It returns the text that, with a version after
// it, names that release of the same package. That is "" for a package that no registry holds.
func readSpec(f *Fetch, isOperand bool) (prefix string) {
	spec := strings.TrimSpace(f.Spec)
	f.Requirement = spec
	if at := unknown().FindStringIndex(spec); at != nil {
		readIncomplete(f, spec[:at[0]], spec[at[0]:])
		return ""
	}
	switch f.Ecosystem {
	case NPM:
		prefix = readNPM(f, spec)
	case PyPI:
		prefix = readPyPI(f, spec, isOperand)
	case OCI:
		prefix = readImage(f, spec)
	}
	if f.Name == "" {
		f.Version, f.Pinned = "", false
		f.Unparsed = fmt.Sprintf("%q is not understood as a package", f.Spec)
		return ""
	}
	return prefix
}

// readIncomplete keeps the name of a package of which only the version is unknown.
func readIncomplete(f *Fetch, known, rest string) {
	name := strings.TrimRight(known, "0123456789.v")
	bare := strings.TrimRight(name, "@:=<>~^")
	if bare != name && !strings.Contains(rest, "/") && !strings.Contains(rest, "npm:") {
		whole := Fetch{Package: schemas.Package{Ecosystem: f.Ecosystem}, Tool: f.Tool, Spec: bare}
		if readSpec(&whole, false) != "" {
			f.Name, f.Registry = whole.Name, whole.Registry
			f.Version = known[len(name):] + rest
		}
	}
	f.Unparsed = fmt.Sprintf("part of %q is only known when it starts", f.Spec)
}

func readNPM(f *Fetch, spec string) (prefix string) {
	name, version := cutVersion(spec)
	if !npmName().MatchString(name) || npmArchive().MatchString(name) || (name == "git" && strings.Contains(version, ":")) {
		readNPMSource(f, spec)
		return ""
	}
	if strings.HasPrefix(strings.ToLower(version), "npm:") {
		prefix = name + "@npm:"
		name, version = cutVersion(version[len("npm:"):])
	}
	if !npmRange().MatchString(version) || npmArchive().MatchString(version) || strings.HasPrefix(version, ".") {
		readNPMSource(f, version)
		return ""
	}
	if !npmName().MatchString(name) {
		return ""
	}
	f.Name, f.Version = name, version
	if exact := npmExact().FindStringSubmatch(version); exact != nil {
		f.Version, f.Pinned = exact[1], true
	}
	return prefix + name + "@"
}

// cutVersion cuts at the first "@" that does not start a scope.
func cutVersion(spec string) (name, version string) {
	if spec == "" {
		return "", ""
	}
	name, version, _ = strings.Cut(spec[1:], "@")
	return spec[:1] + name, version
}

// readNPMSource reads a path, a URL or a git repository.
func readNPMSource(f *Fetch, source string) {
	address, ref, _ := strings.Cut(source, "#")
	isRemote := strings.Contains(address, ":")
	switch {
	case local().MatchString(source), !isRemote && (npmArchive().MatchString(source) || strings.Count(address, "/") > 1):
		readPath(f, source)
	case isRemote && !strings.HasPrefix(strings.ToLower(address), "npm:"):
		f.Name, f.Version = address, ref
	case !isRemote && strings.Contains(address, "/") && !strings.Contains(address, "@"):
		f.Name, f.Version = "github:"+address, ref
	}
	// After the URL of an archive, a commit would be ignored.
	f.Pinned = commit().MatchString(f.Version) && npmGit().MatchString(address)
}

func readPath(f *Fetch, path string) { f.Name = "file:" + strings.TrimPrefix(path, "file:") }

func readPyPI(f *Fetch, spec string, isOperand bool) (prefix string) {
	parts := requirement().FindStringSubmatch(spec)
	if parts == nil || pypiURL().MatchString(spec) || local().MatchString(spec) {
		readPyPISource(f, spec)
		return ""
	}
	name, extras, version := parts[1], parts[2], strings.ReplaceAll(parts[3], " ", "")
	afterAt, hasAt := strings.CutPrefix(version, "@")
	switch {
	case hasAt && (afterAt == "latest" || pypiExact().MatchString(afterAt)):
		f.Version, f.Pinned = afterAt, afterAt != "latest"
	case hasAt:
		readPyPISource(f, strings.TrimSpace(parts[3][1:]))
		return ""
	case strings.HasPrefix(version, "/") || pypiFile().MatchString(spec):
		readPath(f, spec)
		return ""
	case strings.HasPrefix(version, "==") && pypiExact().MatchString(strings.TrimLeft(version, "=")):
		f.Version, f.Pinned = strings.TrimLeft(version, "="), true
	case version == "" || pypiRange().MatchString(version):
		f.Version = version
	default:
		return ""
	}
	if isOperand && f.Tool == "uv" && isInterpreter(name) {
		// `uvx python` runs Python itself, and no package of that name.
		return ""
	}
	f.Name = strings.ToLower(pypiDividers().ReplaceAllString(name, "-"))
	f.Executable = name
	switch {
	case f.Pinned && hasAt:
		f.Requirement = name + extras + "==" + f.Version
	case hasAt:
		f.Requirement = name + extras
	}
	return name + extras + "=="
}

func isInterpreter(name string) bool {
	return slices.Contains([]string{"python", "pythonw", "cpython", "pypy", "graalpy"}, strings.TrimRight(strings.ToLower(name), "0123456789."))
}

func readPyPISource(f *Fetch, source string) {
	if local().MatchString(source) {
		readPath(f, source)
		return
	}
	if !pypiURL().MatchString(source) {
		return
	}
	f.Name = source
	if !strings.HasPrefix(source, "git+") {
		return
	}
	address, fragment, hasFragment := strings.Cut(source, "#")
	// An "@" before the path ends a user's name.
	_, afterScheme, _ := strings.Cut(address, "://")
	_, path, _ := strings.Cut(afterScheme, "/")
	if at := strings.LastIndex(path, "@"); at >= 0 {
		f.Version = path[at+1:]
		f.Name = strings.TrimSuffix(address, "@"+f.Version)
		f.Pinned = commit().MatchString(f.Version)
		if hasFragment {
			f.Name += "#" + fragment
		}
	}
}

// splitRequirements divides "a,b>=1,<2" at each comma that starts another package.
func splitRequirements(text string, at place) []place {
	var places []place
	start, inExtras := 0, false
	for i, char := range text {
		inExtras = char == '[' || (inExtras && char != ']')
		if char == ',' && !inExtras && strings.IndexAny(strings.TrimSpace(text[i+1:]), "<>=!~") != 0 {
			places = append(places, place{word: at.word, start: at.start + start, end: at.start + i})
			start = i + 1
		}
	}
	return append(places, place{word: at.word, start: at.start + start, end: at.end})
}

func readImage(f *Fetch, spec string) (prefix string) {
	parts := image().FindStringSubmatch(spec)
	if parts == nil || (f.Tool == "podman" && hasTransport(spec)) {
		return ""
	}
	written, tag, digest := parts[1]+parts[2], parts[3], parts[4]
	f.Name = written
	for _, hub := range []string{"docker.io/", "index.docker.io/"} {
		path, onHub := strings.CutPrefix(written, hub)
		// Without its host, docker.io/ghcr.io/ours would pass for another registry's image.
		if onHub && registryOf(path) == "" {
			f.Name = path
		}
	}
	if official, ok := strings.CutPrefix(f.Name, "library/"); ok && !strings.Contains(official, "/") {
		f.Name = official
	}
	f.Registry = registryOf(f.Name)
	f.Version = tag
	if digest != "" {
		f.Version, f.Pinned = digest, true
	}
	return written + "@"
}

// registryOf returns the host that an image's name starts with, or "".
func registryOf(name string) string {
	first, _, hasPath := strings.Cut(name, "/")
	if hasPath && (strings.ContainsAny(first, ".:") || first == "localhost" || first != strings.ToLower(first)) {
		return first
	}
	return ""
}

// hasTransport reports whether podman reads an image from somewhere other than a registry.
func hasTransport(spec string) bool {
	transport, _, found := strings.Cut(spec, ":")
	return found && slices.Contains([]string{"dir", "oci", "oci-archive", "docker-archive", "docker-daemon", "containers-storage", "sif"}, transport)
}
