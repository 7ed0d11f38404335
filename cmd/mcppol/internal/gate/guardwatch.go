package gate

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
)

const (
	// lookInterval spares a flood of calls a look at the files for each.
	lookInterval = 5 * time.Millisecond
	// mendInterval is how often broken terms are opened again, since what mends them may be a file that is not watched.
	mendInterval = 10 * time.Second
	// rewriteTime is about how long a file may be missing or cut short while it is being replaced.
	rewriteTime = 2 * time.Second
	// clockTick is how far a file's time may lag behind the clock.
	clockTick = 20 * time.Millisecond
)

// watch notices when a run must be opened again.
type watch struct {
	paths []string
	// states has an entry for each path, which is nil if there is no such file.
	states         []fs.FileInfo
	opened, looked time.Time
	// unsure marks a file that was written while the run was being opened, and so may have been read as it was before.
	unsure bool
}

func newWatch(paths []string, opened, now time.Time) watch {
	w := watch{paths: paths, opened: opened, looked: now}
	for _, path := range paths {
		state, err := os.Stat(path)
		if err == nil && state.ModTime().After(opened.Add(-clockTick)) && !state.ModTime().After(now) {
			w.unsure = true
		}
		w.states = append(w.states, state)
	}
	return w
}

func (w *watch) isDue(now time.Time, broken bool) bool {
	if now.Sub(w.looked) < lookInterval {
		return false
	}
	w.looked = now
	const day = 24 * time.Hour
	isNewDay := !now.Truncate(day).Equal(w.opened.Truncate(day))
	return w.unsure || isNewDay || broken && now.Sub(w.opened) > mendInterval || w.hasChanged()
}

// next returns the watch for a run that was opened after this one was set. A file that has changed meanwhile may have been read as it was before.
func (w *watch) next(paths []string, opened, now time.Time) watch {
	next := newWatch(paths, opened, now)
	next.unsure = next.unsure || w.hasChanged()
	return next
}

func (w *watch) hasChanged() bool {
	for i, path := range w.paths {
		state, _ := os.Stat(path) // A file that is gone has changed.
		if !sameState(w.states[i], state) {
			return true
		}
	}
	return false
}

func sameState(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == nil && now == nil
	}
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

// watched returns the files that a guard's terms come from, and the folders in which a new one would count.
func (r *Run) watched(server *collectors.Server) []string {
	paths := slices.Concat([]string{r.lockPath, r.request.Policies.ParamsFile, server.Declared}, r.config.Files, r.policies.files,
		r.versions.Watched(), []string{r.request.MachineConfig})
	for _, source := range r.policies.Sources[1:] {
		// A pack or a bundle is no folder, and so adds nothing.
		files, folders, _ := engine.PolicyFiles(os.DirFS(source.Name))
		for _, name := range slices.Concat(files, folders) {
			paths = append(paths, filepath.Join(source.Name, name))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}
