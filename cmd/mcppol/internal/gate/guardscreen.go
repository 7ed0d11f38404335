package gate

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Ruling says what of a running server would fail `eval`.
type Ruling struct {
	Refusals []engine.Refusal
	// Names holds what refusals call each entry of a list, in its order. They have credentials masked.
	Names map[*schemas.ListKind][]string
	// Unread is set if the results gave no facts, so that no part of them may be passed on.
	Unread bool
	// Approved is what the lock has for the host's view.
	Approved schemas.Surface

	judge *engine.Run
	calls *engine.Calls
}

// Screen judges a session's handshake, and the lists that the host has needed so far.
func (g *Guard) Screen(ctx context.Context, terms *Terms, session *mcp.Session, lists []*mcp.List) *Ruling {
	target := g.connection.Facts(ctx, terms.run.collector, terms.declared, session, lists)
	live, approved := &target.Server.Live, target.Server.Approved
	ruling := &Ruling{Names: map[*schemas.ListKind][]string{}, Unread: live.State != schemas.Read, judge: terms.run.judge}
	if ruling.Unread {
		ruling.Refusals = []engine.Refusal{{Summary: "The server's answers cannot be relied on.", Detail: live.Reason, Unsettled: true}}
	}

	var shown schemas.Surface
	live.Views, shown = viewOf(session.ClientName(), approved)
	ruling.Approved = shown
	standIns := map[string]bool{}
	for _, kind := range schemas.PinnedKinds {
		list, standIn := kind.Of(live), kind.In(&shown)
		standIns[string(kind.Method)] = *list == nil
		switch {
		case *list != nil:
			for _, entry := range (*list).Items {
				ruling.Names[kind] = append(ruling.Names[kind], entry.Name)
			}
		case standIn != nil:
			// A list that the host has yet to need counts as approved, so that rules over the whole server can be judged.
			*list = standIn
		default:
			*list = new(schemas.List)
		}
	}
	ruling.calls = engine.NewCalls(target)

	switch {
	case terms.fault != nil:
		ruling.Refusals = []engine.Refusal{{Summary: "The config or a policy has changed, and lets nothing pass.", Detail: terms.fault.Error()}}
	case approved.State != schemas.Read:
		ruling.Refusals = []engine.Refusal{{Summary: "The lock is missing or damaged, or does not approve the server.", Detail: approved.Reason}}
	default:
		isOfStandIn := func(r engine.Refusal) bool { return standIns[r.Part] }
		ruling.Refusals = slices.Concat(slices.DeleteFunc(ruling.judge.Screen(ctx, target), isOfStandIn), ruling.Refusals)
		terms.run.keepSeen(g.name, *live, ruling.Refusals)
	}
	return ruling
}

// viewOf returns the approved view whose host sends a clientInfo name, and what was approved for it.
// For any other host it returns no view, which the engine holds to whichever approved form each definition has.
func viewOf(client string, approved schemas.Surface) ([]string, schemas.Surface) {
	if len(approved.Others) == 0 {
		return approved.Views, approved
	}
	for _, listing := range approved.Listings() {
		for _, name := range listing.Views {
			// A view that this release does not know is no host's.
			views, err := hosts.Views([]string{name})
			if err != nil {
				continue
			}
			isOwn := len(views[0].ClientInfo) == 0
			if isOwn && client == name || !isOwn && client == gjson.GetBytes(views[0].ClientInfo, "name").Str {
				return []string{name}, listing
			}
		}
	}
	return nil, approved
}

// Call returns why a call to a tool that is not withheld must not be made, or nothing. The tool is one of Names.
func (r *Ruling) Call(ctx context.Context, tool, inputSchema, arguments string) (refusals, warnings []engine.Refusal) {
	return r.judge.ScreenCall(ctx, r.calls, tool, inputSchema, json.RawMessage(arguments))
}

// Converted returns a call's arguments with the strings that hold other values converted, where only that fits the schema.
func (r *Ruling) Converted(inputSchema, arguments string) string {
	return r.calls.Converted(inputSchema, arguments)
}
