package item

import (
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

type server struct {
	defaults
	target   schemas.Target
	surfaces [sides]*surface
	// launch, code and auth are what the facts say now, and approved is what the lock says of the same.
	launch   *launch
	approved approval
	// hasUnrecorded is set if it has apps or extras of which the approval, or the facts, kept no record.
	hasUnrecorded bool

	entries  map[*schemas.ListKind][]*entry
	selected map[selection][]Item
	budget   budget
	others   []*surface
	info     *entry
	code     *codePair
	err      error
}

// Server returns the items of a server target. Its live side is one listing, and that listing's Others are only asked who else was shown what.
func Server(target schemas.Target) Target { return newServer(target) }

func newServer(target schemas.Target) *server {
	facts := target.Server
	s := &server{target: target, launch: &launch{Launch: facts.Launch, packages: facts.Packages, guarded: facts.Guarded}, entries: map[*schemas.ListKind][]*entry{}}
	s.approved = approval{facts: &facts.Approved, isRequired: target.Config != "" && facts.Launch.Reach() != "" && !facts.LockOptional}
	s.selected = map[selection][]Item{}
	s.surfaces[Declared] = newSurface(&facts.Declared)
	approved := facts.Approved.Varying(s.varies(), facts.Live)
	// What an older release did not record is neither new nor gone.
	for _, kind := range []*schemas.ListKind{schemas.Apps, schemas.Extras} {
		was, is := kind.In(&approved), kind.In(&facts.Live)
		switch {
		case approved.Lacking(schemas.RecordOfExtras):
			*kind.Of(&approved), s.hasUnrecorded = is, s.hasUnrecorded || is != nil && len(is.Items) > 0
		case facts.Live.Lacking(schemas.RecordOfExtras):
			s.hasUnrecorded = s.hasUnrecorded || was != nil && len(was.Items) > 0
		}
	}
	s.surfaces[Approved] = newSurface(&approved)
	s.surfaces[Live] = newSurface(&facts.Live)
	return s
}

// varies returns what is not pinned. A command line has no say in that.
func (s *server) varies() []string {
	if s.target.Config == "" {
		return s.approved.launch().Varies()
	}
	return s.launch.Varies()
}

func (s *server) Subject() string   { return s.target.Name }
func (s *server) Kind() *TargetKind { return Servers }
func (s *server) Err() error        { return s.err }

func (s *server) Source(side Side) Source {
	if side == Code {
		return s.codeSource()
	}
	surface := s.surfaces[side]
	return Source{State: surface.State, Reason: surface.Reason, Evidence: surface.Evidence}
}

// listsOf returns the lists that items of a kind come from.
func listsOf(kind *Kind) []*schemas.ListKind {
	switch kind.Name {
	case "arg":
		return []*schemas.ListKind{schemas.Tools}
	case "prose":
		return schemas.PinnedKinds
	}
	return slices.DeleteFunc(slices.Clone(schemas.PinnedKinds), func(l *schemas.ListKind) bool { return l.Item != kind.Name })
}

func (s *server) Lists(kind *Kind) bool {
	stated := func(l *schemas.ListKind) bool { return l.In(s.surfaces[Live].Surface) != nil }
	// Any listing can hold prose.
	return kind.Whole || kind.Name == "prose" || slices.ContainsFunc(listsOf(kind), stated)
}

// selection is what a rule asks to be shown. Many rules ask for the same.
type selection struct {
	kind *Kind
	base Side
}

func (s *server) Items(kind *Kind, base Side) []Item {
	switch {
	case kind.Whole:
		return []Item{s}
	case kind.Name == "prose":
		return s.prose()
	}
	key := selection{kind: kind, base: base}
	items, known := s.selected[key]
	if !known {
		items = s.gather(kind, base)
		s.selected[key] = items
	}
	return items
}

func (s *server) gather(kind *Kind, base Side) (items []Item) {
	for _, l := range listsOf(kind) {
		for _, e := range s.paired(l) {
			switch {
			case base != Live && !e.Differs(base):
			case kind.Name != "arg":
				items = append(items, e)
			case e.IsLive():
				items = e.appendArguments(items, base)
			}
		}
	}
	return items
}

func (s *server) Field(name string) any {
	facts := s.target.Server
	switch name {
	case "name":
		return s.target.Name
	case "fromConfig":
		return s.target.Config != ""
	case "config":
		return s.target.Config
	case "discovered":
		return s.target.Discovered
	case "disabled":
		return s.target.Disabled
	case "sandbox":
		return facts.Sandbox
	case "launch":
		return s.launch
	case "launchChanges":
		return s.launchChanges()
	case "code":
		return code{facts.Code}
	case "packageChanges":
		return s.pairedCode().packageChanges()
	case "dependencyChanges":
		return s.pairedCode().dependencyChanges()
	case "codeUnrecorded":
		return s.pairedCode().isUnrecorded
	case "settingsUnrecorded":
		return slices.ContainsFunc(form.SortedNames(s.launch.Settings), s.isUnrecordedSetting)
	case "extrasUnrecorded":
		return s.hasUnrecorded
	case "failedLists":
		return s.failedLists()
	case "fileChanges":
		return s.pairedCode().fileChanges()
	case "auth":
		return auth{facts.Auth}
	case "lock":
		return &s.approved
	case "views":
		return s.views()
	case "infoChanges":
		return s.infoEntry().sinceApproval()
	case "instructionsHideChange":
		return s.maskDiffers(s.surfaces[Approved].instructions, s.surfaces[Live].instructions)
	case "unreviewed":
		return s.unreviewed()
	}
	if side, known := SideNamed[name]; known {
		return s.surfaces[side]
	}
	return nil
}

func (s *server) failedLists() (failed []string) {
	live := s.surfaces[Live].Surface
	for _, kind := range schemas.PinnedKinds {
		method, list := string(kind.Method), kind.In(live)
		switch {
		case len(s.surfaces[Approved].definitions(kind)) == 0:
		case slices.Contains(live.Unanswered, method):
			failed = append(failed, method+" is not answered")
		case list != nil && list.Refused != "":
			failed = append(failed, method+" fails: "+list.Refused)
		}
	}
	return failed
}

func (s *server) otherListings() []*surface {
	others := s.surfaces[Live].Others
	for i := len(s.others); i < len(others); i++ {
		s.others = append(s.others, newSurface(&others[i]))
	}
	return s.others
}

func (s *server) views() []string {
	views := slices.Clone(s.surfaces[Live].Views)
	for _, other := range s.otherListings() {
		views = append(views, other.Views...)
	}
	slices.Sort(views)
	return views
}

// infoEntry pairs serverInfo as if it were the one entry of a list, so that its changes are found like a tool's.
func (s *server) infoEntry() *entry {
	if s.info != nil {
		return s.info
	}
	info := &schemas.ListKind{Item: "serverInfo", Method: mcp.MCPMethod(handshake(s.surfaces[Live].Surface)), Of: func(*schemas.Surface) **schemas.List { return new(*schemas.List) }}
	s.info = &entry{server: s, list: info, name: s.target.Name}
	for _, side := range []Side{Approved, Live} {
		s.info.sides[side] = s.surfaces[side].info
		if s.info.sides[side] == nil {
			s.info.sides[side] = newDefinition(schemas.Definition{JSON: "{}"})
		}
	}
	return s.info
}

// maskDiffers reports whether two definitions hide different things.
func (s *server) maskDiffers(approved, live *definition) bool {
	if approved == nil || live == nil || approved.Masked == live.Masked {
		return false
	}
	return approved.Masked != "" || !s.surfaces[Approved].Lacking(schemas.RecordOfMasked)
}

func (s *server) unreviewed() (names []string) {
	for _, l := range schemas.PinnedKinds {
		for _, e := range s.paired(l) {
			if len(e.unreviewed()) > 0 {
				names = append(names, e.name)
			}
		}
	}
	return names
}

// Identity adds the digests that differ, so that a waiver for one hidden value does not cover the next.
func (s *server) Identity(base Side, subject, expected, actual string) []string {
	identity := []string{subject, expected, actual}
	if base != Approved {
		return identity
	}
	// A digest counts only where the approval has one: any other has a salt that is new in each run.
	approved := s.approved.launch().Masked
	for _, change := range s.maskChanges() {
		if approved[change] != "" {
			identity = append(identity, s.launch.Masked[change])
		}
	}
	addDigest := func(was, is schemas.Definition) {
		if was.Masked != "" && was.Masked != is.Masked {
			identity = append(identity, is.Masked)
		}
	}
	addDigest(s.surfaces[Approved].Instructions, s.surfaces[Live].Instructions)
	addDigest(s.surfaces[Approved].ServerInfo, s.surfaces[Live].ServerInfo)
	return identity
}

// At knows the paths /version, /hashes and /instructions, and those under /launch and /serverInfo.
func (s *server) At(side Side, path string) (string, schemas.Location) {
	from := s.surfaces[side]
	if inner, inLaunch := strings.CutPrefix(path, "/launch"); inLaunch {
		return s.launchAt(side, inner)
	}
	var d *definition
	inner, inInfo := strings.CutPrefix(path, "/serverInfo")
	switch {
	case inInfo:
		return from.info.at(inner), locate(from.Surface, handshake(from.Surface), from.info.line(inner))
	case path == "/version":
		d = from.version
	case path == "/instructions":
		d = from.instructions
	case path == "/hashes" && len(from.Hashes) > 0:
		d = newDefinition(from.Hashes[0])
	case side == Approved && strings.HasPrefix(path, "/code"):
		return "", locate(from.Surface, "", from.Code.Line)
	case side == Approved && strings.HasPrefix(path, "/auth"):
		return "", locate(from.Surface, "", from.Auth.Line)
	case side == Live && s.target.Origin.Source != "":
		return "", s.target.Origin
	}
	return d.text(), locate(from.Surface, handshake(from.Surface), d.line(""))
}

// handshake names the request whose reply describes a server.
func handshake(s *schemas.Surface) string {
	if s.Protocol >= mcp.ProtocolVersion20260728 {
		return string(mcp.MethodServerDiscover)
	}
	return string(mcp.MethodInitialize)
}
