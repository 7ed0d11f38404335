package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
)

func (a *app) policyList() *cobra.Command {
	var names []string
	cmd := &cobra.Command{
		Use: "list", Short: "List the rules", Example: "  mcppol policy list --policy hardening", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			rules, err := a.rules(cmd.Context(), names)
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for i, r := range rules {
				if i == 0 || r.Check != rules[i-1].Check {
					fmt.Fprintln(table, r.Check)
				}
				fmt.Fprintf(table, "  %s\t%s\t%s\n", r.ID, r.Severity, render.Line(r.Summary))
			}
			if err != nil {
				return err
			}
			return table.Flush()
		},
	}
	registerPolicies(cmd, &names)
	return cmd
}

func (a *app) explain() *cobra.Command {
	var names []string
	// The shipped pack can be read about without opting in to it.
	withHardening := func() []string { return append(slices.Clip(names), "hardening") }
	cmd := &cobra.Command{
		Use: "explain RULE", Short: "Describe a rule: its risk, its remedy and its examples", Args: cobra.ExactArgs(1),
		Example: "  mcppol explain hint-loosened\n  mcppol explain free-form-command --policy ./policy",
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
			rules, _ := a.rules(cmd.Context(), []string{"hardening"})
			for _, r := range rules {
				ids = append(ids, r.ID)
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			loaded, err := a.policyLoader(nil, 0).load(cmd.Context(), withHardening(), nil)
			if err != nil {
				// The user's own rules may share an id with the pack.
				if loaded, err = a.policyLoader(nil, 0).load(cmd.Context(), names, nil); err != nil {
					return err
				}
			}
			rule, err := loaded.Rule(args[0])
			if err != nil {
				return fmt.Errorf("%w (a rule of your own needs --policy)", err)
			}
			a.describe(rule)
			return nil
		},
	}
	registerPolicies(cmd, &names)
	return cmd
}

func (a *app) describe(r engine.Rule) {
	fmt.Fprintf(a.stdout, "%s (%s, in %s, over each %s)\n%s\n\n%s\n", r.ID, r.Severity, r.Check, r.Item, render.Line(r.At.String()), render.Line(strings.TrimSpace(r.Summary+" "+r.Details)))
	if r.Remedy != "" {
		fmt.Fprintf(a.stdout, "\nfix: %s\n", render.Line(r.Remedy))
	}
	for _, example := range r.Examples {
		fmt.Fprintf(a.stdout, "\n%s: %s\n", map[bool]string{true: "fires on", false: "quiet on"}[example.Fires], render.Line(example.Title))
		for side, value := range gjson.ParseBytes(example.JSON).ForEach {
			if text := jsontext.Value(value.Raw); side.Str != "want" && text.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) == nil {
				fmt.Fprintf(a.stdout, "  %-9s %s\n", side.Str, render.Line(string(text)))
			}
		}
	}
}
