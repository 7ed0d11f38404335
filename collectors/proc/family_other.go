//go:build !linux

package proc

// Only Linux lets a process find the descendants that have left its group.

func (p *Process) family() []int { return nil }

// Adopt does nothing here.
func Adopt() (sweep func()) { return func() {} }

// HasUnreadInput cannot be told here.
func (p *Process) HasUnreadInput() bool { return false }
