package schemas

// Package is what a launch tells a runner such as npx, uvx or docker to fetch and run, as written.
type Package struct {
	// Ecosystem is "npm", "pypi" or "oci".
	Ecosystem string `json:"ecosystem"`
	// Name is the package that is really fetched, whatever alias it is given. It is "" if that is in doubt.
	//
	// A PyPI name is in lower case, with "-" for each run of "-", "_" and ".". An image's name starts with
	// its registry's host, as in "registry.example/team/notes", unless that is Docker's default: "mcp/notes"
	// and "node" can only mean images there. A package from git or a URL is named by that address, and a local
	// one by "file:" and its path. So only these have a ":" in an npm or PyPI name.
	Name string `json:"name"`
	// Version is a version, range, tag, digest or git revision, or "" if none is written.
	Version string `json:"version,omitzero"`
	// Pinned marks a Version that can only ever mean one release: an exact version, an image's digest or a whole commit.
	Pinned bool `json:"pinned,omitzero"`
	// Registry is where the launch's flags or variables send the runner, or "" for its default. Several are
	// separated by spaces, and "file:PATH" stands for a configuration file that the launch names.
	// For an image it is the host in Name, or "" if Name has none.
	Registry string `json:"registry,omitzero"`
	// Command is what the launch starts in place of the package's default command, as in `uvx --from NAME COMMAND`
	// and `docker run --entrypoint COMMAND`. It need not be part of the package.
	Command string `json:"command,omitzero"`
	// Unparsed says what part of a runner's command line was not understood. Such a package is never Pinned.
	Unparsed string `json:"unparsed,omitzero"`
}
