//go:build !linux

package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
)

func checkKernel(bool) error {
	return fmt.Errorf("it needs Linux, and this is %s; run mcppol in a Linux virtual machine, or leave the sandbox off", runtime.GOOS)
}

func starter(offline bool) func(*exec.Cmd) error {
	return func(*exec.Cmd) error { return checkKernel(offline) }
}

func supervise(string, []string) int { return 2 }
