package secret

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"mcppol.dev/mcppol/schemas"
)

// Each way of writing a secret, §, is tried in each place of a launch, ¶.
func TestASecretIsHiddenAndPinnedInEveryPlace(t *testing.T) {
	spellings := []string{
		"Authorization: ApiKey §", "Cookie: a=b; sid=§", "run --headers X-API-Key §", "run --user admin:§", "postgres://u:ab/§@h/db",
		"root:§@tcp(h)/db", "UID=sa;PWD=§", "Password=ab&§", "API_KEYS=§", "SECRETKEY=§", "TS_AUTHKEY=§", "DBPASS=§", `{"dbpass": "§"}`,
		"https://a.test/?api_key=§", "https://me:§@a.test", "https://a.test/s/§§§/mcp", "§§§", "ghp_§§§", "Bearer §", "${DBPASS:-§}",
	}
	places := map[string]string{
		"/url": `{"url": ¶}`, "/cwd": `{"cwd": ¶}`, "/envFile": `{"envFile": ¶}`, "/args/1": `{"args": ["--note", ¶]}`,
		"/env/A": `{"env": {"A": ¶}}`, "/headers/A": `{"headers": {"A": ¶}}`, "/fields/a": `{"fields": {"a": ¶}}`,
		"/fields/a/0/b~1c": `{"fields": {"a": [{"b/c": ¶}]}}`, "/settings/a/1": `{"settings": {"a": [1, ¶]}}`,
		"/fields/a/": `{"fields": {"a": {¶: true}}}`,
	}
	random := rand.New(rand.NewPCG(5, 6))
	for _, spelling := range spellings {
		secret, other := randomText(random, alphanumeric, 10), randomText(random, alphanumeric, 10)
		for pointer, place := range places {
			planted := func(secret string) schemas.Launch {
				return launchOf(t, strings.ReplaceAll(place, "¶", quoted(strings.ReplaceAll(spelling, "§", secret))))
			}
			approved := fresh().Launch(planted(secret))
			stored, _ := json.Marshal(approved)
			if strings.Contains(string(stored), secret) || len(approved.Masked) != 1 {
				t.Errorf("%s in %s: %s", spelling, pointer, stored)
			}
			same := New(braced, approvalOf(approved)).Launch(planted(secret))
			changed := New(braced, approvalOf(approved)).Launch(planted(other))
			for field, digest := range approved.Masked {
				if !strings.HasPrefix(field, pointer) || same.Masked[field] != digest || changed.Masked[field] == digest {
					t.Errorf("%s in %s: %s is not pinned", spelling, pointer, field)
				}
			}
		}
	}
}
