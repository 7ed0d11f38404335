package secret

import (
	"strings"
	"testing"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/schemas"
)

func TestPasswordsWithoutAName(t *testing.T) {
	// A word in angle brackets must be masked, and no other.
	for _, line := range []string{
		"db -p <hunter2>", "db -P <Tr0ub4dor&3>", "db -p<hunter2>", "db -uroot -p<secret>", "db -u sa -P <secret>", "db -pw <hunter2>",
		"db scott/<hunter2>@db:1521/x", "db --connect=scott/<tiger>@//db/x", "npx -y db-mcp -p <hunter2>",
		"db -p 5432", "db -p production", "db -port 80", "db -u me -proxy=none", "db -p ./data", "docker run -p 127.0.0.1:80:80/tcp image",
		"npx -p mcp-db2 db", "npx --registry https://r.example -p a1b2@1.0.0 db", "uvx -p python3.12 db", "npx owner/repo2@dev", "docker run mcp/fetch@sha256:00",
	} {
		words := strings.Fields(strings.NewReplacer("<", "", ">", "").Replace(line))
		want := lazy.Regexp(`<.*>`)().ReplaceAllString(line, mark)
		if got := new(Redactor).Launch(schemas.Launch{Command: words[0], Args: words[1:]}).Reach(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := new(Redactor).Args([]string{"sh", "-c", "mysql -uroot -phunter2 && db -p s3cret!"})[2]; strings.Count(got, mark) != 2 {
		t.Error(got)
	}
}

func TestAShortCredentialIsMaskedWhereItStandsAlone(t *testing.T) {
	r := new(Redactor)
	r.Learn("ab1cd", "${DB_PASSWORD}")
	r.Learn("admin", "${ADMIN_PASSWORD}")
	r.Learn("x9y8z", "${REGION}")
	got := r.JSON(`"db://me:ab1cd@h/ab1cd?k=admin db://me:admin@h, the admin of xab1cdx in x9y8z"`)
	if want := `"db://me:${DB_PASSWORD}@h/${DB_PASSWORD}?k=${ADMIN_PASSWORD} db://me:${ADMIN_PASSWORD}@h, the admin of xab1cdx in x9y8z"`; got != want {
		t.Errorf("got %s", got)
	}
}
