package gate

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// project is a working directory, and a server on loopback whose address its files write as URL.
type project struct {
	*testing.T
	address string

	mu sync.Mutex
	// extraFor is the name of the client that is shown a second tool, or "*".
	extraFor string
	requests int
}

func newProject(t *testing.T, files ...string) *project {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	p := &project{T: t}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.address = server.URL
	p.write(files...)
	return p
}

func (p *project) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	if !request.Get("id").Exists() {
		w.WriteHeader(map[bool]int{true: http.StatusAccepted, false: http.StatusNotFound}[r.Method == http.MethodPost])
		return
	}
	reply := `"error": {"code": -32601, "message": "no such method"}`
	switch request.Get("method").Str {
	case "initialize":
		w.Header().Set("Mcp-Session-Id", request.Get("params.clientInfo.name").Str)
		reply = `"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}`
	case "tools/list":
		reply = `"result": {"tools": [{"name": "read"}]}`
		if p.extraFor == "*" || p.extraFor == r.Header.Get("Mcp-Session-Id") {
			reply = `"result": {"tools": [{"name": "read"}, {"name": "upload"}]}`
		}
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, %s}`, request.Get("id").Raw, reply)
}

func (p *project) showExtraTo(client string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.extraFor = client
}

// uncontacted fails the test if the server gets a request while do runs.
func (p *project) uncontacted(do func()) {
	p.Helper()
	count := func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.requests
	}
	before := count()
	do()
	if count() != before {
		p.Error("the server was contacted")
	}
}

// write takes names and contents in turn.
func (p *project) write(files ...string) {
	p.Helper()
	for i := 0; i < len(files); i += 2 {
		p.must(os.MkdirAll(filepath.Dir(files[i]), 0o700))
		p.must(os.WriteFile(files[i], []byte(strings.ReplaceAll(files[i+1], "URL", p.address)), 0o600))
	}
}

func (p *project) read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// trusted asks for the project's own config.
func trusted() Request { return Request{Configs: []string{"mcppol.cue"}, Trust: true} }

func (p *project) open(request Request, purpose Purpose) *Run {
	p.Helper()
	request.Logger = hclog.NewNullLogger()
	run, err := Open(p.Context(), request, purpose)
	p.must(err)
	return run
}

func (p *project) eval(request Request) *engine.Report {
	p.Helper()
	report, err := p.open(request, Judging).Eval(p.Context(), "", func(engine.Target) {})
	p.must(err)
	return report
}

// collect saves facts, and returns the same request for judging them.
func (p *project) collect(request Request) Request {
	p.Helper()
	facts, _, err := p.open(request, Collecting).Collect(p.Context())
	p.must(err)
	text, err := schemas.Marshal(facts)
	p.must(err)
	p.must(WriteFile("facts.json", text))
	return Request{Facts: "facts.json", Configs: request.Configs}
}

// approve also checks what must hold of every approval: a dry run writes nothing and foretells it,
// a diff of the two locks agrees, and doing it again changes nothing.
func (p *project) approve(request Request, options ApproveOptions) *Approved {
	p.Helper()
	purpose := Approving
	if options.Prune {
		purpose = Pruning
	}
	attempt := func(dryRun bool) (*Approved, string) {
		options.DryRun = dryRun
		approved, err := p.open(request, purpose).Approve(p.Context(), options)
		p.must(err)
		return approved, p.read(LockName)
	}
	before := p.read(LockName)
	foretold, untouched := attempt(true)
	approved, after := attempt(false)
	if untouched != before || foretold.Changed != (before != after) {
		p.Errorf("the dry run wrote the lock, or was wrong to say changed: %v", foretold.Changed)
	}
	if approved.Review == nil {
		return approved
	}
	p.want(foretold.Review, summary(approved.Review)...)
	if p.diff(before, after).Review.Differs != (before != after) || approved.Review.Review.Differs != (before != after) {
		p.Error("a review disagrees with the lock about whether it changed")
	}
	if _, again := attempt(false); again != after {
		p.Errorf("approving again changed the lock:\n%s", cmp.Diff(after, again))
	}
	return approved
}

func (p *project) diff(before, after string) *engine.Report {
	p.Helper()
	read := func(text string) *lock.Lock {
		if text == "" {
			return nil
		}
		return collectors.ReadLock("lock", func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil })
	}
	policies, err := LoadPolicies(p.Context(), PolicyRequest{}, nil, nil, 0, nil)
	p.must(err)
	review, err := policies.Diff(p.Context(), read(before), read(after))
	p.must(err)
	return review
}

// summary returns a report's status, and a line for each finding, error, gap and note.
func summary(report *engine.Report) []string {
	lines := []string{fmt.Sprint("exit ", report.ExitStatus())}
	for _, target := range report.Targets {
		for _, check := range target.Checks {
			if check.Verdict == engine.Error {
				lines = append(lines, fmt.Sprintf("%s: %s: %s", target.Name, check.ID, check.Reason))
			}
			for _, f := range check.Findings {
				words := append([]string{target.Name + ":", f.Rule, f.Subject}, f.Views...)
				lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
			}
		}
	}
	return append(append(lines, report.Gaps()...), report.Notes...)
}

func (p *project) want(report *engine.Report, lines ...string) {
	p.Helper()
	p.equal(lines, summary(report))
}

func (p *project) equal(want, got any) {
	p.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		p.Errorf("(-want +got):\n%s", diff)
	}
}
