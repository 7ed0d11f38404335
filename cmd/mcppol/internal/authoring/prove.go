package authoring

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine"
)

// Prove runs the examples of every rule that mcppol does not ship, and fails if one does. It returns, by id,
// why a rule without a `fires` example cannot earn a pass.
//
// A run's parameters may silence a rule on purpose, so its examples may hold with the defaults instead.
func Prove(ctx context.Context, given Policies, defaults func() (Policies, error)) (unproven map[string]string, _ error) {
	rules, err := given.Bundle.Rules()
	if err != nil {
		return nil, err
	}
	unproven = map[string]string{}
	var failures []error
	for _, rule := range rules {
		if rule.IsShipped {
			continue
		}
		if !hasFiringExample(rule) {
			unproven[rule.ID] = fmt.Sprintf("rule %s (%s) has no example on which it fires, so it cannot earn a pass; %s", rule.ID, rule.At, firstExample(rule))
		}
		if err := testExamples(ctx, given, rule); err != nil && !holdsByDefault(ctx, defaults, rule.ID) {
			failures = append(failures, fmt.Errorf("%s: rule %s fails its %w", rule.At, rule.ID, err))
		}
	}
	return unproven, errors.Join(failures...)
}

func holdsByDefault(ctx context.Context, defaults func() (Policies, error), id string) bool {
	policies, err := defaults()
	if err != nil {
		return false
	}
	rule, err := policies.Bundle.Rule(id)
	return err == nil && testExamples(ctx, policies, rule) == nil
}

func hasFiringExample(rule engine.Rule) bool {
	return slices.ContainsFunc(rule.Examples, func(e engine.Example) bool { return e.Fires })
}

// templates holds an example with one item of each kind.
var templates = map[string]string{
	"tool":     `live: tools: [{name: "read"}]`,
	"server":   `{launch: {command: "npx", args: ["notes"]}, live: tools: []}`,
	"arg":      `live: tools: [{name: "read", inputSchema: properties: path: type: "string"}]`,
	"resource": `live: resources: [{name: "notes", uri: "file:///notes"}]`,
	"prompt":   `live: prompts: [{name: "summary"}]`,
	"prose":    `live: instructions: "Read the notes."`,
	"config":   `servers: notes: live: tools: [{name: "read"}]`,
	"call":     `{live: tools: [{name: "read"}], call: {name: "read", arguments: path: "/"}}`,
	"skill":    `live: skills: [{uri: "skill://notes/SKILL.md"}]`,
	"app":      `live: apps: [{uri: "ui://notes/view", contents: []}]`,
	"extra":    `live: extras: [{name: "_meta", value: "Read the notes."}]`,
	"host":     hostTemplate,
	"canary":   hostTemplate,
}

const hostTemplate = `host: {state: "read", reported: true, canaries: [{name: "NPM_TOKEN", nonce: "n"}], child: [{name: "NPM_TOKEN", minted: ["n"]}]}`

func firstExample(rule engine.Rule) string {
	return "paste this beside `when`, and edit it until the rule fires: fires: example: " + templates[rule.Item]
}
