//go:build unix

package proc

import (
	"os"
	"os/exec"
	"syscall"
)

// Signals are best effort: whatever they miss has already gone.

func terminate(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }

func kill(leader *os.Process, family []int) {
	_ = leader.Kill()
	for _, pid := range family {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
}

// Only Windows has scripts that read their arguments in another way.
func quoteForScript(*exec.Cmd) {}
