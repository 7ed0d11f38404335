package item

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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
	case "uncertain":
		return c.Uncertain
	case "filesOnly":
		return c.FilesOnly
	case "fileCount":
		return len(c.Files) + len(c.Local)
	case "files":
		return namesInEither(c.Files, c.Local)
	case "roots":
		return c.Roots
	case "releases":
		return c.records(c.Releases)
	case "dependencies":
		return c.records(c.Dependencies)
	}
	return nil
}

func (c code) records(releases []schemas.Release) (records []Record) {
	for _, r := range releases {
		records = append(records, Record{
			"ecosystem": r.Ecosystem, "name": r.Name, "version": r.Version, "digest": r.Digest,
			"published": r.Published, "ageDays": c.ageInDays(r), "installScripts": r.InstallScripts,
		})
	}
	return records
}

// ageInDays counts the whole days up to the start of the one on which the code was found. It is -1 if either time is not known.
func (c code) ageInDays(r schemas.Release) int {
	published, publishedErr := time.Parse(time.RFC3339, r.Published)
	observed, err := time.Parse(time.DateOnly, c.Observed)
	if publishedErr != nil || err != nil {
		return -1
	}
	return max(0, int(observed.Sub(published)/(24*time.Hour)))
}

// codePair is the approved code beside today's, each without what cannot be compared.
type codePair struct {
	approved, live schemas.Code
	// isUnrecorded is set if one side has dependencies or local files of which the other's release kept no record.
	isUnrecorded bool
}

// pairedCode has nothing on either side until today's code has been looked at.
func (s *server) pairedCode() *codePair {
	if s.code != nil {
		return s.code
	}
	facts := s.target.Server
	s.code = new(codePair)
	if facts.Code == nil {
		return s.code
	}
	approved := *cmp.Or(s.approved.code(), new(schemas.Code))
	live := facts.Code.Pinned(facts.Launch)
	if facts.Code.Unresolved != "" || facts.Code.FilesOnly {
		approved.Releases = nil
	}
	// A server may be skipped because it is not built or installed here.
	if facts.Code.FilesOnly {
		isElsewhere := func(name, _ string) bool { return live.Files[name] == "" && live.Local[name] == "" }
		maps.DeleteFunc(approved.Files, isElsewhere)
		maps.DeleteFunc(approved.Local, isElsewhere)
	}
	if len(live.Releases) == 0 || facts.Launch.Lets(schemas.VariesDependencies) {
		approved.Dependencies = nil
	}
	// The files of a command line are the user's own.
	if s.target.Config == "" {
		approved.Local = nil
	}
	if facts.Approved.Lacking(schemas.RecordOfTree) || facts.Live.Lacking(schemas.RecordOfTree) {
		s.code.isUnrecorded = len(approved.Trees)+len(approved.Local)+len(live.Trees)+len(live.Local) > 0
		approved.Dependencies, approved.Local, live.Dependencies, live.Local = nil, nil, nil, nil
		// An approval of that time was also given to a package that could not be pinned.
		if len(approved.Releases) == 0 {
			s.code.isUnrecorded, live.Releases = s.code.isUnrecorded || len(live.Releases) > 0, nil
		}
	}
	// Without a tree, the digest of a Python release was taken over other files.
	if (len(approved.Trees) == 0) != (len(live.Trees) == 0) {
		approved.Releases = withLivePythonDigests(approved, live)
	}
	s.code.approved, s.code.live = approved, live
	return s.code
}

// withLivePythonDigests returns the approved releases. A Python release of the same version has today's digest.
func withLivePythonDigests(approved, live schemas.Code) []schemas.Release {
	releases := slices.Clone(approved.Releases)
	for i, r := range releases {
		j := slices.IndexFunc(live.Releases, func(other schemas.Release) bool { return other.ID() == r.ID() })
		if r.Ecosystem == "pypi" && j >= 0 {
			releases[i].Digest = live.Releases[j].Digest
		}
	}
	return releases
}

// packageChanges pairs the packages that the launch names, as rule.#PackageChange.
func (p *codePair) packageChanges() (changes []Record) {
	before, after := releasesByName(p.approved.Releases), releasesByName(p.live.Releases)
	for _, name := range namesThatDiffer(before, after) {
		changes = append(changes, Record{"name": name, "how": how(before[name], after[name]), "approved": before[name], "live": after[name]})
	}
	return changes
}

