package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// keepFor is how long a cache is kept after its last use.
const keepFor = 90 * 24 * time.Hour

// cacheVariables names the variables that move each runner's caches and installed copies.
var cacheVariables = map[string][]string{
	"npm":  {"npm_config_cache"},
	"pnpm": {"npm_config_cache_dir", "pnpm_config_cache_dir"},
	"yarn": {"YARN_GLOBAL_FOLDER"},
	"bun":  {"BUN_INSTALL_CACHE_DIR", "TMPDIR"},
	"uv":   {"UV_CACHE_DIR", "UV_TOOL_DIR"},
	"pipx": {"PIPX_HOME", "PIP_CACHE_DIR"},
}

// NeedsCache reports whether the runner could take other content under the same version from its usual cache.
func (a Answer) NeedsCache() bool { return a.Exact != "" && cacheVariables[a.tool] != nil }

// Cache returns a folder under root that has only ever been used for these releases. A runner
// finds a cached package by its version, so its usual cache may hold other content than was resolved.
func Cache(ctx context.Context, root string, answers []Answer) (string, error) {
	key := sha256.New()
	for _, answer := range answers {
		fmt.Fprintf(key, "%q %q %q\n", answer.tool, answer.source, answer.Release)
	}
	folder := filepath.Join(root, fmt.Sprintf("%x", key.Sum(nil)[:16]))
	now := time.Now()
	if os.Chtimes(folder, now, now) == nil {
		return folder, nil
	}
	removeUnused(root, now)

	// The folder gets its name once it is seeded, so that another run never finds half of it.
	draft, err := os.MkdirTemp(root, "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	for _, answer := range answers {
		if answer.seed == nil {
			continue
		}
		if err := answer.seed(ctx, draft); err != nil {
			return "", err
		}
	}
	if err := os.Rename(draft, folder); err != nil && !exists(folder) {
		return "", err
	}
	return folder, nil
}

// removeUnused only saves space, so it ignores failures.
func removeUnused(root string, now time.Time) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && now.Sub(info.ModTime()) > keepFor {
			_ = os.RemoveAll(filepath.Join(root, entry.Name()))
		}
	}
}

// UseCache sets the variables that make the runner use a folder from [Cache].
func (a Answer) UseCache(env map[string]string, folder string) {
	for _, variable := range cacheVariables[a.tool] {
		place := folder
		if variable == "UV_TOOL_DIR" {
			place = filepath.Join(folder, "tools")
		}
		set(env, variable, place)
	}
	// This makes npx install from the description that was checked, and not ask for a new one.
	// It is dropped once the package is installed, since an npx that the server starts inherits it.
	installed, _ := fs.Glob(os.DirFS(folder), "_npx/*/node_modules/.package-lock.json")
	if a.tool == "npm" && len(installed) == 0 {
		setNPM(env, "prefer-offline", "true")
	}
}

// UseAddresses sets each of the answer's Addresses that env does not have.
func (a Answer) UseAddresses(env map[string]string) {
	has := map[string]bool{}
	for name := range env {
		has[name], has[npmSettingOf(name)] = true, true
	}
	delete(has, "")
	for name, value := range a.Addresses {
		if !has[name] && !has[npmSettingOf(name)] {
			env[name] = value
		}
	}
}

func set(env map[string]string, variable, value string) {
	if setting := npmSettingOf(variable); setting != "" {
		setNPM(env, setting, value)
		return
	}
	env[variable] = value
}

// checkCacheCanMove returns an error if the command line itself sets a variable that [Answer.UseCache] needs.
func (r Request) checkCacheCanMove() error {
	for assigned := range r.Env {
		for _, variable := range cacheVariables[r.Tool] {
			sameSetting := npmSettingOf(variable) != "" && npmSettingOf(variable) == npmSettingOf(assigned)
			if assigned == variable || sameSetting {
				return fmt.Errorf("its command line sets %s, so a cached copy could be run; set that in the entry's env", assigned)
			}
		}
	}
	return nil
}
