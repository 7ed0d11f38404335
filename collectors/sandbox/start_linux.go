package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

const (
	// reportFD is where the confining step writes either started or what went wrong.
	reportFD = 3
	started  = "started"
	// setUpLimit is far more than set-up takes, unless a file system hangs.
	setUpLimit = 30 * time.Second
)

// checkKernel asks for Landlock's second version, the first that lets a program move files between folders.
func checkKernel() error {
	if !canEnforce(landlock.V2) {
		return errors.New("it needs Landlock, which is missing, switched off or too old here; " +
			"use Linux 5.19 or later, with landlock in the kernel's lsm= list")
	}
	return nil
}

// canMakeNamespaces tries it, since Ubuntu and Docker allow the first steps and forbid later ones.
var canMakeNamespaces = sync.OnceValue(func() bool {
	trial, _ := json.Marshal(plan{HasNamespaces: true, Offline: true, Stage: "/dev", Dir: "/"}) // It holds only constants.
	cmd := exec.Command("/proc/self/exe", partFlag, string(trial), "")                          //nolint:gosec // It is this program, and start bounds it.
	cmd.Env, cmd.SysProcAttr = []string{"GORACE=atexit_sleep_ms=0"}, new(syscall.SysProcAttr)
	addNamespaces(cmd.SysProcAttr, true)
	return start(cmd) == nil && cmd.Wait() == nil
})

// canEnforce asks the library and not the kernel, since the library passes over features that a kernel has with known faults.
var canEnforce = func(config landlock.Config) bool {
	ruleset, _, err := config.NewRulesetFD()
	if err != nil {
		return false
	}
	_ = unix.Close(ruleset) // Nothing was written.
	return true
}

// starter returns a function that starts the confining step, and waits until the program runs inside it.
func starter(p plan) func(*exec.Cmd) error {
	return func(cmd *exec.Cmd) error {
		if p.HasNamespaces {
			addNamespaces(cmd.SysProcAttr, p.Offline)
		}
		if err := start(cmd); err != nil {
			return fmt.Errorf("the sandbox: %w", err)
		}
		return nil
	}
}

func start(cmd *exec.Cmd) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	cmd.ExtraFiles = []*os.File{writer}
	err = cmd.Start()
	_ = writer.Close() // The child has its own copy.
	if err != nil {
		return err
	}

	_ = reader.SetReadDeadline(time.Now().Add(setUpLimit)) // Every pipe takes one.
	report, _ := io.ReadAll(reader)                        // A report that is cut short is a failure too.
	if string(report) == started {
		return nil
	}
	_ = cmd.Process.Kill()
	ending := cmd.Wait()
	if len(report) == 0 {
		return fmt.Errorf("its set-up did not finish: %w", ending)
	}
	return errors.New(string(report))
}

func addNamespaces(attributes *syscall.SysProcAttr, offline bool) {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if offline {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	// An ordinary user would lose these at exec. They count only inside the new namespaces.
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP}
}
