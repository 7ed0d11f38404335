package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/lock"
)

type diffFlags struct {
	base, lock string
	policies   gate.PolicyRequest
	outputs    outputFlags
}

func (a *app) diff() *cobra.Command {
	var flags diffFlags
	cmd := &cobra.Command{
		Use:   "diff (OLD_LOCK | --base GIT_REF) [NEW_LOCK]",
		Short: "Review what one lock approves that another did not",
		Long: `Compare two locks, and start nothing. The new one is ./mcppol.lock.json unless another is named.
Exit status: 0 the same, 1 different, 2 an error.`,
		Example: `  mcppol diff --base main
  mcppol diff --base origin/main --output review.html
  mcppol diff old.lock.json new.lock.json --format markdown`,
		RunE: func(cmd *cobra.Command, args []string) error {
			fromGit := cmd.Flags().Changed("base")
			if fromGit && flags.base == "" {
				return errors.New("the value after --base is empty")
			}
			older := ""
			if !fromGit && len(args) > 0 {
				older, args = args[0], args[1:]
			}
			if !fromGit && older == "" || len(args) > 1 || len(args) == 1 && cmd.Flags().Changed("lock") {
				return errors.New("name the old lock or --base GIT_REF, and then at most the new lock")
			}
			if len(args) == 1 {
				flags.lock = args[0]
			}
			return a.compareLocks(cmd.Context(), older, &flags)
		},
	}
	cmd.Flags().StringVar(&flags.base, "base", "", "take the old lock from this git `commit`")
	cmd.Flags().StringVar(&flags.lock, "lock", gate.LockName, "the new lock's `file`")
	registerPolicies(cmd, &flags.policies)
	flags.outputs.register(cmd)
	return cmd
}

// compareLocks takes the old lock from git if older is "".
func (a *app) compareLocks(ctx context.Context, older string, flags *diffFlags) error {
	var before *lock.Lock
	var err error
	if older != "" {
		if _, err := os.Lstat(older); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: no such file; if it is a git commit, write --base %[1]s", older)
		}
		before = collectors.ReadLock(older, nil)
	} else if before, err = gate.LockAt(ctx, flags.base, flags.lock); err != nil {
		return err
	}
	policies, err := gate.LoadPolicies(ctx, flags.policies, nil, nil, 0, a.logger)
	if err != nil {
		return err
	}
	if err := flags.outputs.spare(append([]string{older, flags.lock}, policies.Inputs()...)); err != nil {
		return err
	}
	// A repository may have no lock yet, on either side.
	var after *lock.Lock
	if before != nil || flags.lock != gate.LockName || config.Exists(flags.lock) {
		after = collectors.ReadLock(flags.lock, nil)
	}
	review, err := policies.Diff(ctx, before, after)
	if err != nil {
		return err
	}
	a.status = review.ExitStatus()
	return a.report(review, &flags.outputs)
}
