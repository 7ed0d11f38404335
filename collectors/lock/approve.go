package lock

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"mcppol.dev/mcppol/schemas"
)

// approve records a server: all of it, or only the tools named. If the server is skipped, it records only the launch.
func (l *Lock) approve(target schemas.Target, only []string) error {
	if err := checkListed(target); err != nil {
		return err
	}
	e := new(entry)
	earlier, known := l.Servers[target.Name]
	if known {
		*e = *earlier
	}
	if !known || only == nil {
		if err := e.approveLaunch(target); err != nil {
			return fmt.Errorf("%s: %w", target.Name, err)
		}
	}
	if target.Server.Live.State == schemas.Read {
		if err := e.approveListings(target.Server.Live, only); err != nil {
			return fmt.Errorf("%s: %w", target.Name, err)
		}
	}
	l.Servers[target.Name] = e
	return nil
}

func checkListed(target schemas.Target) error {
	if target.Server == nil {
		return fmt.Errorf("%s is no server, so it cannot be approved", target.Name)
	}
	live := target.Server.Live
	if target.Skip != nil && live.State == schemas.Absent {
		return nil
	}
	unread := func(s schemas.Surface) bool { return s.State != schemas.Read }
	if unread(live) || slices.ContainsFunc(live.Others, unread) {
		return fmt.Errorf("%s was not listed whole, so it cannot be approved", target.Name)
	}
	return nil
}

// renewOne returns earlier if it approves this very value, and otherwise the next version.
func renewOne(earlier *approval, value any) (*approval, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	current, err := fingerprintOf(string(text))
	if err != nil {
		return nil, err
	}
	if earlier != nil && earlier.Hashes == current.hashes {
		return earlier, nil
	}
	return &approval{Version: earlier.definition().Version + 1, Hashes: current.hashes, Definition: excerpt{text: current.canonical}}, nil
}

// approveListings records what each view was shown.
func (e *entry) approveListings(live schemas.Surface, only []string) error {
	listings := live.Listings()
	var listed []string
	for _, listing := range listings {
		listed = append(listed, listing.Views...)
	}
	for _, s := range sections {
		if only != nil && s.list != schemas.Tools {
			continue
		}
		served, stated, err := s.served(listings)
		if err != nil {
			return err
		}
		// A saved listing that leaves a list out says nothing of it.
		if stated {
			*s.approvals(e) = renewSome(*s.approvals(e), served, only)
		}
	}
	if only != nil || len(listed) == 0 {
		// The approvals that were left as they were still hold for their views.
		listed = append(listed, e.Views...)
	}
	slices.Sort(listed)
	e.Views = slices.Compact(listed)
	return nil
}

// approveLaunch records how the server is reached, what that runs, and how it has its client sign in.
func (e *entry) approveLaunch(target schemas.Target) error {
	facts := target.Server
	// A command line is one way in among many. It neither replaces a launch that is approved, nor takes a pin away from it.
	ownsLaunch := target.Config != "" || e.Launch == nil || e.isLaunchedAs(facts)
	var err error
	if target.Config != "" || ownsLaunch && facts.Launch.Reach() != "" {
		launch := facts.Launch
		launch.Credentials = nil
		e.Launch, err = renewOne(e.Launch, launch)
	}
	if facts.Live.State != schemas.Read {
		// The listing stays as it was approved, and so lacks what it did.
		return err
	}
	// Only a launch that stays as it was approved can still lack anything.
	e.Lacks = slices.DeleteFunc(slices.Clone(e.Lacks), func(record schemas.Record) bool { return ownsLaunch || record != schemas.RecordOfFields })
	return errors.Join(err, e.approveCode(facts, ownsLaunch), e.approveAuth(facts, ownsLaunch))
}

// isLaunchedAs reports whether the approved launch is the server's, as far as that was recorded.
func (e *entry) isLaunchedAs(facts *schemas.Server) bool {
	// The facts have it as it would be masked today.
	approved, launch := facts.Approved.ApprovedLaunch(), facts.Launch
	if facts.Approved.Launch.JSON == "" {
		approved = e.launch()
	}
	launch.Credentials = nil
	if slices.Contains(e.Lacks, schemas.RecordOfFields) {
		approved.Masked, launch.Masked = nil, nil
	}
	was, _ := schemas.Marshal(approved) // A launch can always be written.
	is, _ := schemas.Marshal(launch)
	return schemas.SameJSON(string(was), string(is))
}

// approveCode pins the part of a launch's code that is known for certain.
func (e *entry) approveCode(facts *schemas.Server, ownsLaunch bool) (err error) {
	if facts.Code == nil {
		// Nobody looked at the code, so its pin stands unless the entry now runs none.
		if ownsLaunch && facts.Launch.Command == "" {
			e.Code = nil
		}
		return nil
	}
	code := schemas.Code{Files: facts.Code.Files}
	if facts.Code.Unresolved == "" {
		code.Releases = facts.Code.Releases
	}
	// A file that loses its pin fails the next run that pins it. A package that does would pass at any release.
	if len(code.Releases) == 0 && !ownsLaunch && e.Code != nil {
		var earlier schemas.Code
		if err := json.Unmarshal([]byte(e.Code.Definition.text), &earlier); err != nil {
			return err
		}
		code.Releases = earlier.Releases
	}
	if len(code.Files)+len(code.Releases) == 0 {
		e.Code = nil
		return nil
	}
	e.Code, err = renewOne(e.Code, code)
	return err
}

func (e *entry) approveAuth(facts *schemas.Server, ownsLaunch bool) (err error) {
	auth := facts.Auth
	if auth != nil && auth.Issuer != "" {
		pinned := schemas.Auth{Demanded: auth.Demanded, Issuer: auth.Issuer, Requested: auth.Requested, Granted: auth.Granted}
		e.Auth, err = renewOne(e.Auth, pinned)
		return err
	}
	// A remote server has no Auth if asking about it broke off, which is no reason to forget its issuer.
	isUnknown := auth == nil && facts.Launch.URL != ""
	if ownsLaunch && !isUnknown {
		e.Auth = nil
	}
	return nil
}
