package gate

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// outcome is what a run has made of one target. It has no verdict if the run wants only its facts.
type outcome struct {
	facts   schemas.Target
	verdict *engine.Target
}

// examine takes one server from its entry to its verdict. A step that stops the server says why in its facts, which are judged all the same.
func (r *Run) examine(ctx context.Context, m *member) outcome {
	server := r.collector.Describe(*m.server) // The entry and its approval. Nothing has been started or contacted.
	defer server.Close()
	server = server.Vet(ctx, r.objection) // The rules on its launch.
	server = server.Resolve(ctx)          // The code behind the launch, from its registry.
	server = server.Vet(ctx, r.objection) // The rules on that code.
	server = server.Confine()             // Into the sandbox, unless that code is approved.
	server = server.List(ctx)             // What it offers to each view, and what it declares.
	return r.verdictOn(ctx, m, server.Facts())
}

// process is [Run.examine] for a member of any kind.
func (r *Run) process(ctx context.Context, m *member) outcome {
	switch {
	case m.saved != nil:
		return r.verdictOn(ctx, m, *m.saved)
	case m.host != nil:
		return r.verdictOn(ctx, m, r.collector.Host(ctx, *m.host))
	}
	return r.examine(ctx, m)
}

func (r *Run) verdictOn(ctx context.Context, m *member, facts schemas.Target) outcome {
	if !r.purpose.judges || !m.chosen {
		return outcome{facts: facts}
	}
	r.cores <- struct{}{}
	defer func() { <-r.cores }()
	return outcome{facts: facts, verdict: new(r.judge.Judge(ctx, facts))}
}

// each processes members concurrently, and hands each outcome to use, with its member's position.
func (r *Run) each(ctx context.Context, members []*member, use func(int, outcome)) error {
	var group errgroup.Group
	group.SetLimit(max(1, r.request.Jobs))
	// Files are read faster than they are judged, and their facts must not pile up in memory.
	readers := make(chan struct{}, cap(r.cores))
	for i, m := range members {
		group.Go(func() error {
			if !m.waits() {
				readers <- struct{}{}
				defer func() { <-readers }()
			}
			if o := r.process(ctx, m); ctx.Err() == nil {
				use(i, o)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// waits reports whether collecting the member waits on another program.
func (m *member) waits() bool {
	if m.server == nil {
		return m.host != nil
	}
	return m.server.Live == "" || strings.Contains(m.server.Declared, "://")
}

// described returns what a member's entry alone says of it, with the reason why that is all.
func (r *Run) described(m *member, reason string) schemas.Target {
	switch {
	case m.saved != nil:
		return *m.saved
	case m.host != nil:
		target := collectors.DescribeHost(*m.host)
		if target.Host.State == schemas.Absent {
			target.Host.Reason = reason
		}
		return target
	}
	target := r.collector.Describe(*m.server).Facts()
	if target.Server.Live.State == schemas.Absent {
		target.Server.Live.Reason = reason
	}
	target.Server.Declared.Reason = reason
	return target
}
