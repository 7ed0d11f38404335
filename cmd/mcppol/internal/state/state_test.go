package state

import (
	"path/filepath"
	"testing"
)

func TestARecordBelongsToOneFileAndPart(t *testing.T) {
	folder, project := Folder(t.TempDir()), t.TempDir()
	t.Chdir(project)
	for _, value := range []string{"first", "second"} {
		if err := folder.Record(Accepted, "lock", "a").Write(value); err != nil {
			t.Fatal(err)
		}
	}
	for record, want := range map[Record]string{
		folder.Record(Accepted, filepath.Join(project, "lock"), "a"): "second",
		folder.Record(Accepted, "lock", "b"):                         "",
		folder.Record(Accepted, "other", "a"):                        "",
		folder.Record(Seen, "lock", "a"):                             "",
	} {
		if got := record.Read(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if Folder("").Record(Seen, "lock", "a").Write("x") == nil {
		t.Error("no folder kept a record")
	}
}
