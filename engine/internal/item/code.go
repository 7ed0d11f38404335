package item

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// code is what a launch would run.
type code struct{ *schemas.Code }

func (c code) Field(name string) any {
	if name == "known" {
		return c.Code != nil
	}
	if c.Code == nil {
		c.Code = new(schemas.Code)
	}
	switch name {
	case "unresolved":
		return c.Unresolved
	case "fileCount":
		return len(c.Files)
	}
	var releases []Record
	for _, r := range c.Releases {
		releases = append(releases, Record{"ecosystem": r.Ecosystem, "name": r.Name, "version": r.Version, "digest": r.Digest})
	}
	return releases
}

// packageChanges pairs the packages of an approval with today's, as rule.#PackageChange. It has none until today's are resolved.
func packageChanges(approved, current *schemas.Code) (changes []Record) {
	if current == nil || current.Unresolved != "" {
		return nil
	}
	before, after := releasesByName(cmp.Or(approved, new(schemas.Code))), releasesByName(current)
	for _, name := range namesThatDiffer(before, after) {
		changes = append(changes, Record{"name": name, "how": how(before[name], after[name]), "approved": before[name], "live": after[name]})
	}
	return changes
}

// fileChanges is rule.#FileChanges. A folder may have very many files, and CUE takes quadratic time over a list of records.
type fileChanges struct{ approved, live map[string]string }

// changedFiles has none unless today's code has been looked at.
func changedFiles(approved, current *schemas.Code) fileChanges {
	if current == nil {
		return fileChanges{}
	}
	return fileChanges{approved: cmp.Or(approved, new(schemas.Code)).Files, live: current.Files}
}

func (c fileChanges) Field(name string) any {
	files := namesThatDiffer(c.approved, c.live)
	switch name {
	case "approved":
		return digestsOf(files, c.approved)
	case "live":
		return digestsOf(files, c.live)
	case "count":
		return len(files)
	}
	for i, file := range files {
		files[i] = file + " " + how(c.approved[file], c.live[file])
	}
	return files
}

func digestsOf(files []string, all map[string]string) json.RawMessage {
	digests := map[string]string{}
	for _, file := range files {
		if all[file] != "" {
			digests[file] = all[file]
		}
	}
	text, _ := json.Marshal(digests) // Strings can always be written.
	return text
}

func releasesByName(c *schemas.Code) map[string]string {
	releases := map[string]string{}
	for _, r := range c.Releases {
		// One launch may name a package twice.
		if releases[r.Name] != "" {
			releases[r.Name] += ", "
		}
		releases[r.Name] += r.Version + " " + r.Digest
	}
	return releases
}

func namesThatDiffer(before, after map[string]string) []string {
	return slices.DeleteFunc(namesInEither(before, after), func(name string) bool { return before[name] == after[name] })
}

func namesInEither[V any](a, b map[string]V) []string {
	both := make(map[string]V, len(a))
	maps.Copy(both, a)
	maps.Copy(both, b)
	return form.SortedNames(both)
}

// how says what became of a value, where "" is none.
func how(before, after string) string {
	switch {
	case before == "":
		return "added"
	case after == "":
		return "removed"
	}
	return "modified"
}

// codeSource is absent while the launch names a package whose release is not known.
func (s *server) codeSource() Source {
	code := s.target.Server.Code
	switch {
	case code != nil && code.Unresolved != "":
		return Source{State: schemas.Absent, Reason: "its package was not resolved: " + code.Unresolved}
	case code == nil && len(s.launch.packages) > 0:
		return Source{State: schemas.Absent, Reason: "its package was not resolved, which needs a trusted run and a launch that passes"}
	}
	return Source{State: schemas.Read}
}
