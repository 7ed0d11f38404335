package authoring

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// example is rule.#Example.
type example struct {
	Live           json.RawMessage  `json:"live"`
	Declared       json.RawMessage  `json:"declared"`
	Approved       json.RawMessage  `json:"approved"`
	Launch         *schemas.Launch  `json:"launch"`
	ApprovedLaunch *schemas.Launch  `json:"approvedLaunch"`
	Locked         bool             `json:"locked"`
	Host           *schemas.Host    `json:"host"`
	Want           []map[string]any `json:"want"`
}

// Test runs a rule's examples through the collectors and the engine, and returns what went wrong.
func Test(ctx context.Context, bundle *engine.Bundle, rule engine.Rule) (failures []error) {
	for fires, group := range map[bool]string{true: "`fires`", false: "`quiet`"} {
		if !slices.ContainsFunc(rule.Examples, func(e engine.Example) bool { return e.Fires == fires }) {
			failures = append(failures, errors.New("it has no example under "+group))
		}
	}
	slices.SortFunc(failures, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	for _, e := range rule.Examples {
		if err := run(ctx, bundle, rule, e); err != nil {
			failures = append(failures, fmt.Errorf("example %q: %w", e.Title, err))
		}
	}
	return failures
}

func run(ctx context.Context, bundle *engine.Bundle, rule engine.Rule, written engine.Example) error {
	var e example
	if err := schemas.Unmarshal("the example", written.JSON, &e); err != nil {
		return err
	}
	target := e.target(ctx)
	report, err := bundle.Eval(ctx, &schemas.Facts{Version: schemas.FactsVersion, Targets: []schemas.Target{target}}, engine.Options{})
	if err != nil {
		return err
	}
	checks := report.Targets[0].Checks
	i := slices.IndexFunc(checks, func(c engine.Check) bool { return c.ID == rule.Check })
	if i < 0 {
		return errors.New("it describes the wrong kind of target: host and canary rules need `host`, and no others take it")
	}
	findings := slices.DeleteFunc(checks[i].Findings, func(f engine.Finding) bool { return f.Rule != rule.ID })
	items, _ := bundle.Items(target, rule.ID)
	if checks[i].Verdict == engine.Error || checks[i].Verdict == engine.Skip && (written.Fires || len(items) == 0 || e.Host != nil) {
		return fmt.Errorf("it could not be judged: %s", checks[i].Reason)
	}
	if len(items) == 0 && !written.Fires && e.Approved == nil && e.Declared == nil {
		if all, _ := bundle.Items(target, rule.Item); len(all) == 0 {
			return fmt.Errorf("it has no %s, so any rule would be quiet on it", rule.Item)
		}
	}
	want := e.Want
	if want == nil && written.Fires {
		if len(findings) > 0 {
			return nil
		}
		want = []map[string]any{{"rule": rule.ID}}
	}
	if len(want) > 0 != written.Fires {
		return errors.New("`want` must list findings under `fires`, and none under `quiet`")
	}
	if diff := cmp.Diff(append([]map[string]any{}, want...), project(findings, want)); diff != "" {
		// go-cmp varies its spaces on purpose.
		return fmt.Errorf("the findings differ (-want +got); the rule was shown %d items\n%s", len(items), strings.NewReplacer("\u00a0", " ", "\t", "  ").Replace(diff))
	}
	return nil
}

// project keeps of each finding the keys that its expectation gives.
func project(findings []engine.Finding, want []map[string]any) []map[string]any {
	got := make([]map[string]any, len(findings))
	for i, f := range findings {
		var whole map[string]any
		text, _ := json.Marshal(f)
		_ = json.Unmarshal(text, &whole) // It was just written.
		if i >= len(want) {
			got[i] = map[string]any{"subject": f.Subject, "path": f.Path, "message": f.Message}
			continue
		}
		got[i] = map[string]any{}
		for key := range want[i] {
			got[i][key] = whole[key]
		}
	}
	return got
}

var references = regexp.MustCompile(`\$\{[^}]+\}`)

// target builds the facts that the example describes. Nothing in it is started or contacted.
func (e example) target(ctx context.Context) schemas.Target {
	if e.Host != nil {
		return schemas.Target{Name: "example", Host: e.Host}
	}
	files := map[string][]byte{"live": e.Live, "declared": e.Declared, "approved": e.Approved}
	collect := func(s collectors.Server) *schemas.Server {
		s.Entry = collectors.Entry{Untrusted: true, References: references, Open: func(name string) (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(files[name])), nil
		}}
		return new(collectors.Collector).Server(ctx, s).Server
	}
	server := collect(collectors.Server{Live: "live", Declared: "declared"})
	target := schemas.Target{Name: "example", Server: server}
	for name, surface := range map[string]*schemas.Surface{"live": &server.Live, "declared": &server.Declared, "approved": &server.Approved} {
		if files[name] == nil {
			*surface = schemas.Surface{State: schemas.Absent, Reason: "the example has no `" + name + "`"}
		}
	}
	if e.Approved != nil {
		server.Approved = firstApproval(collect(collectors.Server{Live: "approved"}).Live)
	} else if e.Locked {
		server.Approved.State = schemas.Unlisted
	}
	if e.Launch != nil {
		server.Launch, target.Origin = collect(collectors.Server{Launch: *e.Launch}).Launch, schemas.Location{Source: "launch"}
	}
	if e.ApprovedLaunch != nil {
		text, _ := schemas.Marshal(collect(collectors.Server{Launch: *e.ApprovedLaunch}).Launch)
		server.Approved.Launch = schemas.Definition{JSON: string(text), Version: 1}
	}
	return target
}

func firstApproval(s schemas.Surface) schemas.Surface {
	if s.Instructions.JSON != "" {
		s.Instructions.Version = 1
	}
	for _, list := range []*schemas.List{s.Tools, s.Resources, s.Templates, s.Prompts} {
		for i := 0; list != nil && i < len(list.Items); i++ {
			list.Items[i].Version = 1
		}
	}
	return s
}
