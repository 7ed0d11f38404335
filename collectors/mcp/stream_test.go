package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

// numbered is a message that is told from others by its id.
func numbered(id int) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d}`, id) }

func idsOfLines(from io.Reader) (ids string, err error) {
	err = readLines(context.Background(), from, new(allowance), func(message Message) { ids += message.ID })
	return ids, err
}

func readEvents(from io.Reader) (got string, err error) {
	stream := events{allowance: new(allowance), message: func(message Message) { got += message.ID }}
	stream.endpoint = func(address string) error {
		got += "<" + address + ">"
		return nil
	}
	err = stream.read(context.Background(), from)
	if stream.lastID != "" {
		got += fmt.Sprintf(" from %s after %s", stream.lastID, stream.retry)
	}
	return got, err
}

func TestLines(t *testing.T) {
	got, err := idsOfLines(strings.NewReader("\ufeff" + numbered(1) + "\r\nlog " + numbered(2) + "\n\n  " + numbered(3) + "\n" + numbered(4)))
	if got != "134" || err != nil {
		t.Error(got, err)
	}
}

func TestEvents(t *testing.T) {
	one, two := "data: "+numbered(1), "data:"+numbered(2)
	for stream, want := range map[string]string{
		"\ufeff" + one + "\r\n\r\n" + two + "\r\r":                 "12",
		"event: other\n" + one + "\n\n" + two + "\n\n":             "2",
		one + "\nevent: other\n\nevent: message\n" + two + "\n\n":  "2",
		"event:  message\n" + one + "\n\nevent:\n" + two + "\n\n":  "2",
		"event: other\n\n" + one + "\n\n":                          "1",
		": " + one + "\n " + one + "\n\n":                          "",
		"data: {\"jsonrpc\":\"2.0\",\n: note\ndata: \"id\":3}\n\n": "3",
		"event: endpoint\ndata: /post\n\n":                         "</post>",
		one + "\n":                                                 "1",
		one[:20]:                                                   "",
		"id: a\nretry: 7\nretry: soon\n\nid: b\n" + one + "\n":     " from a after 7ms",
	} {
		got, err := readEvents(strings.NewReader(stream))
		if got != want || err != nil {
			t.Errorf("%q: got %q and %v, want %q", stream, got, err, want)
		}
	}
}

// endless repeats one byte for ever.
type endless byte

func (e endless) Read(into []byte) (int, error) {
	into[0] = byte(e)
	for filled := 1; filled < len(into); filled *= 2 {
		copy(into[filled:], into[:filled])
	}
	return len(into), nil
}

func TestFloodIsNotBuffered(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := idsOfLines(endless('x'))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errTooLarge) || allocated > schemas.MaxBytes/64 {
		t.Error(allocated, err)
	}
}

func TestReadBody(t *testing.T) {
	body, err := readBody(t.Context(), strings.NewReader("\ufeff{\n}"), new(allowance))
	if string(body) != "{\n}" || err != nil {
		t.Error(body, err)
	}
	broken := io.MultiReader(strings.NewReader("{"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := readBody(t.Context(), broken, new(allowance)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
}

func TestLargePeersTakeTurns(t *testing.T) {
	var peers [largePeers + 1]allowance
	for i := range peers {
		defer peers[i].close()
	}
	for i := range largePeers {
		if err := peers[i].hold(t.Context(), freeBytes+1); err != nil {
			t.Fatal(err)
		}
	}
	last := &peers[largePeers]
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := last.hold(brief, freeBytes); err != nil {
		t.Error("a small peer had to wait:", err)
	}
	if err := last.hold(brief, 1); err == nil {
		t.Error("one peer too many was large")
	}
	peers[0].drop(1)
	if err := last.hold(t.Context(), 1); err != nil {
		t.Error(err)
	}
}

// What is read from a stream must not depend on how it arrives.
func FuzzStreams(f *testing.F) {
	f.Add("\ufeff" + numbered(1) + "\r\n[info]\n{\"id\":2,\"result\":")
	f.Add("\ufeffid: a\r\nevent: message\rdata: " + numbered(1) + "\r\n\r\n: note\ndata\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		for _, read := range []func(io.Reader) (string, error){idsOfLines, readEvents} {
			whole := fmt.Sprint(read(strings.NewReader(stream)))
			piecemeal := fmt.Sprint(read(iotest.OneByteReader(strings.NewReader(stream))))
			if diff := cmp.Diff(whole, piecemeal); diff != "" {
				t.Error(diff)
			}
		}
	})
}
