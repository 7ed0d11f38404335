package fingerprint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"mcppol.dev/mcppol/collectors/internal/listing"
	"mcppol.dev/mcppol/schemas"
)

// Update changes the lock at path, or a new one, and reports whether that made a difference.
// Updates exclude each other, the write is atomic, and a damaged lock is left alone.
func Update(path string, change func(*Lock) error) (changed bool, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// The file is replaced, so its folder is what is locked. Windows cannot lock a folder.
	guard := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" {
		guard = flock.New(path + ".lock")
	}
	if err := guard.Lock(); err != nil {
		return false, fmt.Errorf("%s: cannot lock it for writing: %w", path, err)
	}
	defer guard.Close()

	lock, before := &Lock{Version: formatVersion, Servers: map[string]*entry{}}, []byte(nil)
	if file, err := os.Open(path); err == nil { //nolint:gosec // The user names the lock.
		lock, err = Read(path, file)
		if err = cmp.Or(err, file.Close()); err != nil {
			return false, err
		}
		before, _ = schemas.Marshal(lock)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if err := change(lock); err != nil {
		return false, err
	}
	after, err := schemas.Marshal(lock)
	if err != nil || bytes.Equal(before, after) {
		return false, err
	}
	if _, err := Read(path, bytes.NewReader(after)); err != nil {
		return false, fmt.Errorf("the lock was not written, as it could not be read back: %w", err)
	}
	return true, maybe.WriteFile(path, after, 0o644)
}

// Approve records what a server serves: everything, or only the tools named.
func (l *Lock) Approve(target schemas.Target, only []string) error {
	e, known := l.Servers[target.Name]
	if !known {
		e = new(entry)
		l.Servers[target.Name] = e
	}
	live, problems := target.Server.Live, []error(nil)
	renew := func(earlier []*approval, served ...schemas.Definition) []*approval {
		renewed, err := renewAll(earlier, served)
		problems = append(problems, err)
		return renewed
	}
	renewOne := func(earlier *approval, served string) *approval {
		if served == "" {
			return nil
		}
		return append(renew(slices.DeleteFunc([]*approval{earlier}, func(a *approval) bool { return a == nil }), schemas.Definition{JSON: served}), nil)[0]
	}
	// A command line is one way in among many, so it does not replace the launch that a config had approved.
	if launch, _ := schemas.Marshal(target.Server.Launch); string(launch) != "{}\n" || target.Origin.Source != "" {
		if !known || only == nil && (target.Origin.Source != "" || e.Launch == nil) {
			e.Launch = renewOne(e.Launch, string(launch))
		}
	}
	if only == nil {
		e.Instructions = renewOne(e.Instructions, live.Instructions.JSON)
	}
	for i, kind := range listing.Kinds {
		list, served := e.lists()[i], *kind.Of(&live)
		switch {
		case served == nil:
			// A saved listing that leaves a list out says nothing of it.
		case only == nil:
			*list = renew(*list, served.Items...)
		case kind.Key == "tools":
			chosen := slices.DeleteFunc(slices.Clone(served.Items), func(d schemas.Definition) bool { return !slices.Contains(only, d.Name) })
			others := slices.DeleteFunc(slices.Clone(*list), func(a *approval) bool { return slices.Contains(only, a.Name) })
			*list = slices.Concat(others, renew(*list, chosen...))
		}
		slices.SortFunc(*list, func(a, b *approval) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Hashes.Definition, b.Hashes.Definition))
		})
	}
	return errors.Join(problems...)
}

// renewAll returns an approval for each definition. An unchanged one keeps its own, and a changed one gets the next version.
func renewAll(earlier []*approval, served []schemas.Definition) (renewed []*approval, _ error) {
	unused, latest := map[string][]*approval{}, map[string]int{}
	for _, a := range earlier {
		unused[a.Name], latest[a.Name] = append(unused[a.Name], a), max(latest[a.Name], a.Version)
	}
	for _, d := range served {
		canonical, digests, err := fingerprint(d.JSON)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", d.Name, err)
		}
		i := slices.IndexFunc(unused[d.Name], func(a *approval) bool {
			was, is, err := schemas.Comparable(a.definition(), d)
			// A field that only now can be seen is worth pinning.
			return err == nil && was == is && is == canonical
		})
		if i >= 0 {
			renewed, unused[d.Name] = append(renewed, unused[d.Name][i]), slices.Delete(unused[d.Name], i, i+1)
		} else {
			renewed = append(renewed, &approval{d.Name, latest[d.Name] + 1, d.Protocol, digests, jsontext.Value(canonical)})
		}
	}
	return renewed, nil
}
