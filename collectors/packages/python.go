package packages

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// These are the flags of uvx that decide something for uv's other commands too. Each command takes those of the lists before its own.
var (
	networkFlags = []string{
		"--config-file", "--no-config", "--offline", "--native-tls", "--system-certs", "--allow-insecure-host",
		"--managed-python", "--no-managed-python", "--no-python-downloads", "--python-preference",
	}
	indexFlags = slices.Concat(networkFlags, []string{
		"--index", "--default-index", "--index-url", "--extra-index-url", "--find-links", "--no-index", "--index-strategy", "--keyring-provider",
	})
	choosingFlags = slices.Concat(indexFlags, []string{
		"--constraints", "--resolution", "--prerelease", "--pre", "--prerelease-package", "--fork-strategy", "--exclude-newer",
		"--exclude-newer-package", "--no-build", "--no-build-package", "--no-binary", "--no-binary-package",
	})
)

// uvSettings makes a folder a project by itself. uv then reads only the user's and the system's settings, as uvx does.
const uvSettings = "[tool.uv.workspace]\n[tool.uv]\n"

// uv runs uv under the settings that the runner would have.
type uv struct {
	*tool
	command, cache string
}

func (t *tool) uv(cache string) (*uv, error) {
	command, err := t.find("uv")
	if err != nil {
		return nil, fmt.Errorf("uv is needed to resolve and install it, and %w", err)
	}
	if t.Tool == "pipx" {
		if err := t.adoptPipSettings(); err != nil {
			return nil, err
		}
	}
	// uv builds a source distribution to learn what it needs, which runs its code. With --no-build it would quietly take an older
	// release than uvx does. This makes the build fail instead: no Python starts with it, but for uv's own isolated queries.
	t.env["PYTHONHASHSEED"] = "none-of-a-package-may-run"
	t.env["UV_HTTP_TIMEOUT"] = strconv.Itoa(max(1, int(t.Patience.Seconds())))
	for _, aboutProjects := range []string{"UV_FROZEN", "UV_LOCKED", "UV_PROJECT", "UV_NO_CACHE", "UV_WORKING_DIR", "UV_PROJECT_ENVIRONMENT"} {
		delete(t.env, aboutProjects)
	}
	return &uv{tool: t, command: command, cache: cache}, nil
}

// adoptPipSettings hands uv the indexes that pip's variables name.
func (t *tool) adoptPipSettings() error {
	for pip, uv := range map[string]string{"PIP_INDEX_URL": "UV_INDEX_URL", "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL", "PIP_FIND_LINKS": "UV_FIND_LINKS"} {
		if t.env[pip] != "" {
			t.env[uv] = t.env[pip]
		}
	}
	if t.option("--index-url") != "" {
		return nil
	}
	return t.refuseOwnConfigs([]string{
		t.env["PIP_CONFIG_FILE"], "/etc/pip.conf", "/etc/xdg/pip/pip.conf", t.inHome(".pip/pip.conf"), t.inHome("Library/Application Support/pip/pip.conf"),
		t.inUserFolder("XDG_CONFIG_HOME", ".config", "pip/pip.conf"), t.inUserFolder("APPDATA", "", "pip/pip.ini"),
	}, "index", "find-links")
}

// in runs a command of uv's on a project of mcppol's, with those of the runner's flags that it takes.
func (u *uv) in(ctx context.Context, project string, takes []string, args ...string) ([]byte, error) {
	flags := []string{"--project=" + project, "--cache-dir=" + u.cache, "--no-progress", "--color=never"}
	for _, flag := range u.Flags {
		if name, value, _ := strings.Cut(flag, "="); slices.Contains(takes, name) {
			u.learnAddress(value)
			flags = append(flags, u.expand(flag))
		}
	}
	output, err := u.run(ctx, u.command, slices.Concat(args, flags)...)
	if err == nil {
		return output, nil
	}
	if built := regexp.MustCompile("(?s)build `([^`]+)`.*PYTHONHASHSEED").FindStringSubmatch(err.Error()); built != nil {
		return nil, noWheel(built[1])
	}
	// The hints are about a project that the user does not have.
	failure, _, _ := strings.Cut(err.Error(), " hint: If you want to add the package")
	return nil, errors.New(failure)
}

func noWheel(release string) error {
	return fmt.Errorf("%s has no wheel, and building it would fetch and run code that cannot be pinned", release)
}

// newEnvironment makes a virtual environment in a project, with the Python that the runner is told to use or else with the given one.
func (u *uv) newEnvironment(ctx context.Context, project, python string) (string, error) {
	if err := writeFiles(project, map[string]string{"pyproject.toml": uvSettings}); err != nil {
		return "", err
	}
	environment := filepath.Join(project, "venv")
	args := []string{"venv", environment, "--no-project"}
	if python = cmp.Or(u.option("--python"), u.env["UV_PYTHON"], python); python != "" {
		args = append(args, "--python="+python)
	}
	_, err := u.in(ctx, project, networkFlags, args...)
	return environment, err
}

