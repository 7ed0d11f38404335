package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
)

const userHelp = "take the servers in your own files, which every project gets, in place of the project's"

func (a *app) install() *cobra.Command {
	var ofUser bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Put the guard in front of each approved entry",
		Long: `Edit the hosts' files in place, so that each approved server is reached through "mcppol guard". It starts nothing.
Exit status: 0 every entry is guarded, 1 some are not, 2 an error.`,
		Example: "  mcppol install\n  mcppol install --user",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := a.installGuards(cmd.Context(), ofUser)
			return err
		},
	}
	cmd.Flags().BoolVar(&ofUser, "user", false, userHelp)
	return cmd
}

// installGuards returns the files that it has changed.
func (a *app) installGuards(ctx context.Context, ofUser bool) ([]string, error) {
	edited, err := gate.Install(ctx, a.baseRequest(ofUser))
	if err != nil {
		return nil, err
	}
	files := a.showEdits(edited, "now guarded", "already guarded")
	for _, e := range edited {
		if e.Changed && e.SignsIn {
			scope := map[bool]string{true: " --user"}[ofUser]
			a.say("%s no longer uses its host's sign-in; on each machine, run: mcppol login%s --name %s", e.Name, scope, e.Key)
		}
		if e.Err == nil && len(e.Withheld) > 0 {
			a.say("%s: %s", e.Name, describeWithheld(e.Withheld))
		}
	}
	return files, nil
}

func (a *app) uninstall() *cobra.Command {
	var ofUser bool
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Take the guard away from each entry again",
		Long:    "Edit the hosts' files in place, so that each server is reached as it was before \"mcppol install\". Its approval stays.",
		Example: "  mcppol uninstall\n  mcppol uninstall --user",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			edited, err := gate.Uninstall(a.baseRequest(ofUser))
			if err == nil {
				a.showEdits(edited, "no longer guarded", "")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&ofUser, "user", false, userHelp)
	return cmd
}

// showEdits returns the files that were changed.
func (a *app) showEdits(edited []*gate.Edited, changed, unchanged string) (files []string) {
	for _, e := range edited {
		file := shortPath(e.Origin.Source)
		switch {
		case e.Err != nil:
			a.status = max(a.status, statusFailed)
			a.say("%s: %s: left as it is: %v", file, cmp.Or(e.Name, "the file"), e.Err)
		case e.Changed:
			files = append(files, file)
			a.say("%s: %s: %s", file, e.Name, changed)
		default:
			a.say("%s: %s: %s", file, e.Name, unchanged)
		}
	}
	if len(edited) == 0 {
		a.say("there is no entry to change")
	}
	return slices.Compact(files)
}

// say prints a line that may quote a config.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, render.Line(fmt.Sprintf(format, args...)))
}

// shortPath spells a path from the working directory, or else from the home folder.
func shortPath(path string) string {
	here, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	for i, folder := range []string{here, home} {
		if inside, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(inside) {
			return []string{"", "~/"}[i] + filepath.ToSlash(inside)
		}
	}
	return path
}
