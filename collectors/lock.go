package collectors

import (
	"errors"
	"fmt"
	"io"

	"mcppol.dev/mcppol/collectors/internal/fingerprint"
	"mcppol.dev/mcppol/schemas"
)

// Lock is a lock file, or the reason why it could not be read.
type Lock struct {
	path string
	file *fingerprint.Lock
	err  error
}

// ReadLock reads and verifies the lock at path. A failure becomes a fact about every server.
func ReadLock(path string, open func(path string) (io.ReadCloser, error)) *Lock {
	from, err := open(path)
	if err != nil {
		return &Lock{err: fmt.Errorf("cannot read the lock: %w", err)}
	}
	defer from.Close()
	file, err := fingerprint.Read(path, from)
	return &Lock{path, file, err}
}

// Pins returns the digests of policy bundles by MODULE@VERSION, or why the lock could not be read.
func (l *Lock) Pins() (map[string]string, error) {
	switch {
	case l == nil:
		return nil, nil
	case l.err != nil:
		return nil, l.err
	}
	return l.file.Bundles, nil
}

// Approved returns what the lock says of a server.
func (l *Lock) Approved(server string) schemas.Surface {
	switch {
	case l == nil:
		return schemas.Surface{State: schemas.Absent, Reason: "there is no lock file; `mcppol approve` writes one"}
	case l.err != nil:
		return schemas.Surface{State: schemas.Failed, Reason: l.err.Error()}
	}
	if surface, ok := l.file.Approved(server); ok {
		return surface
	}
	return schemas.Surface{State: schemas.Unlisted, Source: l.path, Reason: l.path + " has no entry for this server"}
}

// Approval is what to record in a lock.
type Approval struct {
	// Servers must each have been listed whole.
	Servers []schemas.Target
	// Tools, unless nil, limits the approval to the tools of these names.
	Tools []string
	// Pins holds the digests of policy bundles by MODULE@VERSION.
	Pins map[string]string
}

// Write adds the approval to the lock at path, keeping all else in it, and reports whether the file changed.
func (a Approval) Write(path string) (changed bool, _ error) {
	return fingerprint.Update(path, func(lock *fingerprint.Lock) (err error) {
		lock.Pin(a.Pins)
		for _, target := range a.Servers {
			if target.Server == nil || target.Server.Live.State != schemas.Read {
				return fmt.Errorf("%s was not listed whole, so it cannot be approved", target.Name)
			}
			err = errors.Join(err, lock.Approve(target, a.Tools))
		}
		return err
	})
}
