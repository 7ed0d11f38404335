package atomicfile

import (
	"bytes"
	"io/fs"

	"github.com/natefinch/atomic"
)

// Write has no use for a mode here.
func Write(path string, data []byte, _ fs.FileMode) error {
	return atomic.WriteFile(path, bytes.NewReader(data))
}
