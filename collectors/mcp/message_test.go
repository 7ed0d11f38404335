package mcp

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	mcptransport "github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

func describe(m Message) string {
	if m.Fault != nil {
		return m.ID + " fault: " + m.Fault.Error()
	}
	return strings.Join(strings.Fields(strings.Join([]string{m.ID, string(m.Method), m.Params, m.Result, m.Error}, " ")), " ")
}

func TestReadMessages(t *testing.T) {
	long := `"` + strings.Repeat("x", 200_000) + `"`
	for text, want := range map[string][]string{
		"banner\n[info] ready\n{\"level\":1}\n{broken\n":               nil,
		"\ufeff{\"id\":1,\"method\":\"a\",\"params\":{\"b\":\r2}}\r\n": {`1 a {"b": 2}`},
		`{"id":"x","result":{"a":"\ud83d","a":1},"error":null}`:        {`"x" {"a":"\ud83d","a":1}`},
		`{"id":1,"result":` + long + "}\n" + `{"method":"b"}`:          {"1 " + long, "b"},
		`{"id":1,"result":1,"r\u0065sult":2}`:                          {`1 fault: the message has "result" twice`},
		`{"id":1,"re` + "\u017f" + `ult":2}`:                           {"1 fault: the message's key \"re\u017fult\" differs from \"result\" only by case"},
		`{"id":1,"result":1,"error":{}}`:                               {"1 fault: the message has both a result and an error"},
		`{"id":1,"method":"a","error":null}`:                           {"1 fault: the message is both a request and a reply"},
		`{"id":1,"method":["a"]}`:                                      {"1 fault: the message's method is not a name"},
		`{"id":"a","method":"GET","error":"a log record"}`:             nil,
		`{"ID":1,"result":{}}`:                                         {`1 fault: the message's key "ID" differs from "id" only by case`},
		`{"jsonrpc":"2.0","id":1}`:                                     {"1"},
		`{"jsonrpc":"2.0","id":[1],"result":{}}`:                       {" fault: the message's id is neither a string nor a number"},
		`{"jsonrpc":"2.0","id":1,"result":NaN}`:                        {"1 fault: " + errSyntax.Error()},
		`{"id":1,"result":{}} {}`:                                      {"1 fault: " + errSyntax.Error()},
		`[{"id":1,"result":{}},{"id":2,"result":{}}]`:                  {"1 fault: " + errBatch.Error(), "2 fault: " + errBatch.Error()},
	} {
		var got []string
		err := ReadMessages(strings.NewReader(text), func(m Message) { got = append(got, describe(m)) })
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%.80q: %v %s", text, err, diff)
		}
	}
}

// A message without a fault is the same one to a parser that ignores case and lets the last key win.
func FuzzReadMessages(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"a","params":{}}`)
	f.Add(`{"id":"a","result":{},"Result":1}`)
	f.Add("[{\"id\":1,\r\"error\":{}}]")
	f.Fuzz(func(t *testing.T, text string) {
		_ = ReadMessages(strings.NewReader(text), func(m Message) {
			var loose struct {
				Method         string
				Params, Result json.RawMessage
			}
			err := json.Unmarshal([]byte(m.Text), &loose)
			same := loose.Method == string(m.Method) && string(loose.Params) == m.Params && string(loose.Result) == m.Result
			if m.Fault == nil && (err != nil || !same) || strings.ContainsAny(m.Text, "\r\n") {
				t.Errorf("%+v is read as %+v: %v", m, loose, err)
			}
		})
	})
}

// This is why mcp-go's transports carry no message of ours. If it fails, they may have become able to.
func TestTheTransportsOfMcpGoChangeMessages(t *testing.T) {
	fromServer, server := io.Pipe()
	sent, toServer := io.Pipe()
	stdio := mcptransport.NewIO(fromServer, toServer, nil)
	notifications := make(chan mcpgo.JSONRPCNotification, 1)
	stdio.SetNotificationHandler(func(n mcpgo.JSONRPCNotification) { notifications <- n })
	if err := stdio.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer stdio.Close()
	requests := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(sent).ReadString('\n')
		requests <- gjson.Get(line, "params").Raw
		_, _ = io.WriteString(server, `{"jsonrpc":"2.0","method":"n","params":{"a":9007199254740993}}`+"\n"+
			`{"jsonrpc":"2.0","id":1,"result":"honest","Result":"planted"}`+"\n")
	}()
	reply, err := stdio.SendRequest(t.Context(), mcptransport.JSONRPCRequest{ID: mcpgo.NewRequestId(1), Method: "m", Params: json.RawMessage(`{ "a": "<" }`)})
	if err != nil {
		t.Fatal(err)
	}
	got := []string{<-requests, Encode((<-notifications).Params), string(reply.Result)}
	if diff := cmp.Diff([]string{`{"a":"\u003c"}`, `{"_meta":{},"a":9007199254740992}`, `"planted"`}, got); diff != "" {
		t.Error(diff)
	}
}
