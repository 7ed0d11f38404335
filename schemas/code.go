package schemas

import (
	"encoding/json"
	"slices"
)

// Code is what a launch would run, as far as that can be pinned.
type Code struct {
	// Releases are those of the packages that the launch names, and Dependencies the rest of their trees.
	Releases     []Release `json:"releases,omitempty"`
	Dependencies []Release `json:"dependencies,omitempty"`
	// Trees say how those are installed. There is one for each call of an npm or Python runner.
	Trees []Tree `json:"trees,omitempty"`
	// Files holds the digest of each file that `pin` names, by its path with forward slashes.
	Files map[string]string `json:"files,omitempty"`
	// Local does the same for the other code that the entry names.
	Local map[string]string `json:"local,omitempty"`
	// Roots are the files and folders from which both were taken. A folder's name ends in a slash.
	Roots []string `json:"roots,omitempty"`

	// The rest is no part of an approval.

	// Observed is the day on which this was found, as YYYY-MM-DD in UTC.
	Observed string `json:"observed,omitzero"`
	// Unresolved says why some of the code cannot be pinned.
	Unresolved string `json:"unresolved,omitzero"`
	// Uncertain says why a host that starts the launch itself may get other code than this.
	Uncertain string `json:"uncertain,omitzero"`
	// FilesOnly marks that of a skipped server, for which no registry is asked and whose files need not all be here.
	FilesOnly bool `json:"filesOnly,omitzero"`
}

// Release is one version of a package, and the digest that its registry gives for it.
type Release struct {
	Ecosystem string `json:"ecosystem"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	// Digest is "" for a package that is bundled inside another, whose digest covers it.
	Digest string `json:"digest"`
	// Published is an RFC 3339 time, if the registry gives one.
	Published      string `json:"published,omitzero"`
	InstallScripts bool   `json:"installScripts,omitzero"`
}

// ID is how a [Place] refers to the release.
func (r Release) ID() string { return r.Name + "@" + r.Version }

// Tree is what an installer must know beyond the releases. It has no places if its dependencies may vary.
type Tree struct {
	Ecosystem string `json:"ecosystem"`
	// Specs are the runner's arguments that name the packages.
	Specs []string `json:"specs"`
	// Python is the oldest version of Python for which it was resolved, such as "3.11".
	Python string `json:"python,omitzero"`
	// LegacyPeers marks a tree for which npm was told to ignore peer dependencies.
	LegacyPeers bool    `json:"legacyPeers,omitzero"`
	Places      []Place `json:"places,omitempty"`
}

// Place says where or when one release is installed.
type Place struct {
	// Release is the ID of one of the code's releases or dependencies. The root of an npm tree has none.
	Release string `json:"release,omitzero"`
	// Path and Entry are a key of package-lock.json, and those of its members that the release does not give.
	Path  string                     `json:"path,omitzero"`
	Entry map[string]json.RawMessage `json:"entry,omitempty"`
	// Marker says on which machines a Python package is installed, and Files holds the SHA-256 of each of its files.
	Marker string            `json:"marker,omitzero"`
	Files  map[string]string `json:"files,omitempty"`
}

// Pinned returns the part of the code that an approval of a launch holds.
func (c Code) Pinned(launch Launch) Code {
	pinned := Code{Files: c.Files, Local: c.Local, Roots: c.Roots}
	if c.Unresolved != "" || launch.Lets(VariesCode) {
		return pinned
	}
	pinned.Releases, pinned.Trees = c.Releases, slices.Clone(c.Trees)
	if !launch.Lets(VariesDependencies) {
		pinned.Dependencies = c.Dependencies
		return pinned
	}
	for i := range pinned.Trees {
		pinned.Trees[i].Places = nil
	}
	return pinned
}