// dependencyChanges is rule.#DependencyChanges.
func (p *codePair) dependencyChanges() Record {
	before, after := releasesByName(p.approved.Dependencies), releasesByName(p.live.Dependencies)
	names := namesThatDiffer(before, after)
	byHow := map[string][]string{}
	for _, name := range names {
		what := how(before[name], after[name])
		byHow[what] = append(byHow[what], name)
	}

	digests, hadScripts := map[string]string{}, map[string]bool{}
	for _, r := range slices.Concat(p.approved.Releases, p.approved.Dependencies) {
		digests[r.ID()], hadScripts[r.Name] = r.Digest, hadScripts[r.Name] || r.InstallScripts
	}
	var replaced, scripts []string
	for _, r := range p.live.Dependencies {
		if digest, known := digests[r.ID()]; known && digest != r.Digest {
			replaced = append(replaced, r.ID())
		}
	}
	for _, r := range slices.Concat(p.live.Releases, p.live.Dependencies) {
		if r.InstallScripts && !hadScripts[r.Name] && !p.isUnrecorded {
			scripts = append(scripts, r.ID())
		}
	}
	return Record{
		"count": len(names), "added": byHow["added"], "updated": byHow["modified"], "removed": byHow["removed"],
		"replaced": replaced, "newScripts": scripts, "approved": versionsOf(names, p.approved.Dependencies), "live": versionsOf(names, p.live.Dependencies),
	}
}

// versionsOf returns those of some packages, by name. One digest of all their digests keeps it readable, and still tells any two apart.
func versionsOf(names []string, releases []schemas.Release) json.RawMessage {
	versions, all := map[string]string{}, sha256.New()
	for _, r := range releases {
		if _, wanted := slices.BinarySearch(names, r.Name); wanted {
			versions[r.Name] = strings.TrimPrefix(versions[r.Name]+", "+r.Version, ", ")
			fmt.Fprintln(all, r.ID(), r.Digest)
		}
	}
	if len(versions) > 0 {
		versions["(content)"] = fmt.Sprintf("%x", all.Sum(nil)[:16])
	}
	text, _ := json.Marshal(versions) // Strings can always be written.
	return text
}

// fileChanges is rule.#FileChanges. A folder may have very many files, and CUE takes quadratic time over a list of records.
type fileChanges struct{ approved, live map[string]string }

func (p *codePair) fileChanges() fileChanges {
	all := func(c schemas.Code) map[string]string {
		files := map[string]string{}
		maps.Copy(files, c.Local)
		maps.Copy(files, c.Files)
		return files
	}
	return fileChanges{approved: all(p.approved), live: all(p.live)}
}

func (c fileChanges) Field(name string) any {
	files := namesThatDiffer(c.approved, c.live)
	switch name {
	case "approved":
		return digestsOf(files, c.approved)
	case "live":
		return digestsOf(files, c.live)
	case "approvedCount":
		return len(c.approved)
	case "liveCount":
		return len(c.live)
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

func releasesByName(all []schemas.Release) map[string]string {
	releases := map[string]string{}
	for _, r := range all {
		// A tree may have several versions of a package.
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

// codeSource is absent while it is not known what a launch would run.
func (s *server) codeSource() Source {
	code := s.target.Server.Code
	switch {
	case code != nil && code.Unresolved != "":
		return Source{State: schemas.Absent, Reason: "its package was not resolved: " + code.Unresolved}
	case code == nil && s.launch.Lets(schemas.VariesCode) && len(s.launch.packages) == 0 && s.launch.Command != "":
		return Source{State: schemas.Absent, Reason: "its entry lets its code vary"}
	case (code == nil || code.FilesOnly) && len(s.launch.packages) > 0:
		return Source{State: schemas.Absent, Reason: "its package was not resolved, which needs a trusted run and a launch that passes"}
	case code == nil && s.launch.Command != "":
		return Source{State: schemas.Absent, Reason: "its code was not looked at, which needs a trusted run and a launch that passes"}
	}
	return Source{State: schemas.Read}
}
