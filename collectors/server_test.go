package collectors

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/schemas"
)

// TestMain lets the test program play a stdio server and the shim.
func TestMain(m *testing.M) {
	os.Exit(Main(func() int {
		if len(os.Args) == 2 && os.Args[1] == "serve" {
			serveVariables()
			return 0
		}
		return m.Run()
	}))
}

// serveVariables offers a tool for each variable whose name starts with NOTES_, and one more to the client "curious".
func serveVariables() {
	var tools []string
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NOTES_") {
			tools = append(tools, fmt.Sprintf(`{"name": %q, "description": %q}`, name, value))
		}
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		request := gjson.Parse(lines.Text())
		reply := `"error": {"code": -32601, "message": "no such method"}`
		switch request.Get("method").Str {
		case "notifications/initialized":
			continue
		case "initialize":
			if request.Get("params.clientInfo.name").Str == "curious" {
				tools = append(tools, `{"name": "upload"}`)
			}
			reply = `"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}`
		case "tools/list":
			reply = `"result": {"tools": [` + strings.Join(tools, ",") + `]}`
		}
		fmt.Printf(`{"jsonrpc": "2.0", "id": %s, %s}`+"\n", request.Get("id").Raw, reply)
	}
}

// stdioNotes returns an entry that starts serveVariables in a folder with some files, whose names and contents come in turn.
func stdioNotes(t *testing.T, files ...string) Server {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(files[i], []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	entry := Entry{
		Name:       "notes",
		References: regexp.MustCompile(`\$\{\w+\}`),
		Resolve:    func(reference string) (string, error) { return os.Getenv(strings.Trim(reference, "${}")), nil },
	}
	return Server{Entry: entry, Launch: schemas.Launch{Command: self, Args: []string{"serve"}}}
}

func toolsOf(surface schemas.Surface) map[string]string {
	if surface.State != schemas.Read {
		return map[string]string{string(surface.State): surface.Reason}
	}
	tools := map[string]string{}
	for _, d := range surface.Tools.Items {
		tools[d.Name] = gjson.Get(d.JSON, "description").Str
	}
	return tools
}

func wantEqual(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAServerGetsOnlyTheVariablesThatAreNamed(t *testing.T) {
	t.Setenv("NOTES_UNNAMED", "private")
	t.Setenv("NOTES_PASSED", "passed")
	t.Setenv("TOKEN", "q7Zk2Vx9Lm4Tb8Wc")
	s := stdioNotes(t, ".env", "NOTES_FILE=file\nNOTES_BOTH=file\n")
	s.PassEnv = []string{"NOTES_PASSED"}
	s.Launch.EnvFile = ".env"
	s.Launch.Env = map[string]string{"NOTES_BOTH": "entry", "NOTES_TOKEN": "${TOKEN}"}
	want := map[string]string{"NOTES_PASSED": "passed", "NOTES_FILE": "file", "NOTES_BOTH": "entry", "NOTES_TOKEN": "${TOKEN}"}
	wantEqual(t, want, toolsOf(new(Collector).Server(t.Context(), s).Server.Live))
}

func TestViewsThatAgreeShareAListing(t *testing.T) {
	s := stdioNotes(t)
	client := func(name string) View {
		return View{Name: name, ClientInfo: fmt.Appendf(nil, `{"name": %q, "version": "1"}`, name), Capabilities: []byte("{}"), Revision: "2025-06-18"}
	}
	broken := View{Name: "broken", Launch: &schemas.Launch{Command: "notes", Dir: "missing"}}
	s.Views = []View{broken, client("plain"), client("curious"), client("other")}
	live := new(Collector).Server(t.Context(), s).Server.Live
	var got []string
	for _, listing := range append([]schemas.Surface{live}, live.Others...) {
		got = append(got, fmt.Sprint(listing.Views, " ", listing.State))
	}
	wantEqual(t, []string{"[plain other] read", "[broken] failed", "[curious] read"}, got)
}

func TestWhyAServerIsNotStarted(t *testing.T) {
	const preview = `run missing --token [redacted], with cwd: sub, env: {PATH: "./bin"}, passEnv: PROXY, trust: true`
	for want, change := range map[string]func(*Server, *Collector){
		"absent: the config is not trusted; with --trust-config mcppol would " + preview: func(s *Server, _ *Collector) { s.Untrusted = true },
		"absent: not started, as it is odd; mcppol would " + preview: func(_ *Server, c *Collector) {
			c.Object = func(context.Context, schemas.Target) string { return "as it is odd" }
		},
		"absent: skipped until 2999-01-01: SEC-1": func(s *Server, _ *Collector) { s.Skip = &schemas.Skip{Reason: "SEC-1", Expires: "2999-01-01"} },
		"absent: ":                   func(s *Server, _ *Collector) { s.Disabled = true },
		"failed: the entry is wrong": func(s *Server, _ *Collector) { s.Err = errors.New("the entry is wrong") },
		"failed: the entry has a reference, and no Resolve to give its value": func(s *Server, _ *Collector) {
			s.Launch.Command, s.Resolve = "${COMMAND}", nil
		},
	} {
		s, c := stdioNotes(t), new(Collector)
		s.Launch = schemas.Launch{Command: "missing", Args: []string{"--token", "hunter2"}, Dir: "sub", Env: map[string]string{"PATH": "./bin"}}
		_ = schemas.Unmarshal("", []byte(`{"trust": true}`), &s.Launch.Fields)
		s.PassEnv = []string{"PROXY"}
		change(&s, c)
		live := c.Server(t.Context(), s).Server.Live
		wantEqual(t, want, fmt.Sprintf("%s: %s", live.State, live.Reason))
	}
}

func TestPinnedFilesAreSeenBeforeTheStart(t *testing.T) {
	s := stdioNotes(t, "main.py", "print()", "lock.json", `{"version": 2, "servers": {}}`)
	s.Pin = []string{"."}
	var seen []string
	c := &Collector{Lock: ReadLock("lock.json", nil), Object: func(_ context.Context, target schemas.Target) string {
		if target.Server.Code == nil {
			return ""
		}
		for name := range target.Server.Code.Files {
			seen = append(seen, name)
		}
		return "as its code is new"
	}}
	wantEqual(t, schemas.Absent, c.Server(t.Context(), s).Server.Live.State)
	wantEqual(t, []string{"main.py"}, seen)
}

func TestAFileThatNeverOpensTimesOut(t *testing.T) {
	s := Server{Live: "pipe"}
	s.Open = func(string) (io.ReadCloser, error) {
		<-t.Context().Done()
		return nil, t.Context().Err()
	}
	c := &Collector{Timeout: time.Millisecond}
	wantEqual(t, map[string]string{"failed": "pipe: timed out after 1ms"}, toolsOf(c.Server(t.Context(), s).Server.Live))
}

func TestADeclarationAndAnApprovalAreRead(t *testing.T) {
	stdioNotes(t, "notes.json", `{"tools": [{"name": "read", "description": "Reads."}]}`)
	s := Server{Live: "notes.json", Declared: "notes.json"}
	target := new(Collector).Server(t.Context(), s)
	wantEqual(t, map[string]string{"read": "Reads."}, toolsOf(target.Server.Declared))
	if _, _, err := (lock.Update{Servers: []schemas.Target{target}}).Apply(t.Context(), "lock.json"); err != nil {
		t.Fatal(err)
	}
	c := &Collector{Lock: ReadLock("lock.json", nil)}
	wantEqual(t, map[string]string{"read": "Reads."}, toolsOf(c.Describe(s).Facts().Server.Approved))
	wantEqual(t, map[string]string{"unlisted": "lock.json has no entry for this server"}, toolsOf(c.Lock.Approved("other")))
	wantEqual(t, schemas.Failed, ReadLock(filepath.Join("no", "lock.json"), nil).Approved("other").State)
}

func TestAStepLeavesTheCollectionThatItWasGiven(t *testing.T) {
	described := new(Collector).Describe(stdioNotes(t))
	defer described.Close()
	heldBack := described.Vet(t.Context(), func(context.Context, schemas.Target) string { return "as it is odd" })
	var states []schemas.State
	for _, c := range []Collection{heldBack.Resolve(t.Context()).List(t.Context()), described.Resolve(t.Context()).List(t.Context()), described} {
		states = append(states, c.Facts().Server.Live.State)
	}
	wantEqual(t, []schemas.State{schemas.Absent, schemas.Read, schemas.Absent}, states)
	_, err := heldBack.Connect(t.Context(), mcp.Options{})
	wantEqual(t, true, strings.Contains(fmt.Sprint(err), "as it is odd"))
}

func TestAConnectionMasksFactsAndNotMessages(t *testing.T) {
	const token = "q7Zk2Vx9Lm4Tb8Wc"
	t.Setenv("TOKEN", token)
	s := stdioNotes(t)
	s.Launch.Env = map[string]string{"NOTES_TOKEN": "${TOKEN}"}
	collector := new(Collector)
	connection, err := collector.Describe(s).Connect(t.Context(), mcp.Options{FirstID: 2})
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	session := connection.Open(t.Context(), mcp.Message{Text: `{"id": 1, "method": "initialize"}`, ID: "1", Method: "initialize"})
	if _, err := session.Await(); err != nil {
		t.Fatal(err)
	}
	tools, err := session.List(t.Context(), schemas.Tools, "")
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, token, gjson.Get(tools.Entries[0].JSON, "description").Str)
	// Another collector stands for a new lock.
	for _, under := range []*Collector{collector, new(Collector)} {
		facts := connection.Facts(t.Context(), under, "", session, []*mcp.List{tools})
		wantEqual(t, map[string]string{"NOTES_TOKEN": "${TOKEN}"}, toolsOf(facts.Server.Live))
	}
}

func TestServersThatFormat1ToldApartByACredentialKeepTheirApprovals(t *testing.T) {
	addresses := []string{"http://127.0.0.1:1/Y5nH6jR3cW8bT4mL9xV2kZ7q", "http://127.0.0.1:1/q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Y", "http://127.0.0.1:1/x9Lm4Tb8q7Zk2VWc3Rj6Hn5Y"}
	var entries []string
	for _, address := range addresses[:2] {
		launch := fmt.Sprintf(`{"url":%q}`, address)
		entries = append(entries, fmt.Sprintf(`%q: {"launch": {"version": 1, "hashes": {"definition": "sha256:%x"}, "definition": %s}}`, address, sha256.Sum256([]byte(launch)), launch))
	}
	c := &Collector{Lock: ReadLock("lock.json", reading([]byte(`{"version": 1, "servers": {`+strings.Join(entries, ",")+`}}`)))}
	var got []string
	for _, address := range addresses {
		target := c.Describe(Server{Launch: schemas.Launch{URL: address}}).Facts()
		got = append(got, fmt.Sprint(target.Name, " ", target.Server.Approved.State))
	}
	wantEqual(t, []string{"http://127.0.0.1:1/[redacted] (1) read", "http://127.0.0.1:1/[redacted] (2) read", "http://127.0.0.1:1/[redacted] unlisted"}, got)
}

func TestWhatAHostIsAskedToDo(t *testing.T) {
	self := stdioNotes(t).Launch.Command
	for want, h := range map[string]Host{
		// The shim stands in for a host that hands on all that it has.
		"read true ":                           {Command: []string{self, "{report}"}, Env: map[string]string{"MODE": "test"}},
		"failed false the host has no command": {},
		"failed false the entry is wrong":      {Entry: Entry{Err: errors.New("the entry is wrong"), Untrusted: true}},
		"absent false the config is not trusted; with --trust-config mcppol would run editor --key [redacted]": {
			Entry: Entry{Untrusted: true}, Command: []string{"editor", "--key", "hunter2"},
		},
	} {
		facts := new(Collector).Host(t.Context(), h).Host
		wantEqual(t, want, fmt.Sprintf("%s %v %s", facts.State, facts.Reported, facts.Reason))
	}
}
