// Package gate is one run of mcppol, which every command goes through. [Open] reads the configs, the lock and
// the policies, and starts nothing. Each server then goes from its entry to its verdict in [Run.examine].
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/cmd/mcppol/internal/checkout"
	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/cmd/mcppol/internal/state"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// LockName is what a lock is called unless the user says otherwise.
const LockName = "mcppol.lock.json"

// Request says what a run looks at, and on what terms. It has one of Direct, Configs (or Discover), Entry and Facts, but Facts may come with Configs.
type Request struct {
	// Direct holds the one target that the command line describes.
	Direct   *config.Config
	Configs  []string
	Discover []string
	Facts    string
	// Entry is the host's config in which the server called Name is wrapped. Given is the command line or the URL that the host made of that entry.
	Entry string
	Given []string
	// UserProject is set for a run about the user's own files, to the folder of their config and lock.
	UserProject string
	// MachineConfig is the file whose policies and terms every guard adds, if it exists.
	MachineConfig string
	State         state.Folder
	// Trust lets the configs start commands, contact addresses, and read variables and files.
	Trust bool
	// Name picks one entry of the configs or the facts, and Shard one part of them, as I/N.
	Name, Shard string
	Lock        string

	Policies PolicyRequest
	Terms    engine.Options
	Servers  ServerSettings

	Timeout  time.Duration
	Jobs     int
	Evidence bool
	Logger   hclog.Logger
	// Progress, if set, is told of downloads.
	Progress func(line string)
	// Confirm, if set, asks the user a question.
	Confirm func(question string) bool
	// Now is the clock. The default is the system's.
	Now func() time.Time
}

func (q Request) now() time.Time {
	if q.Now == nil {
		return time.Now()
	}
	return q.Now()
}

// Purpose is what a run is for. It is chosen once, when the run opens.
type Purpose struct {
	// objection returns why a server must be left alone.
	objection func(*Run, context.Context, schemas.Target) string
	// judges gives each target its verdicts. Otherwise only its facts are wanted.
	judges bool
	// needsDeclarations has them read.
	needsDeclarations bool
	// writesDeclaration lets an output replace one, which is how it is brought up to date.
	writesDeclaration bool
	// addsApprovedViews lists a server as every view for which it was approved.
	addsApprovedViews bool
	// writesLock lets a lock that the user names be missing.
	writesLock bool
	// isForOne marks a command that takes a single server.
	isForOne bool
	// accepts marks one after which the user's guards go by the working tree. It reviews whatever they did not go by before.
	accepts bool
	// lasts marks a guard's run. A user has many all day, so it reads no more of the lock than it needs, and no branch may approve itself to it.
	lasts bool
}

// The purposes.
var (
	Collecting = Purpose{objection: (*Run).vetWithoutNeedOfLock, needsDeclarations: true, addsApprovedViews: true}
	Judging    = Purpose{objection: (*Run).vetAsItStands, judges: true, needsDeclarations: true, addsApprovedViews: true}
	Declaring  = Purpose{objection: (*Run).vetAsIfApproved, writesDeclaration: true, isForOne: true}
	Approving  = Purpose{objection: (*Run).vetAsIfApproved, judges: true, addsApprovedViews: true, writesLock: true, accepts: true}
	// Pruning is Approving that forgets the views which nobody asks for any more.
	Pruning = Purpose{objection: (*Run).vetAsIfApproved, judges: true, writesLock: true, accepts: true}
	// SigningIn comes before an approval, and is how a server's new issuer is accepted.
	SigningIn = Purpose{objection: (*Run).vetAsIfApproved, isForOne: true}
)

// Run is a request that has been opened. Nothing has been started yet.
type Run struct {
	request Request
	purpose Purpose
	config  *config.Config
	// versions is nil for a run that goes by the working tree alone.
	versions *checkout.Versions

	lockPath string
	lock     *lock.Lock
	// vouched has the approvals that count for this user's guards. Only an approval, which edits the working tree's lock, needs both.
	vouched *lock.Lock
	// resolution is nil unless the run has merged the lock.
	resolution *resolution
	policies   *Policies
	judge      *engine.Run
	collector  *collectors.Collector

	// cores lets one target be judged on each, so that no rule's deadline is spent in a queue.
	cores chan struct{}

	fleet fleet
	// notes are for the report as a whole.
	notes []string
}

// Open reads everything that a run depends on, and refuses whatever is wrong with it.
func Open(ctx context.Context, request Request, purpose Purpose) (*Run, error) {
	r := &Run{request: request, purpose: purpose, cores: make(chan struct{}, runtime.GOMAXPROCS(0))}
	if purpose.lasts || purpose.accepts {
		r.versions = checkout.New(ctx, request.State)
	}
	if err := r.open(ctx); err != nil {
		if aside := r.versions.SetAside(); aside != "" && purpose.lasts {
			err = fmt.Errorf("%w; %s; review it with `%s`", err, aside, r.approveCommand())
		}
		return nil, err
	}
	return r, nil
}

// termsFrom returns the versions of the config and the policies to go by. Only a guard's are not the working tree's.
func (r *Run) termsFrom() *checkout.Versions {
	if r.purpose.lasts {
		return r.versions
	}
	return nil
}

