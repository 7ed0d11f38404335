//go:build unix

package proc

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// afterDeath has a shell run a script if mcppol dies before it is called off, as under kill -9.
// The shell waits on a pipe that only mcppol holds open, and costs far less than a second mcppol would.
func afterDeath(script, argument string) (callOff func()) {
	// The argument goes through the pipe, since a folder's name on a command line marks a process as one of a host's.
	if strings.Contains(argument, "\n") {
		return func() {}
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	defer reader.Close()
	watchdog := exec.Command("/bin/sh", "-c", `IFS= read -r it && ! read -r _ && { `+script+"; }", "mcppol-watchdog") //nolint:gosec,noctx // The scripts are constants.
	watchdog.Stdin, watchdog.Dir, watchdog.Env = reader, "/", []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	// Whoever kills mcppol's process group must not kill this too.
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, _ = writer.WriteString(argument + "\n") // It fits in the pipe.
	started := watchdog.Start() == nil
	return sync.OnceFunc(func() {
		_, _ = writer.WriteString("\n") // Without a shell there is nothing to call off.
		_ = writer.Close()
		if started {
			_ = watchdog.Wait()
		}
	})
}

func killAfterDeath(group int) (callOff func()) {
	return afterDeath(`kill -s KILL -- "-$it"`, strconv.Itoa(group))
}

// RemoveAfterDeath has a folder removed if mcppol is killed. The wait lets the programs that write there end first.
func RemoveAfterDeath(folder string) (callOff func()) {
	return afterDeath(`rm -rf "$it"; sleep 1; chmod -R u+rwx "$it"; rm -rf "$it"`, folder)
}