// resolvePython has uv lock the packages for every platform, and for each version of Python from some oldest one on.
func (t *tool) resolvePython(ctx context.Context, scratch, earlierOldest string) (Resolved, error) {
	if err := t.checkNoPythonCopy(); err != nil {
		return Resolved{}, err
	}
	u, err := t.uv(filepath.Join(scratch, "cache"))
	if err != nil {
		return Resolved{}, err
	}
	here, err := u.choosePython(ctx, filepath.Join(scratch, "first"), "")
	if err != nil {
		return Resolved{}, err
	}
	local, err := u.lock(ctx, filepath.Join(scratch, "here"), here, here.minor, here.marker())
	if needed := neededPython(err); needed != "" && u.option("--python") == "" {
		// uvx too then looks for a newer Python.
		if here, err = u.choosePython(ctx, filepath.Join(scratch, "newer"), ">="+needed); err == nil {
			local, err = u.lock(ctx, filepath.Join(scratch, "here"), here, here.minor, here.marker())
		}
	}
	if err != nil {
		return Resolved{}, err
	}
	// Which files a release has depends on the oldest Python, so machines only agree if they start from the same one.
	oldest := here.minor
	if minor, err := strconv.Atoi(strings.TrimPrefix(earlierOldest, "3.")); err == nil && minor < oldest {
		oldest = minor
	}
	resolved, err := u.lock(ctx, filepath.Join(scratch, "everywhere"), here, oldest, "")
	if needed, _ := strconv.Atoi(strings.TrimPrefix(neededPython(err), "3.")); needed > oldest {
		resolved, err = u.lock(ctx, filepath.Join(scratch, "everywhere"), here, here.minor, "")
	}
	resolved.cache = u.cache
	everywhere := resolved.byID()
	for _, id := range slices.Sorted(maps.Keys(local.byID())) {
		if _, has := everywhere[id]; !has {
			resolved.Uncertain = fmt.Sprintf("on this machine %s would take %s, which does not suit every platform", t.Tool, id)
		}
	}
	if t.Tool != "uv" {
		resolved.Uncertain = otherRunner(t.Tool, "uv")
	}
	return resolved, err
}

// python is the interpreter that uv has chosen.
type python struct {
	environment string
	minor       int
}

func (u *uv) choosePython(ctx context.Context, project, request string) (python, error) {
	environment, err := u.newEnvironment(ctx, project, request)
	if err != nil {
		return python{}, err
	}
	settings, err := readOptional(filepath.Join(environment, "pyvenv.cfg"))
	version := regexp.MustCompile(`(?m)^version_info = 3\.(\d+)`).FindStringSubmatch(settings)
	if version == nil {
		return python{}, cmp.Or(err, errors.New("uv did not say which version of Python it chose"))
	}
	minor, err := strconv.Atoi(version[1])
	return python{environment: environment, minor: minor}, err
}

// marker is true on machines like this one.
func (p python) marker() string {
	return fmt.Sprintf("python_version == '3.%d' and sys_platform == '%s'", p.minor, pythonPlatform)
}

// neededPython returns the version, such as "3.12", for want of which a resolution failed, or "".
func neededPython(err error) string {
	needed := regexp.MustCompile(`does not satisfy Python>=(3\.\d+)`).FindStringSubmatch(fmt.Sprint(err))
	if needed == nil {
		return ""
	}
	return needed[1]
}

// lock resolves the packages as the dependencies of a project. Unlike `uv pip compile`, that ignores the [pip] settings, as uvx does.
// A marker limits it to some machines.
func (u *uv) lock(ctx context.Context, project string, with python, oldest int, marker string) (Resolved, error) {
	settings := fmt.Sprintf("[project]\nname = 'mcppol-launch'\nversion = '0'\nrequires-python = '>=3.%d'\n%s", oldest, uvSettings)
	if marker != "" {
		settings += fmt.Sprintf("environments = [%q]\n", marker)
	}
	if err := writeFiles(project, map[string]string{"pyproject.toml": settings}); err != nil {
		return Resolved{}, err
	}
	args := []string{"add", "--no-sync", "--raw", "--python=" + with.environment}
	for _, fetch := range u.Fetches {
		args = append(args, fetch.Requirement)
	}
	if _, err := u.in(ctx, project, choosingFlags, args...); err != nil {
		return Resolved{}, err
	}
	lock, err := u.in(ctx, project, networkFlags, "export", "--frozen", "--no-emit-project", "--format=pylock.toml", "--python="+with.environment)
	if err != nil {
		return Resolved{}, err
	}
	resolved, err := readPythonLock(lock, u.Fetches)
	resolved.Tree.Python = fmt.Sprint("3.", oldest)
	return resolved, err
}

