package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"github.com/go-json-experiment/json"

	"mcppol.dev/mcppol/engine/internal/item"
)

// Restore returns what [Load] would, but for the examples. It returns nil unless the snapshot is of exactly this tree.
func Restore(text []byte, tree Tree) *Policy {
	checksum := make(chan string, 1)
	go func() { checksum <- tree.checksum() }()
	var s snapshot
	if err := json.Unmarshal(text, &s); err != nil || s.Checksum != <-checksum {
		return nil
	}
	r := &restorer{ctx: cuecontext.New(), digest: s.Digest, questions: map[string]*question{}}
	restored := &Policy{Digest: s.Digest}
	for _, saved := range s.Checks {
		restored.Checks = append(restored.Checks, r.check(saved))
	}
	go compileConditions(restored.Checks)
	return restored
}

type restorer struct {
	ctx    *cue.Context
	digest string
	// questions lets the rules that ask the same share its answers.
	questions map[string]*question
}

func (r *restorer) check(saved savedCheck) *Check {
	check := &Check{ID: saved.ID, Summary: saved.Summary, At: saved.At}
	for name, group := range check.groups() {
		for _, rule := range saved.Groups[name] {
			*group = append(*group, r.rule(rule))
		}
	}
	check.Of = check.Rules[0].Kind.Of
	return check
}

func (r *restorer) rule(saved savedRule) *Rule {
	rule := &Rule{
		ID: saved.ID, Kind: item.KindNamed(saved.Item), At: saved.At, Traits: saved.Traits,
		Needs: saved.Needs, Touches: saved.Touches, SeesAbsent: saved.SeesAbsent,
		given: r.question(saved.Given), when: r.question(saved.When), hits: r.question(saved.Hits),
		constant: saved.Constant, copied: map[string]*copied{},
	}
	rule.origin = func() string { return fmt.Sprint(rule.ID, rule.At, r.digest) }
	if saved.Hits != nil {
		rule.computed = saved.Hits.Fields
	}
	for name, source := range saved.Copied {
		rule.copied[name] = &copied{path: strings.Split(source.Path, "."), whole: readsOf(source.Whole)}
	}
	return rule
}

func (r *restorer) question(saved *savedQuestion) *question {
	if saved == nil {
		return nil
	}
	key := strings.Join(slices.Concat(saved.Fields, saved.Reads), " ") + "\n" + saved.CUE
	if r.questions[key] == nil {
		compile := func() cue.Value { return field(r.ctx.CompileString(saved.CUE), excerptRoot) }
		r.questions[key] = &question{reads: readsOf(saved.Reads), value: sync.OnceValue(compile), excerpt: saved.CUE}
	}
	return r.questions[key]
}

// compileConditions uses an idle core for the questions that are asked of every server.
func compileConditions(checks []*Check) {
	for _, c := range checks {
		for _, rule := range slices.Concat(c.Errors, c.Skips, c.Rules, c.Compared, c.Unvouched, c.Notes) {
			if rule.Kind.Whole && c.Of == item.Servers {
				cmp.Or(rule.given, rule.when).value()
			}
		}
	}
}
