package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
)

// catalogueFlags say whose rules to describe.
type catalogueFlags struct{ request gate.Request }

func (c *catalogueFlags) register(cmd *cobra.Command) {
	registerPolicies(cmd, &c.request.Policies)
	cmd.Flags().StringArrayVar(&c.request.Configs, "config", nil, "add the policies of this config `file` (default ./mcppol.cue)")
	cmd.Flags().BoolVar(&c.request.Trust, "trust-config", false, "let the config fetch its bundles")
}

// rules returns those that a run here would have.
func (a *app) rules(ctx context.Context, flags *catalogueFlags) ([]engine.Rule, error) {
	request := flags.request
	request.Logger = a.logger
	request.Policies.UsesCache = true
	found := config.Defaults()
	if len(request.Configs) > 0 || len(found) != 1 {
		return gate.Rules(ctx, request)
	}
	withDefault := request
	withDefault.Configs = found
	rules, err := gate.Rules(ctx, withDefault)
	if err == nil {
		return rules, nil
	}
	// Nobody named this config, so it does not keep the other rules from being described.
	rules, ownErr := gate.Rules(ctx, request)
	if ownErr == nil {
		a.logger.Warn("the policies of "+found[0]+" are left out", "because", err)
	}
	return rules, ownErr
}

func (a *app) policyList() *cobra.Command {
	var flags catalogueFlags
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the rules",
		Example: "  mcppol policy list --policy hardening",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			rules, err := a.rules(cmd.Context(), &flags)
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for i, r := range rules {
				if i == 0 || r.Check != rules[i-1].Check {
					fmt.Fprintln(table, strings.TrimSpace(r.Check+"  "+render.Line(r.CheckSummary)))
				}
				fmt.Fprintf(table, "  %s\t%s\t%s\n", r.ID, r.Severity, render.Line(r.Summary))
			}
			return table.Flush()
		},
	}
	flags.register(cmd)
	return cmd
}

// packRules returns the built-in rules and those of every shipped pack, which can be read about without opting in.
func (a *app) packRules(ctx context.Context) ([]engine.Rule, error) {
	packs := slices.Sorted(maps.Keys(policies.Packs()))
	return gate.Rules(ctx, gate.Request{Policies: gate.PolicyRequest{Names: packs}, Logger: a.logger})
}

func (a *app) explain() *cobra.Command {
	var flags catalogueFlags
	cmd := &cobra.Command{
		Use:     "explain RULE",
		Short:   "Describe a rule: its risk, its remedy and its examples",
		Example: "  mcppol explain hint-loosened\n  mcppol explain free-form-command --policy ./policy",
		Args:    withUsage(cobra.ExactArgs(1)),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
			rules, _ := a.packRules(cmd.Context())
			for _, r := range rules {
				ids = append(ids, r.ID)
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			own, ownErr := a.rules(cmd.Context(), &flags)
			shipped, shippedErr := a.packRules(cmd.Context())
			if err := errors.Join(ownErr, shippedErr); err != nil {
				return err
			}
			// The user's own rules come first, since one may share an id with a pack.
			rule, err := gate.FindRule(slices.Concat(own, shipped), args[0])
			if err != nil {
				return err
			}
			a.describe(rule)
			return nil
		},
	}
	flags.register(cmd)
	return cmd
}

func (a *app) describe(r engine.Rule) {
	fmt.Fprintf(a.stdout, "%s (%s, in %s, over each %s)\n", r.ID, r.Severity, r.Check, r.Item)
	fmt.Fprintf(a.stdout, "%s\n\n%s\n", render.Line(r.At.String()), render.Line(strings.TrimSpace(r.Summary+" "+r.Details)))
	if r.WarnUntil != "" {
		fmt.Fprintf(a.stdout, "\nIt only warns until %s.\n", r.WarnUntil)
	}
	if r.Remedy != "" {
		fmt.Fprintf(a.stdout, "\nfix: %s\n", render.Line(r.Remedy))
	}
	for _, example := range r.Examples {
		a.describeExample(example)
	}
}

func (a *app) describeExample(example engine.Example) {
	outcome := "quiet on"
	if example.Fires {
		outcome = "fires on"
	}
	fmt.Fprintf(a.stdout, "\n%s: %s\n", outcome, render.Line(example.Title))
	var sides map[string]jsontext.Value
	_ = json.Unmarshal(example.JSON, &sides) // `policy test` is what reports an example that is no struct.
	delete(sides, "want")
	for _, side := range slices.Sorted(maps.Keys(sides)) {
		text := sides[side]
		_ = text.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // It was just read as JSON.
		fmt.Fprintf(a.stdout, "  %-9s %s\n", side, render.Line(string(text)))
	}
}
