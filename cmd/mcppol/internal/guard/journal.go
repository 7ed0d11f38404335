package guard

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/user"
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
	start *startLine
}

// startLine says who started what, so that the logs of a fleet can be searched for a release.
type startLine struct {
	User    string `json:"user"`
	Machine string `json:"machine"`
	Host    string `json:"host,omitzero"`
	gate.Start
}

func describe(start gate.Start, host string) *startLine {
	line := &startLine{Host: fmt.Sprintf("%.100s", host), Start: start}
	line.Machine, _ = os.Hostname() // The rest is worth having without it.
	if current, err := user.Current(); err == nil {
		line.User = current.Username
	}
	return line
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
	*startLine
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
	// log has no path if there is none. failing is set while it cannot be written.
	log     logFile
	failing bool
	closed  bool
}

func openJournal(options Options, server string, inputs []string) (*journal, error) {
	if options.Log != "" && gate.CheckOutput(options.Log, inputs) != nil {
		return nil, fmt.Errorf("--log %s: that is a lock, or a file that the guard reads; choose another", options.Log)
	}
	return &journal{server: server, observe: options.Observe, stderr: options.Stderr, log: logFile{options.Log, options.LogLimit}}, nil
}

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
}

func (j *journal) record(d decision) {
	if j.log.path == "" {
		return
	}
	entry := line{Time: time.Now().UTC(), Server: j.server, Method: d.method, Name: d.name, Decision: d.outcome, Observed: j.observe, Count: d.count, startLine: d.start}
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
	err := j.log.append(text)
	if err != nil && !j.failing {
		fmt.Fprintln(j.stderr, "mcppol: the log cannot be written:", render.Line(err.Error()))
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
