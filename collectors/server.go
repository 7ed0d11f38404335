package collectors

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// Server says how to reach a server: by Launch's command, by its URL, or through Live.
type Server struct {
	Entry
	// Launch is as written, with its credentials and references.
	Launch schemas.Launch
	// Live is a saved listing that stands in for the server.
	Live string
	// Declared is a file or URL. Without it, a remote server's own origin is searched.
	Declared string
	// Views are the hosts as which the server is listed. The default is mcppol itself.
	Views []View

	// Discovered marks a server whose config nobody named.
	Discovered bool
	// Guarded marks one that runs its approved packages, and not those that its runner would choose.
	Guarded bool
	// LockOptional marks one whose config says that it needs no lock.
	LockOptional bool
	// A server that is Disabled, or has a Skip, is neither started nor contacted.
	Disabled bool
	Skip     *schemas.Skip

	// PassEnv names variables of this process that a stdio server is given too.
	PassEnv []string
	// Pin names local files and folders that count as the server's code.
	Pin []string
	// PinRoot is the folder from which pinned files are named if the entry has no Config. The default is the working directory.
	PinRoot string
	Sandbox Sandbox
	SignIn  SignIn
}

// View is one host's way of asking a server what it offers. One without a ClientInfo has mcppol's own handshake.
type View struct {
	Name                     string
	ClientInfo, Capabilities json.RawMessage
	// Revision is the one that the host offers in initialize. Discovers marks a host that tries server/discover first.
	Revision  string
	Discovers bool
	UserAgent string
	// Launch is set if this host reads the entry otherwise than the server's Launch says.
	Launch *schemas.Launch
}

// launchFor returns the entry as a view's host reads it.
func (s Server) launchFor(view View) schemas.Launch {
	if view.Launch != nil {
		return *view.Launch
	}
	return s.Launch
}

// launches returns the entry as it is written, and as each host that differs reads it.
func (s Server) launches() []schemas.Launch {
	launches := []schemas.Launch{s.Launch}
	for _, view := range s.Views {
		if view.Launch != nil {
			launches = append(launches, *view.Launch)
		}
	}
	return launches
}

func (s Server) views() []View {
	if len(s.Views) == 0 {
		return []View{{Name: "mcppol"}}
	}
	return s.Views
}

// isSavedListing reports whether a file stands in for the server.
func (s Server) isSavedListing() bool { return s.Live != "" && s.Launch.Reach() == "" }

// KeyIn returns the server's name in a lock, which may be nil, and in reports. One without a name is called by
// how it is reached, less its credentials. An approval of that very launch keeps its key, however that was masked.
func (s Server) KeyIn(approvals *lock.Lock) string {
	if s.Name != "" {
		return s.Name
	}
	reached := func(l schemas.Launch) schemas.Launch {
		return schemas.Launch{URL: l.URL, Command: l.Command, Args: l.Args, Masked: l.Masked}
	}
	redactor := &secret.Redactor{References: s.References}
	shown := schemas.Launch{URL: redactor.Inside(s.Launch.URL), Command: redactor.Inside(s.Launch.Command), Args: redactor.Args(append([]string{s.Launch.Command}, s.Launch.Args...))[1:]}
	key := cmp.Or(shown.Reach(), filepath.ToSlash(filepath.Clean(s.Live)))
	for _, name := range append([]string{key}, approvals.Names()...) {
		if name != key && !strings.Contains(name, "[redacted") {
			continue
		}
		approved := approvals.Approved(name)
		launch := reached(approved.ApprovedLaunch())
		if launch.Reach() != "" && strings.HasPrefix(name, launch.Reach()) && redactor.IsStoredAs(reached(s.Launch), launch, approved.Lacking(schemas.RecordOfFields)) {
			return name
		}
	}
	return key
}
