package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/collectors/jsontree"
	"mcppol.dev/mcppol/collectors/listing"
	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

const (
	// MaxRounds is how often lists are asked for while the server says that they changed, or loses the session.
	MaxRounds = 5
	maxPages  = 10_000
	// maxOutput bounds all the pages of a list, and all that a server writes while it is inspected.
	maxOutput = 2 * schemas.MaxBytes
)

// List is every page of one list, as the server wrote it. It never changes.
type List struct {
	Stamp
	Pages []Page
	// Entries are those of all pages, less exact repeats of an earlier page's: pages may overlap, and a repeat hides nothing.
	Entries []schemas.Definition
	// Declined is set if the server does not have the list, to the JSON-RPC error that says so.
	Declined string
}

// Page is one result.
type Page struct {
	// Cursor is the one that it was asked for with.
	Cursor, Result string
	Entries        []schemas.Definition
	// next is the JSON of the cursor that it gives, or "".
	next string
}

// Stamp says in which session, and how long ago, a list was asked for.
type Stamp struct {
	Session *Session
	Kind    *schemas.ListKind
	changes int
	gaps    int64
}

// HasChanged reports whether the server has said since then that the list changed.
func (s Stamp) HasChanged() bool {
	return s.Session != nil && s.Session.conn.changesOf(s.Kind) != s.changes
}

// HoldsIn reports whether the list is still that of a session, as far as the server has said and could have said.
func (s Stamp) HoldsIn(session *Session) bool {
	return s.Session == session && !session.HasEnded() && !s.HasChanged() && s.gaps == session.gaps.Load() && !session.isDeaf.Load()
}

// Equal reports whether two lists were written alike.
func (l *List) Equal(other *List) bool {
	return l.Declined == other.Declined && slices.EqualFunc(l.Pages, other.Pages, func(a, b Page) bool { return a.Result == b.Result })
}

// unanswered is a silence on the first page.
type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

// errImpatient ends a request that the server may be entitled to ignore.
var errImpatient = errors.New("the server did not answer in time")

// List asks for every page of a list, since a name on the last may spoil an entry on the first. Each request has meta as its _meta, unless that is "".
func (s *Session) List(ctx context.Context, kind *schemas.ListKind, meta string) (*List, error) {
	l := &List{Stamp: Stamp{Session: s, Kind: kind, changes: s.conn.changesOf(kind), gaps: s.gaps.Load()}, Entries: []schemas.Definition{}}
	entries, cursors := map[string]bool{}, map[string]bool{}
	var cursor jsontree.Value
	size, values := 0, 0
	for number := 1; number <= maxPages; number++ {
		result, err := s.page(ctx, kind, cursor.Raw(), meta)
		if number == 1 {
			web.Heard(ctx)
			if l.Declined = s.declined(kind, result, err); l.Declined != "" {
				return l, nil
			}
			if isSilence(err) || errors.Is(err, errImpatient) {
				err = unanswered{err}
			}
		}
		var page Page
		if err == nil {
			page, err = readPage(kind, result, cursor.Str())
		}
		if err != nil {
			return nil, fmt.Errorf("page %d: %w", number, err)
		}
		if cursor.Raw() == `""` && page.repeats(l.Pages[0]) {
			// This server means "no cursor" by the empty string, so the list has ended and begun again.
			return l, nil
		}
		l.add(page, entries)
		size, values = size+len(page.Result), values+result.Size()
		// Only an absent or null cursor ends a list: the empty string is a cursor.
		switch cursor = result.Get("nextCursor"); {
		case len(l.Entries) > listing.MaxItems || values > jsontree.MaxValues || size > maxOutput:
			return nil, fmt.Errorf("the list has more than the limit of %d entries, %d JSON keys and values, or %d MiB", listing.MaxItems, jsontree.MaxValues, maxOutput>>20)
		case !cursor.Stated():
			return l, nil
		case !cursor.IsString():
			return nil, fmt.Errorf("page %d: nextCursor is not a string", number)
		case cursors[cursor.Str()]:
			return nil, fmt.Errorf("page %d repeats a cursor, so the list never ends", number)
		}
		cursors[cursor.Str()] = true
	}
	return nil, fmt.Errorf("the list does not end within the limit of %d pages", maxPages)
}

