package guard

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
)

// The outcomes of a decision.
const (
	allowed  = "allow"
	withheld = "withhold"
	refused  = "refuse"
	warned   = "warn"
)

// decision is what became of one request, or of one part of a result.
type decision struct {
	method, name, outcome string
	refusals              []engine.Refusal
	// count is how many entries of a page were passed on.
	count *int
}

// line is a decision in the log. It has no refusal's detail, which may quote an argument.
type line struct {
	Time     time.Time `json:"time"`
	Server   string    `json:"server"`
	Method   string    `json:"method"`
	Name     string    `json:"name,omitzero"`
	Decision string    `json:"decision"`
	Observed bool      `json:"observed,omitzero"`
	Count    *int      `json:"count,omitzero"`
	reason
	More []reason `json:"more,omitempty"`
}

type reason struct {
	Rule    string `json:"rule,omitzero"`
	Finding string `json:"finding,omitzero"`
	Reason  string `json:"reason,omitzero"`
}

// journal tells the user what the guard does, on standard error and in the log. It is safe for concurrent use.
type journal struct {
	server  string
	observe bool

	mu     sync.Mutex
	stderr io.Writer
	// log is nil if there is none. failing is set while it cannot be written.
	log     *os.File
	failing bool
	closed  bool
}

func openJournal(options Options, server string, inputs []string) (*journal, error) {
	j := &journal{server: server, observe: options.Observe, stderr: options.Stderr}
	if options.Log == "" {
		return j, nil
	}
	if gate.CheckOutput(options.Log, inputs) != nil {
		return nil, fmt.Errorf("--log %s: that is a lock, or a file that the guard reads; choose another", options.Log)
	}
	var err error
	j.log, err = os.OpenFile(options.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--log: %w", err)
	}
	return j, nil
}

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	if j.log != nil {
		_ = j.log.Close() // Each line has been written by itself.
	}
}

func (j *journal) record(d decision) {
	if j.log == nil {
		return
	}
	entry := line{Time: time.Now().UTC(), Server: j.server, Method: d.method, Name: d.name, Decision: d.outcome, Observed: j.observe, Count: d.count}
	for i, refusal := range d.refusals {
		why := reason{Rule: refusal.Rule, Finding: refusal.Finding, Reason: refusal.Summary}
		if i == 0 {
			entry.reason = why
		} else {
			entry.More = append(entry.More, why)
		}
	}
	text, _ := json.Marshal(entry) // Strings and numbers can always be written.

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return
	}
	// One write for each line lets several guards share a log.
	_, err := j.log.Write(append(text, '\n'))
	if err != nil && !j.failing {
		fmt.Fprintln(j.stderr, "mcppol: --log:", render.Line(err.Error()))
	}
	j.failing = err != nil
}

// recordShown records what became of a part of a handshake.
func (j *journal) recordShown(method, part string, refusals []engine.Refusal) {
	outcome := allowed
	if len(refusals) > 0 {
		outcome = withheld
	}
	j.record(decision{method: method, name: part, outcome: outcome, refusals: refusals})
}

// warnOfCall reports the rules that fired on a call and only warn, since no run of `eval` would ever show them.
func (j *journal) warnOfCall(tool string, warnings []engine.Refusal) {
	if len(warnings) == 0 {
		return
	}
	j.record(decision{method: string(mcpgo.MethodToolsCall), name: tool, outcome: warned, refusals: warnings})
	j.tell("warns of %s %.200s: %s", mcpgo.MethodToolsCall, tool, explained(withoutDetails(warnings)[0]))
}

// refuseMessage reports a message, from the host or the server, that cannot be relied on. The fault quotes nothing of it.
func (j *journal) refuseMessage(from string, fault error) {
	j.record(decision{method: "message", name: from, outcome: refused, refusals: []engine.Refusal{{Summary: fault.Error()}}})
	j.tell("%s a message from the %s: %v", j.verb("refused", "would refuse"), from, fault)
}

func (j *journal) verb(enforcing, observing string) string {
	if j.observe {
		return observing
	}
	return enforcing
}

func (j *journal) tell(format string, args ...any) {
	j.echo("mcppol: " + j.server + ": " + fmt.Sprintf(format, args...))
}

// echo writes a line on standard error, where it stays text.
func (j *journal) echo(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed {
		fmt.Fprintln(j.stderr, render.Line(text))
	}
}
