package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/schemas"
)

// Finding is one firing of a rule. An observation is a Finding without a severity.
type Finding struct {
	// ID is stable across runs and machines, and changes when either side's value does.
	ID       string `json:"id"`
	Rule     string `json:"rule"`
	Severity string `json:"severity,omitzero"`
	Subject  string `json:"subject"`
	Path     string `json:"path"`
	Message  string `json:"message"`
	// Change is "wider", "text", "undecided", "other", "narrower" or "equivalent", if the rule says.
	Change string `json:"change,omitzero"`
	// Expected and Actual are null where a side has nothing.
	Expected json.RawMessage `json:"expected"`
	Actual   json.RawMessage `json:"actual"`
	// Baseline is the side that Expected comes from: "declared" or "approved".
	Baseline   string           `json:"baseline,omitzero"`
	ExpectedAt schemas.Location `json:"expectedAt,omitzero"`
	ActualAt   schemas.Location `json:"actualAt,omitzero"`
	// Witness is a call that the live schema accepts and the other rejects.
	Witness json.RawMessage `json:"witness,omitzero"`
	Remedy  string          `json:"remedy,omitzero"`
	// Waiver excuses the finding. ExpiredWaiver once did.
	Waiver        *Waiver `json:"waiver,omitzero"`
	ExpiredWaiver *Waiver `json:"expiredWaiver,omitzero"`
}

// changes lists the kinds of change in the order in which a reviewer wants them.
var changes = []string{"wider", "text", "undecided", "", "other", "narrower", "equivalent"}

func worstFirst(a, b Finding) int {
	if order := cmp.Or(rank(b.Severity)-rank(a.Severity), slices.Index(changes, a.Change)-slices.Index(changes, b.Change)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message), cmp.Compare(a.ID, b.ID))
}

// finding completes what a rule said with both sides' values and where each was read.
func (j *judgement) finding(check *policy.Check, rule *policy.Rule, it item.Item, hit policy.Hit) (Finding, error) {
	f := Finding{
		Rule: rule.ID, Subject: it.Subject(), Path: it.Path(), Message: cmp.Or(hit.Text("message"), rule.Summary, rule.ID),
		Change: hit.Text("change"), Remedy: hit.Text("remedy"),
	}
	if hit["path"] != "" {
		f.Path = hit.Text("path")
	}
	var expected, actual string
	base := item.Live
	for _, name := range []string{"approved", "declared"} {
		if side := item.SideNamed[name]; rule.Compares == name || rule.Compares == "" && slices.Contains(rule.Touches, side) {
			f.Baseline, base = name, side
		}
	}
	if base != item.Live {
		expected, f.ExpectedAt = it.At(base, f.Path)
	}
	actual, f.ActualAt = it.At(item.Live, f.Path)
	expected, actual = cmp.Or(canonical(hit["expected"]), expected, "null"), cmp.Or(canonical(hit["actual"]), actual, "null")
	f.Expected, f.Actual = json.RawMessage(expected), json.RawMessage(actual)
	f.ID = fingerprint(append(it.Identity(base, f.Subject, expected, actual), j.target.Name, check.ID, rule.ID, f.Path))

	if witness := hit.Text("witness"); witness != "" {
		if witness[0] != '{' || !json.Valid([]byte(witness)) {
			return f, fmt.Errorf("%s: rule %q gave a witness that is not a JSON object", rule.At, rule.ID)
		}
		f.Witness = json.RawMessage(witness)
	}
	if !slices.Contains(changes, f.Change) {
		return f, fmt.Errorf("%s: rule %q gave the unknown change %q%s", rule.At, rule.ID, f.Change, policy.Suggest(f.Change, changes))
	}
	if rule.Severity == "" {
		return f, nil
	}
	f.Severity = j.terms.severity(rule)
	err := j.waive(j.target.Name, &f)
	return f, err
}

func canonical(value string) string {
	if value != "" {
		value, _ = schemas.Canonical(value) // CUE writes valid JSON.
	}
	return value
}

func fingerprint(parts []string) string {
	var text []byte
	for _, part := range parts {
		text = append(append(strconv.AppendInt(text, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}
