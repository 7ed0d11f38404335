package guard

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/engine"
)

// A verdict that is unsettled is sought again after a pause, which grows for as long as it stays so.
const (
	firstRetry   = 2 * time.Second
	longestRetry = 10 * time.Minute
)

// grounds are all that a verdict depends on. A list is nil until it has been needed.
type grounds struct {
	terms     *gate.Terms
	handshake *handshake
	signIn    string
	lists     [len(kinds)]*list
}

// verdict is the gate's ruling, arranged for looking things up. It never changes.
type verdict struct {
	grounds
	ruling *gate.Ruling
	// whole holds the refusals of the whole server, and parts the others.
	whole []engine.Refusal
	parts map[part][]engine.Refusal
	// shown holds a digest of the entries that pass, for each list.
	shown [len(kinds)]digest

	// retry is how long after it was reached it is sought again, or 0 if it is settled.
	reached time.Time
	retry   time.Duration
}

// part is a list's method and the name that the gate has for an entry, or else the instructions or serverInfo.
type part struct{ of, name string }

type digest [sha256.Size]byte

// refusals returns why a part is withheld. The name is as the server wrote it.
func (v *verdict) refusals(of, name string) []engine.Refusal {
	for _, k := range kinds {
		if k.method == of {
			name = v.nameOf(k, name)
		}
	}
	return slices.Concat(v.parts[part{of: of, name: name}], v.whole)
}

// nameOf returns the gate's name for an entry, in which credentials are masked. It is "" for one that is not listed.
func (v *verdict) nameOf(k *kind, written string) string {
	l, names := v.lists[k.index], v.ruling.Names[k.method]
	if l == nil || len(l.named[written]) == 0 || v.ruling.Unread {
		return ""
	}
	return names[l.named[written][0]]
}

// verdictFor returns a verdict on fresh lists of the kinds that a request needs.
func (r *relay) verdictFor(x *exchange, anew bool, needed ...*kind) (*verdict, error) {
	if _, err := r.awaitHandshake(x); err != nil {
		return nil, err
	}
	terms := r.gate.Terms(r.life)
	for _, k := range needed {
		if err := r.refresh(x, k, terms, anew); err != nil {
			return nil, fmt.Errorf("%s: %w", k.method, err)
		}
	}
	// The judging of another list holds up nothing.
	now, v := r.standing(terms)
	isCurrent := v != nil && v.terms == terms && v.handshake == now.handshake && v.signIn == now.signIn
	for _, k := range needed {
		isCurrent = isCurrent && v.lists[k.index] == now.lists[k.index]
	}
	if isCurrent {
		return v, nil
	}
	return r.judge(terms), nil
}

// standing returns today's grounds, and the latest verdict.
func (r *relay) standing(terms *gate.Terms) (grounds, *verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := grounds{terms: terms, handshake: r.handshake, signIn: r.connection.SignIn()}
	for i := range r.shelves {
		now.lists[i] = r.shelves[i].list
	}
	return now, r.verdict
}

// judge returns a verdict on today's grounds, which is nil before the handshake.
func (r *relay) judge(terms *gate.Terms) *verdict {
	r.judging.Lock()
	defer r.judging.Unlock()
	now, last := r.standing(terms)
	if now.handshake == nil || last != nil && last.grounds == now && !last.isDue() {
		return last
	}
	results := map[string]string{now.handshake.method: now.handshake.result}
	for _, k := range kinds {
		if l := now.lists[k.index]; l != nil {
			results[k.method] = l.whole(k)
		}
	}
	v := newVerdict(now, r.gate.Screen(r.life, terms, now.handshake.client, results), last)
	r.tellNews(v, last)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verdict = v
	return v
}

func (v *verdict) isDue() bool { return v.retry > 0 && time.Since(v.reached) > v.retry }

func newVerdict(now grounds, ruling *gate.Ruling, last *verdict) *verdict {
	v := &verdict{grounds: now, ruling: ruling, parts: map[part][]engine.Refusal{}, reached: time.Now()}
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
	if v.retry > 0 && last != nil && last.grounds == now {
		v.retry = min(2*last.retry, longestRetry)
	}
	for _, k := range kinds {
		if l := now.lists[k.index]; l != nil {
			v.shown[k.index] = v.digestOf(k, l)
		}
	}
	return v
}

// digestOf does not depend on the entries' order, which some servers change on every listing.
func (v *verdict) digestOf(k *kind, l *list) digest {
	var texts []string
	for _, entry := range l.entries {
		if len(v.refusals(k.method, entry.Name)) == 0 {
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

// watch keeps the verdict current while the host is silent, and tells the host when that changes what it may see.
func (r *relay) watch() {
	ticks := time.NewTicker(watchInterval)
	defer ticks.Stop()
	var last *verdict
	for {
		select {
		case <-r.life.Done():
			return
		case <-ticks.C:
		}
		v := r.judge(r.gate.Terms(r.life))
		if v != last && r.Judged != nil {
			r.Judged()
		}
		last = v
		if r.Observe {
			continue
		}
		for _, group := range r.changedGroups() {
			r.announce(group)
		}
	}
}

// changedGroups returns the lists of which the host has been shown something else than it would be now.
func (r *relay) changedGroups() (groups []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, k := range kinds {
		s := &r.shelves[k.index]
		if s.told == nil || s.serving > 0 || k.group == "" || *s.told == r.verdict.shown[k.index] {
			continue
		}
		s.told = new(r.verdict.shown[k.index])
		groups = append(groups, k.group)
	}
	return slices.Compact(groups)
}

// announce tells the host that a list has changed. A stateless host hears only what it has subscribed to.
func (r *relay) announce(group string) {
	opening := `{"jsonrpc":"2.0","method":"notifications/` + group + `/list_changed"`
	if h, _ := r.session(); h.method == methodInitialize {
		r.toHost(opening + "}")
		return
	}
	for _, x := range r.openForHost() {
		if x.request.Method == methodListen && gjson.Get(x.request.Params, "notifications."+group+"ListChanged").Bool() {
			r.toHost(opening + `,"params":{"_meta":` + object(member{keySubscription, x.request.ID}) + "}}")
		}
	}
}
