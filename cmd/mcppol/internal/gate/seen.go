package gate

import (
	"context"
	"fmt"
	"slices"

	"mcppol.dev/mcppol/cmd/mcppol/internal/state"
	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// maxSeen bounds, in bytes, what is kept of one server's withheld definitions.
const maxSeen = 2 << 20

func (r *Run) seenRecord(server string) state.Record {
	return r.request.State.Record(state.Seen, r.lockPath, server)
}

// seen returns what guards have withheld of a server.
func (r *Run) seen(server string) (withheld schemas.Surface) {
	if schemas.Unmarshal("", []byte(r.seenRecord(server).Read()), &withheld) != nil {
		return schemas.Surface{}
	}
	return withheld
}

// keepSeen adds to that the definitions of a listing which differ from their approval. As facts, they are masked.
func (r *Run) keepSeen(server string, live schemas.Surface, refusals []engine.Refusal) {
	differs := map[[2]string]bool{}
	for _, refusal := range refusals {
		if refusal.IsAboutApproval && refusal.Part != "" {
			differs[[2]string{refusal.Part, refusal.Name}] = true
		}
	}
	if len(differs) == 0 {
		return
	}
	withheld := live.Only(func(part string, d schemas.Definition) bool { return differs[[2]string{part, d.Name}] })
	all := r.seen(server).With(withheld)
	all.State = schemas.Read
	// What is already there stays, so that a flood cannot push the evidence out.
	if text, err := schemas.Marshal(all); err == nil && len(text) <= maxSeen {
		_ = r.seenRecord(server).Write(string(text)) // It is withheld either way.
	}
}

func (r *Run) approveSeen(ctx context.Context, members []*member, options ApproveOptions) (*Approved, error) {
	approval := lock.Update{Seen: map[string]schemas.Surface{}, Timeout: r.request.Timeout}
	for _, m := range members {
		withheld := r.seen(m.name).Only(func(part string, d schemas.Definition) bool {
			return options.Tools == nil || part == string(schemas.Tools.Method) && slices.Contains(options.Tools, d.Name)
		})
		for range withheld.Definitions() {
			approval.Seen[m.name] = withheld
		}
	}
	if len(approval.Seen) == 0 {
		return nil, fmt.Errorf("no guard on this machine has withheld any such change to the servers in %s", r.lockPath)
	}
	result := new(Approved)
	return result, r.record(ctx, approval, options, result)
}
