//go:build !windows

// Package atomicfile replaces a file whole or not at all, on every system.
package atomicfile

import (
	"io/fs"

	"github.com/google/renameio/v2"
)

// Write gives a new file the mode, and leaves an old one its own.
func Write(path string, data []byte, mode fs.FileMode) error {
	return renameio.WriteFile(path, data, mode)
}
