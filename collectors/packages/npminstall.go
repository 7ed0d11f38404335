package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// installNPM unpacks a tree, checks it, and only then runs its install scripts.
func (t *tool) installNPM(ctx context.Context, code Resolved, folder, cache string, scripts Scripts) error {
	n, err := t.npm(ctx)
	if err != nil {
		return err
	}
	files, err := npmProject(code)
	if err := cmp.Or(err, writeFiles(folder, files)); err != nil {
		return err
	}
	err = n.unpack(ctx, code, folder, cache)
	if err == nil {
		err = checkInstalled(code, folder)
	}
	if err != nil || scripts.Skip {
		return err
	}
	return n.runScripts(ctx, code, folder, scripts)
}

func (n *npm) unpack(ctx context.Context, code Resolved, folder, cache string) error {
	install := []string{"ci", "--prefer-offline", "--package-lock-only=false", fmt.Sprint("--legacy-peer-deps=", code.Tree.LegacyPeers)}
	if slices.Contains(n.Options["--omit"], "optional") {
		return n.inFolder(ctx, folder, cache, install...)
	}
	// Projects share the store, so one's .npmrc must not take anything away.
	install = append(install, "--include=optional")
	if err := n.inFolder(ctx, folder, cache, install...); err != nil {
		return err
	}
	// npm says nothing when it cannot download an optional package, such as a native binary. Asking for it by name does.
	missing := missingOptionals(code, folder)
	for _, release := range missing {
		if err := n.inFolder(ctx, folder, cache, "cache", "add", release); err != nil && !strings.Contains(err.Error(), "E404") {
			return err
		}
	}
	if missing == nil {
		return nil
	}
	return n.inFolder(ctx, folder, cache, install...)
}

// missingOptionals returns the releases that were left out although they may be for this machine.
func missingOptionals(code Resolved, folder string) (missing []string) {
	inNode := strings.NewReplacer("windows", "win32", "amd64", "x64", "386", "ia32")
	for _, place := range code.Tree.Places {
		fits := func(member, own string) bool {
			allowed := string(place.Entry[member])
			return allowed == "" || strings.Contains(allowed, `"!`) || strings.Contains(allowed, `"`+inNode.Replace(own)+`"`)
		}
		if place.Entry["optional"] != nil && place.Entry["inBundle"] == nil && fits("os", runtime.GOOS) && fits("cpu", runtime.GOARCH) && !exists(filepath.Join(folder, place.Path)) {
			missing = append(missing, place.Release)
		}
	}
	return missing
}

// npmProject returns the package.json and package-lock.json of a tree. Names, versions and digests come from its releases, which are what people review.
func npmProject(code Resolved) (map[string]string, error) {
	releases := code.byID()
	entries := map[string]map[string]any{}
	for _, place := range code.Tree.Places {
		entry := map[string]any{}
		for _, member := range placing {
			if value, has := place.Entry[member]; has {
				entry[member] = value
			}
		}
		entries[place.Path] = entry
		if place.Path == "" {
			continue
		}
		release, listed := releases[place.Release]
		if !listed || !strings.HasPrefix(place.Path, "node_modules/") || path.Clean(place.Path) != place.Path {
			return nil, fmt.Errorf("the approved tree is damaged at %q", place.Path)
		}
		entry["version"] = release.Version
		if release.Digest != "" {
			entry["integrity"] = release.Digest
		}
		if release.InstallScripts {
			entry["hasInstallScript"] = true
		}
		if release.Name != folderName(place.Path) {
			entry["name"] = release.Name
		}
	}
	manifest, manifestErr := json.Marshal(entries[""])
	lock, err := json.Marshal(map[string]any{"lockfileVersion": 3, "requires": true, "packages": entries})
	return map[string]string{"package.json": string(manifest), "package-lock.json": string(lock)}, errors.Join(manifestErr, err)
}

