package lock

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"mcppol.dev/mcppol/schemas"
)

// approve records a server: all of it, or only the tools named. If the server is skipped, it records only the launch and its local files.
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
	listings, varies := live.Listings(), e.launch().Varies()
	var listed []string
	for i, listing := range listings {
		listings[i] = listing.Varying(varies, schemas.Surface{})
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
			*s.approvals(e) = keepingSeen(*s.approvals(e), renewSome(*s.approvals(e), served, only))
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
	// A command line is one way in among many. It neither replaces a config's approved launch, nor takes a pin away from it.
	ownsLaunch := target.Config != "" || e.Launch == nil || e.Typed && facts.Launch.Reach() != "" || e.isLaunchedAs(facts)
	var err error
	if target.Config != "" || ownsLaunch && facts.Launch.Reach() != "" {
		launch := facts.Launch
		e.Typed = target.Config == "" && (e.Typed || e.Launch == nil)
		launch.Credentials = nil
		e.Launch, err = renewOne(e.Launch, launch)
	}
	if facts.Live.State != schemas.Read {
		// The listing stays as it was approved, and so lacks what it did.
		e.Lacks = slices.DeleteFunc(slices.Clone(e.Lacks), func(record schemas.Record) bool { return record == schemas.RecordOfOuterSettings })
		return errors.Join(err, e.approveFiles(facts.Code))
	}
	// A launch that stays as it was approved still lacks what it did, and old facts have no tree and no extras to give.
	e.Lacks = slices.DeleteFunc(slices.Clone(schemas.Records), func(record schemas.Record) bool {
		isOfLaunch := record == schemas.RecordOfFields || record == schemas.RecordOfTree || record == schemas.RecordOfOuterSettings
		stays := !ownsLaunch && isOfLaunch && slices.Contains(e.Lacks, record)
		isOfOldFacts := (record == schemas.RecordOfTree || record == schemas.RecordOfExtras) && facts.Live.Lacking(record)
		return !stays && !isOfOldFacts
	})
	return errors.Join(err, e.approveCode(target, ownsLaunch), e.approveAuth(facts, ownsLaunch))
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

// approveCode pins the part of a launch's code that is known for certain, and may not vary.
func (e *entry) approveCode(target schemas.Target, ownsLaunch bool) (err error) {
	facts := target.Server
	if facts.Code == nil {
		// Nobody looked at the code, so its pin stands unless the entry now runs none.
		if ownsLaunch && facts.Launch.Command == "" {
			e.Code = nil
		}
		return nil
	}
	code := facts.Code.Pinned(facts.Launch)
	earlier := schemas.Surface{Code: e.Code.definition()}.ApprovedCode()
	// A command line takes no pin away from a config's entry.
	if !ownsLaunch && len(code.Releases) == 0 {
		code.Releases, code.Dependencies, code.Trees = earlier.Releases, earlier.Dependencies, earlier.Trees
	}
	if target.Config == "" && len(earlier.Local) > 0 {
		code.Local, code.Roots = earlier.Local, earlier.Roots
	}
	// A mirror may give other times for the same releases, which is no reason for a new approval.
	code.Releases, code.Dependencies = withTimesOf(earlier.Releases, code.Releases), withTimesOf(earlier.Dependencies, code.Dependencies)
	if len(code.Files)+len(code.Local)+len(code.Releases) == 0 {
		e.Code = nil
		return nil
	}
	e.Code, err = renewOne(e.Code, code)
	return err
}

// approveFiles is for a skipped server. What was not looked at, or is not on this machine, stays as it was approved.
func (e *entry) approveFiles(found *schemas.Code) (err error) {
	if found == nil || len(found.Files)+len(found.Local) == 0 {
		return nil
	}
	joined := func(earlier, now map[string]string) map[string]string {
		all := map[string]string{}
		maps.Copy(all, earlier)
		maps.Copy(all, now)
		return all
	}
	code := schemas.Surface{Code: e.Code.definition()}.ApprovedCode()
	code.Files, code.Local = joined(code.Files, found.Files), joined(code.Local, found.Local)
	code.Roots = slices.Compact(slices.Sorted(slices.Values(slices.Concat(code.Roots, found.Roots))))
	// That is all that a skipped server is held to. Its packages will be new once it is started again.
	e.Lacks = slices.DeleteFunc(e.Lacks, func(record schemas.Record) bool { return record == schemas.RecordOfTree })
	e.Code, err = renewOne(e.Code, code)
	return err
}

func withTimesOf(earlier, releases []schemas.Release) []schemas.Release {
	times := map[string]string{}
	for _, r := range earlier {
		times[r.ID()+r.Digest] = r.Published
	}
	releases = slices.Clone(releases)
	for i, r := range releases {
		if time, known := times[r.ID()+r.Digest]; known {
			releases[i].Published = time
		}
	}
	return releases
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
