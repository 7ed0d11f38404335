package engine

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/policies"
)

var update = flag.Bool("update", false, "rewrite builtin.snapshot.json")

var builtinSource = Source{FS: policies.FS, Name: "builtin"}

func TestSnapshotIsWhatTheLoaderMakes(t *testing.T) {
	want, err := policy.Snapshot(builtinSource.tree())
	if err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile("builtin.snapshot.json", want, 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	if diff := cmp.Diff(string(want), string(builtinSnapshot)); diff != "" {
		t.Errorf("run `go test ./engine -run Snapshot -update`:\n%s", diff)
	}
	if policy.Restore(builtinSnapshot, builtinSource.tree()) == nil {
		t.Error("the snapshot is passed over")
	}
}
