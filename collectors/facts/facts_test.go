package facts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

func saved(format int, server string) []byte {
	return fmt.Appendf(nil, `{"version": %d, "targets": [{"name": "notes", "origin": {"source": "mcppol.cue"}, "server": %s}]}`, format, server)
}

func TestAnApprovalLacksWhatItsReleaseDidNotRecord(t *testing.T) {
	for name, c := range map[string]struct {
		text []byte
		want []schemas.Record
	}{
		"format 1":                       {saved(1, `{"approved": {"state": "read"}}`), schemas.Records},
		"format 1, not approved":         {saved(1, `{"approved": {"state": "absent"}}`), nil},
		"format 2, with a lock of 1":     {saved(2, `{"approved": {"state": "read", "lockFormat": 1}}`), schemas.Records},
		"format 2, with a lock of 2":     {saved(2, `{"approved": {"state": "read", "lockFormat": 2}}`), []schemas.Record{schemas.RecordOfExtras}},
		"format 3, which says it itself": {saved(3, `{"approved": {"state": "read", "lacks": ["skills"]}}`), []schemas.Record{schemas.RecordOfSkills}},
	} {
		facts, err := Read(t.Context(), "facts.json", c.text, nil)
		if err != nil {
			t.Fatal(name, err)
		}
		if diff := cmp.Diff(c.want, facts.Targets[0].Server.Approved.Lacks); diff != "" || facts.Version != schemas.Format {
			t.Error(name, facts.Version, diff)
		}
	}
}

func TestOldFactsGainTheirPackagesAndLoseTheirCredentials(t *testing.T) {
	facts, err := Read(t.Context(), "facts.json", saved(1, `{"launch": {"command": "npx", "args": ["notes@1.2.0", "UID=sa;PWD=hunter2hunter2"]}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	server := facts.Targets[0].Server
	if diff := cmp.Diff([]string{"notes@1.2.0", "UID=sa;PWD=[redacted]"}, server.Launch.Args); diff != "" {
		t.Error(diff)
	}
	if len(server.Packages) != 1 || server.Packages[0].Name != "notes" {
		t.Error(server.Packages)
	}
}

func TestFactsThatCannotBeReadSayWhy(t *testing.T) {
	for want, text := range map[string][]byte{
		"format 4":                          saved(4, `{}`),
		"must be either a server or a host": saved(3, `null`),
	} {
		if _, err := Read(t.Context(), "facts.json", text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
