package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

// oddServers has every mode of the rogue fixture, with the transports on which it misbehaves.
var oddServers = map[string]string{
	"401": "http", "403": "http", "429": "http", "banner": "stdio", "batch": "stdio http", "blank-cursor": "stdio http",
	"blank-cursor-meta": "stdio http", "blank-last-cursor": "stdio", "bom": "stdio http", "broken-stream": "http", "busy-modern": "stdio http",
	"case-envelope": "stdio http sse", "case-hint": "stdio", "case-list": "stdio", "changes-after": "http sse", "changes-aside": "http",
	"changes-late": "stdio", "changes-twice": "stdio http sse", "chatty": "stdio http sse", "come-back-tomorrow": "http", "crash": "stdio",
	"cut": "stdio http", "deaf-to-discover": "stdio http", "deaf-to-resources": "stdio", "deep": "stdio", "duplicate-key": "stdio http sse",
	"echo": "stdio", "empty-unadvertised": "stdio", "endless": "stdio", "environment": "stdio", "exit": "stdio sse",
	"exit-on-discover": "stdio http", "exit-on-resources": "stdio http", "expiring": "http", "flaky": "http", "flood": "stdio",
	"flood-message": "stdio", "for-vscode": "stdio", "future": "stdio", "future-result": "stdio", "hang": "stdio http sse",
	"hidden": "stdio http sse", "incomplete": "stdio", "large": "stdio http", "many": "stdio", "modern": "stdio http", "mute": "stdio http",
	"no-tools": "stdio", "noisy": "stdio", "null": "stdio http", "null-tools": "stdio", "number-cursor": "stdio", "numeric-ids-only": "stdio",
	"offers-earlier": "stdio http", "other-event": "http", "oversize": "stdio", "page-error": "stdio http sse", "refuse-unadvertised": "stdio http",
	"repeat": "stdio http", "restless": "stdio http", "resumed-stream": "http", "second-try-modern": "stdio http", "skills": "stdio http",
	"slow": "http", "slow-modern": "stdio", "string-ids": "stdio http sse", "stubborn": "stdio", "stubborn-hang": "stdio",
	"stuck-on-discover": "http", "tenant": "http", "tidy": "stdio", "tied-modern": "stdio", "two-replies": "stdio http sse",
	"unadvertised": "stdio", "unavailable-to-discover": "http", "unknown-revision": "stdio sse", "wide": "stdio", "wrong-id": "http",
}

func TestEveryModeOfTheRogueIsAmongTheOddServers(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	named := regexp.MustCompile(`"([a-z0-9-]+)"`)
	switches := regexp.MustCompile(`(?s)mode [!=]= "[^"]+"|switch (c\.)?mode \{.*?\n\t\}`)
	cases := regexp.MustCompile(`(?m)^\tcase .*|mode [!=]= "[^"]+"`)
	found := 0
	for _, file := range []string{"lists", "modes", "openings", "streams"} {
		code := strings.Join(switches.FindAllString(s.read(repository+"/fixtures/rogue/"+file+".go"), -1), "\n")
		for _, mode := range named.FindAllStringSubmatch(strings.Join(cases.FindAllString(code, -1), "\n"), -1) {
			if found++; oddServers[mode[1]] == "" {
				t.Errorf("oddServers lacks %s", mode[1])
			}
		}
	}
	if found < len(oddServers) {
		t.Errorf("only %d modes were found", found)
	}
}

// Whatever `eval` can list, the guard serves as it was approved. Whatever it cannot, the guard gives no list of either.
func TestEvalAndTheGuardAgreeOnEveryOddServer(t *testing.T) {
	t.Parallel()
	// Most of the time goes on waiting, so more run at once than there are cores.
	var all errgroup.Group
	all.SetLimit(6)
	for mode, transports := range oddServers {
		for transport := range strings.FieldsSeq(transports) {
			all.Go(func() error {
				t.Run(mode+"/"+transport, func(t *testing.T) { wantAgreement(t, mode, transport) })
				return nil
			})
		}
	}
	_ = all.Wait()
}

