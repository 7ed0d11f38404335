package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/authoring"
	"mcppol.dev/mcppol/cmd/mcppol/internal/bundle"
	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

func (a *app) policy() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "policy",
		Short:   "Write, test, inspect and publish rules",
		Example: "  mcppol policy init ./policy && mcppol policy test ./policy",
		Args:    cobra.NoArgs,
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
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			written, err := authoring.Init(args[0], module)
			if err != nil {
				return err
			}
			fmt.Fprintf(a.stdout, "wrote %s\nnext: mcppol policy test %s\n", strings.Join(written, "\nwrote "), args[0])
			return nil
		},
	}
	cmd.Flags().StringVar(&module, "module", "policy.example/mcp", "the `path` under which the policy is published")
	return cmd
}

func (a *app) policyTest() *cobra.Command {
	var beside gate.PolicyRequest
	cmd := &cobra.Command{
		Use:     "test DIR",
		Short:   "Run the examples of a policy's rules",
		Long:    "Run each rule's examples. A rule needs one on which it fires and one on which it is quiet.\nExit status: 0 passed, 1 a rule failed, 2 the policy did not load.",
		Example: "  mcppol policy test ./policy\n  mcppol policy test builtin",
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := a.test(cmd.Context(), args[0], beside)
			return err
		},
	}
	registerPolicies(cmd, &beside)
	return cmd
}

// test runs the examples of one policy, loaded beside others whose rules it may name, and returns its source.
func (a *app) test(ctx context.Context, name string, beside gate.PolicyRequest) (engine.Source, error) {
	request := beside
	request.Names = append(slices.DeleteFunc(slices.Clone(beside.Names), func(other string) bool { return other == name }), name)
	loaded, err := gate.LoadPolicies(ctx, request, nil, nil, 0, a.logger)
	if err != nil {
		return engine.Source{}, err
	}
	source := loaded.Sources[len(loaded.Sources)-1]
	if name == loaded.Sources[0].Name {
		source = loaded.Sources[0]
	}
	results, err := authoring.Test(ctx, loaded.ForExamples(), source)
	if err != nil {
		return engine.Source{}, err
	}
	failed := 0
	for _, result := range results {
		if result.Err != nil {
			failed++
			a.status = statusFailed
		}
		a.showTest(result)
	}
	fmt.Fprintf(a.stdout, "%s passed, %d failed\n", render.Count(len(results)-failed, "rule"), failed)
	return source, nil
}

func (a *app) showTest(result authoring.Result) {
	rule := result.Rule
	if result.Err == nil {
		fmt.Fprintf(a.stdout, "ok    %s (%s)\n", rule.ID, render.Count(len(rule.Examples), "example"))
		return
	}
	fmt.Fprintf(a.stdout, "FAIL  %s  %s\n", rule.ID, render.Line(rule.At.String()))
	for line := range strings.Lines(strings.TrimSpace(result.Err.Error()) + "\n") {
		fmt.Fprint(a.stdout, "      ", schemas.Escape(line))
	}
}

func (a *app) policyPublish() *cobra.Command {
	var beside gate.PolicyRequest
	cmd := &cobra.Command{
		Use:     "publish DIR VERSION",
		Short:   "Test a policy, and push it to a registry as a bundle",
		Long:    "Test DIR and push its CUE files to the OCI registry that CUE_REGISTRY names. A version is never replaced.",
		Example: "  CUE_REGISTRY=registry.acme.example mcppol policy publish ./policy v1.2.0",
		Args:    withUsage(cobra.ExactArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := a.test(cmd.Context(), args[0], beside)
			if err != nil {
				return err
			}
			if a.status != 0 {
				a.complain(a.status, "not published, since a rule failed its examples")
				return nil
			}
			reference, err := bundle.Publish(cmd.Context(), source, args[1])
			if err != nil {
				return err
			}
			fmt.Fprintln(a.stdout, "published", reference)
			return nil
		},
	}
	registerPolicies(cmd, &beside)
	return cmd
}

func (a *app) policyItems() *cobra.Command {
	var target targetFlags
	cmd := &cobra.Command{
		Use:     "items RULE|KIND [flags] [-- COMMAND ARG...]",
		Short:   "Show the items that a rule is shown",
		Long:    "Print, as JSON, the items of a target that a rule sees, or all those of a kind, such as server, tool, arg or config.",
		Example: "  mcppol policy items arg --live listing.json\n  mcppol policy items free-form-command --policy ./policy -- node server.js",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
				return errors.New("name a rule, or a kind of item such as tool or arg")
			}
			return target.take(cmd, args, 1)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.open(cmd.Context(), &target, gate.Collecting)
			if err != nil {
				return err
			}
			items, problems, err := run.Items(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			a.complainOf(problems)
			return a.writeJSON("", items)
		},
	}
	target.register(cmd)
	return cmd
}
