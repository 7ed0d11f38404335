// Package state keeps what belongs to one user on one machine: what they have accepted, what their guards withheld, and the log.
package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"mcppol.dev/mcppol/collectors/atomicfile"
)

// Folder holds the state. The empty one keeps nothing.
type Folder string

// Default returns the user's. It takes no XDG variable into account: many hosts do not pass those on, and a guard must find what `approve` wrote.
func Default() Folder { return Folder(inHome(os.UserCacheDir, ".local/state", "state")) }

// UserProject returns the folder of the config and the lock for the servers in the user's own files.
func UserProject() string { return inHome(os.UserConfigDir, ".config", "user") }

func inHome(onWindows func() (string, error), onUnix, name string) string {
	base, err := os.UserHomeDir()
	switch runtime.GOOS {
	case "windows":
		base, err = onWindows()
	case "darwin":
		base, err = os.UserConfigDir()
	default:
		base, name = filepath.Join(base, onUnix), ""
	}
	if err != nil {
		return ""
	}
	return filepath.Join(base, "mcppol", name)
}

// MachineConfig returns where the config is that every guard on this machine obeys.
func MachineConfig() string {
	switch runtime.GOOS {
	case "windows":
		// A host need not pass on ProgramData.
		return os.Getenv("SYSTEMDRIVE") + `\ProgramData\mcppol\mcppol.cue`
	case "darwin":
		return "/Library/Application Support/mcppol/mcppol.cue"
	}
	return "/etc/mcppol/mcppol.cue"
}

// Kind is a kind of record, and the name of its folder.
type Kind string

// The kinds.
const (
	Accepted Kind = "accepted"
	Seen     Kind = "seen"
	Proven   Kind = "proven"
)

// Path returns that of a file or folder in the state, or "".
func (f Folder) Path(name string) string {
	if f == "" {
		return ""
	}
	return filepath.Join(string(f), name)
}

// Record is one value. Each has a file of its own, so that no two processes need to take turns.
type Record string

// Record returns the one about a part of a file, such as a server in a lock.
func (f Folder) Record(kind Kind, file, part string) Record {
	file, _ = filepath.Abs(file) // Without a working directory, the file cannot be read either.
	if folder, err := filepath.EvalSymlinks(filepath.Dir(file)); err == nil {
		file = filepath.Join(folder, filepath.Base(file))
	}
	return Record(f.Path(fmt.Sprintf("%s/%x", kind, sha256.Sum256([]byte(file+"\x00"+part)))))
}

// Read returns "" if there is none.
func (r Record) Read() string {
	text, _ := os.ReadFile(string(r)) // What cannot be read vouches for nothing.
	return string(text)
}

// Write replaces the value.
func (r Record) Write(value string) error {
	if r == "" {
		return errors.New("there is no home folder to keep it in")
	}
	if err := os.MkdirAll(filepath.Dir(string(r)), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(string(r), []byte(value), 0o600)
}

// Remove forgets the value.
func (r Record) Remove() { _ = os.Remove(string(r)) }

// Log returns the guard's log. Nothing in mcppol reads that, so it can follow XDG_STATE_HOME.
func Log() string {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "mcppol", "guard.jsonl")
	}
	return Default().Path("guard.jsonl")
}
