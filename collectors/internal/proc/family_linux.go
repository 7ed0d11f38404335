package proc

import (
	"bytes"
	"os"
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
	return func() {
		for start := time.Now(); time.Since(start) < grace; time.Sleep(time.Millisecond) {
			pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
			for pid > 0 {
				pid, err = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
			}
			if err != nil {
				return
			}
			for _, pid := range descendants(children(), os.Getpid()) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}

// family returns the program's descendants, and those of mcppol that bear its mark.
func (p *Process) family() []int {
	tree := children()
	family := descendants(tree, p.cmd.Process.Pid)
	if p.mark == "" {
		return family
	}
	for _, pid := range descendants(tree, os.Getpid()) {
		if slices.ContainsFunc([]string{"environ", "cmdline"}, func(file string) bool { return bytes.Contains(readProc(pid, file), []byte(p.mark)) }) {
			family = append(family, pid)
		}
	}
	return family
}

// children maps each process to its living children.
func children() map[int][]int {
	tree := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The state and the parent follow the command's name, which may hold anything.
		stat := readProc(pid, "stat")
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && fields[0] != "Z" {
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
