package collectors

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/local"
	"mcppol.dev/mcppol/collectors/tree"
	"mcppol.dev/mcppol/schemas"
)

// findLocalCode looks for the code on this machine that a config's entry names. It returns nil if none is to be pinned.
func (r *resolution) findLocalCode(written, launch schemas.Launch) *local.Finder {
	if r.entry.Config == "" || r.lets(schemas.VariesCode) {
		return nil
	}
	finder := &local.Finder{Config: absolute(r.entry.Config), Env: variablesNamed(inherited)}
	// Starting the server reports an envFile that cannot be read.
	env, _ := r.environment(launch)
	// A host's settings may have variables that it hands to every server.
	for _, name := range slices.Sorted(maps.Keys(written.Settings)) {
		if strings.HasSuffix(name, ":env") {
			for key, value := range gjson.ParseBytes(written.Settings[name]).ForEach {
				finder.Env[key.Str] = value.String()
			}
		}
	}
	maps.Copy(finder.Env, env)
	r.finders = append(r.finders, finder)

	dir := local.Found{Path: absolute(r.inDir(launch.Dir)), IsFixed: filepath.IsAbs(launch.Dir)}
	if launch.Command != "" {
		finder.AddLine(append([]string{launch.Command}, launch.Args...), dir)
	}
	// A host runs a helper such as headersHelper in a shell.
	for _, name := range slices.Sorted(maps.Keys(written.Fields)) {
		if helper := gjson.ParseBytes(written.Fields[name]); strings.HasSuffix(name, "Helper") && helper.Type == gjson.String {
			finder.AddShellLine(r.withFolders(helper.Str), dir)
		}
	}
	return finder
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // Without a working directory nothing can be started either.
	return whole
}

// readLimit bounds the reading of one server's files, which may lead into a huge folder.
const readLimit = 2 * time.Minute

// addFiles takes the digests of what `pin` names, and of what was found.
func (r *resolution) addFiles(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, readLimit, fmt.Errorf("it takes more than %s", readLimit))
	defer cancel()
	if r.code.Files, r.code.Roots, err = r.pinnedFiles(ctx); err != nil {
		return err
	}
	digests := r.inputs
	for name := range digests {
		file, _, _ := strings.Cut(name, "#")
		r.code.Roots = append(r.code.Roots, file)
	}
	for _, finder := range r.finders {
		if err := r.addFound(ctx, finder, digests); err != nil {
			return err
		}
		for _, reason := range finder.Fetching {
			r.addProblem("", errors.New(reason))
		}
		if len(finder.Floating) > 0 && !r.lets(schemas.VariesDependencies) {
			r.addProblem("", errors.New(finder.Floating[0]))
		}
	}
	maps.DeleteFunc(digests, func(name, _ string) bool { return r.code.Files[name] != "" })
	r.forgetCheckout(digests)
	if len(digests) > 0 {
		r.code.Local = digests
	}
	r.code.Roots = outermost(r.code.Roots)
	return nil
}

// forgetCheckout takes the project's own path out of the files that name it, as generated wrappers and builds do.
// A file that is approved as it is stays so, since it may say /app and be read in a checkout that happens to be there.
func (r *resolution) forgetCheckout(digests map[string]string) {
	const largest = 8 << 20
	root := absolute(r.entry.Dir)
	for name, digest := range digests {
		path := filepath.Join(root, filepath.FromSlash(name))
		if digest == r.approved.Local[name] || !filepath.IsLocal(name) || filepath.Dir(root) == root {
			continue
		}
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
			continue
		}
		// The stand-in has a NUL, so that no text can be written to look like it.
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(root)) && bytes.IndexByte(text, 0) < 0 { //nolint:gosec // It was just pinned.
			written := strings.ReplaceAll(string(text), "\r\n", "\n")
			if portable := replaceFolder(written, root, "\x00"); portable != written {
				digests[name] = fmt.Sprintf("portable:%x", sha256.Sum256([]byte(portable)))
			}
		}
	}
}

