package guard

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// A verdict that is unsettled is sought again after a pause, which grows for as long as it stays so.
const (
	firstRetry   = 2 * time.Second
	longestRetry = 10 * time.Minute
)

// grounds are all that a verdict depends on. A list is missing until it has been needed.
type grounds struct {
	terms   *gate.Terms
	session *mcp.Session
	signIn  string
	lists   map[*schemas.ListKind]*list
}

func (g grounds) equal(other grounds) bool {
	return g.terms == other.terms && g.session == other.session && g.signIn == other.signIn && maps.Equal(g.lists, other.lists)
}

// verdict is the gate's ruling, arranged for looking things up. It never changes.
type verdict struct {
	grounds
	ruling *gate.Ruling
	// whole holds the refusals of the whole server, and parts the others.
	whole []engine.Refusal
	parts map[part][]engine.Refusal
	// shown holds a digest of the entries that pass, for each list.
	shown map[*schemas.ListKind]digest

	// retry is how long after it was reached it is sought again, or 0 if it is settled.
	reached time.Time
	retry   time.Duration
}

// part is a list's method and the name that the gate has for an entry, or else the instructions or serverInfo.
type part struct{ of, name string }

type digest [sha256.Size]byte

// refusals returns why an entry is withheld. The name is as the server wrote it.
func (v *verdict) refusals(kind *schemas.ListKind, name string) []engine.Refusal {
	return v.refusalsOf(part{of: string(kind.Method), name: v.nameOf(kind, name)})
}

func (v *verdict) refusalsOf(at part) []engine.Refusal { return slices.Concat(v.parts[at], v.whole) }

// withholds reports whether the instructions, or the serverInfo, are.
func (v *verdict) withholds(member string) bool { return len(v.refusalsOf(part{of: member})) > 0 }

// showsExtra reports whether one was judged under this very name, and passed.
func (v *verdict) showsExtra(extra mcp.Extra) bool {
	return slices.Contains(v.ruling.Names[schemas.Extras], extra.Name) && len(v.refusalsOf(part{of: string(schemas.Extras.Method), name: extra.Name})) == 0
}

// nameOf returns the gate's name for an entry, in which credentials are masked. It is "" for one that is not listed.
func (v *verdict) nameOf(kind *schemas.ListKind, written string) string {
	l, names := v.lists[kind], v.ruling.Names[kind]
	if l == nil || len(l.named[written]) == 0 || v.ruling.Unread {
		return ""
	}
	return names[l.named[written][0]]
}

// needs says which lists a request is judged by, in a session.
type needs func(*mcp.Session) []*schemas.ListKind

func only(kind *schemas.ListKind) needs {
	return func(*mcp.Session) []*schemas.ListKind { return []*schemas.ListKind{kind} }
}

// verdictFor returns a verdict in which the lists that a request needs are fresh ones of the verdict's own session.
func (r *relay) verdictFor(x *exchange, wanted freshness, needed needs) (*verdict, error) {
	for round := range mcp.MaxRounds {
		session, err := r.awaitSession(x)
		if err != nil {
			return nil, err
		}
		terms, kinds := r.gate.Terms(r.life), needed(session)
		for i := 0; i < len(kinds) && err == nil; i++ {
			if err = r.refresh(x, session, kinds[i], terms, wanted); err != nil {
				err = fmt.Errorf("%s: %w", kinds[i].Method, err)
			}
		}
		if errors.Is(err, mcp.ErrSessionLost) || round == 0 && mcp.MayBeLostSession(err) {
			if err := r.reopen(session); err != nil {
				return nil, err
			}
			continue
		}
		if err != nil {
			return nil, err
		}
		if v := r.verdictOn(terms, kinds); v.session == session {
			return v, nil
		}
	}
	return nil, mcp.ErrSessionLost
}

// verdictOn returns the latest verdict if that is current for some lists, so that the judging of another holds up nothing.
func (r *relay) verdictOn(terms *gate.Terms, kinds []*schemas.ListKind) *verdict {
	signIn := r.connection.SignIn()
	r.mu.Lock()
	v := r.verdict
	isCurrent := v != nil && v.terms == terms && v.session == r.session && v.signIn == signIn &&
		!slices.ContainsFunc(kinds, func(kind *schemas.ListKind) bool { return v.lists[kind] != r.lists[kind].list })
	r.mu.Unlock()
	if isCurrent {
		return v
	}
	return r.judge(terms)
}

// grounds returns today's grounds, and the latest verdict.
func (r *relay) grounds(terms *gate.Terms) (grounds, *verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := grounds{terms: terms, session: r.session, signIn: r.connection.SignIn(), lists: map[*schemas.ListKind]*list{}}
	for kind, state := range r.lists {
		if state.list != nil {
			now.lists[kind] = state.list
		}
	}
	return now, r.verdict
}

