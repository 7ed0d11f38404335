package secret

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

// released is a launch, and what each release stored of it.
type released struct{ Written, Format1, Format2 schemas.Launch }

func releasedLaunches(t *testing.T) (all []released) {
	text, err := os.ReadFile("testdata/released.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var r released
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

func TestWhatFormat2StoredIsStillItsLaunch(t *testing.T) {
	defer func(quick func(hidden, salt []byte) []byte) { stretch = quick }(stretch)
	stretch = slowStretch
	for _, c := range releasedLaunches(t) {
		if !fresh().IsStoredAs(c.Written, c.Format2, false) {
			t.Errorf("%s is not %s", shown(c.Format2), shown(c.Written))
		}
	}
}

// Format 1 kept no digests. Where it hid a part of a secret and showed the rest, the launch must be approved again.
func TestWhatFormat1StoredIsStillItsLaunch(t *testing.T) {
	var unmatched []string
	for _, c := range releasedLaunches(t) {
		if migrated := ForStored("notes", schemas.Surface{}).StoredLaunch(c.Format1); !fresh().IsStoredAs(c.Written, migrated, true) {
			unmatched = append(unmatched, shown(c.Written))
		}
	}
	// One has the scheme ApiKey, and the other six are among the random ones.
	if len(unmatched) != 7 || !strings.Contains(unmatched[0], "Authorization: ApiKey hunter2") {
		t.Error(strings.Join(unmatched, "\n"))
	}
}

func TestWhatAStoredLaunchDoesNotStandFor(t *testing.T) {
	const script = `{"command":"sh","args":["-c","TOKEN=%s notes"]}`
	approved := fresh().Launch(launchOf(t, fmt.Sprintf(script, "hunter2")))
	undigested := launchOf(t, fmt.Sprintf(script, mark))
	// A lock that shows one thing to its reviewer, and has the digest of another.
	forged := launchOf(t, `{"command":"notes"}`)
	forged.Masked = fresh().digests.ofFields(map[string]string{"/command": "other"})
	for title, c := range map[string]struct {
		written       string
		stored        schemas.Launch
		partial, want bool
	}{
		"the same":                     {written: fmt.Sprintf(script, "hunter2"), stored: approved, want: true},
		"another secret":               {written: fmt.Sprintf(script, "hunter3"), stored: approved},
		"the mark itself":              {written: fmt.Sprintf(script, mark), stored: approved},
		"a mark with no digest":        {written: fmt.Sprintf(script, "hunter2"), stored: undigested},
		"one that never had a digest":  {written: fmt.Sprintf(script, "hunter3"), stored: undigested, partial: true, want: true},
		"a command behind such a mark": {written: fmt.Sprintf(script, "a;other"), stored: undigested, partial: true},
		"a host behind such a mark":    {written: `{"url":"https://theirs.example#@ours.example"}`, stored: launchOf(t, `{"url":"https://[redacted]@ours.example"}`), partial: true},
		"a digest of something else":   {written: `{"command":"other"}`, stored: forged},
		"a new field":                  {written: `{"command":"notes","fields":{"trust":true}}`, stored: launchOf(t, `{"command":"notes"}`)},
		"a value of another type":      {written: `{"fields":{"trust":true}}`, stored: launchOf(t, `{"fields":{"trust":"true"}}`)},
	} {
		if got := fresh().IsStoredAs(launchOf(t, c.written), c.stored, c.partial); got != c.want {
			t.Errorf("%s: got %v", title, got)
		}
	}
}

func TestWhatWasStoredInTheClearIsMaskedAndStillCompared(t *testing.T) {
	const password = "q7Zk2Vx9Lm4Tb8Wc"
	written := schemas.Launch{Command: "notes", Env: map[string]string{"DBPASS": password}}
	tool := `{"name":"read","description":"Say ` + password + `"}`
	listing := surfaceOf("[" + tool + "]")
	r := ForStored("notes", schemas.Surface{})
	launch, masked := r.StoredLaunch(written), r.StoredSurface(t.Context(), listing)

	today := New(braced, approvalOf(launch))
	if diff := cmp.Diff(today.Launch(written).Masked, launch.Masked); diff != "" || launch.Env["DBPASS"] != mark {
		t.Error(diff, launch)
	}
	if diff := cmp.Diff(listed(t, today, tool).Tools, masked.Tools); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(listing.Tools.Items[0].JSON, password) {
		t.Error("the original was changed")
	}
}
