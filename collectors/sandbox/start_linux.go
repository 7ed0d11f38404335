package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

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

const namespaceRemedy = "it needs unprivileged user namespaces: on Ubuntu, run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; " +
	"elsewhere, check user.max_user_namespaces, or the security options of the container that mcppol runs in"

// checkKernel asks for Landlock's second version, the first that lets a program move files between folders.
// A program that shares the network shares its abstract sockets too, and only scopes keep it from them.
func checkKernel(offline bool) error {
	if !canEnforce(landlock.V2) {
		return errors.New("it needs Landlock, which is missing, switched off or too old here; " +
			"use Linux 5.19 or later, with landlock in the kernel's lsm= list")
	}
	if !offline && !canEnforce(landlock.Config{Scoped: landlock.V6.Scoped}) {
		return errors.New("this kernel's Landlock cannot keep a server that has the network from your abstract sockets, such as X11's; " +
			"use --sandbox=offline, or Linux 6.15 or later")
	}
	return nil
}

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
func starter(offline bool) func(*exec.Cmd) error {
	return func(cmd *exec.Cmd) error {
		if err := start(cmd, offline); err != nil {
			return fmt.Errorf("the sandbox: %w", err)
		}
		return nil
	}
}

func start(cmd *exec.Cmd, offline bool) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	cmd.ExtraFiles = []*os.File{writer}
	addNamespaces(cmd.SysProcAttr, offline)
	err = cmd.Start()
	_ = writer.Close() // The child has its own copy.
	if errors.Is(err, unix.E2BIG) {
		return err
	}
	if err != nil {
		return fmt.Errorf("cannot make namespaces (%w); %s", err, namespaceRemedy)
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
