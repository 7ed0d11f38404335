package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
)

func (a *app) collect() *cobra.Command {
	var target targetFlags
	var output string
	cmd := &cobra.Command{
		Use:   "collect [flags] [-- COMMAND ARG...]",
		Short: "Save the facts about a target, to judge later",
		Long: `Write the facts document, which "mcppol eval --facts" judges offline.
Exit status: 0 complete, 2 a source failed, 3 a target did not answer. The facts are written in each case.`,
		Example: "  mcppol collect --declared server.json --output facts.json -- node server.js",
		Args:    target.check,
		RunE: func(cmd *cobra.Command, _ []string) error {
			run, err := a.open(cmd.Context(), &target, gate.Collecting)
			if err != nil {
				return err
			}
			inputs := run.Inputs()
			if target.request.Name == "" {
				// Writing all the facts over themselves brings them into the newest format.
				inputs = slices.DeleteFunc(inputs, func(path string) bool { return path == target.request.Facts })
			}
			if err := checkOutput(output, inputs); err != nil {
				return err
			}
			facts, problems, err := run.Collect(cmd.Context())
			if err != nil {
				return err
			}
			a.complainOf(problems)
			return a.writeJSON(output, facts)
		},
	}
	target.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write")
	return cmd
}

func (a *app) declare() *cobra.Command {
	var target targetFlags
	var output string
	cmd := &cobra.Command{
		Use:     "declare [flags] [-- COMMAND ARG...]",
		Short:   "Write what a server offers as a declaration",
		Long:    "Write a listing of one server, to review and then publish or pass as --declared.\nWith several views, it has all that any of them is shown.",
		Example: "  mcppol declare --output notes.declared.json -- node server.js",
		Args:    target.check,
		RunE: func(cmd *cobra.Command, _ []string) error {
			run, err := a.open(cmd.Context(), &target, gate.Declaring)
			if err != nil {
				return err
			}
			if err := checkOutput(output, run.Inputs()); err != nil {
				return err
			}
			declaration, problems, err := run.Declare(cmd.Context())
			if err != nil {
				return err
			}
			if declaration == nil {
				a.complainOf(problems)
				return nil
			}
			return a.writeJSON(output, declaration)
		},
	}
	target.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write")
	return cmd
}
