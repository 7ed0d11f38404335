package gate

import (
	"context"
	"errors"
	"os"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
)

// Edited is what became of one entry. If Err is set, it is as it was.
type Edited struct {
	Standing
	Changed bool
	Err     error
}

// Install puts the guard in front of each entry that it would start. It also mends one that has the wrong guard.
func Install(ctx context.Context, request Request) ([]*Edited, error) {
	entries, err := Entries(request)
	var all []*Edited
	for _, entry := range entries {
		if entry.Disabled || entry.Launch.Reach() == "" && entry.Err == nil {
			continue
		}
		e := &Edited{Standing: StandingOf(ctx, request, entry)}
		if e.Refused != nil && !errors.Is(e.Refused, hosts.ErrMiswrapped) {
			e.Err = e.Refused
		}
		e.Changed = e.Err == nil && !entry.Guarded
		all = append(all, e)
	}
	if ctx.Err() == nil {
		editFiles(all, hosts.Wrap)
	}
	return all, errors.Join(err, ctx.Err())
}

// Uninstall takes the guard away from each entry that has one.
func Uninstall(request Request) ([]*Edited, error) {
	entries, err := Entries(request)
	var all []*Edited
	for _, entry := range entries {
		switch {
		case entry.IsWrapped():
			all = append(all, &Edited{Standing: Standing{Server: entry}, Changed: true})
		case runsGuard(entry.Launch):
			all = append(all, &Edited{Standing: Standing{Server: entry}, Err: errors.New("its guard is not as `mcppol install` writes it, so take that out yourself")})
		case errors.Is(entry.Err, hosts.ErrUnread):
			all = append(all, &Edited{Standing: Standing{Server: entry}, Err: entry.Err})
		}
	}
	editFiles(all, hosts.Unwrap)
	return all, err
}

// editFiles changes the entries that are marked as Changed, with one write for each file.
// It reads each afresh, since a running host may have written to it meanwhile.
func editFiles(all []*Edited, edit func(file string, text []byte, name string) ([]byte, error)) {
	byFile := map[string][]*Edited{}
	for _, e := range all {
		if e.Changed {
			byFile[e.Origin.Source] = append(byFile[e.Origin.Source], e)
		}
	}
	for file, entries := range byFile {
		text, err := os.ReadFile(file) //nolint:gosec // It is a host's config.
		isEdited := false
		for i := 0; i < len(entries) && err == nil; i++ {
			var edited []byte
			if edited, entries[i].Err = edit(file, text, entries[i].Name); entries[i].Err == nil {
				text, isEdited = edited, true
			}
		}
		if isEdited {
			err = WriteFile(file, text)
		}
		for _, e := range entries {
			e.Err = errors.Join(e.Err, err)
			e.Changed = e.Err == nil
		}
	}
}