// pythonFile is a wheel or a source distribution in a pylock.toml.
type pythonFile struct {
	Name, URL, Path string
	Uploaded        time.Time `toml:"upload-time"`
	Hashes          struct{ SHA256 string }
}

func (f pythonFile) name() string {
	if address, err := url.Parse(f.URL); err == nil {
		f.Path = cmp.Or(address.Path, f.Path)
	}
	return cmp.Or(f.Name, path.Base(f.Path))
}

func readPythonLock(text []byte, fetches []runner.Fetch) (Resolved, error) {
	var lock struct {
		Packages []struct {
			Name, Version, Marker string
			Wheels                []pythonFile
		}
	}
	if err := toml.Unmarshal(text, &lock); err != nil {
		return Resolved{}, fmt.Errorf("uv's lock: %w", err)
	}
	resolved := Resolved{Tree: schemas.Tree{Ecosystem: runner.PyPI}}
	releases, ids := map[string]schemas.Release{}, map[string][]string{}
	for _, locked := range lock.Packages {
		release := schemas.Release{Ecosystem: runner.PyPI, Name: locked.Name, Version: locked.Version}
		place := schemas.Place{Release: release.ID(), Marker: locked.Marker, Files: map[string]string{}}
		if len(locked.Wheels) == 0 {
			return Resolved{}, noWheel(release.ID())
		}
		for _, wheel := range locked.Wheels {
			if wheel.Hashes.SHA256 == "" {
				return Resolved{}, fmt.Errorf("the index gives no SHA-256 for %s", wheel.name())
			}
			place.Files[wheel.name()] = wheel.Hashes.SHA256
			// A wheel that was added later is new code too.
			if !wheel.Uploaded.IsZero() {
				release.Published = max(release.Published, wheel.Uploaded.UTC().Format(time.RFC3339))
			}
		}
		release.Digest = digestOfFiles(place.Files)
		releases[release.ID()], ids[release.Name] = release, append(ids[release.Name], release.ID())
		resolved.Tree.Places = append(resolved.Tree.Places, place)
	}
	var named []string
	for _, fetch := range fetches {
		if ids[fetch.Name] == nil {
			return Resolved{}, fmt.Errorf("uv did not resolve %s", fetch.Name)
		}
		named = append(named, ids[fetch.Name]...)
	}
	resolved.divide(releases, named)
	return resolved, nil
}

// digestOfFiles covers every wheel of a release, since which of them is installed depends on the machine.
// It is the SHA-256 of the sorted lines "DIGEST  FILENAME", as sha256sum prints them.
func digestOfFiles(files map[string]string) string {
	var lines []string
	for name, digest := range files {
		lines = append(lines, digest+"  "+name+"\n")
	}
	slices.Sort(lines)
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(lines, ""))))
}

// installPython unpacks wheels, which runs none of their code.
func (t *tool) installPython(ctx context.Context, code Resolved, folder, cache string) error {
	u, err := t.uv(cache)
	if err != nil {
		return err
	}
	// The versions have been chosen, and uv would want a hash for each constraint.
	delete(u.env, "UV_CONSTRAINT")
	requirements, err := pythonRequirements(code)
	if err := cmp.Or(err, writeFiles(folder, map[string]string{"requirements.txt": requirements})); err != nil {
		return err
	}
	environment, err := u.newEnvironment(ctx, folder, ">="+code.Tree.Python)
	if err != nil {
		return err
	}
	// The cache is deleted afterwards, so nothing may be a link into it. Compiling would start Python among the packages.
	_, err = u.in(ctx, folder, indexFlags, "pip", "sync", filepath.Join(folder, "requirements.txt"), "--python="+environment,
		"--require-hashes", "--no-build", "--link-mode=hardlink", "--no-compile-bytecode")
	return err
}

// pythonRequirements returns a tree as a requirements file. Each file must be one that its release's digest covers, since that is what people review.
func pythonRequirements(code Resolved) (string, error) {
	isPlain := regexp.MustCompile(`^[\w.-]+==[\w.!+-]+( ; [\w .'"<>=!~*()-]+)?( --hash=sha256:[0-9a-f]{64})+$`)
	releases := code.byID()
	var text strings.Builder
	for _, place := range code.Tree.Places {
		release := releases[place.Release]
		line := release.Name + "==" + release.Version
		if place.Marker != "" {
			line += " ; " + place.Marker
		}
		for _, name := range slices.Sorted(maps.Keys(place.Files)) {
			line += " --hash=sha256:" + place.Files[name]
		}
		if !isPlain.MatchString(line) || digestOfFiles(place.Files) != release.Digest {
			return "", fmt.Errorf("the approved tree is damaged at %q", place.Release)
		}
		text.WriteString(line + "\n")
	}
	return text.String(), nil
}
