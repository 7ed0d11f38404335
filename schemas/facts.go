package schemas

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Facts is everything that the collectors saw. It holds no credential and no
// judgement. facts.cue is its schema.
type Facts struct {
	Version int      `json:"version"`
	Targets []Target `json:"targets"`
	// Partial names the configs that may have more servers than Targets holds.
	Partial []string `json:"partial,omitempty"`
}

// Target is one server or one host. Exactly one of the two is set, unless the
// target is disabled. A disabled server has at most its launch.
type Target struct {
	Name string `json:"name"`
	// Config is the config file that lists the target. It is empty for one that the user gave directly.
	Config string `json:"config,omitzero"`
	// Origin is where to show the target's entry.
	Origin Location `json:"origin,omitzero"`
	// Discovered marks a server whose config nobody named.
	Discovered bool    `json:"discovered,omitzero"`
	Disabled   bool    `json:"disabled,omitzero"`
	Skip       *Skip   `json:"skip,omitzero"`
	Server     *Server `json:"server,omitzero"`
	Host       *Host   `json:"host,omitzero"`
}

// Skip is a config's request to leave a server unstarted for a time.
type Skip struct {
	Reason string `json:"reason"`
	// Expires is the last day on which it holds, as YYYY-MM-DD in UTC.
	Expires string   `json:"expires"`
	At      Location `json:"at,omitzero"`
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
	Launch Launch `json:"launch"`
	// Packages are those that the launch names, the one that it runs first.
	Packages []Package `json:"packages,omitempty"`
	Declared Surface   `json:"declared"`
	Approved Surface   `json:"approved"`
	Live     Surface   `json:"live"`
	// Code is nil unless the launch got as far as being resolved.
	Code *Code `json:"code,omitzero"`
	// Auth is nil unless a remote server answered.
	Auth *Auth `json:"auth,omitzero"`
	// Sandbox is "on" or "offline" if a stdio server is confined.
	Sandbox string `json:"sandbox,omitzero"`
	// Guarded marks a server that the guard starts, and that therefore runs its approved packages.
	Guarded bool `json:"guarded,omitzero"`
	// LockOptional marks one whose config says that it needs no lock, or was not trusted to start it.
	LockOptional bool `json:"lockOptional,omitzero"`
}

// Auth is how a remote server asked its client to sign in.
type Auth struct {
	// Demanded marks a server that refuses a request without credentials.
	Demanded bool `json:"demanded"`
	// Issuer is the authorization server that the server names, and Configured the one that its entry names.
	Issuer     string `json:"issuer,omitzero"`
	Configured string `json:"configured,omitzero"`
	// Requested and Granted are sorted scopes.
	Requested []string `json:"requested,omitempty"`
	Granted   []string `json:"granted,omitempty"`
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

	// Fields holds each member of the entry that the fields above do not repeat, name and value alike.
	Fields map[string]json.RawMessage `json:"fields,omitempty"`
	// Settings holds what else decides whether and how the entry is started or trusted, by name.
	Settings map[string]json.RawMessage `json:"settings,omitempty"`
	// Masked holds a salted digest of what each masked field hides, by the field's JSON pointer into the launch.
	Masked map[string]string `json:"masked,omitempty"`
	// Credentials lists the pointers of the masked fields that surely hold a credential.
	Credentials []string `json:"credentials,omitempty"`
}

// IsOuterSetting reports whether one of a launch's Settings comes from outside its entry's file, or holds for all of a config's servers.
// Those are called SOURCE:NAME.
func IsOuterSetting(name string) bool { return strings.Contains(name, ":") }

