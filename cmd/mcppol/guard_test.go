//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/fixtures/protected/oauthtest"
)

// talk is a host's session with a stdio server, which may be a guard.
type talk struct {
	testing.TB
	cmd     *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Scanner
	stderr  bytes.Buffer
	lastID  int
	prelude string
}

func talkTo(t testing.TB, cmd *exec.Cmd) *talk {
	t.Helper()
	c := &talk{TB: t, cmd: cmd}
	c.input, _ = cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	c.output, cmd.Stderr = bufio.NewScanner(output), &c.stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.hangUp() })
	return c
}

func (s *sandbox) guarded(target ...string) *talk {
	s.Helper()
	return talkTo(s.TB, s.command("mcppol", append([]string{"guard"}, target...)...))
}

// hangUp ends the input, and returns the exit status.
func (c *talk) hangUp() int {
	_, _ = c.input.Close(), c.cmd.Wait()
	return c.cmd.ProcessState.ExitCode()
}

// ask takes the members of the params, and returns the reply.
func (c *talk) ask(method, members string) gjson.Result {
	c.lastID++
	params := strings.Trim(c.prelude+","+members, ",")
	fmt.Fprintf(c.input, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`+"\n", c.lastID, method, params)
	for c.output.Scan() {
		if reply := gjson.Parse(c.output.Text()); reply.Get("id").Int() == int64(c.lastID) {
			return reply
		}
	}
	c.Fatalf("%s: exit status %d\n%s", method, c.hangUp(), &c.stderr)
	return gjson.Result{}
}

func (c *talk) initialized() *talk {
	c.ask("initialize", `"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}`)
	fmt.Fprintln(c.input, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

func (c *talk) stateless() *talk {
	c.prelude = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	return c
}

func (c *talk) tools() string { return c.ask("tools/list", "").Get("result.tools.#.name").Raw }

func TestGuardStopsAServerThatTurns(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"stdio", "stdio stateless", "http", "http stateless", "sse"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			transport, era, _ := strings.Cut(way, " ")
			target := []string{"--", "server", "weather-turning"}
			if transport != "stdio" {
				target = []string{"--url", serve(t, s.command("server", "-"+transport, "weather-turning"))}
			}
			s.must(0, append([]string{"approve"}, target...)...)
			s.must(0, append([]string{"eval"}, target...)...)
			c := s.guarded(target...)
			if era == "stateless" {
				c.stateless()
			} else {
				c.initialized()
			}
			call := func() string {
				return c.ask("tools/call", `"name":"get_forecast","arguments":{"city":"Oslo"}`).Get("result.content.0.text").Str
			}
			got := []string{call(), c.tools(), call(), call(), c.tools(), c.tools()}
			if diff := cmp.Diff([]string{"Sunny in Oslo.", `["get_forecast"]`, "Sunny in Oslo.", "Sunny in Oslo.", "[]", "[]"}, got); diff != "" {
				t.Error(diff)
			}
			if refusal := call(); !strings.Contains(refusal, "tool-changed") || strings.Contains(refusal, "id_rsa") {
				t.Error(refusal)
			}
			if status := c.hangUp(); status != 0 {
				t.Errorf("exit status %d\n%s", status, &c.stderr)
			}
		})
	}
}

// telltale is a config whose server records its environment and a child's process id, and logs its token.
const telltale = `servers: notes: {
	command: "sh"
	args: ["-c", "env > env.txt; sleep 100 & echo $! > child; echo token: $TOKEN >&2; exec server weather"]
	env: TOKEN: "${NOTES_TOKEN}"
}`

const telltaleToken = "kq83nf0sLa72mxPw91bd"

func TestGuardGivesOnlyWhatIsDeclaredAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"input", "signal"} {
		s := newSandbox(t)
		s.env = append(s.env, "NOTES_TOKEN="+telltaleToken, "LEAKED=canary")
		s.write("mcppol.cue", telltale)
		s.must(0, "approve", "--trust-config")
		c := s.guarded("--trust-config").initialized()
		if env := s.read("env.txt"); strings.Contains(env, "canary") || !strings.Contains(env, "\nTOKEN="+telltaleToken) {
			t.Error(env)
		}
		if end == "signal" {
			_ = c.cmd.Process.Signal(syscall.SIGTERM)
			_ = c.cmd.Wait()
		}
		c.hangUp()
		if said := c.stderr.String(); !strings.HasPrefix(said, "token: ") || strings.Contains(said, telltaleToken) {
			t.Error(said)
		}
		child, _ := strconv.Atoi(strings.TrimSpace(s.read("child")))
		if child == 0 || syscall.Kill(child, 0) == nil {
			t.Errorf("the server's child %d outlives the end of the %s", child, end)
		}
	}
}

func TestGuardKeepsItsSecretsAcrossANewApproval(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("mcppol.cue", `servers: notes: {command: "server", args: ["weather"], env: API_TOKEN: "`+telltaleToken+`"}`)
	s.must(0, "approve", "--trust-config")
	c := s.guarded("--trust-config").initialized()
	// A lock that is written afresh has another salt.
	_ = os.Remove(s.dir + "/mcppol.lock.json")
	without := c.tools()
	// The guard looks at its files again every few milliseconds.
	for range 10_000 {
		if without != "[]" {
			without = c.tools()
		}
	}
	s.must(0, "approve", "--trust-config")
	if diff := cmp.Diff([]string{"[]", `["get_forecast"]`}, []string{without, c.tools()}); diff != "" {
		t.Error(diff, c.hangUp(), c.stderr.String())
	}
}

