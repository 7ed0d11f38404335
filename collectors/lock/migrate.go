package lock

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/collectors/tree"
	"mcppol.dev/mcppol/schemas"
)

// This file is all that knows of the lock's earlier formats.

// storedEntry is an entry as any format has it.
type storedEntry struct {
	entry
	// Format is 1 in an entry that format 2 kept from format 1.
	Format int `json:"format"`
}

// migrate brings the entry into today's format, and returns the key that it has there.
func (s *storedEntry) migrate(key string, format int) (string, error) {
	e := &s.entry
	if s.Format != 0 && (s.Format != 1 || format != 2) {
		return "", fmt.Errorf(`%s: "format" is %d, which this lock's format does not allow`, e.at, s.Format)
	}
	if format > 2 {
		return key, nil
	}
	isOfFormat2 := s.Format == 0 && format == 2
	if isOfFormat2 {
		if err := e.migrateCode(); err != nil {
			return "", err
		}
	} else {
		e.Lacks = schemas.Records
	}
	// Both masked less. What they left in the clear must reach no output, so from here on it is gone.
	launch := e.launch()
	if e.Launch != nil && launch.Reach() == key {
		key = secret.ForStored(key, schemas.Surface{}).StoredLaunch(launch).Reach()
	}
	redactor := secret.ForStored(key, e.surface(nil))
	if masked := redactor.StoredLaunch(launch); !reflect.DeepEqual(masked, launch) {
		text, _ := schemas.Marshal(masked) // It was just read as JSON.
		if err := e.Launch.restate(schemas.Definition{JSON: string(text)}); err != nil {
			return "", fmt.Errorf("%s: %w", e.at, err)
		}
	} else if isOfFormat2 {
		return key, nil
	}
	for _, section := range sections {
		if err := section.mask(*section.approvals(e), redactor); err != nil {
			return "", fmt.Errorf("%s: %w", e.at, err)
		}
	}
	return key, nil
}

// migrateCode is for format 2, which pinned a launch's own packages and what `pin` named.
func (e *entry) migrateCode() error {
	launch := e.launch()
	if launch.Command != "" || len(launch.Fields) > 0 {
		e.Lacks = append(e.Lacks, schemas.RecordOfTree)
	}
	if launch.Reach() != "" {
		e.Lacks = append(e.Lacks, schemas.RecordOfOuterSettings, schemas.RecordOfExtras)
	}
	code := schemas.Surface{Code: e.Code.definition()}.ApprovedCode()
	if len(code.Files) == 0 {
		return nil
	}
	MigrateFiles(code.Files)
	text, _ := schemas.Marshal(code) // It was just read as JSON.
	return e.Code.restate(schemas.Definition{JSON: string(text)})
}

// MigrateFiles takes out of the pinned files of format 2 what differs between two checkouts.
func MigrateFiles(files map[string]string) {
	for name, digest := range files {
		files[name] = strings.TrimSuffix(digest, " executable")
		if slices.ContainsFunc(strings.Split(name, "/"), tree.IsClutter) {
			delete(files, name)
		}
	}
}

func (s section) mask(approvals []*approval, redactor *secret.Redactor) error {
	// A list is masked whole, so that its entries stay apart. The forms of a single definition are masked one by one.
	for together := range slices.Chunk(approvals, s.capacity(len(approvals))) {
		var listing schemas.Surface
		s.store(&listing, together, 0)
		listing = redactor.StoredSurface(context.Background(), listing)
		if listing.State == schemas.Failed {
			return errors.New(listing.Reason)
		}
		definitions, _ := s.definitions(&listing)
		for i, masked := range definitions {
			if masked.JSON == together[i].Definition.text {
				continue
			}
			if err := together[i].restate(masked); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s section) capacity(approvals int) int {
	if s.list == nil {
		return 1
	}
	return max(1, approvals)
}

// restate puts another spelling of what was approved in its place.
func (a *approval) restate(d schemas.Definition) error {
	f, err := fingerprintOf(d.JSON)
	a.Name, a.Masked, a.Hashes, a.Definition.text = d.Name, d.Masked, f.hashes, f.canonical
	return err
}

// byMigratedKey takes each entry's key before and after its migration. Those that would now be alike are told apart by number.
func byMigratedKey(entries []*entry, before, after []string) map[string]*entry {
	sharing := map[string]int{}
	for _, key := range after {
		sharing[key]++
	}
	servers, numbers := make(map[string]*entry, len(entries)), map[string]int{}
	for i, key := range after {
		if sharing[key] > 1 && key != before[i] {
			numbers[key]++
			key = fmt.Sprintf("%s (%d)", key, numbers[key])
		}
		servers[key] = entries[i]
	}
	return servers
}
