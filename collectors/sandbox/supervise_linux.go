package sandbox

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"
)

// supervise is the life of the confining step. It returns the program's exit status.
func supervise(encodedPlan string, argv []string) int {
	var p plan
	if json.Unmarshal([]byte(encodedPlan), &p) != nil || p.HasNamespaces && os.Getpid() != 1 {
		fmt.Fprintln(os.Stderr, "mcppol: "+partFlag+" is for mcppol's own use")
		return 2
	}
	// Privileges belong to a thread, and the one that drops them must start the program.
	runtime.LockOSThread()
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)

	report := os.NewFile(reportFD, "report")
	pid, err := 0, lockIn(p)
	// A trial of the namespaces has no program.
	if err == nil && argv[0] != "" {
		pid, err = startConfined(p, argv)
	}
	if err != nil {
		fmt.Fprint(report, err)
		return 2
	}
	fmt.Fprint(report, started)
	// With no copy left here, mcppol notices when the program closes its own.
	for _, file := range []*os.File{report, os.Stdin, os.Stdout} {
		_ = file.Close()
	}
	if pid == 0 {
		return 0
	}
	return attend(pid, signals)
}

func lockIn(p plan) error {
	if p.HasNamespaces {
		if err := enterRoot(p); err != nil {
			return err
		}
	}
	if p.HasNamespaces && p.Offline {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("cannot bring up its own loopback: %w", err)
		}
	}
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("cannot drop privileges: %w", err)
	}
	forbidden := forbiddenSockets(p)
	if err := restrict(p); err != nil {
		return fmt.Errorf("cannot apply Landlock: %w", err)
	}
	if err := forbidSockets(forbidden); err != nil {
		return fmt.Errorf("cannot keep it from your sockets: %w", err)
	}
	return nil
}

func startConfined(p plan, argv []string) (pid int, err error) {
	pid, err = syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{ //nolint:gosec // Running it is the point.
		Dir:   p.Dir,
		Env:   undisguised(os.Environ()),
		Files: []uintptr{0, 1, 2},
		// In a session of its own, the program cannot type into the user's terminal. Without namespaces
		// it must stay in the process group by which it is killed, and Landlock lets it open no terminal.
		Sys: &syscall.SysProcAttr{Setsid: p.HasNamespaces},
	})
	if err != nil {
		return 0, fmt.Errorf("cannot run %s inside it: %w; allow the files that it needs with --sandbox-read", argv[0], err)
	}
	return pid, nil
}

func undisguised(environ []string) []string {
	var variables []string
	for _, variable := range environ {
		if original, found := strings.CutPrefix(variable, disguise); found {
			variables = append(variables, original)
		}
	}
	return variables
}

// raiseLoopback lets a server without a network still talk to itself.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// dropPrivileges sees that a child of this thread inherits no capability, open file or key.
func dropPrivileges() error {
	// Other threads keep their capabilities, so the program must not be able to trace this process.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	// This also covers files that mcppol's own parent left open.
	if err := unix.CloseRange(reportFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return err
	}
	// Where keyrings are missing or forbidden, the program cannot use them either.
	_, err := unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	if err != nil && !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EPERM) {
		return fmt.Errorf("leaving the session's keyring: %w", err)
	}
	// Without an empty bounding set, root would regain everything at exec.
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		// That was past the last one, or this is an ordinary user, whom no_new_privs keeps from gaining any.
		if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM) {
			break
		}
		if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// attend passes signals on to the program's process group until it ends. It must run on the
// thread that started the program: on older kernels, Landlock lets no other thread signal it.
func attend(pid int, signals <-chan os.Signal) int {
	ended := make(chan int)
	go func() { ended <- reapUntil(pid) }()
	for {
		select {
		case status := <-ended:
			return status
		case received := <-signals:
			if number, ok := received.(syscall.Signal); ok {
				_ = unix.Kill(-pid, number) // It may have just ended.
			}
		}
	}
}

// reapUntil collects orphans, as the first process must, until the program itself ends.
func reapUntil(program int) int {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 2
		case pid == program && status.Signaled():
			// The first process cannot die of a signal of its own, so it answers as a shell would.
			return 128 + int(status.Signal())
		case pid == program:
			return status.ExitStatus()
		}
	}
}
