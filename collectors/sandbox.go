package collectors

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/oauth"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/sandbox"
	"mcppol.dev/mcppol/schemas"
)

// Sandbox confines a stdio server. The program must have been started through [Main].
type Sandbox struct {
	// Mode is one of [SandboxModes]. With "", a config's server is confined unless its code is approved.
	Mode string
	// Read and Write are further paths that the server may use. A relative one starts from the entry's Dir.
	Read, Write []string
}

// The modes of the sandbox. SandboxOffline takes the network away too.
const (
	SandboxOff     = "off"
	SandboxOn      = "on"
	SandboxOffline = "offline"
)

// SandboxModes lists them from the loosest.
var SandboxModes = []string{SandboxOff, "", SandboxOn, SandboxOffline}

// Confine puts a config's program into the sandbox if nobody has approved its code, and nobody has said otherwise.
// If that cannot be done, the server is started only if the user agrees.
func (c Collection) Confine() Collection {
	if !c.wouldStart() || c.entry.Config == "" || c.entry.Launch.Command == "" || c.entry.Sandbox.Mode != "" || c.isApproved() {
		return c
	}
	obstacle := sandbox.Check()
	// Starting the server reports a program that cannot be found.
	if program, err := c.program(c.chiefLaunch()); err == nil && sandbox.ContainerClient(program) != "" {
		if c.isPlainContainer(program) {
			return c
		}
		obstacle = fmt.Errorf("%s starts a container outside it, and more than that would run here", sandbox.ContainerClient(program))
	}
	if obstacle == nil {
		c.facts.Sandbox = SandboxOn
		return c
	}
	refusal := c.collector.refusalWithoutSandbox(c.name, preview(c.facts.Launch, c.entry.PassEnv), obstacle)
	if refusal == "" {
		return c
	}
	c.heldBack = true
	return c.stop(absent("%s", refusal))
}

// refusalWithoutSandbox asks whether code that cannot be confined may run all the same. It returns "" if it may.
func (c *Collector) refusalWithoutSandbox(name, action string, obstacle error) string {
	why := fmt.Sprintf("its code is not approved, and there is no sandbox for it (%v)", obstacle)
	if c.Confirm != nil && c.Confirm(fmt.Sprintf("%s: %s.\nShall mcppol %s, as you?", name, why, action)) {
		return ""
	}
	return fmt.Sprintf("not started, as %s; with --sandbox=off mcppol would %s, as you", why, action)
}

// isApproved reports whether the launch, and all the code that it pins, is what someone has approved.
func (c Collection) isApproved() bool {
	approved := c.vouched
	if approved.State != schemas.Read || approved.Lacking(schemas.RecordOfFields) || !c.IsStoredAs(approved.ApprovedLaunch(), approved) {
		return false
	}
	var code schemas.Code
	if c.facts.Code != nil {
		code = *c.facts.Code
	}
	if code.Unresolved != "" && !c.lets(schemas.VariesCode) {
		return false
	}
	return reflect.DeepEqual(digestsIn(code.Pinned(c.facts.Launch)), digestsIn(approved.ApprovedCode()))
}

func digestsIn(code schemas.Code) map[string]string {
	digests := map[string]string{}
	maps.Copy(digests, code.Files)
	maps.Copy(digests, code.Local)
	for _, release := range slices.Concat(code.Releases, code.Dependencies) {
		digests[release.Ecosystem+":"+release.ID()+" "+release.Digest] = ""
	}
	return digests
}

// steersClient matches the variables by which an entry could have a container client run something else on this machine.
var steersClient = regexp.MustCompile(`^(PATH|HOME|LD_.*|DYLD_.*|XDG_.*|DOCKER_(CONFIG|HOST|CLI.*)|CONTAINERS?_.*|BASH_ENV|ENV)$`)

// isPlainContainer reports whether the user's own container client is all that a program runs outside its container.
func (s *source) isPlainContainer(program proc.Spec) bool {
	own, err := proc.Find(sandbox.ContainerClient(program), "", os.Getenv("PATH"))
	if err != nil || own != program.Command {
		return false
	}
	for name, value := range program.Env {
		if steersClient.MatchString(name) && value != os.Getenv(name) {
			return false
		}
	}
	return true
}

