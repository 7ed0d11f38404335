//go:build !linux

package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
)

func checkKernel() error { return fmt.Errorf("it needs Linux, and this is %s", runtime.GOOS) }

func canMakeNamespaces() bool { return false }

func starter(plan) func(*exec.Cmd) error {
	return func(*exec.Cmd) error { return checkKernel() }
}

func supervise(string, []string) int { return 2 }
