// Package proc runs other people's programs so that none outlives its use.
package proc

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// exitPatience is how long a program may take to exit at the end of its input.
	exitPatience = time.Second
	// grace is how long a program may take to exit once it has been signalled.
	grace = 500 * time.Millisecond
)

// Spec describes a program to start.
type Spec struct {
	Command string
	Args    []string
	// Env is its whole environment.
	Env map[string]string
	Dir string
	// Mark is text in the environment or arguments of descendants that have left the process tree.
	Mark string
	// MergeOutput sends standard output to the tail as well, and leaves Stdout nil.
	MergeOutput bool
	// Start, if set, is called in place of the command's own Start. It may change the
	// command, but must keep the process group in SysProcAttr. If it fails, nothing may be left running.
	Start func(*exec.Cmd) error
}

// Line returns the command and its arguments.
func (s Spec) Line() []string { return append([]string{s.Command}, s.Args...) }

// Process is a running program and its descendants.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser
	// Exited is closed once the program itself has exited.
	Exited chan struct{}

	cmd  *exec.Cmd
	mark string
	tail tail

	dismiss, stop sync.Once
	// endInput closes Stdin, and returns the family as it was just before: orphans are hard to find.
	endInput        func() []int
	callOffWatchdog func()
}

// Find returns the absolute path of a command. One with a slash is relative to dir, and others are on path.
func Find(command, dir, path string) (string, error) {
	candidates := []string{command}
	if !strings.ContainsAny(command, `/\`) {
		candidates = nil
		for _, folder := range filepath.SplitList(path) {
			candidates = append(candidates, filepath.Join(folder, command))
		}
	}
	for _, candidate := range candidates {
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(dir, candidate)
		}
		absolute, _ := filepath.Abs(candidate)
		found, err := exec.LookPath(absolute)
		if err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%q is not installed, not on PATH or not executable", command)
}

// Start starts a program in a process group of its own.
func Start(spec Spec) (*Process, error) {
	p := &Process{cmd: command(spec), mark: spec.Mark, Exited: make(chan struct{})}
	p.cmd.Stdout = &p.tail
	p.cmd.Stderr = &p.tail

	// The pipes are our own, since those of exec close on exit and lose what is unread.
	childInput, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childInput.Close()
	p.cmd.Stdin, p.Stdin = childInput, input
	if !spec.MergeOutput {
		output, childOutput, err := os.Pipe()
		if err != nil {
			p.closePipes()
			return nil, err
		}
		defer childOutput.Close()
		p.cmd.Stdout, p.Stdout = childOutput, output
	}

	start := spec.Start
	if start == nil {
		start = (*exec.Cmd).Start
	}
	if err := start(p.cmd); err != nil {
		p.closePipes()
		return nil, err
	}
	p.callOffWatchdog = killAfterDeath(p.cmd.Process.Pid)
	p.endInput = sync.OnceValue(func() []int {
		family := p.family()
		_ = input.Close()
		return family
	})
	go func() {
		_ = p.cmd.Wait() // Status reports how it ended.
		close(p.Exited)
	}()
	return p, nil
}

func command(spec Spec) *exec.Cmd {
	cmd := exec.Command(spec.Command, spec.Args...) //nolint:gosec,noctx // Running it is the point, and Stop ends it.
	cmd.Dir = spec.Dir
	cmd.SysProcAttr = attributes()
	quoteForScript(cmd)
	// A descendant may hold standard error open for ever.
	cmd.WaitDelay = 50 * time.Millisecond
	// A nil environment would mean mcppol's own.
	cmd.Env = []string{}
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		cmd.Env = append(cmd.Env, name+"="+spec.Env[name])
	}
	return cmd
}

func (p *Process) closePipes() {
	_ = p.Stdin.Close()
	if p.Stdout != nil {
		_ = p.Stdout.Close()
	}
}

// Dismiss ends the program's input, and gives it a moment to exit of its own
// accord. Stop must follow. Only the first call of Dismiss waits.
func (p *Process) Dismiss(ctx context.Context) {
	p.dismiss.Do(func() {
		p.endInput()
		select {
		case <-p.Exited:
		case <-ctx.Done():
		case <-time.After(exitPatience):
		}
	})
}

// Stop signals the program to exit, then kills it and everything that it started.
func (p *Process) Stop() {
	p.stop.Do(func() {
		family := p.endInput()
		if !p.hasExited() {
			family = slices.Concat(family, p.family())
		}
		terminate(p.cmd.Process)
		select {
		case <-p.Exited:
		case <-time.After(grace):
			family = slices.Concat(family, p.family())
		}
		kill(p.cmd.Process, family)
		<-p.Exited
		p.callOffWatchdog()
		p.closePipes()
		if p.mark != "" {
			p.killMarked()
		}
	})
}

func (p *Process) hasExited() bool {
	select {
	case <-p.Exited:
		return true
	default:
		return false
	}
}

// killMarked goes on until none is left, since they may be starting others.
func (p *Process) killMarked() {
	deadline := time.Now().Add(grace)
	for p.Lingering() && time.Now().Before(deadline) {
		kill(p.cmd.Process, p.family())
		time.Sleep(time.Millisecond)
	}
}

// Lingering reports whether something that the program started is known to be running.
func (p *Process) Lingering() bool { return len(p.family()) > 0 }

// Status says how the program ended. Call it once Exited is closed.
func (p *Process) Status() string { return p.cmd.ProcessState.String() }

// Tail returns the last whole lines of standard error.
func (p *Process) Tail() string { return p.tail.String() }
