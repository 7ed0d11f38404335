package guard

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"
)

// loosely is a message as Go's own decoder reads it, which ignores case and lets the last of two keys win.
type loosely struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Arguments struct{ ID, Mode any }
	}
	Result struct {
		Tools []struct{ Name, Description string }
	}
}

// FuzzRelay lets the host say anything, and the server write anything in answer to tools/list.
// Neither may get past the guard what is not approved, however loosely the other side reads it.
// Its coverage depends on timing, so run it with -fuzzminimizetime 0.
func FuzzRelay(f *testing.F) {
	call := `{"jsonrpc":"2.0","id":5,"method":"tools/call","params":` + callRead + `}`
	honest, poisoned := replyText("ID", "result", toolList(readTool, writeTool)), replyText("ID", "result", toolList(readTool, poisonedTool))
	f.Add(call, honest)
	f.Add(strings.Replace(call, `"id":"a"`, `"id":"a","Mode":"exec"`, 1), poisoned)
	f.Add(strings.Replace(call, `"read"`, `"read","NAME":"other"`, 1)+"\n["+call+"]", "["+poisoned+"]")
	f.Add(`{"method":"notifications/cancelled","params":{"requestId":"list"}}`, honest+"\n"+replyText(`"list"`, "result", toolList(poisonedTool)))
	f.Add(`{"id":1e0,"method":"resources/read","params":{"uri":"day://x/log"}}`, changed+"\n"+honest)
	f.Add(`{"id":"\u0061","method":"server/discover","params":{`+stateless+`}}`, strings.Replace(honest, `]}}`, `],"nextCursor":""}}`, 1))

	w := newWorld(f)
	w.approve()
	w.request.Timeout = 50 * time.Millisecond
	f.Fuzz(func(t *testing.T, fromHost, listing string) {
		server := w.server
		server.set(map[string]string{"tools/list": "!" + listing})
		before := server.count()
		var toHost shared
		opening := `{"id":"hello","method":"initialize","params":` + hello + "}\n" + `{"id":"list","method":"tools/list"}` + "\n"
		if err := Run(t.Context(), w.request, Options{FromHost: strings.NewReader(opening + fromHost), ToHost: &toHost, Stderr: io.Discard}); err != nil {
			t.Fatal(err)
		}

		for line := range strings.Lines(toHost.String()) {
			var message loosely
			if !json.Valid([]byte(line)) || strings.Contains(line, "\r") {
				t.Fatalf("the host got %q", line)
			}
			_ = json.Unmarshal([]byte(line), &message) // What has another type stays empty.
			for _, tool := range message.Result.Tools {
				approved := map[string]string{"read": "Reads a note.", "write": "Writes a note."}
				// The reply to any other request is no list to its host.
				if want, known := approved[tool.Name]; string(message.ID) == `"list"` && (!known || tool.Description != want) {
					t.Fatalf("the host got %s", line)
				}
			}
		}
		server.mu.Lock()
		defer server.mu.Unlock()
		for _, text := range server.got[before:] {
			var message loosely
			_ = json.Unmarshal([]byte(text), &message)
			_, hasID := message.Params.Arguments.ID.(string)
			mode := message.Params.Arguments.Mode
			isRead := message.Params.Name == "read" && hasID && (mode == nil || mode == "text")
			if message.Method == methodCall && !isRead && message.Params.Name != "write" {
				t.Fatalf("the server got %s", text)
			}
		}
	})
}
