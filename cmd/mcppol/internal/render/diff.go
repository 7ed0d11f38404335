package render

import (
	"regexp"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
	"github.com/tidwall/gjson"
)

var word = regexp.MustCompile(`(?s)[\pL\pN_]+|.`)

// context is how many words and spaces of unchanged text stay on each side of a change.
const context = 12

// wordDiff marks what was removed and added, word by word.
func wordDiff(before, after string, full bool) (spans []span) {
	// The library compares runes, so each distinct word becomes one, above the surrogates.
	const firstCode = 0xe000
	codes, words := map[string]rune{}, []string{}
	encode := func(text string) (runes []rune) {
		for _, w := range word.FindAllString(text, -1) {
			if codes[w] == 0 {
				codes[w], words = firstCode+rune(len(words)), append(words, w) //nolint:gosec // Checked below.
			}
			runes = append(runes, codes[w])
		}
		return runes
	}
	was, is := encode(before), encode(after)
	if len(was)+len(is) > 50_000 {
		return []span{{"del", Line(shorten(before, limit(full, shortValue)))}, {"ins", Line(shorten(after, limit(full, longText)))}}
	}
	differ := diffmatchpatch.New()
	diffs := merged(differ.DiffMainRunes(was, is, false))
	for i, d := range diffs {
		var piece []string
		for _, code := range d.Text {
			piece = append(piece, words[code-firstCode])
		}
		if d.Type == diffmatchpatch.DiffEqual && !full {
			piece = elide(piece, i > 0, i < len(diffs)-1)
		}
		mark := map[diffmatchpatch.Operation]string{diffmatchpatch.DiffDelete: "del", diffmatchpatch.DiffInsert: "ins"}[d.Type]
		spans = append(spans, span{mark, Line(shorten(strings.Join(piece, ""), limit(full, longText)))})
	}
	return spans
}

// merged joins changes that only a word or so separates, which would otherwise read as confetti.
func merged(diffs []diffmatchpatch.Diff) (joined []diffmatchpatch.Diff) {
	var removed, added string
	flush := func() {
		for _, d := range []diffmatchpatch.Diff{{Type: diffmatchpatch.DiffDelete, Text: removed}, {Type: diffmatchpatch.DiffInsert, Text: added}} {
			if d.Text != "" {
				joined = append(joined, d)
			}
		}
		removed, added = "", ""
	}
	for i, d := range diffs {
		if d.Type == diffmatchpatch.DiffEqual && (i == 0 || i == len(diffs)-1 || len([]rune(d.Text)) > 3) {
			flush()
			joined = append(joined, d)
			continue
		}
		if d.Type != diffmatchpatch.DiffInsert {
			removed += d.Text
		}
		if d.Type != diffmatchpatch.DiffDelete {
			added += d.Text
		}
	}
	flush()
	return joined
}

func elide(words []string, keepStart, keepEnd bool) (kept []string) {
	if len(words) <= 2*context+2 {
		return words
	}
	if keepStart {
		kept = append(kept, words[:context]...)
	}
	if kept = append(kept, "…"); keepEnd {
		kept = append(kept, words[len(words)-context:]...)
	}
	return kept
}

// leafDiff lists the innermost differences between two values in canonical JSON.
func leafDiff(path string, before, after gjson.Result, full bool) (rows []row) {
	was, is := members(before, after), members(after, before)
	switch {
	case before.Raw == after.Raw:
		return nil
	case before.Type == gjson.String && after.Type == gjson.String:
		return []row{{Label: "diff", Spans: append(plain(path+": "), wordDiff(before.Str, after.Str, full)...)}}
	case was == nil || is == nil:
		spans := plain(strings.TrimPrefix(path+": ", ": "))
		for i, side := range []gjson.Result{before, after} {
			if side.Exists() {
				spans = append(spans, span{[]string{"del", "ins"}[i], Line(shortJSON(side, full))})
			}
		}
		return []row{{Label: "diff", Spans: spans}}
	}
	inner := func(name string) string { return strings.Trim(path+"."+name, ".") }
	for _, m := range is.order {
		rows = append(rows, leafDiff(inner(m.label), was.byKey[m.key], is.byKey[m.key], full)...)
	}
	for _, m := range was.order {
		if !is.byKey[m.key].Exists() {
			rows = append(rows, leafDiff(inner(m.label), was.byKey[m.key], gjson.Result{}, full)...)
		}
	}
	return rows
}

type memberSet struct {
	order []struct{ key, label string }
	byKey map[string]gjson.Result
}

// members keys an object by name and a list by position, or by value if the other list is of another length.
func members(v, other gjson.Result) *memberSet {
	if v.Type != gjson.JSON || v.IsArray() != other.IsArray() {
		return nil
	}
	set, byValue := &memberSet{byKey: map[string]gjson.Result{}}, v.IsArray() && v.Get("#").Int() != other.Get("#").Int()
	for name, value := range v.ForEach {
		key, label := name.String(), name.String()
		if byValue {
			key, label = value.Raw, ""
		}
		set.order, set.byKey[key] = append(set.order, struct{ key, label string }{key, label}), value
	}
	return set
}
