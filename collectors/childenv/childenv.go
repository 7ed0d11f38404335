// Package childenv observes what a host hands to a stdio server. The host runs
// in scratch folders with an environment built from nothing but canaries, and
// launches mcppol itself as a shim server, which reports what it received.
package childenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/collectors/listing"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// Probe is one run of a host. schemas/profile.cue explains its first fields.
type Probe struct {
	Command, VersionArgs, Requests []string
	Files                          map[string]any
	Env                            map[string]string
	Stdin                          string

	Canaries []string
	// Guess tries the usual subcommands, each followed by the config file.
	Guess bool
	// Dir is what the command's relative paths are relative to.
	Dir, Path   string
	Timeout     time.Duration
	Redactor    *secret.Redactor
	Logger      hclog.Logger
	KeepReplies bool
	// Confine, if set, returns a program that runs the host in a sandbox, in which it can write to its scratch folder.
	Confine func(host proc.Spec, scratch string) (proc.Spec, error)
}

var usualSubcommands = []string{"launch", "start", "serve", "spawn", "connect", "run", "up", "--config", "--mcp-config"}

// Run fills in what the shim reported, or why it did not.
func (p *Probe) Run(ctx context.Context, into *schemas.Host) error {
	command, err := proc.Find(p.Command[0], p.Dir, p.Path)
	if err != nil {
		return fmt.Errorf("the host %w", err)
	}
	into.Declared = mint(declaredName)
	into.Canaries = mintAll(p.Canaries, p.Requests)
	s, err := newScratch(into.Declared)
	if err != nil {
		return err
	}
	err = p.runIn(ctx, s, command, into)
	return errors.Join(err, s.remove())
}

func (p *Probe) runIn(ctx context.Context, s *scratch, command string, into *schemas.Host) error {
	env, err := p.environment(s, into.Canaries)
	if err != nil {
		return err
	}
	if err := s.writeFiles(p.Files); err != nil {
		return err
	}
	spec := proc.Spec{Command: command, Dir: s.project, Env: env, Mark: s.root, MergeOutput: true}
	into.Reason, err = p.launch(ctx, s, spec)
	if err != nil || into.Reason != "" {
		return err
	}
	into.Reported = true
	into.Version = p.version(ctx, spec)
	return p.readReport(s.report, into)
}

func (p *Probe) environment(s *scratch, canaries []schemas.Canary) (map[string]string, error) {
	env := map[string]string{"PATH": p.Path, "HOME": s.home, "TMPDIR": s.root}
	if runtime.GOOS == "windows" {
		maps.Copy(env, map[string]string{"USERPROFILE": s.home, "APPDATA": s.home, "LOCALAPPDATA": s.home, "TEMP": s.root})
	}
	for name, value := range p.Env {
		env[name] = s.fill.Replace(value)
	}
	for _, canary := range canaries {
		_, taken := env[canary.Name]
		if taken || canary.Name == declaredName {
			return nil, fmt.Errorf("%s cannot be both a canary and a setting", canary.Name)
		}
		env[canary.Name] = canary.Nonce
	}
	return env, nil
}

// launch has the host start the shim. It returns why that did not happen, or "".
func (p *Probe) launch(ctx context.Context, s *scratch, spec proc.Spec) (reason string, _ error) {
	var args []string
	for _, arg := range p.Command[1:] {
		args = append(args, s.fill.Replace(p.fromAnywhere(arg)))
	}
	if !p.Guess {
		spec.Args = args
		return p.attempt(ctx, s, spec, p.Timeout)
	}
	deadline := time.Now().Add(p.Timeout)
	for i, subcommand := range usualSubcommands {
		// A guess that hangs must leave time for the rest.
		shares := min(3, len(usualSubcommands)-i)
		spec.Args = slices.Concat(args, []string{subcommand, s.config})
		reason, err := p.attempt(ctx, s, spec, time.Until(deadline)/time.Duration(shares))
		if err != nil || reason == "" {
			return "", err
		}
	}
	return "none of " + strings.Join(usualSubcommands, ", ") + " launched it; put {config} in the command, or write a profile", nil
}

// fromAnywhere makes an argument absolute if it is the relative path of a file, such as a script, since the host runs elsewhere.
func (p *Probe) fromAnywhere(arg string) string {
	looksLikePath := strings.ContainsAny(arg, "./") && filepath.IsLocal(strings.TrimLeft(arg, "./"))
	isProfileFile := p.Files[arg] != nil
	if !looksLikePath || isProfileFile || filepath.IsAbs(arg) {
		return arg
	}
	absolute, err := filepath.Abs(filepath.Join(p.Dir, arg))
	if err != nil || !exists(absolute) {
		return arg
	}
	return absolute
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (p *Probe) start(spec proc.Spec) (_ *proc.Process, err error) {
	if p.Confine != nil {
		if spec, err = p.Confine(spec, spec.Mark); err != nil {
			return nil, err
		}
	}
	return proc.Start(spec)
}

// attempt runs the host until the shim reports, nothing is left that could start it, or time is up.
// It returns why the shim did not report, or "".
func (p *Probe) attempt(ctx context.Context, s *scratch, spec proc.Spec, limit time.Duration) (reason string, _ error) {
	host, err := p.start(spec)
	if err != nil {
		return "", fmt.Errorf("cannot start the host: %w", err)
	}
	defer func() {
		host.Stop()
		p.Logger.Debug("the host's output", "tail", schemas.Escape(p.Redactor.Text(host.Tail())))
	}()
	go func() { _, _ = io.WriteString(host.Stdin, s.fill.Replace(p.Stdin)) }()
	timeout := time.After(limit)
	for reason == "" {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-timeout:
			reason = fmt.Sprintf("the host ran for %s without launching it", limit.Round(100*time.Millisecond))
		case <-time.After(10 * time.Millisecond):
		}
		select {
		case <-host.Exited:
			if !host.Lingering() {
				reason = "the host ended with " + host.Status() + "; --log-level debug shows what it said"
			}
		default:
		}
		// This is asked last, as the shim may have reported just before the end.
		if exists(s.report) {
			return "", nil
		}
	}
	return reason, nil
}

// readReport keeps only the values that this run minted.
func (p *Probe) readReport(path string, into *schemas.Host) error {
	const name = "the shim's report"
	file, err := os.Open(path) //nolint:gosec // Our own scratch file.
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := schemas.ReadText(name, file)
	if err != nil {
		return err
	}
	if err := schemas.Unmarshal(name, data, &into.Child); err != nil {
		return err
	}
	minted := map[string]bool{into.Declared.Nonce: true}
	for _, canary := range into.Canaries {
		minted[canary.Nonce] = true
	}
	for i, variable := range into.Child {
		into.Child[i].Minted = slices.DeleteFunc(variable.Minted, func(nonce string) bool { return !minted[nonce] })
	}
	kept, err := schemas.Marshal(into.Child)
	if err != nil {
		return err
	}
	into.Evidence = []schemas.Exchange{listing.Exchange("launch the shim", "reported", string(kept), p.KeepReplies)}
	return nil
}
