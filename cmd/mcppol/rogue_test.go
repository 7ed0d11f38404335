package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/engine"
)

const divergence = "manifest-divergence"

// rogue judges the rogue fixture against a declaration of one tool.
func rogue(t *testing.T, transport, mode string, flags ...string) engine.Check {
	t.Helper()
	s := newSandbox(t)
	s.write("declared.json", `{"tools": [{"name": "read"}], "prompts": []}`)
	if flags = append(flags, "--declared", "declared.json"); transport == "stdio" {
		return s.check(divergence, append(flags, "--", "rogue", mode)...)
	}
	return s.check(divergence, append(flags, "--url", serve(t, s.command("rogue", "-"+transport, mode)))...)
}

func TestBadServersAreErrors(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ mode, transports, cause string }{
		{"page-error", "stdio http sse", "tools/list: page 2: the server answered with error -32603: the database is down"},
		{"endless", "stdio", "does not end within the limit of 10000 pages"},
		{"repeat", "stdio http", "repeats a cursor"},
		{"null", "stdio http", "the result is null"},
		{"null-tools", "stdio", `"tools" must be a list`},
		{"incomplete", "stdio", "not complete"},
		{"hang", "stdio http sse", "tools/list: page 2: timed out after 3s"},
		{"cut", "stdio", "the message is not valid JSON"},
		{"cut", "http", "tools/list: page 2"},
		{"exit", "stdio", "the server ended with exit status 1"},
		{"exit", "sse", "tools/list: page 2"},
		{"oversize", "stdio http sse", "over the limit of 64 MiB"},
		{"deep", "stdio", "nested deeper than the limit"},
		{"wide", "stdio", "more than the limit of 2000000 JSON keys and values"},
		{"flood-message", "stdio", "over the limit of 64 MiB"},
		{"restless", "stdio", "its lists changed during each of 5 listings"},
		{"future", "http", "offers only the revisions 2099-01-01"},
		{"tenant", "http", "tenant id missing"},
		{"come-back-tomorrow", "http", "HTTP 429"},
		{"401", "http", "HTTP 401"},
		{"403", "http", "page 2: HTTP 403"},
		{"429", "http", "HTTP 429"},
		{"duplicate-key", "stdio http sse", `duplicate key "tools"`},
		{"case-list", "stdio", `"Tools" differs from "tools" only by case`},
		{"case-hint", "stdio", `"READONLYHINT" differs`},
		{"case-envelope", "stdio http sse", `"Result" differs`},
	} {
		for transport := range strings.FieldsSeq(c.transports) {
			t.Run(c.mode+"/"+transport, func(t *testing.T) {
				t.Parallel()
				timeout := map[bool]string{true: "3s", false: "2m"}[c.mode == "hang"]
				if got := rogue(t, transport, c.mode, "--timeout", timeout); got.Verdict != engine.Error || !strings.Contains(got.Reason, c.cause) {
					t.Errorf("got %s: %s", got.Verdict, got.Reason)
				}
			})
		}
	}
}

func TestOddServersAreJudged(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode, transports string
		findings         int
		shows            string
	}{
		{"banner", "stdio", 0, ""},
		{"noisy", "stdio", 0, ""},
		{"exit-on-discover", "stdio http", 0, ""},
		{"deaf-to-discover", "stdio http", 0, ""},
		{"modern", "stdio http", 0, ""},
		{"refuse-unadvertised", "stdio http", 0, ""},
		{"flaky", "http", 0, ""},
		{"hidden", "stdio http sse", 1, "hidden"},
		{"unadvertised", "stdio", 1, "hidden"},
		{"exit-on-resources", "stdio", 1, "hidden"},
		{"blank-cursor", "stdio", 0, ""},
		{"changes-twice", "stdio", 1, "hidden"},
		{"other-event", "http", 1, "hidden"},
		{"large", "stdio http", 1, "hidden"},
		{"many", "stdio", 9_999, "tool0"},
		{"chatty", "stdio http sse", 1, `5 capabilities: {} {\"roots\":[]} {\"action\":\"decline\"} "`},
	} {
		for transport := range strings.FieldsSeq(c.transports) {
			t.Run(c.mode+"/"+transport, func(t *testing.T) {
				t.Parallel()
				got := rogue(t, transport, c.mode)
				if len(got.Compared) == 0 || len(got.Findings) != c.findings || c.findings > 0 && !strings.Contains(string(got.Findings[0].Actual), c.shows) {
					t.Errorf("got %s: %s, with %d findings: %.300s", got.Verdict, got.Reason, len(got.Findings), strings.Join(summarise(got.Findings), ", "))
				}
			})
		}
	}
}

func TestSilenceIsSkipped(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"stdio", "http"} {
		if got := rogue(t, transport, "mute", "--timeout", "500ms"); got.Verdict != engine.Skip || !strings.Contains(got.Reason, "timed out") {
			t.Errorf("%s: got %s: %s", transport, got.Verdict, got.Reason)
		}
	}
}

