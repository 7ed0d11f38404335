// Package sandbox confines a program on Linux, without root.
//
// A [Box] works out what a program may see, and rewrites it to start through
// mcppol's own executable. That second mcppol is the first process of new user,
// mount, PID and IPC namespaces. It builds a root folder that holds only what
// may be seen, locks itself in with Landlock, starts the program without any
// privilege, and waits for it. When it ends, the kernel kills whatever is left.
//
// Where user namespaces are forbidden, it leaves out the root folder, and has Landlock and a filter on sockets do all the work.
package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
)

// The scratch folders have fixed names inside, so that a listing that mentions one is the same on every run.
const (
	homeInside = "/mcppol-sandbox/home"
	tempInside = "/mcppol-sandbox/tmp"
)

// scratchFolders gives each folder of the scratch its place inside.
var scratchFolders = map[string]string{"home": homeInside, "tmp": tempInside, "shm": "/dev/shm"}

// Options say what a program gets beyond the system and its own files.
type Options struct {
	Offline bool
	// Project is readable, unless it is a private folder such as the home folder.
	Project string
	// Wary marks a box that nobody has set up for its program. A working directory outside the project is then shown
	// only if it is a package, and what the program writes to the project is thrown away and does not fail it.
	Wary        bool
	Read, Write []string
	// Private are further files that hold credentials. They are hidden unless they are allowed.
	Private []string
	// InHome holds the text of the files that the home folder starts with, by their paths in it.
	InHome map[string]string
	// Secret is a folder that stays hidden, whatever else is allowed.
	Secret string
	Logger hclog.Logger
}

// Box confines programs, one after another, that share a scratch home.
type Box struct {
	Options
	scratch         string
	callOffWatchdog func()
	hasNamespaces   bool
	warned          bool
	// shown is what the last program got.
	shown []mount
}

// plan is what the confining step is told. The program's arguments and variables travel beside it.
type plan struct {
	Offline, HasNamespaces bool
	// Stage is any folder on which the new root can be put together.
	Stage  string
	Mounts []mount
	Dir    string
	// Empty are folders that are there and hold nothing, unless a mount shows them.
	Empty []string
	// Disposable is a folder that is shown, and to which the program may seem to write, or "".
	Disposable string
}

// partFlag, as the first argument, makes mcppol the confining step.
const partFlag = "--mcppol-sandbox-plan"

// canPlayPart is set once this program is known to call PlayPart when it starts.
var canPlayPart atomic.Bool

// PlayPart acts as the confining step, if this process was started as one.
func PlayPart() (status int, played bool) {
	canPlayPart.Store(true)
	if len(os.Args) < 4 || os.Args[1] != partFlag {
		return 0, false
	}
	return supervise(os.Args[2], os.Args[3:]), true
}

// Check says why this machine cannot have a box, or returns nil.
func Check() error {
	if !canPlayPart.Load() {
		return errors.New("this program was not started through collectors.Main")
	}
	return checkKernel()
}

// New makes a box and its scratch.
func New(options Options) (*Box, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "mcppol-sandbox-")
	if err != nil {
		return nil, err
	}
	box := &Box{Options: options, scratch: realPath(scratch), callOffWatchdog: proc.RemoveAfterDeath(scratch), hasNamespaces: canMakeNamespaces()}
	for name := range scratchFolders {
		if err := os.Mkdir(filepath.Join(scratch, name), 0o700); err != nil {
			return nil, errors.Join(err, box.Remove())
		}
	}
	for name, text := range options.InHome {
		path := filepath.Join(scratch, "home", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return nil, errors.Join(err, box.Remove())
		}
	}
	return box, nil
}

// inside returns the path at which a program finds one of the scratch folders.
func (b *Box) inside(name string) string {
	if b.hasNamespaces {
		return scratchFolders[name]
	}
	return filepath.Join(b.scratch, name)
}

// Home returns the home folder of the programs in the box.
func (b *Box) Home() string { return b.inside("home") }

// Temp returns their temporary folder.
func (b *Box) Temp() string { return b.inside("tmp") }

// Outside returns the user's own path for one that a program in a folder has named.
func (b *Box) Outside(path, dir string) string {
	for _, home := range []string{b.Home(), "~"} {
		if within(path, home) {
			return os.Getenv("HOME") + strings.TrimPrefix(path, home)
		}
	}
	return filepath.Clean(inFolder(dir, path))
}

// Advice returns the flag that would have let the last program use a path, or "" if the box did not keep it from that.
func (b *Box) Advice(path string, toWrite bool) string {
	if toWrite && !exists(path) {
		path = filepath.Dir(path)
	}
	access := holder(b.shown, realPath(path))
	switch {
	case !exists(path) || access == writable || slices.Contains(newLayout("").private, realPath(path)):
		return ""
	case toWrite:
		return "--sandbox-write " + path
	case access == hidden:
		return "--sandbox-read " + path
	}
	return ""
}