func wantAgreement(t *testing.T, mode, transport string) {
	s := newSandbox(t)
	// Each command gets a server of its own, since some modes misbehave only once.
	var backend atomic.Pointer[string]
	address := forward(t, &backend)
	target := func(mode string) []string {
		flags := []string{"--name", "odd", "--timeout", "1m"}
		if strings.HasSuffix(mode, "hang") || mode == "mute" || mode == "flood" {
			flags[3] = "500ms"
		}
		if transport == "stdio" {
			return append(flags, "--", "rogue", mode)
		}
		backend.Store(new(strings.Split(serve(t, s.command("rogue", "-"+transport, mode)), "/")[2]))
		return append(flags, "--url", "http://"+address+"/mcp")
	}
	// Both shake hands alike: with server/discover where the mode is about that, and otherwise as a host that never sends it.
	stateless := strings.Contains(mode, "modern") || strings.HasPrefix(mode, "future") || mode == "unavailable-to-discover"
	approve := []string{"approve", "--as", map[bool]string{true: "mcppol", false: "zed"}[stateless]}
	listed := s.run(append(approve, target(mode)...)...)
	var want []string
	if listed.status == 0 {
		want = []string{}
		for _, name := range gjson.Get(s.read("mcppol.lock.json"), "servers.odd.tools.#.name").Array() {
			want = append(want, name.Str)
		}
	} else {
		s.must(0, append(approve, target("tidy")...)...)
	}
	got, err := toolsThroughTheGuard(t, s, target(mode), stateless, want)
	if mode == "two-replies" && !slices.Contains(got, "hidden") {
		// The second reply is for a host that reads the server itself, and the guard passes it to none.
		return
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-eval +guard)\n%s\neval: %.300s\nguard: %v", diff, listed.stderr, err)
	}
}

// toolsThroughTheGuard has mcp-go's client list the tools until they are the wanted ones, or the server has nothing more to announce.
// It returns nil if there was no list that held still.
func toolsThroughTheGuard(t *testing.T, s *sandbox, target []string, stateless bool, want []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if slices.Contains(target, "500ms") {
		// The guard waits for the answer to a host's own handshake as long as the host does.
		ctx, cancel = context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
	}
	guard := func(context.Context, string, []string, []string) (*exec.Cmd, error) {
		return s.command("mcppol", append([]string{"guard"}, target...)...), nil
	}
	stdio := transport.NewStdioWithOptions("mcppol", nil, nil, transport.WithCommandFunc(guard))
	era := client.WithLegacyProtocolOnly() //nolint:staticcheck // Most hosts still begin with initialize.
	if stateless {
		// One mode answers server/discover only once the client has given up on it.
		era = client.WithDiscoverTimeout(3 * time.Second)
	}
	host := client.NewClient(stdio, era)
	var changes atomic.Int32
	host.OnNotification(func(n mcp.JSONRPCNotification) {
		if n.Method == mcp.MethodNotificationToolsListChanged {
			changes.Add(1)
		}
	})
	if err := host.Start(ctx); err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	hello, err := host.Initialize(ctx, mcp.InitializeRequest{})
	if err != nil {
		return nil, err
	}
	if stateless && hello.ProtocolVersion != mcp.LATEST_PROTOCOL_VERSION && want == nil {
		return nil, fmt.Errorf("the client fell back to %s", hello.ProtocolVersion)
	}
	for range 100 {
		before := changes.Load()
		names, err := toolNames(ctx, host)
		if err != nil || slices.Equal(names, want) && want != nil {
			return names, err
		}
		// It is the request for this list that has some modes announce a change.
		_, _ = host.ListPrompts(ctx, mcp.ListPromptsRequest{})
		if want == nil && changes.Load() == before {
			return names, nil
		}
	}
	return nil, fmt.Errorf("no list held still, after %d changes", changes.Load())
}

// toolNames follows the cursors itself, since mcp-go's client takes an empty one for the end.
func toolNames(ctx context.Context, host *client.Client) ([]string, error) {
	names, params := []string{}, map[string]any{}
	for id := int64(1000); ; id++ {
		if mcp.IsModernProtocol(host.ProtocolVersion()) {
			params["_meta"] = map[string]any{mcp.MetaKeyProtocolVersion: host.ProtocolVersion(), mcp.MetaKeyClientCapabilities: struct{}{}}
		}
		reply, err := host.GetTransport().SendRequest(ctx, transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(id), Method: "tools/list", Params: params})
		if err == nil && reply.Error != nil {
			err = reply.Error.AsError()
		}
		if err != nil {
			return nil, err
		}
		for _, name := range gjson.GetBytes(reply.Result, "tools.#.name").Array() {
			names = append(names, name.Str)
		}
		cursor := gjson.GetBytes(reply.Result, "nextCursor")
		if !cursor.Exists() {
			slices.Sort(names)
			return slices.Compact(names), nil
		}
		params["cursor"] = cursor.Str
	}
}

// forward returns an address that stays the same, as an approved one must, and whose bytes go to the backend of the moment.
func forward(t *testing.T, backend *atomic.Pointer[string]) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", *backend.Load()); err == nil {
				go pipe(far, near)
				go pipe(near, far)
			}
		}
	}()
	return listener.Addr().String()
}