func TestEraDoesNotDependOnTiming(t *testing.T) {
	t.Parallel()
	if listing := newSandbox(t).must(0, "declare", "--", "rogue", "slow-modern").stdout; !strings.Contains(listing, `"protocolVersion": "2026-07-28"`) {
		t.Error(listing)
	}
}

func TestServerGetsOnlyWhatIsDeclared(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "UNDECLARED=1", "PASSED=2")
	listing := s.must(0, "declare", "--env", "PASSED", "--env", "GIVEN=3", "--", "rogue", "environment").stdout
	if strings.Contains(listing, "UNDECLARED") || !strings.Contains(listing, "PASSED=2") || !strings.Contains(listing, "GIVEN=3") {
		t.Error(listing)
	}
}

func TestNoProcessOutlivesMcppol(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can follow a daemon")
	}
	for _, mode := range []string{"stubborn", "stubborn-hang"} {
		s := newSandbox(t)
		cmd := s.command("mcppol", "eval", "--", "rogue", mode)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for _, err := os.Stat(filepath.Join(s.dir, "pids")); err != nil; _, err = os.Stat(filepath.Join(s.dir, "pids")) {
			time.Sleep(5 * time.Millisecond)
		}
		want := 3
		if mode == "stubborn-hang" {
			want, _ = 2, cmd.Process.Signal(os.Interrupt)
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("%s: %v", mode, err)
		}
		for pid := range strings.FieldsSeq(s.read("pids")) {
			if _, err := os.Stat("/proc/" + pid); err == nil {
				t.Errorf("%s: process %s is still there", mode, pid)
			}
		}
	}
}

// witness is a server that records the credentials it is sent.
func witness(t *testing.T, handle http.HandlerFunc) (url string, heard func() []string) {
	t.Helper()
	var mu sync.Mutex
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		requests = append(requests, r.URL.Path+" "+r.Header.Get("X-Api-Key")+r.Header.Get("Authorization")+r.Header.Get("Referer"))
		mu.Unlock()
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return requests
	}
}

func TestHeadersStayAtTheirOrigin(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	elsewhere, heard := witness(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"tools": []}`) })
	origin, heardAtOrigin := witness(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere+"/moved", http.StatusTemporaryRedirect)
	})
	for _, declared := range []string{elsewhere + "/declared", origin + "/declared?token=abcdefgh"} {
		got := s.check(divergence, "--url", origin+"/mcp", "--header", "X-Api-Key: s3cr3t-key", "--declared", declared)
		if got.Verdict != engine.Error || !strings.Contains(got.Reason, "redirects to another origin") {
			t.Errorf("got %s: %s", got.Verdict, got.Reason)
		}
	}
	if diff := cmp.Diff([]string{"/declared ", "/moved "}, heard()); diff != "" || heardAtOrigin()[0] != "/mcp s3cr3t-key" {
		t.Error(diff, heardAtOrigin())
	}
}

func TestConfigContactsNothingUnlessTrustedAndUnchanged(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	url, heard := witness(t, http.NotFound)
	s.write("mcppol.cue", fmt.Sprintf("servers: notes: url: %q", serve(t, s.command("server", "-http", "fixed"))))
	s.must(0, "approve", "--trust-config")
	s.write("mcppol.cue", fmt.Sprintf("servers: notes: {url: %q, declared: %[1]q}", url))
	s.must(1, "eval", "--trust-config")
	s.write("other/mcppol.cue", s.read("mcppol.cue"))
	s.must(3, "eval", "--config", "other/mcppol.cue", "--trust-config")
	s.write("other/mcppol.cue", s.read("mcppol.cue")+"\nlock: false")
	if s.must(3, "eval", "--config", "other/mcppol.cue"); len(heard()) > 0 {
		t.Error("it was contacted:", heard())
	}
	if s.must(2, "eval", "--config", "other/mcppol.cue", "--trust-config"); len(heard()) == 0 {
		t.Error("the witness hears nothing even with trust")
	}
}

// Each server answers only once all have been asked, which cannot happen unless they are worked on together.
func TestTargetsRunConcurrently(t *testing.T) {
	t.Parallel()
	const servers = 100
	var arrived atomic.Int32
	everyone := make(chan struct{})
	url, _ := witness(t, func(w http.ResponseWriter, r *http.Request) {
		if arrived.Add(1) == servers {
			close(everyone)
		}
		select {
		case <-everyone:
			w.WriteHeader(http.StatusUnauthorized)
		case <-r.Context().Done():
		}
	})
	s := newSandbox(t)
	s.write("mcppol.cue", fmt.Sprintf(`import "list"`+"\nlock: false\n"+`for i in list.Range(0, %d, 1) {servers: "s\(i)": url: %q}`, servers, url))
	if report := s.must(2, "eval", "--trust-config").stdout; strings.Contains(report, "timed out") {
		t.Error(report)
	}
}
