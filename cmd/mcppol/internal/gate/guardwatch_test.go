package gate

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAWatchIsDueOnANewDayOrAfterAWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	evening := time.Date(2100, 1, 1, 23, 58, 0, 0, time.UTC)
	w := newWatch([]string{path}, evening, evening)
	got := map[string]bool{
		"at rest":   w.isDue(evening.Add(20*time.Second), false),
		"if broken": w.isDue(evening.Add(30*time.Second), true),
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	got["after a write"] = w.isDue(evening.Add(40*time.Second), false)

	w = newWatch([]string{path}, evening, evening)
	got["before midnight"] = w.isDue(evening.Add(119*time.Second), false)
	got["at midnight"] = w.isDue(evening.Add(120*time.Second), false)

	w = newWatch([]string{path}, time.Now().Add(-time.Hour), time.Now())
	got["written while it opened"] = w.unsure

	want := map[string]bool{"at rest": false, "if broken": true, "after a write": true, "before midnight": false, "at midnight": true, "written while it opened": true}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAFileThatGoesWhileARunIsOpenedHasItOpenedAgain(t *testing.T) {
	paths := []string{filepath.Join(t.TempDir(), "lock")}
	if err := os.WriteFile(paths[0], nil, 0o600); err != nil {
		t.Fatal(err)
	}
	now := time.Now().Add(time.Hour)
	before := newWatch(paths, now, now)
	if before.next(paths, now, now).unsure {
		t.Error("nothing has changed")
	}
	if err := os.Remove(paths[0]); err != nil {
		t.Fatal(err)
	}
	if after := before.next(paths, now, now); !after.isDue(now.Add(lookInterval), false) {
		t.Error("its removal was missed")
	}
}