func (r *resolution) addFound(ctx context.Context, finder *local.Finder, digests map[string]string) error {
	isLock := r.isLock()
	for _, found := range finder.Found {
		if r.lets(schemas.VariesDependencies) && local.IsLockFile(found.Path) {
			continue
		}
		name := r.nameOf(found, finder.Env)
		leavesOut := func(path string) bool {
			return isLock(path) || finder.LeavesOut(path) || r.lets(schemas.VariesDependencies) && local.IsLockFile(path)
		}
		if err := tree.Digests(ctx, digests, found.Path, name, leavesOut); err != nil {
			return fmt.Errorf("its code in %s cannot be read: %w", name, cmp.Or(context.Cause(ctx), err))
		}
		r.code.Roots = append(r.code.Roots, rootName(found.Path, name))
	}
	for found, script := range finder.Scripts {
		name := r.nameOf(found, finder.Env)
		digests[name] = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(script)))
		r.code.Roots = append(r.code.Roots, name)
	}
	if r.lets(schemas.VariesDependencies) {
		return nil
	}
	return r.addCommitted(ctx, finder, digests)
}

// addCommitted gives all that git tracks in a folder of dependencies one digest, since that can be thousands of files.
func (r *resolution) addCommitted(ctx context.Context, finder *local.Finder, digests map[string]string) error {
	for installed, paths := range finder.Committed(ctx) {
		name, files := r.nameOf(installed, finder.Env)+"#committed", map[string]string{}
		for _, path := range paths {
			inside := filepath.ToSlash(strings.TrimPrefix(path, installed.Path))
			if err := tree.Digests(ctx, files, path, inside, finder.LeavesOut); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("its code in %s cannot be read: %w", name, cmp.Or(context.Cause(ctx), err))
			}
		}
		digests[name] = fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%q", files)))
		r.code.Roots = append(r.code.Roots, name)
	}
	return context.Cause(ctx)
}

// outermost sorts some roots, and leaves out those inside another.
func outermost(roots []string) []string {
	slices.Sort(roots)
	var kept []string
	for _, root := range slices.Compact(roots) {
		holds := func(folder string) bool {
			return strings.HasSuffix(folder, "/") && strings.HasPrefix(root, folder) || folder == "./" && filepath.IsLocal(root)
		}
		if !slices.ContainsFunc(kept, holds) {
			kept = append(kept, root)
		}
	}
	return kept
}

// nameOf returns what the lock calls some code, which is the same in every checkout and for every user.
func (s *source) nameOf(found local.Found, env map[string]string) string {
	root := absolute(s.entry.Dir)
	// The longest of the folders that the entry's references stand for is the most likely to have been meant.
	from, name := "", ""
	for folder, reference := range s.referredFolders(env) {
		if slices.Contains(tree.Upwards(found.Path), folder) && len(folder) > len(from) {
			from, name = folder, reference
		}
	}
	switch {
	case !found.IsFixed || from == root:
		from, name = root, ""
	case from == "":
		return s.redacted(filepath.ToSlash(found.Path))
	}
	inside, _ := filepath.Rel(from, found.Path) // Both are absolute.
	return filepath.ToSlash(filepath.Join(name, inside))
}

// referredFolders returns the reference that stands for each path in the entry, and "~" for the home folder.
func (s *source) referredFolders(env map[string]string) map[string]string {
	folders := map[string]string{filepath.Clean(cmp.Or(env["HOME"], env["USERPROFILE"])): "~"}
	if s.entry.References == nil || s.entry.Resolve == nil {
		return folders
	}
	launch := s.entry.Launch
	texts := append([]string{launch.Command, launch.Dir}, launch.Args...)
	texts = append(texts, slices.Sorted(maps.Values(launch.Env))...)
	for _, name := range slices.Sorted(maps.Keys(launch.Fields)) {
		texts = append(texts, string(launch.Fields[name]))
	}
	for _, reference := range s.entry.References.FindAllString(strings.Join(texts, " "), -1) {
		if value, err := s.entry.Resolve(reference); err == nil && filepath.IsAbs(value) {
			folders[filepath.Clean(value)] = fallback.ReplaceAllString(reference, "}")
		}
	}
	return folders
}

// withFolders resolves those of a text's references that stand for a path.
func (s *source) withFolders(text string) string {
	for folder, reference := range s.referredFolders(nil) {
		if reference != "~" {
			text = strings.ReplaceAll(text, reference, folder)
		}
	}
	return text
}
