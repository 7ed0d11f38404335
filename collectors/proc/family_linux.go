package proc

import (
	"bytes"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// Adopt makes this process the parent of its orphaned descendants, so that no
// daemon slips away. Call sweep just before exiting, to kill them all.
func Adopt() (sweep func()) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // Without it, process groups still hold.
	go reapOrphans()
	return func() {
		deadline := time.Now().Add(grace)
		for reap() && time.Now().Before(deadline) {
			for _, pid := range descendants(children(), os.Getpid()) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
			time.Sleep(time.Millisecond)
		}
	}
}

// reapOrphans collects the adopted processes that have ended. A child of our own is waited for at once, so it is never seen twice as a zombie.
func reapOrphans() {
	const pause = 500 * time.Millisecond
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	for range ended {
		time.Sleep(pause)
		seen := childrenBy(true)[os.Getpid()]
		if len(seen) == 0 {
			continue
		}
		time.Sleep(pause)
		for _, pid := range childrenBy(true)[os.Getpid()] {
			if slices.Contains(seen, pid) {
				_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // Whoever else has collected it is welcome.
			}
		}
	}
}

// reap collects the children that have exited, and reports whether any are left.
func reap() bool {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 {
			return err == nil
		}
	}
}

// HasUnreadInput reports whether the program has yet to read something that was written to it.
func (p *Process) HasUnreadInput() bool {
	pipe, ok := p.Stdin.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return false
	}
	var unread uint32
	// A pipe that has been closed leaves the count at zero.
	_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetUint32(int(fd), unix.TIOCINQ) })
	return unread > 0
}

// family returns the program's descendants, and those of mcppol that bear its mark.
func (p *Process) family() []int {
	tree := children()
	family := descendants(tree, p.cmd.Process.Pid)
	if p.mark == "" {
		return family
	}
	mark := []byte(p.mark)
	for _, pid := range descendants(tree, os.Getpid()) {
		if bytes.Contains(readProc(pid, "environ"), mark) || bytes.Contains(readProc(pid, "cmdline"), mark) {
			family = append(family, pid)
		}
	}
	return family
}

// children maps each process to its living children.
func children() map[int][]int { return childrenBy(false) }

// childrenBy maps each process to its children that are zombies, or to those that are not.
func childrenBy(areZombies bool) map[int][]int {
	tree := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The state and the parent follow the command's name, which may hold anything.
		stat := readProc(pid, "stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 1 && (fields[0] == "Z") == areZombies {
			parent, _ := strconv.Atoi(fields[1])
			tree[parent] = append(tree[parent], pid)
		}
	}
	return tree
}

func descendants(tree map[int][]int, root int) []int {
	found := slices.Clone(tree[root])
	for i := 0; i < len(found); i++ {
		found = append(found, tree[found[i]]...)
	}
	return found
}

// readProc returns nothing for a process that has just gone.
func readProc(pid int, file string) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file) //nolint:gosec // A number and a constant.
	return data
}