// Remove deletes the scratch. Call it once the programs have stopped.
func (b *Box) Remove() error {
	defer b.callOffWatchdog()
	if os.RemoveAll(b.scratch) == nil {
		return nil
	}
	// The program left folders that may not be written to, as Go's module cache does.
	root, err := os.OpenRoot(b.scratch)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // RemoveAll reports what is still in the way.
		}
		return nil
	})
	return os.RemoveAll(b.scratch)
}

// Needs is what one program gets beyond the box's options.
type Needs struct {
	// Installed are folders of the store. They are a stranger's, so no link or #! line in them opens anything else.
	Installed []string
	// Writes lets the program change those.
	Writes bool
	// Commands are shown with all that they need to run.
	Commands []string
	// HasOwnHome leaves the program's variables as they are, since they already name scratch folders.
	HasOwnHome bool
}

// Confine returns a program that runs the given one in the box. Starting it fails if the box cannot be set up.
func (b *Box) Confine(program proc.Spec, needs Needs) (proc.Spec, error) {
	if client := ContainerClient(program); client != "" {
		return proc.Spec{}, fmt.Errorf("it cannot confine a container, which %s starts outside it; "+
			"give this server a `skip` or a run that does not ask for the sandbox, and confine it with flags such as --network=none and --read-only", client)
	}
	if !needs.HasOwnHome {
		program.Env = environment(program.Env, b.Home(), b.Temp())
	}
	return b.wrap(program, needs)
}

// fetches returns the packages that a program's command line leaves to a runner.
func fetches(program proc.Spec) []runner.Fetch { return runner.Find(program.Line(), nil) }

// ContainerClient returns the name of the program through which a launch uses a container, or "".
func ContainerClient(program proc.Spec) string {
	name := filepath.Base(program.Command)
	if slices.Contains([]string{"docker", "docker-compose", "podman", "nerdctl"}, name) {
		return name
	}
	for _, fetch := range fetches(program) {
		if fetch.Ecosystem == "oci" {
			return fetch.Tool
		}
	}
	return ""
}

// wrap returns the confining step for a program.
func (b *Box) wrap(program proc.Spec, needs Needs) (proc.Spec, error) {
	mounts, err := b.mounts(program, needs)
	if err != nil {
		return proc.Spec{}, err
	}
	p := plan{Offline: b.Offline, HasNamespaces: b.hasNamespaces, Stage: b.scratch, Mounts: mounts, Dir: realPath(program.Dir)}
	b.shown = mounts
	if b.Wary {
		p.Disposable = realPath(b.Project)
	}
	// Many servers refuse to start if a folder that they are told to serve is not there.
	for _, arg := range program.Args {
		_, value, _ := strings.Cut(arg, "=")
		for _, path := range []string{arg, value} {
			if path = filepath.Clean(inFolder(p.Dir, path)); isFolder(path) {
				p.Empty = append(p.Empty, path)
			}
		}
	}
	// This encoder refuses a path that is not UTF-8, where the standard one would change it.
	encoded, err := json.Marshal(p)
	if err != nil {
		return proc.Spec{}, err
	}
	program.Args = append([]string{partFlag, string(encoded), program.Command}, program.Args...)
	// This name still works after an upgrade has replaced the executable.
	program.Command = "/proc/self/exe"
	program.Dir = "/"
	program.Env = disguised(program.Env)
	program.Start = starter(p)
	return program, nil
}

// mounts returns all that a server sees of the machine's files.
func (b *Box) mounts(server proc.Spec, needs Needs) ([]mount, error) {
	files := newLayout(b.Secret)
	files.addSystem()
	for _, folder := range slices.Compact([]string{b.Project, server.Dir}) {
		if slices.Contains(needs.Installed, folder) {
			continue
		}
		if files.isProject(realPath(folder)) && (!b.Wary || within(realPath(folder), realPath(b.Project)) || isPackage(folder)) {
			files.addProject(folder)
		} else if !b.warned {
			b.warned = true
			b.Logger.Info("the sandbox hides the server's folder, which holds more than a project; "+
				"allow what the server needs with --sandbox-read", "folder", realPath(folder))
		}
	}
	for _, path := range b.Private {
		if path = realPath(path); exists(path) && !isFolder(path) && holder(files.mounts, path) == readable {
			files.add(mount{Kind: hidden, Path: path})
		}
	}
	files.addProgram(server, needs)
	access := map[bool]kind{false: readable, true: writable}[needs.Writes]
	for _, folder := range needs.Installed {
		if err := files.allow(folder, access); err != nil {
			return nil, err
		}
	}
	for _, path := range b.Read {
		if err := files.allow(path, readable); err != nil {
			return nil, err
		}
	}
	for _, path := range b.Write {
		if err := files.allow(path, writable); err != nil {
			return nil, err
		}
	}
	if err := b.coverCensored(files); err != nil {
		return nil, err
	}
	for name := range scratchFolders {
		files.add(mount{Kind: writable, Path: b.inside(name), Source: filepath.Join(b.scratch, name)})
	}
	return files.finish()
}
