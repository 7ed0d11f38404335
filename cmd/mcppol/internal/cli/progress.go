package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
)

// progress counts finished targets: on one line of a terminal, or else now and then, so that a long run is seen to be alive.
type progress struct {
	mu              sync.Mutex
	to              io.Writer
	terminal        bool
	finished, total int
	said            time.Time
}

const clearLine = "\r\x1b[K"

func newProgress(to io.Writer, total int, quiet bool) *progress {
	if quiet || total < 2 {
		to = io.Discard
	}
	p := &progress{to: to, terminal: isTerminal(to), total: total, said: time.Now()}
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
	if time.Since(p.said) > 10*time.Second {
		p.said = time.Now()
		fmt.Fprintf(p.to, "[%d/%d] %s\n", p.finished, p.total, render.Line(t.Name))
	}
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
