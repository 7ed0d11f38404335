package cli

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/checkout"
	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/git"
	"mcppol.dev/mcppol/docs/ci"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

func (a *app) init() *cobra.Command {
	var yes, ofUser bool
	var sandbox string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Find the hosts' files, review and approve their servers, and guard them",
		Long: `Write mcppol.cue, show what would be started and ask, review the servers and ask again, and then install the guard.
It can be run again, and a server that fails does not stop the others.`,
		Example: "  mcppol init\n  mcppol init --user",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			request := a.baseRequest(ofUser)
			request.Progress, request.Servers.Sandbox.Mode = a.sayProgress, sandbox
			switch {
			case sandbox != "" && sandbox != "off":
				return errors.New("init takes only --sandbox=off; any other belongs in the config")
			case !yes && !a.canAsk():
				return errors.New("init asks before it starts anything, and there is no terminal; pass --yes to agree, or see what would run with `mcppol eval --discover project`")
			}
			return a.setUp(cmd.Context(), request, yes)
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "start, approve and guard the servers without asking")
	cmd.Flags().BoolVar(&ofUser, "user", false, userHelp)
	cmd.Flags().StringVar(&sandbox, "sandbox", "", "`off` lets code that is not approved run as you")
	return cmd
}

var errDeclined = errors.New("you said no, so nothing was changed")

func (a *app) setUp(ctx context.Context, request gate.Request, yes bool) error {
	ofUser := request.UserProject != ""
	// Running unconfined is a question of its own, which --yes does not answer.
	agreeing := request
	if yes {
		agreeing.Confirm = func(question string) bool {
			fmt.Fprintln(a.stderr, schemas.Escape(question), "yes")
			return true
		}
	}
	path, isNew, err := writeConfig(request)
	if err != nil {
		return err
	}
	request.Configs, agreeing.Configs = []string{path}, []string{path}
	if ofUser {
		request.Discover, agreeing.Discover = []string{"user"}, []string{"user"}
	}
	err = a.approveAll(ctx, request, agreeing)
	if err != nil {
		if isNew {
			_ = os.Remove(path) // Left there, it does no harm.
		}
		return err
	}
	files, err := a.installGuards(ctx, ofUser)
	if err != nil || ofUser {
		return err
	}
	advice := "Commit"
	if len(files) > 0 {
		advice = "Restart your host, and commit"
	}
	files = append([]string{path, shortPath(filepath.Join(gate.Project(), gate.LockName))}, files...)
	pipeline, err := a.offerPipeline(ctx, yes)
	files = slices.DeleteFunc(append(files, pipeline), func(file string) bool { return !config.Exists(file) })
	a.say("%s: %s", advice, strings.Join(files, " "))
	return err
}

// ownCredentials keeps the guard from withholding a server for a token that stands in the user's own file.
//
//go:embed own-credentials.cue
var ownCredentials string

// writeConfig returns the path of the project's config, which it writes if there is none.
func writeConfig(request gate.Request) (path string, isNew bool, _ error) {
	folder, text := request.UserProject, "discover: false\n"
	if folder == "" {
		folder = gate.Project()
	}
	if found := config.DefaultsIn(folder, config.Exists); len(found) > 0 {
		return shortPathHere(found[0]), false, nil
	}
	entries, err := gate.Entries(request)
	if err != nil || len(entries) == 0 {
		return "", false, errors.Join(err, errors.New("no host's file here has a server; `mcppol status` shows those in your own files, and `mcppol init --user` takes them"))
	}
	if request.UserProject == "" {
		text = ""
		if files := config.HostConfigsIn(folder); len(files) > 0 {
			include, _ := json.Marshal(files) // They are strings.
			text = "include: " + strings.ReplaceAll(string(include), `","`, `", "`) + "\n"
		}
	}
	text += `policies: ["hardening"]` + "\n"
	if request.UserProject != "" && slices.ContainsFunc(entries, (*hosts.Server).HoldsCredential) {
		text += ownCredentials
	}
	path = shortPathHere(filepath.Join(folder, "mcppol.cue"))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", false, err
	}
	return path, true, gate.WriteFile(path, []byte(text))
}

// shortPathHere is [shortPath] for a path that will be opened.
func shortPathHere(path string) string {
	if short := shortPath(path); !strings.HasPrefix(short, "~/") {
		return short
	}
	return path
}

func (a *app) approveAll(ctx context.Context, request, agreeing gate.Request) error {
	if _, err := gate.Open(ctx, request, gate.Collecting); err != nil && !errors.Is(err, collectors.ErrUntrusted) {
		return err
	}
	// With nothing that could be started there is no question, and the run says what is wrong.
	declined, asking := false, agreeing
	asking.Confirm = func(question string) bool {
		declined = !agreeing.Confirm(question)
		return !declined
	}
	if request.Trust = gate.Consent(ctx, asking); declined {
		return errDeclined
	}
	run, err := gate.Open(ctx, request, gate.Approving)
	if err != nil {
		return err
	}
	approved, err := run.Approve(ctx, gate.ApproveOptions{Confirm: func(review *engine.Report) bool {
		declined = review.Review.Differs && (a.report(review, &outputFlags{destinations: []destination{{"text", standardOutput}}}) != nil || !agreeing.Confirm("Approve this?"))
		return !declined
	}})
	if err != nil {
		return err
	}
	a.complainOf(approved.Problems)
	if declined {
		return errDeclined
	}
	if approved.Review == nil {
		return nil
	}
	return summariseApproval(a.stdout, approved, gate.ApproveOptions{}, render.Line(run.LockPath()))
}

// offerPipeline returns the file that it wrote, or "". A recipe needs an edit before it works, so only a person can ask for one.
func (a *app) offerPipeline(ctx context.Context, yes bool) (string, error) {
	root := checkout.Root(".")
	if root == "" {
		return "", nil
	}
	path, recipe := filepath.Join(root, ".github/workflows/mcppol.yml"), ci.GitHub
	remotes, _ := git.Run(ctx, root, "", "remote", "-v") // Without any, it guesses.
	if config.Exists(filepath.Join(root, ".gitlab-ci.yml")) || strings.Contains(string(remotes), "gitlab") {
		path, recipe = filepath.Join(root, ".gitlab/mcppol.yml"), ci.GitLab
	}
	if config.Exists(path) {
		return "", nil
	}
	if yes || !a.confirm("Write "+shortPath(path)+", so that pull requests are held to the lock too?") {
		a.say("To hold pull requests to the lock too, run `mcppol init` on a terminal, which offers %s.", shortPath(path))
		return "", nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", err
	}
	a.say("The first lines of %s say what to fill in.", shortPath(path))
	return shortPathHere(path), gate.WriteFile(path, recipe)
}
