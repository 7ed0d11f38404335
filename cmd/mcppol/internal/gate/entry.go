package gate

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mcppol.dev/mcppol/cmd/mcppol/internal/checkout"
	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/tree"
)

// nearest returns the first of a folder and those above it, within its checkout, for which has holds, or "".
func nearest(dir string, has func(dir string) bool) string {
	for _, above := range tree.Upwards(absolute(dir)) {
		if has(above) {
			return above
		}
		if config.Exists(filepath.Join(above, ".git")) {
			break
		}
	}
	return ""
}

// projectAround returns the nearest folder that has a config or a lock, or "".
func projectAround(dir string, exists func(string) bool) string {
	return nearest(dir, func(dir string) bool {
		return exists(filepath.Join(dir, LockName)) || len(config.DefaultsIn(dir, exists)) > 0
	})
}

// findEntry returns the path of the request's Entry. A host may have been started in any folder of its project, or of a checkout inside that.
func (q Request) findEntry() (string, error) {
	if filepath.IsAbs(q.Entry) {
		return q.Entry, nil
	}
	for _, dir := range tree.Upwards(absolute(".")) {
		file := filepath.Join(dir, q.Entry)
		if c, err := config.Load(file, true); err == nil && c.Entry(file, q.Name) != nil || err != nil && config.Exists(file) {
			return file, nil
		}
	}
	return "", fmt.Errorf("no %s in %s or above it has a server called %q; run `mcppol install` again", q.Entry, absolute("."), q.Name)
}

// loadEntry returns the config that a wrapped entry is held to, and the server's name in that.
func (q Request) loadEntry(versions *checkout.Versions) (c *config.Config, name string, _ error) {
	file, err := q.findEntry()
	if err != nil {
		return nil, "", err
	}
	project := cmp.Or(q.UserProject, projectAround(filepath.Dir(file), versions.Has), filepath.Dir(file))
	c = &config.Config{Folder: config.Folder{Dir: project, Trusted: true}}
	if own := config.DefaultsIn(project, versions.Has); len(own) > 0 {
		c, err = config.LoadFrom(own[0], true, versions.Open)
	} else if slices.Contains(collectors.ReadLock(filepath.Join(project, LockName), nil).Names(), q.Name) {
		// It was approved with --config FILE.
		if c, err = config.Load(file, true); err == nil {
			c.Folder.Dir = project
		}
	}
	if err != nil {
		return nil, "", err
	}
	c.DiscoverFile(file, q.UserProject != "")
	server := c.Entry(file, q.Name)
	if server == nil {
		if _, err := config.Load(file, true); err != nil {
			return nil, "", err
		}
		return nil, "", fmt.Errorf("%s has no server called %q; run `mcppol install` again", file, q.Name)
	}
	return c, server.Name, nil
}

// asGiven has a wrapped server start with the values, and in the folder, that its host chose.
func (r *Run) asGiven(s *collectors.Server) {
	written := r.config.Written(s.Name)
	if written == nil || r.request.Given == nil {
		return
	}
	values, resolve := written.Given(r.request.Given), s.Resolve
	s.Resolve = func(reference string) (string, error) {
		if value, isGiven := values[reference]; isGiven {
			return value, nil
		}
		return resolve(reference)
	}
	// An entry that names files is about those in its project.
	code := r.lock.Approved(s.Name).ApprovedCode()
	if here, err := os.Getwd(); err == nil && s.Launch.Dir+s.Launch.EnvFile == "" && len(code.Files)+len(code.Local) == 0 {
		s.Dir = here
	}
}
