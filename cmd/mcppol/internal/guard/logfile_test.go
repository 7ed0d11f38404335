package guard

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheLogSurvivesATornLineAndStaysSmall(t *testing.T) {
	log := logFile{path: filepath.Join(t.TempDir(), "new", "log"), limit: 8}
	equal(t, nil, log.append([]byte("one")))
	equal(t, nil, os.Truncate(log.path, 2))
	for _, line := range []string{"two", "three", "four", "five"} {
		equal(t, nil, log.append([]byte(line)))
	}
	older, _ := os.ReadFile(log.path + ".1")
	newer, _ := os.ReadFile(log.path)
	equal(t, "on\ntwo\nthree\nfour\n|five\n", string(older)+"|"+string(newer))
}
