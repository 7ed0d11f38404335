package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// logFile is one that several guards append to. It is opened for each line, so that anyone may move it away at any time.
type logFile struct {
	path string
	// limit, unless 0, is the size at which the file takes the place of the one older file, which ends in ".1".
	limit int64
}

func (l logFile) append(line []byte) error {
	open := func() (*os.File, error) { return os.OpenFile(l.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600) }
	file, err := open()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(l.path), 0o700); err == nil {
			file, err = open()
		}
	}
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	// A full disk or a crash may have left half a line.
	last := []byte{'\n'}
	if _, err := file.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
		line = append([]byte{'\n'}, line...)
	}
	_, err = file.Write(append(line, '\n'))
	err = errors.Join(err, file.Close())
	if l.limit > 0 && info.Size() > l.limit {
		// Another guard may have done so already.
		if now, _ := os.Stat(l.path); now != nil && now.Size() > l.limit {
			_ = os.Rename(l.path, l.path+".1") // The next line tries again.
		}
	}
	return err
}
