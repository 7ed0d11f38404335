package rule

// Variables are unexpanded, and whatever may be a credential reads "[redacted]".
#Launch: {
	// It is "" for a saved listing.
	transport: "stdio" | "http" | ""
	command:   string
	args: [...string]
	env: [...#Pair]
	envFile: string
	cwd:     string
	url:     string
	// The parts of url.
	address: #Address
	headers: [...#Pair]
	// Every value in the entry's other members, such as "/autoApprove/0".
	fields: [...#Field]
	// Every value in the settings that decide how it is started or trusted, such as "/mcp.allowed/0".
	settings: [...#Field]
	// The masked fields that surely hold a credential.
	credentials: [...#LaunchPlace]
	// The package that it runs, if it goes through a runner such as npx, uvx or docker.
	"package": #Package
	// That package, and every other that the runner is told to fetch.
	packages: [...#Package]
	// Whether the guard starts it, so that it runs its approved packages whatever a registry has today.
	guarded: bool
	// What the entry knowingly leaves unpinned, such as "/dependencies".
	varies: [...string]
}

#Pair: {
	name:  string
	value: string
}

// Every part is empty if the host is not plain to see, as when a variable gives it, or masked user info could hide it.
#Address: {
	scheme: string
	// In lower case, without a port.
	host: string
	// Such as "https://notes.example:8443". The scheme's default port is left out.
	origin:   string
	loopback: bool
}

#Package: {
	// It is "" if the launch names no package, or fetches code in a way that mcppol cannot follow.
	ecosystem: "npm" | "pypi" | "oci" | ""
	// The package that is really fetched, whatever alias it is given.
	name: string
	// A version, range, tag or digest, as written.
	version: string
	// Whether version can only ever mean one release.
	pinned: bool
	// Where the launch sends the runner; "" for the runner's default.
	registry: string
	// What is started in place of the package's default command, as in `uvx --from NAME COMMAND`. It may be any program.
	command: string
	// What was not understood in the runner's command line. Such a package is never pinned.
	unparsed: string
}

// A place in a launch.
#LaunchPlace: {
	// A JSON pointer, such as "/env/API_KEY".
	path: string
	// The first step of path, such as "env" or "fields".
	part: string
	// The rest of it in words, such as "API_KEY".
	name: string
}

#LaunchChange: {
	#LaunchPlace

	// What became of the value, or of its digest if masked.
	how: "added" | "removed" | "modified"
	// Whether the field reads as approved, and what "[redacted]" hides in it does not.
	masked: bool
}

#Code: {
	// Whether it was looked up, which happens in a trusted run once the launch has passed.
	known: bool @always()
	// Those of the packages that the launch names.
	releases: [...#Release]
	// The rest of their trees, at any depth and for every platform.
	dependencies: [...#Release]
	// Whether only its local files were, because it is skipped.
	filesOnly: bool @always()
	// Why some of the code cannot be pinned.
	unresolved: string @always()
	// Why a host that starts the launch itself may get other code than this.
	uncertain: string @always()
	// The pinned files and folders. A folder's name ends in a slash.
	roots: [...string] @always()
	// The paths of the local files that are pinned, and how many they are.
	files: [...string]
	fileCount: int
}

#Release: {
	ecosystem: "npm" | "pypi" | "oci"
	name:      string
	version:   string
	// The digest that its registry gives.
	digest: string
	// When it was published, as in "2027-01-31T09:30:00Z", or "" if its registry does not say.
	published: string
	// How many whole days old it was when the day of this run began, in UTC. It is -1 if that is not known, as in an approval.
	ageDays: int
	// Whether installing it runs code.
	installScripts: bool
}

#DependencyChanges: {
	// How many packages differ.
	count: int
	// Their names.
	added: [...string]
	updated: [...string]
	removed: [...string]
	// Each NAME@VERSION that has other content than was approved under that version.
	replaced: [...string]
	// Each NAME@VERSION of the whole tree that has install scripts, and had none.
	newScripts: [...string]
	// The versions of the packages that differ, by name, and as "(content)" a digest of them all.
	approved: _
	live:     _
}

#PackageChange: {
	name: string
	how:  "added" | "removed" | "modified"
	// Its version and digest.
	approved: string
	live:     string
}

#FileChanges: {
	count: int
	// How many files each side pins.
	approvedCount: int
	liveCount:     int
	// Each file's path, and then "added", "removed" or "modified".
	files: [...string]
	// The digests of those files, by path.
	approved: _
	live:     _
}

#Auth: {
	// Whether a remote server answered.
	known: bool @always()
	// Whether it refuses a request without credentials.
	demanded: bool
	// The authorization server that it names.
	issuer: string @always()
	// The one that its entry names.
	configuredIssuer: string @always()
	requestedScopes: [...string]
	grantedScopes: [...string]
}

#Lock: {
	// Whether a lock file was read.
	inUse: bool @always()
	// Whether there must be one: a config starts or contacts the server, and does not say `lock: false`.
	required: bool @always()
	// Whether it has an entry for this server.
	hasEntry: bool @always()
	// What the release that approved it did not record: "fields", "masked", "code", "serverInfo", "skills", "issuer", "tree", "outerSettings" or "extras".
	lacks: [...string] @always()
	// It is 0 with no entry, and otherwise the last format that lacked what the entry does.
	format: int @always()
	// What was approved.
	launch: #Launch
	code:   #Code
	auth:   #Auth
	// How many times a launch has been approved.
	launchVersion: int
	// How many times instructions have been approved.
	instructionsVersion: int
}