// judge returns a verdict on today's grounds, which is nil before the handshake.
func (r *relay) judge(terms *gate.Terms) *verdict {
	r.judging.Lock()
	defer r.judging.Unlock()
	now, last := r.grounds(terms)
	if now.session == nil || last != nil && last.equal(now) && !last.isDue() {
		return last
	}
	var lists []*mcp.List
	for _, kind := range schemas.ListKinds {
		if l := now.lists[kind]; l != nil {
			lists = append(lists, l.List)
		}
	}
	v := newVerdict(now, r.gate.Screen(r.life, terms, now.session, lists), last)
	r.tellNews(v, last)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verdict = v
	return v
}

func (v *verdict) isDue() bool { return v.retry > 0 && time.Since(v.reached) > v.retry }

func newVerdict(now grounds, ruling *gate.Ruling, last *verdict) *verdict {
	v := &verdict{grounds: now, ruling: ruling, parts: map[part][]engine.Refusal{}, shown: map[*schemas.ListKind]digest{}, reached: time.Now()}
	for _, refusal := range ruling.Refusals {
		if refusal.Part == "" {
			v.whole = append(v.whole, refusal)
		} else {
			at := part{of: refusal.Part, name: refusal.Name}
			v.parts[at] = append(v.parts[at], refusal)
		}
		if refusal.Unsettled {
			v.retry = firstRetry
		}
	}
	if v.retry > 0 && last != nil && last.equal(now) {
		v.retry = min(2*last.retry, longestRetry)
	}
	for kind, l := range now.lists {
		v.shown[kind] = v.digestOf(l)
	}
	return v
}

// digestOf does not depend on the entries' order, which some servers change on every listing.
func (v *verdict) digestOf(l *list) digest {
	var texts []string
	for _, entry := range l.Entries {
		if len(v.refusals(l.Kind, entry.Name)) == 0 {
			texts = append(texts, entry.JSON)
		}
	}
	slices.Sort(texts)
	hash := sha256.New()
	for _, text := range texts {
		_, _ = io.WriteString(hash, text)
	}
	return digest(hash.Sum(nil))
}

// tellNews says on standard error what is withheld now and was not before.
func (r *relay) tellNews(v, last *verdict) {
	known := map[engine.Refusal]bool{}
	if last != nil {
		for _, refusal := range last.ruling.Refusals {
			known[refusal] = true
		}
	}
	for _, refusal := range v.ruling.Refusals {
		if known[refusal] || r.life.Err() != nil {
			continue
		}
		what := refusal.Name
		switch {
		case refusal.Part == "":
			what = "everything"
		case what == "":
			what = "its " + refusal.Part
		}
		refusal.Detail = r.connection.Redact(refusal.Detail)
		r.journal.tell("%s %.200s: %s", r.journal.verb("withholds", "would withhold"), what, explained(refusal))
		if refusal.Part == "" && refusal.Finding != "" && last != nil && last.terms != v.terms {
			r.journal.tell("if another launch or release has just been approved, restart the server")
		}
	}
}

// largeTraffic is how many bytes leave garbage that is worth giving back.
const largeTraffic = 2 << 20

// watch keeps the verdict current while the host is silent, and tells the host when that changes what it may see.
func (r *relay) watch() {
	ticks := time.NewTicker(watchInterval)
	defer ticks.Stop()
	var last *verdict
	var traffic, tidied int64
	for {
		select {
		case <-r.life.Done():
			return
		case <-ticks.C:
		}
		v := r.judge(r.gate.Terms(r.life))
		passed := r.traffic.Load()
		if (v != last || passed == traffic && passed-tidied > largeTraffic && !r.owesHost()) && r.Tidy != nil {
			r.Tidy()
			tidied = passed
		}
		last, traffic = v, passed
		r.keepSubscriptions()
		if r.Observe {
			continue
		}
		for _, kind := range r.changedLists() {
			r.announce(kind)
		}
	}
}

// changedLists returns those of which the host has been shown something else than it would be now, one for each notification.
func (r *relay) changedLists() (kinds []*schemas.ListKind) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, kind := range schemas.ListKinds {
		state := r.lists[kind]
		if state.told == nil || state.serving > 0 || kind.Changed == "" || *state.told == r.verdict.shown[kind] {
			continue
		}
		state.told = new(r.verdict.shown[kind])
		kinds = append(kinds, kind)
	}
	return slices.CompactFunc(kinds, func(a, b *schemas.ListKind) bool { return a.Changed == b.Changed })
}

// announce tells the host that a list has changed. A stateless host hears only what it has subscribed to.
func (r *relay) announce(kind *schemas.ListKind) {
	method := mcpgo.MCPMethod(kind.Changed)
	if session, _ := r.sessions(); !session.IsStateless() {
		r.toHost(mcp.Notification(method, nil).Text)
		return
	}
	for _, x := range r.openRequests() {
		if x.request.Method == mcpgo.MethodSubscriptionsListen && gjson.Get(x.request.Params, "notifications."+kind.Capability+"ListChanged").Bool() {
			r.toHost(mcp.Notification(method, map[string]any{mcpgo.MetaKeySubscriptionID: json.RawMessage(x.request.ID)}).Text)
		}
	}
}