// Reach returns the launch's URL or its command line, or "".
func (l Launch) Reach() string {
	return cmp.Or(l.URL, strings.TrimSpace(l.Command+" "+strings.Join(l.Args, " ")))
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
	// PackageVersions are the versions that a declaration gives for its packages.
	PackageVersions []string `json:"packageVersions,omitempty"`

	// Launch, Code and Auth are the approved [Launch], [Code] and [Auth]. Only a lock has them.
	Launch Definition `json:"launch,omitzero"`
	Code   Definition `json:"code,omitzero"`
	Auth   Definition `json:"auth,omitzero"`
	// Packages are those that the approved launch names.
	Packages []Package `json:"packages,omitempty"`
	// Lacks names what an approval, or a saved listing's facts, did not record and would today.
	Lacks []Record `json:"lacks,omitempty"`

	// A nil list is not stated, which differs from empty.
	Tools     *List `json:"tools,omitzero"`
	Resources *List `json:"resources,omitzero"`
	Templates *List `json:"resourceTemplates,omitzero"`
	Prompts   *List `json:"prompts,omitzero"`
	Skills    *List `json:"skills,omitzero"`
	Apps      *List `json:"apps,omitzero"`
	Extras    *List `json:"extras,omitzero"`
	// Unanswered names the methods of the lists that the server neither advertised nor answered. Those lists are nil.
	Unanswered []string `json:"unanswered,omitempty"`
	// Unsteady holds the places in which a second start gave another listing.
	Unsteady []string `json:"unsteady,omitempty"`

	// Views names the hosts that were shown this listing. A saved listing has none.
	Views []string `json:"views,omitempty"`
	// Others are the different listings of other views, and the failures of those that got none.
	Others []Surface `json:"others,omitempty"`

	Evidence []Exchange `json:"evidence,omitempty"`
}

// ApprovedLaunch is empty if there is none, or one that cannot be read. It then differs from any real one.
func (s Surface) ApprovedLaunch() Launch { return decoded[Launch](s.Launch) }

// ApprovedCode is empty if there is none, or if it cannot be read, which the rules report.
func (s Surface) ApprovedCode() Code { return decoded[Code](s.Code) }

// WithLaunchOf returns an approval with another's spelling of the approved launch, for each of its views.
func (s Surface) WithLaunchOf(other Surface) Surface {
	s.Launch.JSON, s.Packages, s.Others = other.Launch.JSON, other.Packages, slices.Clone(s.Others)
	for i := range s.Others {
		s.Others[i] = s.Others[i].WithLaunchOf(other)
	}
	return s
}

func decoded[T any](d Definition) (value T) {
	if d.JSON == "" || Unmarshal("", []byte(d.JSON), &value) != nil {
		return *new(T)
	}
	return value
}

// Record is something that is recorded of a server, and that an older release did not record.
type Record string

// The records that an approval can lack.
const (
	// RecordOfFields is an entry's other fields, its settings, and the digests of what is masked in it.
	RecordOfFields Record = "fields"
	// RecordOfMasked is the digests of what is masked in a listing. Without them, less was masked too.
	RecordOfMasked     Record = "masked"
	RecordOfCode       Record = "code"
	RecordOfServerInfo Record = "serverInfo"
	RecordOfSkills     Record = "skills"
	RecordOfIssuer     Record = "issuer"
	// RecordOfTree is the dependencies of a launch's packages, and the local code that no `pin` names.
	RecordOfTree Record = "tree"
	// RecordOfOuterSettings is those for which [IsOuterSetting] holds.
	RecordOfOuterSettings Record = "outerSettings"
	// RecordOfExtras is the lists of [Apps] and [Extras].
	RecordOfExtras Record = "extras"
)

// Records lists them all.
var Records = []Record{RecordOfFields, RecordOfMasked, RecordOfCode, RecordOfServerInfo, RecordOfSkills, RecordOfIssuer, RecordOfTree, RecordOfOuterSettings, RecordOfExtras}

// Lacking reports whether the surface lacks a record.
func (s Surface) Lacking(record Record) bool { return slices.Contains(s.Lacks, record) }

// List is every page of one of MCP's lists.
type List struct {
	Items []Definition `json:"items"`
	Line  int          `json:"line,omitzero"`
	// Generated marks a declaration that expects entries beyond its own.
	Generated bool `json:"generated,omitzero"`
	// Refused holds the error of a server that does not advertise the list, unless that says that it has no such method.
	Refused string `json:"refused,omitzero"`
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