// confined returns a program that runs the given one in the server's sandbox, if it has one.
func (d *dialer) confined(program proc.Spec, needs sandbox.Needs) (_ proc.Spec, err error) {
	if d.facts.Sandbox == "" {
		return program, nil
	}
	if d.box == nil {
		err = d.openSandbox()
	}
	if err == nil {
		program, err = d.box.Confine(program, needs)
	}
	if err != nil {
		return proc.Spec{}, fmt.Errorf("the sandbox: %w", err)
	}
	return program, nil
}

func (d *dialer) openSandbox() error {
	if !slices.Contains(SandboxModes, d.facts.Sandbox) {
		return fmt.Errorf(`its mode is %q; use "on", "offline" or "off"`, d.facts.Sandbox)
	}
	var private []string
	if d.collector.Private != nil {
		private = d.collector.Private()
	}
	box, err := sandbox.New(sandbox.Options{
		Offline: d.facts.Sandbox == SandboxOffline,
		Project: d.inDir(""),
		Wary:    d.entry.Sandbox.Mode == "",
		Read:    append(d.allInDir(d.entry.Sandbox.Read), d.ownEnvFiles()...),
		Private: private,
		InHome:  registrySettings(),
		Write:   d.allInDir(d.entry.Sandbox.Write),
		Secret:  oauth.UserStore().Dir,
		Logger:  d.logger,
	})
	if err != nil {
		return err
	}
	d.box = box
	d.cleanups = append(d.cleanups, func() {
		if err := box.Remove(); err != nil {
			d.logger.Warn("cannot remove the sandbox's scratch folder", "error", err)
		}
	})
	return nil
}

// ownEnvFiles returns those of the project that the server's command line reads. Like an envFile, they are among what its entry names.
func (d *dialer) ownEnvFiles() (paths []string) {
	launch, _ := d.expanded(d.entry.Launch) // Starting the server reports a reference that has no value.
	launch.EnvFile = ""
	project, _ := filepath.EvalSymlinks(absolute(d.inDir("")))
	for _, file := range envFilesOf(launch) {
		path, err := filepath.EvalSymlinks(absolute(d.inDir(file.path)))
		// An entry that nobody approved must not open any other file in this way.
		if err != nil || !strings.HasPrefix(path, project+string(filepath.Separator)) || !strings.Contains(filepath.Base(path), "env") {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths
}

func (d *dialer) allInDir(paths []string) []string {
	var located []string
	for _, path := range paths {
		located = append(located, d.inDir(path))
	}
	return located
}

// pathInText matches what may be a path in an error or an argument.
var pathInText = regexp.MustCompile(`[^\s"'=:,;()<>\[\]]*[/.][^\s"'=:,;()<>\[\]]+`)

// sandboxAdvice says what to allow a confined server that has failed, going by the paths in its last words and in its launch.
func (d *dialer) sandboxAdvice(written schemas.Launch, reason string) string {
	launch, _ := d.expanded(written) // The server was started, so its references have values.
	var flags []string
	consider := func(text string, isComplaint bool) {
		for _, word := range pathInText.FindAllString(text, -1) {
			path := d.box.Outside(strings.TrimRight(word, "."), absolute(d.inDir(launch.Dir)))
			if flag := d.box.Advice(path, isComplaint && wantedToWrite.MatchString(text)); flag != "" && !slices.Contains(flags, flag) {
				flags = append(flags, flag)
			}
		}
	}
	_, said, _ := strings.Cut(reason, "it said: ")
	if consider(said, true); len(flags) == 0 {
		consider(strings.Join(slices.Concat(launch.Args, slices.Sorted(maps.Values(launch.Env))), " "), false)
	}
	advice := "; it ran in the sandbox"
	if d.entry.Sandbox.Mode == "" {
		advice += ", as its code is not approved"
	}
	if len(flags) > 0 {
		return d.redactor.Text(advice + ", and may need " + strings.Join(flags[:min(len(flags), 3)], " "))
	}
	return advice + "; --sandbox-read PATH and --sandbox-write PATH give it more, and --sandbox=off runs it as you"
}

var wantedToWrite = regexp.MustCompile(`(?i)read-?only|EROFS|mkdir|creat|writ`)