func (r *Run) open(ctx context.Context) error {
	r.request.Policies.prefetch()
	err := r.loadConfigs()
	if err == nil && r.purpose.lasts {
		err = r.config.AddMachine(r.request.MachineConfig)
	}
	if err != nil {
		return err
	}
	r.openLock()
	if r.purpose.writesLock {
		if err := r.resolveConflict(ctx); err != nil {
			return err
		}
	}
	if r.vouched = r.versions.Lock(r.lockPath, r.lock, r.readLock); r.purpose.lasts {
		r.lock = r.vouched
	}
	request := r.request
	request.Policies.versions = r.termsFrom()
	if r.policies, err = LoadPolicies(ctx, request.Policies, r.config, r.lock, request.Timeout, request.Logger); err != nil {
		return err
	}
	r.notes = append(r.notes, r.policies.notes...)
	r.collector = &collectors.Collector{
		Timeout: request.Timeout, Evidence: request.Evidence, Logger: request.Logger, Progress: request.Progress,
		Confirm: request.Confirm, Renews: r.purpose.writesLock, Lock: r.lock, SkipDeclarations: !r.purpose.needsDeclarations,
		Private: sync.OnceValue(r.config.FilesWithCredentials),
	}
	if r.vouched != r.lock {
		r.collector.Vouched = r.vouched.Approved
	}
	if err := r.enlist(ctx); err != nil {
		return err
	}
	if err := r.begin(ctx); err != nil {
		return err
	}
	return r.prepareServers()
}

func (r *Run) loadConfigs() (err error) {
	switch {
	case r.request.Direct != nil:
		r.config = r.request.Direct
	case r.request.Entry != "":
		r.config, r.request.Name, err = r.request.loadEntry(r.termsFrom())
	default:
		r.config, err = r.request.joinConfigs(r.purpose, r.termsFrom())
	}
	return err
}

// joinConfigs joins the configs that the request names or finds.
func (q Request) joinConfigs(purpose Purpose, versions *checkout.Versions) (*config.Config, error) {
	var joined *config.Config
	for _, path := range q.Configs {
		next, err := config.LoadFrom(path, q.Trust, versions.Open)
		if err != nil {
			return nil, err
		}
		if joined == nil {
			joined = next
		} else {
			joined.Add(next)
		}
	}
	if joined == nil {
		// Saved facts are the user's own. What is discovered is not.
		joined = &config.Config{Folder: config.Folder{Dir: cmp.Or(q.UserProject, "."), Trusted: q.Trust || len(q.Discover) == 0}}
	}
	// A large repository takes a while to search, which a run about one server that is already known does without.
	isWanted := func(s collectors.Server) bool {
		return s.Err == nil && (s.Name == q.Name || q.Name == "" && purpose.isForOne)
	}
	if !slices.ContainsFunc(joined.Servers, isWanted) {
		joined.DiscoverAround()
	}
	for _, scope := range q.Discover {
		if err := joined.Discover(scope, q.Trust); err != nil {
			return nil, err
		}
	}
	return joined, nil
}

// openLock leaves the lock nil if there is none. One that cannot be read is a fact about every server.
func (r *Run) openLock() {
	r.lockPath = r.config.Folder.Path(LockName)
	folder := r.config.Folder
	mustExist := false
	if r.request.Lock != "" {
		r.lockPath, folder = r.request.Lock, config.Anywhere
		mustExist = !r.purpose.writesLock
	}
	if _, err := os.Lstat(r.lockPath); mustExist || !errors.Is(err, fs.ErrNotExist) {
		r.lock = r.readLock(folder.Open)
	}
}

func (r *Run) readLock(open func(string) (io.ReadCloser, error)) *lock.Lock {
	if !r.purpose.lasts {
		return collectors.ReadLock(r.lockPath, open)
	}
	isOther := func(s collectors.Server) bool { return r.request.Name != "" && s.Name != r.request.Name }
	return collectors.ReadLockFor(r.lockPath, open, slices.DeleteFunc(slices.Clone(r.config.Servers), isOther))
}

// begin starts the engine on the config's terms and the flags'.
func (r *Run) begin(ctx context.Context) error {
	own := r.config.Options
	terms := r.request.Terms
	if terms.FailOn.Value != "" && own.FailOn.Value != "" {
		// The config's threshold must be lawful even where a flag overrides it.
		if _, err := r.policies.Bundle.Begin(engine.Options{FailOn: own.FailOn, Severities: own.Severities}); err != nil {
			return err
		}
	}
	terms.Now = r.request.now()
	terms.FailOn = cmp.Or(terms.FailOn, own.FailOn)
	terms.Require = append(terms.Require, own.Require...)
	terms.Severities = own.Severities
	terms.Waivers = own.Waivers
	terms.Evidence = r.request.Evidence
	terms.LeftOut = r.fleet.leftOut()
	unproven, err := r.policies.prove(ctx, r.request.State)
	if err != nil {
		return err
	}
	// An approval and a guard give no pass, and a missing example must not stop anyone's editor.
	if !r.purpose.writesLock && !r.purpose.lasts {
		terms.Unproven = unproven
	} else if len(unproven) > 0 {
		r.request.Logger.Warn("these rules have no example on which they fire", "rules", slices.Sorted(maps.Keys(unproven)))
	}
	r.judge, err = r.policies.Bundle.Begin(terms)
	return err
}

func (r *Run) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// LockPath returns where the run's lock is, or would be.
func (r *Run) LockPath() string { return r.lockPath }