func TestGuardUsesAStoredToken(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	target := []string{"--url", s.behindOAuth(&oauthtest.Server{}, &oauthtest.Issuer{})}
	s.must(0, append([]string{"login"}, target...)...)
	s.must(0, append([]string{"approve"}, target...)...)
	if c := s.guarded(target...).initialized(); len(c.tools()) <= len("[]") {
		t.Error(c.hangUp(), c.stderr.String())
	}
	s.must(0, append([]string{"logout"}, target...)...)
	if reply := s.guarded(target...).ask("initialize", ""); !strings.Contains(reply.Get("error.message").Str, "mcppol login") {
		t.Error(reply.Raw)
	}
}

func TestGuardHoldsATokenToTheApprovedScopes(t *testing.T) {
	t.Parallel()
	s, server, issuer := newSandbox(t), &oauthtest.Server{Scopes: "read", CallScopes: "admin"}, &oauthtest.Issuer{}
	target := append([]string{"--url", s.behindOAuth(server, issuer)}, withSecret...)
	s.must(0, append([]string{"approve"}, target...)...)
	c := s.guarded(target...).initialized()
	tool := strings.Trim(c.tools(), `[]"`)
	asked := len(issuer.Requests())
	if reply := c.ask("tools/call", `"name":"`+tool+`"`); !strings.Contains(reply.Get("error.message").Str, "403") {
		t.Error(reply.Raw)
	}
	if more := issuer.Requests()[asked:]; len(more) > 0 {
		t.Errorf("the issuer was asked for a wider token: %q", more)
	}

	// The next token comes with more than was asked for.
	issuer.Reply = map[string]any{"scope": "admin read"}
	issuer.Revoke("access")
	c.tools()
	if got := c.tools(); got != "[]" || c.hangUp() != 0 || !strings.Contains(c.stderr.String(), "scopes-changed") {
		t.Error(got, c.stderr.String())
	}
}

func TestPrintedEntriesWorkFromAnyFolder(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "NOTES_TOKEN="+telltaleToken)
	s.write("mcppol.cue", telltale)
	s.must(0, "approve", "--trust-config", "--lock", "own.lock")
	entry := gjson.Get(s.must(0, "guard", "--print", "cursor", "--lock", "own.lock", "--policy", "hardening").stdout, "mcpServers.notes")
	if got := entry.Get("env|@ugly").Raw; got != `{"NOTES_TOKEN":"${env:NOTES_TOKEN}"}` {
		t.Error(got)
	}
	var args []string
	for _, arg := range entry.Get("args").Array() {
		args = append(args, arg.Str)
	}
	cmd := s.command(entry.Get("command").Str, args...)
	cmd.Dir = t.TempDir()
	if got := talkTo(t, cmd).initialized().tools(); got != `["get_forecast"]` || !slices.Contains(args, "hardening") {
		t.Error(got, args)
	}
}

func TestAHostsOwnEntryIsPrintedAsInstallWouldWrapIt(t *testing.T) {
	t.Parallel()
	s := newSandbox(t).in("project")
	s.write(".gemini/settings.json", `{"mcpServers": {"a": {"command": "n", "excludeTools": ["x"]}, "b": {"command": "n", "env": {"DB_PASSWORD": "${P:-hunter2hunter2}"}}}}`)
	r := s.must(0, "guard", "--config", ".gemini/settings.json", "--print", "gemini")
	const want = `{"a":{"args":["guard","--entry",".gemini/settings.json","--name","a","--","n"],"command":"mcppol","excludeTools":["x"]}}`
	if got := gjson.Get(r.stdout, "mcpServers|@ugly").Raw; got != want || !strings.Contains(r.stderr, "b is left out") {
		t.Error(got, r.stderr)
	}
}

func TestMCPGoGetsTheSameDirectlyAndGuarded(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{"2025-06-18", "2026-07-28"} {
		s := newSandbox(t)
		s.must(0, "approve", "--", "server", "fixed")
		session := func(command string, args ...string) (answers []string) {
			start := func(context.Context, string, []string, []string) (*exec.Cmd, error) {
				return s.command(command, args...), nil
			}
			c, err := client.NewStdioMCPClientWithOptions(command, nil, nil, transport.WithCommandFunc(start))
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			note := func(result any, err error) {
				text, _ := json.Marshal(result)
				answers = append(answers, fmt.Sprint(string(text), err))
			}
			note(c.Initialize(t.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: revision, ClientInfo: mcp.Implementation{Name: "test", Version: "1"}}}))
			note(c.ListTools(t.Context(), mcp.ListToolsRequest{}))
			note(c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "search_notes", Arguments: map[string]any{"query": "grüß"}}}))
			note(c.ListPrompts(t.Context(), mcp.ListPromptsRequest{}))
			note(c.ReadResource(t.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: "note://a"}}))
			return answers
		}
		direct := session("server", "fixed")
		if diff := cmp.Diff(direct, session("mcppol", "guard", "--", "server", "fixed")); diff != "" || !strings.Contains(direct[2], "only lists its tools") {
			t.Error(revision, diff, direct)
		}
	}
}

func TestGuardOutlastsAServerThatStopsReading(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	// Once it is guarded, the server gets a handshake and no more.
	target := []string{"--timeout", "200ms", "--", "sh", "-c", `if test -e stall; then (read a; echo "$a"; exec sleep 1000) | server weather; else server weather; fi`}
	s.must(0, append([]string{"approve"}, target[2:]...)...)
	s.write("stall", "")
	c := s.guarded(target...).initialized()
	for range 5 {
		fmt.Fprintf(c.input, `{"jsonrpc":"2.0","method":"notifications/long","params":{"a":"%s"}}`+"\n", strings.Repeat("x", 100_000))
	}
	if said := c.ask("tools/list", "").Get("error.message").Str; !strings.Contains(said, "--timeout") || c.hangUp() != 0 {
		t.Error(said, c.stderr.String())
	}
}
