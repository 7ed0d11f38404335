package gate

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/schemas"
)

// ServerSettings are what the command line adds to every server of a run.
type ServerSettings struct {
	// As names the views to list, in place of each server's own.
	As      []string
	PassEnv []string
	Pin     []string
	Sandbox collectors.Sandbox
	SignIn  collectors.SignIn
}

// prepareServers gives each server the run's settings and the policies' terms.
func (r *Run) prepareServers() error {
	asked, err := hosts.Views(r.request.Servers.As)
	if err != nil {
		return err
	}
	problems := []error{r.checkSandboxPaths()}
	for _, m := range r.fleet.members {
		switch {
		case m.server != nil:
			r.apply(m.server)
			problems = append(problems, r.chooseViews(m, asked), r.checkSkip(m.name, &m.server.Skip))
		case m.host != nil:
			m.host.Unconfined = m.host.Unconfined || r.request.Servers.Sandbox.Mode == collectors.SandboxOff
		case m.saved != nil:
			problems = append(problems, r.checkSkip(m.name, &m.saved.Skip))
		}
	}
	return errors.Join(problems...)
}

// checkSandboxPaths refuses paths for a sandbox that there will not be, since whoever gave them expects one.
func (r *Run) checkSandboxPaths() error {
	flags := r.request.Servers.Sandbox
	isNone := r.judge.Sandbox() == "" && (flags.Mode == collectors.SandboxOff || flags.Mode == "" && r.request.Direct != nil)
	if isNone && len(flags.Read)+len(flags.Write) > 0 {
		return errors.New("--sandbox-read and --sandbox-write confine nothing by themselves; add --sandbox")
	}
	return nil
}

// strictness orders the modes of the sandbox.
func strictness(mode string) int { return slices.Index(collectors.SandboxModes, mode) }

func (r *Run) apply(s *collectors.Server) {
	settings := r.request.Servers
	r.config.PassEnvTo(s)
	s.PassEnv = slices.Concat(s.PassEnv, settings.PassEnv)
	s.PinRoot = filepath.Dir(r.lockPath)
	s.Pin = slices.Clone(s.Pin)
	for _, path := range settings.Pin {
		s.Pin = append(s.Pin, config.PathFrom(s.Dir, ".", path))
	}

	// A flag can turn off a config's sandbox. Otherwise the strictest that anyone asks for holds.
	if settings.Sandbox.Mode == collectors.SandboxOff {
		s.Sandbox.Mode = collectors.SandboxOff
	}
	for _, asked := range []string{settings.Sandbox.Mode, r.judge.Sandbox(), r.config.MachineSandbox} {
		if asked != "" && strictness(asked) > strictness(s.Sandbox.Mode) {
			s.Sandbox.Mode = asked
		}
	}
	s.Sandbox.Read = slices.Concat(s.Sandbox.Read, settings.Sandbox.Read)
	s.Sandbox.Write = slices.Concat(s.Sandbox.Write, settings.Sandbox.Write)

	given, own := settings.SignIn, &s.SignIn
	own.ClientID = cmp.Or(given.ClientID, own.ClientID)
	own.ClientSecret = cmp.Or(given.ClientSecret, own.ClientSecret)
	own.PrivateKey = cmp.Or(given.PrivateKey, own.PrivateKey)
	own.Issuer = cmp.Or(given.Issuer, own.Issuer)
	own.ClientCert = cmp.Or(given.ClientCert, own.ClientCert)
	own.ClientKey = cmp.Or(given.ClientKey, own.ClientKey)
	own.Redirect = cmp.Or(given.Redirect, own.Redirect)
	own.Resource = cmp.Or(given.Resource, own.Resource)
	if len(given.Params) > 0 {
		own.Params = given.Params
	}
	if len(given.Scopes) > 0 {
		own.Scopes = given.Scopes
	}
}

// chooseViews settles as whom a server is listed.
func (r *Run) chooseViews(m *member, asked []collectors.View) error {
	views := m.server.Views
	if len(asked) > 0 {
		views = hosts.Relist(views, asked)
	}
	if len(views) == 0 {
		views = []collectors.View{{Name: "mcppol"}}
	}
	if r.purpose.addsApprovedViews && m.server.Live == "" {
		missing := slices.DeleteFunc(r.lock.Approved(m.name).AllViews(), func(name string) bool { return hosts.HasView(views, name) })
		approved, err := hosts.Views(missing)
		if err != nil {
			return fmt.Errorf("%s approves %s for a view that this mcppol does not have: %w", r.lockPath, m.name, err)
		}
		views = hosts.Relist(views, slices.Concat(views, approved))
	}
	m.server.Views = views
	return nil
}

// checkSkip refuses a skip that the policies do not allow, and drops one that has expired.
func (r *Run) checkSkip(server string, skip **schemas.Skip) error {
	if *skip == nil {
		return nil
	}
	holds, err := r.judge.Holds(**skip)
	if err == nil && !holds {
		r.note("%s: the skip of %s expired on %s (%s)", (*skip).At, server, (*skip).Expires, (*skip).Reason)
		*skip = nil
	}
	return err
}
