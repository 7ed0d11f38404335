package policies_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
	"mcppol.dev/mcppol/schemas"
)

func TestReferencesWithoutResolveAreAFailure(t *testing.T) {
	server := collectors.Server{
		Entry:  collectors.Entry{References: regexp.MustCompile(`\$\{\w+\}`)},
		Launch: schemas.Launch{Command: "${COMMAND}"},
	}
	live := new(collectors.Collector).Server(t.Context(), server).Server.Live
	if live.State != schemas.Failed || !strings.Contains(live.Reason, "no Resolve") {
		t.Errorf("got %s: %s", live.State, live.Reason)
	}
}

func TestObjectionToWhatIsNoServer(t *testing.T) {
	bundle, err := engine.Load(policies.FS)
	if err != nil {
		t.Fatal(err)
	}
	run, err := bundle.Begin(engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got := []string{
		run.Objection(t.Context(), schemas.Target{Disabled: true}),
		run.Objection(t.Context(), schemas.Target{Host: &schemas.Host{}}),
		run.Objection(t.Context(), schemas.Target{}),
	}
	if diff := cmp.Diff([]string{"it is disabled", "", ""}, got); diff != "" {
		t.Error(diff)
	}
}

func TestPointerToSourceKeepsItsProvenance(t *testing.T) {
	bundle, err := engine.Load(&engine.Source{FS: policies.FS, Name: "ours", Digest: "sha256:1", Pinned: true})
	if err != nil {
		t.Fatal(err)
	}
	run, err := bundle.Begin(engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]engine.Policy{{Name: "ours", Digest: "sha256:1", Pinned: true}}, run.Report(nil).Policies); diff != "" {
		t.Error(diff)
	}
}
