package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
)

// progress counts finished targets: on one line of a terminal, or else a line each.
type progress struct {
	mu              sync.Mutex
	to              io.Writer
	terminal        bool
	finished, total int
}

const clearLine = "\r\x1b[K"

func newProgress(to io.Writer, total int, quiet bool) *progress {
	if quiet || total < 2 {
		to = io.Discard
	}
	p := &progress{to: to, terminal: isTerminal(to), total: total}
	if p.terminal {
		fmt.Fprintf(to, "[0/%d]", total)
	}
	return p
}

func (p *progress) done(t engine.Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.finished++
	if p.terminal {
		fmt.Fprintf(p.to, "%s[%d/%d] %.60s", clearLine, p.finished, p.total, render.Line(t.Name))
		return
	}
	verdicts := make([]string, len(t.Checks))
	for i, c := range t.Checks {
		verdicts[i] = " " + c.ID + "=" + string(c.Verdict)
	}
	fmt.Fprintf(p.to, "[%d/%d] %s%s\n", p.finished, p.total, render.Line(t.Name), strings.Join(verdicts, ""))
}

func (p *progress) clear() {
	if p.terminal {
		fmt.Fprint(p.to, clearLine)
	}
}

// sayProgress writes news of a download on a line of its own.
func (a *app) sayProgress(line string) {
	line = "mcppol: " + line
	if isTerminal(a.stderr) {
		line = clearLine + line
	}
	fmt.Fprintln(a.stderr, line)
}
