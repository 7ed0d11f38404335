package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

// A snapshot is what Load made of a tree, saved as JSON. Restoring one parses and evaluates no CUE: each question of a
// rule is compiled when it is first asked. Only the program that made a snapshot reads it, so it has no stable format.
type snapshot struct {
	// Checksum tells the tree from any other, and is quicker to compute than the policy's Digest.
	Checksum, Digest string
	Checks           []savedCheck
}

type savedCheck struct {
	ID, Summary string
	At          schemas.Location
	Groups      map[string][]savedRule
}

type savedRule struct {
	ID, Item          string
	At                schemas.Location
	Traits            Traits
	Needs, Touches    []item.Side
	SeesAbsent        bool
	Given, When, Hits *savedQuestion
	Constant          Hit                  `json:",omitempty"`
	Copied            map[string]savedCopy `json:",omitempty"`
}

type savedQuestion struct {
	// Fields are those of the rule that are asked for, and Reads those of the item.
	Fields, Reads []string
	CUE           string
}

type savedCopy struct {
	Path  string
	Whole []string
}

// Snapshot loads a tree that has only checks, and returns what [Restore] takes.
func Snapshot(tree Tree) ([]byte, error) {
	loaded, err := Load(tree, Options{})
	if err != nil {
		return nil, err
	}
	if len(loaded.Demands)+len(loaded.Params) > 0 {
		return nil, errors.New("a snapshot holds neither `enforce` nor `params`")
	}
	s := snapshot{Checksum: tree.checksum(), Digest: loaded.Digest}
	for _, check := range loaded.Checks {
		saved, err := check.save()
		if err != nil {
			return nil, err
		}
		s.Checks = append(s.Checks, saved)
	}
	text, err := json.Marshal(s, json.Deterministic(true), json.OmitZeroStructFields(true), jsontext.WithIndent("\t"))
	return append(text, '\n'), err
}

func (c *Check) save() (savedCheck, error) {
	saved := savedCheck{ID: c.ID, Summary: c.Summary, At: c.At, Groups: map[string][]savedRule{}}
	for name, group := range c.groups() {
		for _, r := range *group {
			rule, err := r.save(c.definedIn)
			if err != nil {
				return saved, fmt.Errorf("%s: rule %q: %w", r.At, r.ID, err)
			}
			saved.Groups[name] = append(saved.Groups[name], rule)
		}
	}
	return saved, nil
}

func (r *Rule) save(definedIn *pkg) (savedRule, error) {
	var problems []error
	ask := func(q *question, fields ...string) *savedQuestion {
		if q == nil {
			return nil
		}
		text, err := definedIn.excerpt(r, r.evaluatedWith(q, fields)...)
		problems = append(problems, err)
		return &savedQuestion{Fields: fields, Reads: q.reads.leaves(), CUE: text}
	}
	saved := savedRule{
		ID: r.ID, Item: r.Kind.Name, At: r.At, Traits: r.Traits,
		Needs: r.Needs, Touches: r.Touches, SeesAbsent: r.SeesAbsent,
		Given: ask(r.given, "given"), When: ask(r.when, "when"), Hits: ask(r.hits, r.computed...),
		Constant: r.constant, Copied: map[string]savedCopy{},
	}
	for name, source := range r.copied {
		saved.Copied[name] = savedCopy{Path: strings.Join(source.path, "."), Whole: source.whole.leaves()}
	}
	return saved, errors.Join(problems...)
}

// evaluatedWith returns the fields that belong in a question's excerpt. Where `when` and the hits read the same,
// as they do under `when: len(each) > 0`, one evaluation answers both.
func (r *Rule) evaluatedWith(q *question, fields []string) []string {
	if q == r.given || r.hits == nil || !r.hits.reads.equals(&r.when.reads) {
		return fields
	}
	return append([]string{"when"}, r.computed...)
}

func (t Tree) checksum() string {
	files, err := t.readAll()
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, t.Name, err)
	for _, file := range files {
		_, _ = fmt.Fprintln(sum, file.name, len(file.text))
		sum.Write(file.text)
	}
	return hex.EncodeToString(sum.Sum(nil))
}
