package main

import (
	"errors"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cuelabs.dev/go/oci/ociregistry/ocimem"
	"cuelabs.dev/go/oci/ociregistry/ociserver"
	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, newSandbox(t).env...)
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("REPO", repository)
			env.Setenv("NOTES", filepath.Join(repository, "fixtures/server/notes.server.json"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "json": jsonIs, "conforms": conforms,
			// serve VAR PROGRAM ARG... starts a fixture, and sets VAR to its URL.
			"serve": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], serve(t, exec.Command(program(t, args[1]), args[2:]...)))
			},
			// registry starts an empty OCI registry and points CUE_REGISTRY at it. With !, it is closed again.
			"registry": func(ts *testscript.TestScript, closed bool, _ []string) {
				server := httptest.NewServer(ociserver.New(ocimem.New(), nil))
				ts.Setenv("CUE_REGISTRY", strings.TrimPrefix(server.URL, "http://"))
				if ts.Defer(server.Close); closed {
					server.Close()
				}
			},
			// capture VAR FILE PATH sets VAR to a value in a JSON file.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], gjson.Get(ts.ReadFile(args[1]), args[2]).String())
			},
		},
	})
}

// status N ARG... runs mcppol, and demands that exit status.
// A script whose servers write files to show that they ran sets UNCONFINED, or it could not tell.
func status(ts *testscript.TestScript, _ bool, args []string) {
	if ts.Getenv("UNCONFINED") != "" && slices.Contains(args, "--trust-config") && !slices.Contains(args, "--facts") {
		args = slices.Insert(args, slices.Index(args, "--trust-config"), "--sandbox=off")
	}
	got := 0
	err := ts.Exec("mcppol", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// json FILE PATH VALUE compares a value in a JSON file. Lists are flattened, and strings unquoted.
func jsonIs(ts *testscript.TestScript, negated bool, args []string) {
	value := gjson.Get(ts.ReadFile(args[0]), args[1]+`|@flatten:{"deep":true}|@ugly`)
	if got := strings.ReplaceAll(value.String(), `"`, ""); (got == args[2]) == negated {
		ts.Fatalf("%s is %s", args[1], got)
	}
}

// conforms FILE DEFINITION checks a JSON file against one of the published CUE schemas.
func conforms(ts *testscript.TestScript, _ bool, args []string) {
	source := ""
	for _, name := range []string{"facts.cue", "lock.cue", "report.cue"} {
		text, err := schemas.FS.ReadFile(name)
		ts.Check(err)
		source += strings.TrimPrefix(string(text), "package schemas")
	}
	ctx := cuecontext.New()
	schema := ctx.CompileString(source).LookupPath(cue.ParsePath("#" + args[1]))
	ts.Check(schema.Unify(ctx.CompileString(ts.ReadFile(args[0]))).Validate(cue.Concrete(true)))
}