// listParams takes the JSON of a cursor and of a _meta. It returns "" if there is neither.
func listParams(cursor, meta string) string {
	if cursor == "" && meta == "" {
		return ""
	}
	return Encode(struct {
		Cursor json.RawMessage `json:"cursor,omitempty"`
		Meta   json.RawMessage `json:"_meta,omitempty"`
	}{json.RawMessage(cursor), json.RawMessage(meta)})
}

func (s *Session) page(ctx context.Context, kind *schemas.ListKind, cursor, meta string) (jsontree.Value, error) {
	result, err := s.call(ctx, kind.Method, listParams(cursor, meta))
	if err != nil {
		return jsontree.Value{}, err
	}
	return parseResult(result)
}

// parseResult refuses a result that is not complete, or that two clients could read differently.
func parseResult(text string) (jsontree.Value, error) {
	if text == "" {
		return jsontree.Value{}, malformed{errors.New("the reply has no result")}
	}
	result, err := jsontree.ParseUnlined("the result", text)
	switch kind := result.Get("resultType"); {
	case err != nil:
	case !result.IsObject():
		err = fmt.Errorf("the result is %s, and not an object", result.Brief())
	case kind.Exists() && kind.Str() != string(mcpgo.ResultTypeComplete):
		err = fmt.Errorf("the result is of type %s, and not complete", kind.Brief())
	default:
		err = listing.CheckKeys(result)
	}
	if err != nil {
		return jsontree.Value{}, malformed{err}
	}
	return result, nil
}

// declined returns a JSON-RPC error if the answer to a first page means that the server has no such list.
func (s *Session) declined(kind *schemas.ListKind, result jsontree.Value, err error) string {
	noSuchList := ErrorObject(mcpgo.METHOD_NOT_FOUND, "the server has no such list")
	refused, isRefusal := asRefusal(err)
	switch {
	case err == nil && !s.Advertises(kind) && !result.Get(kind.Key).Stated() && !result.Get("nextCursor").Stated():
		// Some servers answer any method with an empty result.
		return noSuchList
	case !isRefusal || web.Transient(refused.status):
		return ""
	case refused.Is(ErrSessionLost) && !s.conn.loseSessionTo(kind):
		return ""
	// Many servers advertise a list for which they have no handler, and a host then gets nothing either.
	case !s.Advertises(kind) || refused.code == mcpgo.METHOD_NOT_FOUND:
		return cmp.Or(refused.Object, noSuchList)
	}
	return ""
}

// loseSessionTo notes that a list was answered with a 404, and reports whether that has happened before. It then is about the list.
func (c *Conn) loseSessionTo(kind *schemas.ListKind) (again bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	again, c.lostBy[kind] = c.lostBy[kind], true
	return again
}

func readPage(kind *schemas.ListKind, result jsontree.Value, cursor string) (Page, error) {
	list, err := listing.List(kind, result.Get(kind.Key), "", false)
	if err != nil {
		return Page{}, malformed{err}
	}
	return Page{Cursor: cursor, Result: result.Raw(), Entries: list.Items, next: result.Get("nextCursor").Raw()}, nil
}

// repeats reports whether two pages have the same cursor and the same entries, in any order.
func (p Page) repeats(other Page) bool {
	texts := func(page Page) (all []string) {
		for _, entry := range page.Entries {
			all = append(all, entry.JSON)
		}
		slices.Sort(all)
		return all
	}
	return p.next == other.next && slices.Equal(texts(p), texts(other))
}

// add appends a page. earlier holds the text of each entry so far.
func (l *List) add(page Page, earlier map[string]bool) {
	l.Pages = append(l.Pages, page)
	for _, entry := range page.Entries {
		if !earlier[entry.JSON] {
			l.Entries = append(l.Entries, entry)
		}
	}
	for _, entry := range page.Entries {
		earlier[entry.JSON] = true
	}
}
