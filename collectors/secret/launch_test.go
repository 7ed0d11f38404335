package secret

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

var braced = regexp.MustCompile(`\$\{[A-Za-z_]\w*(?::-[^}]*)?\}`)

// slowStretch is the real derivation. Only the tests of stored digests pay for it.
var slowStretch = stretch

func TestMain(m *testing.M) {
	stretch = func(hidden, salt []byte) []byte {
		sum := sha256.Sum256(slices.Concat(salt, hidden))
		return sum[:]
	}
	os.Exit(m.Run())
}

func fresh() *Redactor { return New(braced, schemas.Surface{}) }

const (
	word   = "q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Y"
	hexKey = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"
)

// commandLines holds arguments joined by |, and how they are shown. An empty expectation means that nothing is masked.
var commandLines = map[string]string{
	"--api-key|hunter2|--port|80":           "--api-key|[redacted]|--port|80",
	"--accessToken=two words":               "--accessToken=[redacted]",
	"-e|PGPASSWORD=hunter2":                 "-e|PGPASSWORD=[redacted]",
	"--header|Authorization: Bearer abc123": "--header|Authorization: Bearer [redacted]",
	"postgres://me:p@ss@db/x?sslmode=off":   "postgres://[redacted]@db/x?sslmode=off",
	"https://a.example/?sig=abc&page=2":     "https://a.example/?sig=[redacted]&page=2",
	`--config|{"apiKey": "abc", "n": "1"}`:  `--config|{"apiKey": "[redacted]", "n": "1"}`,
	"-c|TOKEN=abc run --password xyz; next": "-c|TOKEN=[redacted] run --password [redacted]; next",
	"ghp_0123456789abcdefghijklmnop":        "[redacted]",
	"--token|${T:-literal}":                 "--token|${T:-[redacted]}",
	"--token|abc${T}":                       "--token|[redacted]${T}",
	"--skip-auth|/srv/docs":                 "--skip-auth|/srv/docs",
	"--auth-header|Basic dXNlcjpwdw==":      "--auth-header|Basic [redacted]",
	"--auth-header|X-Api-Key":               "--auth-header|X-Api-Key",
	"-e|ACCESS_KEY_ID=hunter2":              "-e|ACCESS_KEY_ID=[redacted]",
	"-e|SESSION_TTL_MS=300000":              "-e|SESSION_TTL_MS=300000",
	"--password|123":                        "--password|[redacted]",

	"--header|Authorization: ApiKey hunter2":              "--header|Authorization: ApiKey [redacted]",
	"--header|Authorization:SSWS hunter2":                 "--header|Authorization:[redacted]",
	"--header|Cookie: a=b; sid=hunter2":                   "--header|Cookie: [redacted]",
	"--header|X-Api-Keys: one two":                        "--header|X-Api-Keys: [redacted]",
	"--headers|X-API-Key|hunter2|https://a.test":          "--headers|X-API-Key|[redacted]|https://a.test",
	"-e|API_KEY|hunter2|notes":                            "-e|API_KEY|[redacted]|notes",
	"--user|admin:hunter2":                                "--user|admin:[redacted]",
	"-uadmin:hunter2":                                     "-uadmin:[redacted]",
	"jdbc:oracle:thin:scott/hunter2@h:1521:x":             "jdbc:oracle:thin:scott/[redacted]@h:1521:x",
	"--proxy-user=admin:hunter2":                          "--proxy-user=admin:[redacted]",
	"postgres://u:ab/hunter2@h/db":                        "postgres://u:[redacted]@h/db",
	"postgres://u:12/hunter2@h/db":                        "postgres://u:[redacted]@h/db",
	"postgres://u:a@b/hunter2@h/db":                       "postgres://[redacted]@h/db",
	"https://u:ab/hunter2@h/mcp":                          "https://u:[redacted]@h/mcp",
	"root:hunter2@tcp(h)/db":                              "root:[redacted]@tcp(h)/db",
	"--dsn=root:hunter2@db.test:3306/x":                   "--dsn=root:[redacted]@db.test:3306/x",
	"root:hunter2@db.test":                                "root:[redacted]@db.test",
	"UID=sa;PWD=hunter2":                                  "UID=sa;PWD=[redacted]",
	"UID=sa;PWD={ab;c=hunter2};Server=h":                  "UID=sa;PWD={[redacted]};Server=h",
	"Server=h;Password=ab&hunter2;Database=x":             "Server=h;Password=[redacted];Database=x",
	"Server=h; Password = ab hunter2; Port=1":             "Server=h; Password = [redacted]; Port=1",
	"Password=ab&hunter2":                                 "Password=[redacted]",
	"host=h password=ab&hunter2 dbname=x":                 "host=h password=[redacted] dbname=x",
	"https://a.test/?token=ab&hunter2&page=2":             "https://a.test/?token=[redacted]&page=2",
	`{"dbpass": "a\"hunter2", "port": 1}`:                 `{"dbpass": "[redacted]", "port": 1}`,
	`{"api_keys": ["one", "hunter2"]}`:                    `{"api_keys": ["[redacted]"]}`,
	"API_KEYS=a,b|SECRETKEY=c|TS_AUTHKEY=d":               "API_KEYS=[redacted]|SECRETKEY=[redacted]|TS_AUTHKEY=[redacted]",
	"--dbpass|hunter2":                                    "--dbpass|[redacted]",
	"${DBPASS:-hunter2}":                                  "${DBPASS:-[redacted]}",
	"${DB:-postgres://u:a/b@h/x}":                         "${DB:-postgres://u:[redacted]@h/x}",
	"serve|" + word + "|" + hexKey:                        "serve|[redacted]|[redacted]",
	"NOTE=" + word:                                        "NOTE=[redacted]",
	"wJalrXUtnFEMI/K7MDENG/bPxRfiCYzq8Lm2Vx9Tb":           "[redacted]",
	"https://a.test/s/" + word + "/mcp?x=" + word:         "https://a.test/s/[redacted]/mcp?x=[redacted]",
	"https://a.test/0b1e6c52-7f3a-4d89-a6c4-91d2e8f05b37": "https://a.test/[redacted]",

	// An @ that comes after a web address's host hides no part of it.
	"https://theirs.test#@ours.test/mcp":               "",
	"HTTP://theirs.test:80?@ours.test/mcp":             "",
	`https://theirs.test\@ours.test/mcp`:               "",
	`https://\theirs.test:1\@ours.test/mcp`:            "",
	"https://theirs.test/x:y@ours.test/mcp":            "",
	"https://${U}:${P}@theirs.test#@ours.test":         "",
	"https://[::1]/x:y@ours.test/mcp":                  "https://[::1]/[redacted]@ours.test/mcp",
	"https://theirs.test?x:y@ours.test/mcp":            "https://theirs.test?[redacted]@ours.test/mcp",
	"https://theirs.test:8080#q7Zk2Vx9Lm4@ours.test/a": "https://theirs.test:8080#[redacted]@ours.test/a",
	"https://u:p@theirs.test#x@ours.test/mcp":          "https://[redacted]@theirs.test#[redacted]@ours.test/mcp",
	// No client finds a host before these, so they are passwords.
	"http://u:ab#hunter2@proxy.test:3128": "http://[redacted]@proxy.test:3128",
	"postgres://u:12#hunter2@h/db":        "postgres://[redacted]@h/db",

	// A masked value never hides the next command.
	"-c|DBPASS=ab&evil":                       "-c|DBPASS=[redacted]&evil",
	`-c|DBPASS="ab$(evil)" run`:               `-c|DBPASS="[redacted]$(evil)" run`,
	`-c|curl -H 'Cookie: a=b; sid=c' h; evil`: `-c|curl -H 'Cookie: [redacted]' h; evil`,
	"-c|curl -u admin:hunter2;evil":           "-c|curl -u admin:[redacted];evil",
	"-c|run --headers X-API-Key abc && evil":  "-c|run --headers X-API-Key [redacted] && evil",

	"--token|${T}": "", "https://${USER}:${PASS}@db": "", "Authorization: Bearer ${T}": "", "--user|${U}:${P}": "", "DBPASS=${P}": "",
	"NODE_OPTIONS=--require x": "", "AUTH_URL=https://a.example": "", "--key-file|/etc/a": "", "--no-auth|/srv": "", "--max-tokens|100": "",
	"--auth|--verbose": "", "USE_AUTH=true": "", "GOOGLE_APPLICATION_CREDENTIALS=/etc/key.json": "", "-c|TOKEN=`evil`": "",
	"PWD=/srv/app": "", "--bypass|cache": "", "run|--user|1000:1000|-e|GITHUB_TOKEN|acme/notes": "", "acme/secrets:1.2": "",
	"@scope/server-keycloak@1.2.3": "", "npm:notes@latest/bin": "", "http://registry.test:4873/@scope/notes": "",
	"notes:1@sha256:" + hexKey + hexKey[:24]: "", "git+https://a.test/notes.git@" + hexKey: "", "github:acme/notes#" + hexKey: "",
	"/tmp/" + word + "/notes": "", `C:\Temp\` + word: "", "${workspaceFolder}/" + word: "", "https://" + word + ".a.test/mcp": "",
	"@modelcontextprotocol/server-sequential-thinking": "", "awslabs.aws-documentation-mcp-server@latest": "", "claude-3-5-sonnet-20241022": "",
	"--toolsets|repos,issues,pull_requests": "", "mcp-k8s-v1beta1-us-east-1": "", "MyCompanyInternalToolServer": "", "-upstream=db.test:5432": "",
}

func TestArgs(t *testing.T) {
	for written, want := range commandLines {
		if want == "" {
			want = written
		}
		got := strings.Join(fresh().Args(strings.Split(written, "|")), "|")
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", written, got, want)
		}
	}
}

func launchOf(t testing.TB, text string) schemas.Launch {
	t.Helper()
	var launch schemas.Launch
	if err := json.Unmarshal([]byte(text), &launch); err != nil {
		t.Fatal(err)
	}
	return launch
}

// shown returns a launch without its digests and credentials, as JSON.
func shown(l schemas.Launch) string {
	l.Masked, l.Credentials = nil, nil
	text, _ := json.Marshal(l)
	return string(text)
}

func TestLaunchMasksEveryPart(t *testing.T) {
	written := launchOf(t, strings.ReplaceAll(`{
		"command": "notes", "args": ["--auth", "hunter2"], "cwd": "/srv", "envFile": "https://me:hunter2@a.test/env",
		"env": {"DBPASS": "hunter2", "TOKEN": "${T}", "a/b_secret": "hunter2", "WORD": "one"},
		"fields": {
			"type": "stdio", "timeout": 1.10, "passEnv": ["HTTPS_PROXY"], "bearer_token_env_var": "NOTES_TOKEN", "auth": "oauth",
			"oauth": {"clientId": "notes", "clientSecret": "hunter2"}, "password": 12345678,
			"headersHelper": "DBPASS=hunter2 ./sign; evil", "list": ["--dbpass", "hunter2", 1, {"name": "API_KEY", "value": "hunter2"}],
			"secrets": {"github": "hunter2", "file": "a"}, "by": {"WORDa": 1, "WORDb": 2, "[redacted]": 3}},
		"settings": {"mcp.serverCommand": "notes --token hunter2"}}`, "WORD", word))
	before := shown(written)
	got := fresh().Launch(written)

	want := launchOf(t, `{
		"command": "notes", "args": ["--auth", "[redacted]"], "cwd": "/srv", "envFile": "https://[redacted]@a.test/env",
		"env": {"DBPASS": "[redacted]", "TOKEN": "${T}", "a/b_secret": "[redacted]", "[redacted]": "one"},
		"fields": {
			"type": "stdio", "timeout": 1.10, "passEnv": ["HTTPS_PROXY"], "bearer_token_env_var": "NOTES_TOKEN", "auth": "oauth",
			"oauth": {"clientId": "notes", "clientSecret": "[redacted]"}, "password": "[redacted]",
			"headersHelper": "DBPASS=[redacted] ./sign; evil", "list": ["--dbpass", "[redacted]", 1, {"name": "API_KEY", "value": "[redacted]"}],
			"secrets": {"file": "a", "github": "[redacted]"}, "by": {"[redacted 2]": 1, "[redacted 3]": 2, "[redacted]": 3}},
		"settings": {"mcp.serverCommand": "notes --token [redacted]"}}`)
	if diff := cmp.Diff(shown(want), shown(got)); diff != "" {
		t.Error(diff)
	}
	credentials := []string{
		"/env/DBPASS", "/env/a~1b_secret", "/envFile", "/fields/headersHelper", "/fields/list/1", "/fields/list/3/value",
		"/fields/oauth/clientSecret", "/fields/password", "/settings/mcp.serverCommand",
	}
	if diff := cmp.Diff(credentials, got.Credentials); diff != "" {
		t.Error(diff)
	}
	masked := append(slices.Clone(credentials), "/args/1", "/env/[redacted]", "/fields/by/[redacted 2]", "/fields/by/[redacted 3]", "/fields/secrets/github")
	slices.Sort(masked)
	if diff := cmp.Diff(masked, slices.Sorted(maps.Keys(got.Masked))); diff != "" {
		t.Error(diff)
	}
	if distinct := slices.Compact(slices.Sorted(maps.Values(got.Masked))); len(distinct) != len(masked) {
		t.Error("equal secrets have equal digests")
	}
	if shown(written) != before {
		t.Error("the written launch was modified")
	}
}

func TestTheDefaultOfAPasswordInputIsMasked(t *testing.T) {
	masked := fresh().Launch(launchOf(t, `{"settings": {"inputs.db": {"id": "db", "password": true, "default": "hunter2"}}}`))
	got := string(masked.Settings["inputs.db"])
	if want := `{"default":"[redacted]","id":"db","password":true}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAFieldThatIsNotJSONIsMaskedWhole(t *testing.T) {
	got := fresh().Launch(schemas.Launch{Fields: map[string]json.RawMessage{"a": json.RawMessage(`{"token": "hunter2`)}})
	if string(got.Fields["a"]) != `"[redacted]"` || got.Masked["/fields/a"] == "" {
		t.Errorf("%s %v", got.Fields["a"], got.Masked)
	}
}

func TestCredentialsAreSure(t *testing.T) {
	sure := []string{
		"NOTES_TOKEN=s3cr3t-value", "PGPASSWORD=postgres", "DBPASS=hunter2", "API_KEYS=a1b2,c3d4", "Authorization=Bearer abc123def",
		"Authorization=Basic bWU6cC9zcw==", "Cookie=a=b; sid=hunter2", "TOKEN=${T:-hunter2}", "KEY=" + word, "A=postgres://me:hunter2@db/x",
		"A=https://a.test/?api_key=s3cr3t-value", "A=ghp_" + word, "A=root:hunter2@tcp(h)/db", "A=UID=sa;PWD=hunter2", "SECRET=/" + word,
		"A=https://ghp_" + word + "@a.test/", "PASSWORD=pa$SWORD1", "OPENAI_KEY=s3cr3t-value",
	}
	unsure := []string{
		"TOKEN=YOUR_TOKEN_HERE", "TOKEN=<token>", "TOKEN=your-api-key", "TOKEN=changeme", "TOKEN=sk-...", "TOKEN=xxxxxxxx", "TOKEN=",
		"TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx", "TOKEN=op://vault/item", "TOKEN=op://vault/" + word + "/credential", "TOKEN=vault:kv/notes",
		"Authorization=Bearer ${TOKEN}", "Authorization=SSWS ${TOKEN}", "Authorization=Bearer $TOKEN", "Authorization=Bearer {{token}}",
		"Authorization=Bearer <your token>", "Authorization=Bearer YOUR_TOKEN_1", "TOKEN=%TOKEN%", "TOKEN=$(cat token)", "TOKEN={env:TOKEN}",
		"TOKEN=GITHUB_TOKEN", "TOKEN=[redacted]", "PRIVATE_KEY=/run/secrets/key", "PRIVATE_KEY=~/.ssh/id_rsa", `PRIVATE_KEY=C:\keys\a`,
		"CREDENTIALS=key.json", "SORT_KEY=created", "AUTH=oauth", "SESSION_TIMEOUT_MS=300000", "MAX_TOKENS=4096", "OUTPUT_TOKENS=4096", "NOTE=" + word,
		"A=postgres://user:password@db/x", "A=postgres://me:${PASS}@db/x", "A=ssh://git@a.test/x", "API_KEY=not-needed", "TOKEN_BUDGET=large",
		"Cookie=a=${A}; b=${B}", "Authorization=Bearer", "STRIPE_PUBLISHABLE_KEY=" + word, "PROJECT_KEY=PROJ1",
	}
	for _, variable := range slices.Concat(sure, unsure) {
		name, value, _ := strings.Cut(variable, "=")
		// A host that does not know a reference's syntax passes it on as it is, and it is still no credential.
		for _, references := range []*regexp.Regexp{braced, nil} {
			if references == nil && slices.Contains(sure, variable) {
				continue
			}
			got := New(references, schemas.Surface{}).Launch(schemas.Launch{Env: map[string]string{name: value}})
			if isSure := len(got.Credentials) > 0; isSure != slices.Contains(sure, variable) {
				t.Errorf("%s, with references %v: sure is %v", variable, references, isSure)
			}
		}
	}
}

func approvalOf(l schemas.Launch) schemas.Surface {
	text, _ := json.Marshal(l)
	return schemas.Surface{State: schemas.Read, Launch: schemas.Definition{JSON: string(text)}}
}

func TestDigestsAreComparable(t *testing.T) {
	launch := func(args ...string) schemas.Launch { return schemas.Launch{Args: args} }
	written := launch("--auth", "srv/docs", "postgres://readonly:pw@db")
	approved := fresh().Launch(written)

	if diff := cmp.Diff(approved, New(braced, approvalOf(approved)).Launch(written)); diff != "" {
		t.Error(diff)
	}
	if fresh().Launch(written).Masked["/args/1"] == approved.Masked["/args/1"] {
		t.Error("two approvals have the same salt")
	}
	for pointer, changed := range map[string]schemas.Launch{
		"/args/1": launch("--auth", "other", "postgres://readonly:pw@db"),
		"/args/2": launch("--auth", "srv/docs", "postgres://admin:pw@db"),
	} {
		got := New(braced, approvalOf(approved)).Launch(changed).Masked
		maps.DeleteFunc(got, func(pointer, digest string) bool { return approved.Masked[pointer] == digest })
		if len(got) != 1 || got[pointer] == "" {
			t.Errorf("a change of %s changed %v", pointer, got)
		}
	}
}

// A lock holds these digests, so the same input must give the same one for good.
func TestDigestFormat(t *testing.T) {
	quick := stretch
	defer func() { stretch = quick }()
	stretch = slowStretch
	const want = "argon2id$m=7168,t=5,p=1$AAECAwQFBgcICQoLDA0ODw$tQ_dzsJpIWR7EEBN2AzBVA"
	approved := schemas.Surface{Others: []schemas.Surface{{Tools: &schemas.List{Items: []schemas.Definition{{Masked: "md5$x"}, {Masked: want}}}}}}
	got := New(nil, approved).Launch(schemas.Launch{Env: map[string]string{"API_KEY": "hunter2"}})
	if got.Masked["/env/API_KEY"] != want {
		t.Error(got.Masked)
	}
}

func TestOnlyWhatIsMaskedCostsADigest(t *testing.T) {
	quick, calls := stretch, 0
	defer func() { stretch = quick }()
	stretch = func(hidden, salt []byte) []byte {
		calls++
		return quick(hidden, salt)
	}
	r := fresh()
	r.Launch(schemas.Launch{Command: "notes", Env: map[string]string{"TOKEN": "${T}"}})
	r.LearnLaunch(schemas.Launch{Env: map[string]string{"TOKEN": "hunter1"}})
	if calls != 0 {
		t.Errorf("%d digests of nothing", calls)
	}
	r.Launch(schemas.Launch{Env: map[string]string{"A_TOKEN": "hunter2", "B_TOKEN": "hunter2"}})
	if calls != 1 {
		t.Errorf("%d digests of one secret", calls)
	}
}
