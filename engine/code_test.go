package engine

import (
	"testing"

	"mcppol.dev/mcppol/schemas"
)

func TestAnApprovalWithoutATreeNeverPassesOne(t *testing.T) {
	notes := func(ecosystem, version, digest string) []schemas.Release {
		return []schemas.Release{{Ecosystem: ecosystem, Name: "notes", Version: version, Digest: digest}}
	}
	for name, c := range map[string]struct {
		approved, live []schemas.Release
		want           int
	}{
		"the same release":                      {notes("npm", "1.0.0", "a"), notes("npm", "1.0.0", "a"), 3},
		"other content":                         {notes("npm", "1.0.0", "a"), notes("npm", "1.0.0", "b"), 1},
		"a package that was not pinned":         {nil, notes("npm", "1.0.0", "a"), 3},
		"a Python digest that was of all files": {notes("pypi", "1.0", "a"), notes("pypi", "1.0", "b"), 3},
		"another Python release":                {notes("pypi", "1.0", "a"), notes("pypi", "1.1", "b"), 1},
		"an image, which is whole":              {notes("oci", "latest", "a"), notes("oci", "latest", "a"), 0},
	} {
		target := listed("notes")
		server := target.Server
		server.Approved, server.Live = serving(`{}`), serving(`{}`)
		approved, _ := schemas.Marshal(schemas.Code{Releases: c.approved})
		server.Approved.Code.JSON, server.Approved.Lacks = string(approved), []schemas.Record{schemas.RecordOfTree}
		server.Code = &schemas.Code{Releases: c.live}
		if c.live[0].Ecosystem != "oci" {
			server.Code.Trees, server.Code.Dependencies = make([]schemas.Tree, 1), []schemas.Release{{Ecosystem: "npm", Name: "pad", Version: "1.0.0"}}
		}
		if report := evaluate(t, builtins(t), facts(target), Options{}); report.ExitStatus() != c.want {
			t.Error(name, report.ExitStatus(), outlineOf(report))
		}
	}
}
