package schemas

import "strconv"

// FactsVersion is the format of the facts documents that this release writes.
const FactsVersion = 1

// Facts is everything that the collectors saw. It holds no credential and no
// judgement. facts.cue is its schema.
type Facts struct {
	Version int      `json:"version"`
	Targets []Target `json:"targets"`
}

// Target is one server or one host. Exactly one of the two is set, unless the
// target is disabled.
type Target struct {
	Name string `json:"name"`
	// Origin is the config entry behind the target, if there is one.
	Origin   Location `json:"origin,omitzero"`
	Disabled bool     `json:"disabled,omitzero"`
	Server   *Server  `json:"server,omitzero"`
	Host     *Host    `json:"host,omitzero"`
}

// Location says where something was read: a file or URL, and a line of it, or
// else an MCP method.
type Location struct {
	Source string `json:"source"`
	Line   int    `json:"line,omitzero"`
}

// String gives the location as "source:line".
func (l Location) String() string {
	if l.Line == 0 {
		return l.Source
	}
	return l.Source + ":" + strconv.Itoa(l.Line)
}

// State says how far a collector got with one source.
type State string

// The states. Each but Read comes with a reason.
const (
	// Read means that the source was read whole.
	Read State = "read"
	// Absent means that there was nothing to read, or that nothing answered.
	Absent State = "absent"
	// Unlisted means that a lock was read and has no entry for the server.
	Unlisted State = "unlisted"
	// Failed means that reading was asked for or begun, and not completed.
	Failed State = "failed"
)

// Server is how a server is reached, and three accounts of what it offers.
type Server struct {
	Launch   Launch  `json:"launch"`
	Declared Surface `json:"declared"`
	Approved Surface `json:"approved"`
	Live     Surface `json:"live"`
}

// Launch is how a server is started or reached, as written: variables are not
// expanded, and literal credentials read "[redacted]".
type Launch struct {
	Command string            `json:"command,omitzero"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	EnvFile string            `json:"envFile,omitzero"`
	Dir     string            `json:"cwd,omitzero"`
	URL     string            `json:"url,omitzero"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Surface is one account of what a server offers.
type Surface struct {
	State  State  `json:"state"`
	Reason string `json:"reason,omitzero"`
	// Source is the file or URL that was read. It is empty for a running server.
	Source string `json:"source,omitzero"`
	Format string `json:"format,omitzero"`
	// SelfPublished marks a declaration that was found at the server's own origin.
	SelfPublished bool `json:"selfPublished,omitzero"`
	// Shallow marks a format that describes top-level arguments only.
	Shallow  bool   `json:"shallow,omitzero"`
	Protocol string `json:"protocol,omitzero"`

	ServerInfo   Definition   `json:"serverInfo,omitzero"`
	Version      Definition   `json:"version,omitzero"`
	Hashes       []Definition `json:"hashes,omitempty"`
	Instructions Definition   `json:"instructions,omitzero"`
	// Launch is the approved [Launch]. Only a lock has one.
	Launch Definition `json:"launch,omitzero"`

	// A nil list is not stated, which differs from empty.
	Tools     *List `json:"tools,omitzero"`
	Resources *List `json:"resources,omitzero"`
	Templates *List `json:"resourceTemplates,omitzero"`
	Prompts   *List `json:"prompts,omitzero"`

	Evidence []Exchange `json:"evidence,omitempty"`
}

// List is every page of one of MCP's lists.
type List struct {
	Items []Definition `json:"items"`
	Line  int          `json:"line,omitzero"`
	// Generated marks a declaration that expects entries beyond its own.
	Generated bool `json:"generated,omitzero"`
}

// Exchange is one request, or one reading of a file, and what came back.
type Exchange struct {
	Request string `json:"request"`
	Status  string `json:"status"`
	// SHA256 is the digest of the reply once credentials are redacted.
	SHA256 string `json:"sha256"`
	Reply  string `json:"reply,omitzero"`
}

// Host is what a host handed to the shim server that it was asked to launch.
// Its State is Read once the host has run, whether or not the shim reported.
type Host struct {
	State   State  `json:"state"`
	Reason  string `json:"reason,omitzero"`
	Command string `json:"command,omitzero"`
	Version string `json:"version,omitzero"`
	Fix     string `json:"fix,omitzero"`

	Canaries []Canary `json:"canaries,omitempty"`
	// Declared is the variable in the shim's entry. The host's own
	// environment does not hold it.
	Declared Canary     `json:"declared,omitzero"`
	Reported bool       `json:"reported"`
	Child    []Variable `json:"child,omitempty"`
	Evidence []Exchange `json:"evidence,omitempty"`
}

// Canary is a variable whose value was minted for one run.
type Canary struct {
	Name  string `json:"name"`
	Nonce string `json:"nonce"`
	// RandomName marks a canary whose name was minted too.
	RandomName bool `json:"randomName,omitzero"`
	// Requested marks a canary that the shim's entry asks for by name.
	Requested bool `json:"requested,omitzero"`
}

// Variable is a name in the child's environment, and the minted values found
// inside its value. Nothing else of the value is kept.
type Variable struct {
	Name   string   `json:"name"`
	Minted []string `json:"minted,omitempty"`
}
