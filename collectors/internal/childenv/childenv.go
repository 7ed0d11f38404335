// Package childenv observes what a host hands to a stdio server. The host runs
// in scratch folders with an environment built from nothing but canaries, and
// launches mcppol itself as a shim server, which reports what it received.
package childenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/listing"
	"mcppol.dev/mcppol/collectors/internal/proc"
	"mcppol.dev/mcppol/collectors/internal/secret"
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
}

var versionShape = regexp.MustCompile(`\d+\.\d+\.\d+(-[\w.]*\w)?`)

var usualSubcommands = []string{"launch", "start", "serve", "spawn", "connect", "run", "up", "--config", "--mcp-config"}

// Run fills in what the shim reported, or why it did not.
func (p *Probe) Run(ctx context.Context, into *schemas.Host) (err error) {
	command, err := proc.Find(p.Command[0], p.Dir, p.Path)
	if err != nil {
		return fmt.Errorf("the host %w", err)
	}
	shim, err := os.Executable()
	if err != nil {
		return err
	}
	into.Declared, into.Canaries = mint(declaredName), mintAll(p.Canaries, p.Requests)
	s, err := newScratch(shim, into.Declared)
	if s != nil {
		defer func() { err = errors.Join(err, s.remove()) }()
	}
	if err != nil {
		return err
	}
	spec := proc.Spec{Command: command, Dir: s.project, Mark: s.root, MergeOutput: true}
	if spec.Env, err = p.environment(s, into.Canaries); err == nil {
		err = s.writeFiles(p.Files)
	}
	deadline, lines := time.Now().Add(p.Timeout), p.commandLines(s)
	for i := 0; i < len(lines) && err == nil && !into.Reported; i++ {
		// A guess that hangs must leave time for the rest.
		spec.Args = lines[i]
		into.Reported, into.Reason, err = p.attempt(ctx, s, spec, time.Until(deadline)/time.Duration(min(3, len(lines)-i)))
	}
	if !into.Reported && p.Guess {
		into.Reason = "none of " + strings.Join(usualSubcommands, ", ") + " launched it; put {config} in the command, or write a profile"
	}
	if err != nil || !into.Reported {
		return err
	}
	into.Version = p.version(ctx, spec)
	return p.readReport(s.report, into)
}

func (p *Probe) environment(s *scratch, canaries []schemas.Canary) (map[string]string, error) {
	env := map[string]string{"PATH": p.Path, "HOME": s.home, "TMPDIR": s.root}
	if runtime.GOOS == "windows" {
		env["USERPROFILE"], env["APPDATA"], env["LOCALAPPDATA"], env["TEMP"] = s.home, s.home, s.home, s.root
	}
	for name, value := range p.Env {
		env[name] = s.fill.Replace(value)
	}
	for _, canary := range canaries {
		if _, taken := env[canary.Name]; taken || canary.Name == declaredName {
			return nil, fmt.Errorf("%s cannot be both a canary and a setting", canary.Name)
		}
		env[canary.Name] = canary.Nonce
	}
	return env, nil
}

func (p *Probe) commandLines(s *scratch) (lines [][]string) {
	var args []string
	for _, arg := range p.Command[1:] {
		// The host runs elsewhere, so a script's relative path would lead nowhere.
		if absolute, err := filepath.Abs(filepath.Join(p.Dir, arg)); err == nil && filepath.IsLocal(strings.TrimLeft(arg, "./")) && strings.ContainsAny(arg, "./") && p.Files[arg] == nil {
			if _, err := os.Stat(absolute); err == nil && !filepath.IsAbs(arg) {
				arg = absolute
			}
		}
		args = append(args, s.fill.Replace(arg))
	}
	if !p.Guess {
		return [][]string{args}
	}
	for _, subcommand := range usualSubcommands {
		lines = append(lines, append(slices.Clip(args), subcommand, s.fill.Replace("{config}")))
	}
	return lines
}

// attempt runs the host until the shim reports, nothing is left that could start it, or time is up.
func (p *Probe) attempt(ctx context.Context, s *scratch, spec proc.Spec, limit time.Duration) (reported bool, reason string, _ error) {
	host, err := proc.Start(spec)
	if err != nil {
		return false, "", fmt.Errorf("cannot start the host: %w", err)
	}
	defer func() {
		host.Stop()
		p.Logger.Debug("the host's output", "tail", schemas.Escape(p.Redactor.Text(host.Tail())))
	}()
	go func() { _, _ = io.WriteString(host.Stdin, s.fill.Replace(p.Stdin)) }()
	timeout := time.After(limit)
	for {
		select {
		case <-ctx.Done():
			return false, "", ctx.Err()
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
		if _, err := os.Stat(s.report); err == nil {
			return true, "", nil
		}
		if reason != "" {
			return false, reason, nil
		}
	}
}

// readReport keeps only the values that this run minted.
func (p *Probe) readReport(path string, into *schemas.Host) error {
	file, err := os.Open(path) //nolint:gosec // Our own scratch file.
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := schemas.ReadText("the shim's report", file)
	if err := cmp.Or(err, schemas.Unmarshal("the shim's report", data, &into.Child)); err != nil {
		return err
	}
	for i := range into.Child {
		variable := &into.Child[i]
		variable.Minted = slices.DeleteFunc(variable.Minted, func(nonce string) bool {
			return nonce != into.Declared.Nonce && !slices.ContainsFunc(into.Canaries, func(c schemas.Canary) bool { return c.Nonce == nonce })
		})
	}
	kept, err := schemas.Marshal(into.Child)
	into.Evidence = []schemas.Exchange{listing.Exchange("launch the shim", "reported", string(kept), p.KeepReplies)}
	return err
}

// version asks the host, or else reads the npm package that it belongs to. It is "" if neither tells.
func (p *Probe) version(ctx context.Context, spec proc.Spec) string {
	if spec.Args = p.VersionArgs; spec.Args == nil {
		path, _ := filepath.EvalSymlinks(spec.Command)
		for ; strings.Contains(path, "node_modules"); path = filepath.Dir(path) {
			manifest, _ := os.ReadFile(filepath.Join(path, "package.json"))
			if version := gjson.GetBytes(manifest, "version").Str; version != "" {
				return version
			}
		}
		return ""
	}
	host, err := proc.Start(spec)
	if err != nil {
		return ""
	}
	defer host.Stop()
	select {
	case <-host.Exited:
	case <-ctx.Done():
	case <-time.After(p.Timeout / 2):
	}
	return versionShape.FindString(host.Tail())
}
