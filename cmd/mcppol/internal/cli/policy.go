package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/authoring"
	"mcppol.dev/mcppol/cmd/mcppol/internal/bundle"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

func (a *app) policy() *cobra.Command {
	cmd := &cobra.Command{
		Use: "policy", Short: "Write, test, inspect and publish rules", Args: cobra.NoArgs,
		Example: "  mcppol policy init ./policy && mcppol policy test ./policy",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.policyInit(), a.policyTest(), a.policyPublish(), a.policyList(), a.policyItems())
	return cmd
}

func (a *app) policyInit() *cobra.Command {
	var module string
	cmd := &cobra.Command{
		Use:     "init DIR",
		Short:   "Write a first rule with its examples",
		Long:    "Make DIR a CUE module with a working rule, and with the rule schema where editors find it.\nRun again, it only refreshes that schema.",
		Example: "  mcppol policy init ./policy --module acme.example/mcp",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			written, err := authoring.Init(args[0], module)
			if err == nil {
				fmt.Fprintf(a.stdout, "wrote %s\nnext: mcppol policy test %s\n", strings.Join(written, "\nwrote "), args[0])
			}
			return err
		},
	}
	cmd.Flags().StringVar(&module, "module", "policy.example/mcp", "the `path` under which the policy is published")
	return cmd
}

func (a *app) policyTest() *cobra.Command {
	var beside []string
	cmd := &cobra.Command{
		Use:     "test DIR",
		Short:   "Run the examples of a policy's rules",
		Long:    "Run each rule's examples. A rule needs one on which it fires and one on which it is quiet.\nExit status: 0 passed, 1 a rule failed, 2 the policy did not load.",
		Example: "  mcppol policy test ./policy\n  mcppol policy test builtin",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := a.test(cmd.Context(), args[0], beside)
			return err
		},
	}
	registerPolicies(cmd, &beside)
	return cmd
}

// test runs the examples of one policy, loaded beside others whose rules it may name, and returns its source.
func (a *app) test(ctx context.Context, name string, beside []string) (engine.Source, error) {
	others, err := a.rules(ctx, beside)
	if err != nil {
		return engine.Source{}, err
	}
	loader := a.policyLoader(nil, 0)
	loaded, err := loader.load(ctx, append(slices.Clip(beside), name), nil)
	if err != nil {
		return engine.Source{}, err
	}
	rules, err := loaded.Rules()
	if name != "builtin" {
		rules = slices.DeleteFunc(rules, func(r engine.Rule) bool {
			return slices.ContainsFunc(others, func(other engine.Rule) bool { return other.ID == r.ID })
		})
	}
	failed := 0
	for _, rule := range rules {
		failures := authoring.Test(ctx, loaded, rule)
		if len(failures) == 0 {
			fmt.Fprintf(a.stdout, "ok    %s (%s)\n", rule.ID, render.Count(len(rule.Examples), "example"))
			continue
		}
		failed, a.status = failed+1, statusFailed
		fmt.Fprintf(a.stdout, "FAIL  %s  %s\n", rule.ID, render.Line(rule.At.String()))
		for line := range strings.Lines(strings.TrimSpace(errors.Join(failures...).Error()) + "\n") {
			fmt.Fprint(a.stdout, "      ", schemas.Escape(line))
		}
	}
	if err == nil {
		fmt.Fprintf(a.stdout, "%s passed, %d failed\n", render.Count(len(rules)-failed, "rule"), failed)
	}
	return loader.sources[len(loader.sources)-1], err
}

func (a *app) policyPublish() *cobra.Command {
	var beside []string
	cmd := &cobra.Command{
		Use:     "publish DIR VERSION",
		Short:   "Test a policy, and push it to a registry as a bundle",
		Long:    "Test DIR and push its CUE files to the OCI registry that CUE_REGISTRY names. A version is never replaced.",
		Example: "  CUE_REGISTRY=registry.acme.example mcppol policy publish ./policy v1.2.0",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := a.test(cmd.Context(), args[0], beside)
			if err != nil {
				return err
			}
			if a.status != 0 {
				a.complain(a.status, errors.New("not published, since a rule failed its examples"))
				return nil
			}
			reference, err := bundle.Publish(cmd.Context(), source, args[1])
			if err == nil {
				fmt.Fprintln(a.stdout, "published", reference)
			}
			return err
		},
	}
	registerPolicies(cmd, &beside)
	return cmd
}

func (a *app) rules(ctx context.Context, names []string) ([]engine.Rule, error) {
	loaded, err := a.policyLoader(nil, 0).load(ctx, names, nil)
	if err != nil {
		return nil, err
	}
	return loaded.Rules()
}

func (a *app) policyItems() *cobra.Command {
	var target targetFlags
	cmd := &cobra.Command{
		Use:     "items RULE|KIND [flags] [-- COMMAND ARG...]",
		Short:   "Show the items that a rule is shown",
		Long:    "Print, as JSON, the items of a target that a rule sees, or all those of a kind:\nserver, tool, arg, resource, prompt, host or canary.",
		Example: "  mcppol policy items arg --live listing.json\n  mcppol policy items free-form-command --policy ./policy -- node server.js",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
				return errors.New("name a rule, or a kind of item such as tool or arg")
			}
			return target.take(cmd, args, 1)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f, targets, err := a.look(cmd, &target, func(f *fleet) error {
				_, err := f.bundle.Items(schemas.Target{Disabled: true}, args[0])
				return err
			})
			var all []map[string]any
			for _, t := range targets {
				a.reached(t)
				items, problem := f.bundle.Items(t, args[0])
				all, err = append(all, items...), cmp.Or(err, problem)
			}
			if err != nil {
				return err
			}
			return a.writeJSON("", all)
		},
	}
	target.register(cmd)
	return cmd
}