// checkInstalled holds npm's record of what it unpacked to the tree. A package's own shrinkwrap could have brought in more.
func checkInstalled(code Resolved, folder string) error {
	record, err := os.ReadFile(filepath.Join(folder, "node_modules", ".package-lock.json")) //nolint:gosec // It is the store's.
	if err != nil {
		return err
	}
	releases := code.byID()
	digests := map[string]string{}
	for _, place := range code.Tree.Places {
		digests[place.Path] = releases[place.Release].Digest
	}
	for path, entry := range gjson.GetBytes(record, "packages").ForEach {
		digest := entry.Get("integrity").Str
		isBundled := entry.Get("inBundle").Bool() && digest == ""
		if !isBundled && (digest == "" || digest != digests[path.Str]) {
			return fmt.Errorf("npm installed %s, which is not in the tree that was resolved", path.Str)
		}
	}
	return nil
}

// runScripts runs those of the packages that are known to have any. As under npx, an optional package that cannot be built is left out.
func (n *npm) runScripts(ctx context.Context, code Resolved, folder string, scripts Scripts) error {
	rebuild := func(paths ...string) error {
		args := slices.Concat([]string{"rebuild", "--ignore-scripts=false", "--global=false"}, paths, quietly)
		program, err := scripts.Confine(proc.Spec{Command: n.command, Args: args, Dir: folder, Env: n.withMirrors(n.scriptEnvironment())})
		if err == nil {
			_, err = n.runProgram(ctx, "", program)
		}
		return err
	}
	releases := code.byID()
	var required, optional []string
	for _, place := range code.Tree.Places {
		switch {
		case !releases[place.Release].InstallScripts || !exists(filepath.Join(folder, place.Path)):
		case place.Entry["optional"] == nil:
			required = append(required, "./"+place.Path)
		default:
			optional = append(optional, "./"+place.Path)
		}
	}
	// An optional package may need a required one to be built, and never the other way round.
	if len(required) > 0 {
		if err := rebuild(required...); err != nil {
			return fmt.Errorf("an install script failed: %w", err)
		}
	}
	for _, path := range optional {
		if rebuild(path) != nil {
			if err := cmp.Or(context.Cause(ctx), removeInside(folder, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// mirrorSetting matches those by which a company tells install scripts where to download from.
var mirrorSetting = lazy.Regexp(`(?i)^[\w-]*(mirror|binary[_-](host|site)|dist-?url|download[_-]?(base[_-]?)?(host|url))[\w-]*$`)

func (n *npm) withMirrors(env map[string]string) map[string]string {
	for name, value := range n.settings.ForEach {
		if mirrorSetting().MatchString(name.Str) && value.Type == gjson.String && !strings.Contains(value.Str, "@") {
			setVariable(env, "npm_config_"+strings.ReplaceAll(name.Str, "-", "_"), value.Str)
		}
	}
	return env
}

// removeInside follows no link out of the folder, since a script may have left one.
func removeInside(folder, path string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(path)
}

// defaultCommand returns the one of a tree's first package that npx would start.
func defaultCommand(tree schemas.Tree, fetch runner.Fetch) (string, error) {
	var commands gjson.Result
	for _, place := range tree.Places {
		if place.Path == pathOf(fetch) {
			commands = gjson.ParseBytes(place.Entry["bin"])
		}
	}
	return chooseCommand(commands, fetch.Name)
}

// chooseCommand takes the `bin` of a package.json. That is the package's only command, or else the one that is named after it.
func chooseCommand(bin gjson.Result, name string) (string, error) {
	commands, scripts := bin.Map(), map[string]bool{}
	for _, script := range commands {
		scripts[script.Str] = true
	}
	switch namesake := path.Base(name); {
	case bin.Type == gjson.String, commands[namesake].Exists():
		return namesake, nil
	case len(scripts) == 1:
		return path.Base(slices.Min(slices.Collect(maps.Keys(commands)))), nil
	}
	return "", fmt.Errorf("%s has no command of its own name, and not just one other", name)
}
