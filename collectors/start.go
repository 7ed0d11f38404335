package collectors

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/collectors/packages"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/sandbox"
	"mcppol.dev/mcppol/schemas"
)

// stdio returns a dialer for the program as it is really started: from the code that was resolved, and confined if it must be.
func (d *dialer) stdio(ctx context.Context, launch schemas.Launch) (mcp.Dialer, error) {
	program, err := d.program(launch)
	var needs sandbox.Needs
	if err == nil {
		program, needs, err = d.withoutRunners(ctx, program)
	}
	if err == nil {
		err = d.keepBytecodeApart(program.Env)
	}
	if err == nil {
		program, err = d.confined(program, needs)
	}
	return mcp.Stdio(program), err
}

// withoutRunners puts in place of each runner the program that it would start, which it installs first if it must.
func (d *dialer) withoutRunners(ctx context.Context, program proc.Spec) (proc.Spec, sandbox.Needs, error) {
	var needs sandbox.Needs
	plans, isPlanned := d.plans[programKey(program)]
	if !isPlanned && len(d.plans) > 0 && len(runner.Find(program.Line(), program.Env)) > 0 {
		return program, needs, errors.New("the server's variables changed after its package was resolved")
	}
	if !isPlanned {
		return program, needs, nil
	}
	program.Env = maps.Clone(program.Env)
	starts := make([]runner.Start, len(plans))
	for i, p := range plans {
		installed, err := d.installed(ctx, p)
		if err == nil {
			err = d.surround(&program, installed)
		}
		if err != nil {
			return program, needs, err
		}
		starts[i] = runner.Start{Program: installed.Line, Digest: p.digest}
		if installed.Folder != "" {
			needs.Installed, needs.Commands = append(needs.Installed, installed.Folder), append(needs.Commands, installed.Interpreter)
		}
	}
	line := runner.Rewrite(program.Line(), starts)
	program.Command, program.Args = line[0], line[1:]
	return program, needs, nil
}

// installed returns the program of a call. It has no Line if the runner is to be started itself.
func (d *dialer) installed(ctx context.Context, p plan) (packages.Program, error) {
	if p.copy.Line != nil || p.digest != "" {
		return p.copy, nil
	}
	if p.tree != nil {
		store, err := d.store()
		if err != nil {
			return packages.Program{}, err
		}
		program, err := store.Install(ctx, p.call, *p.tree, packages.Scripts{
			// Most scripts download something.
			Skip:       d.facts.Sandbox == SandboxOffline,
			IsConfined: d.facts.Sandbox != "",
			Confine: func(script proc.Spec) (proc.Spec, error) {
				return d.confined(script, sandbox.Needs{Installed: []string{script.Dir}, Writes: true})
			},
		})
		// The runner can also build what has no wheel for this machine.
		if err == nil || !d.lets(schemas.VariesCode) {
			return program, err
		}
		p.unresolved = err
	}
	if variable := p.call.WithheldVariable(); variable != "" {
		refusal := fmt.Errorf("its runner would not get %s, and could fetch from another registry; name that in passEnv", variable)
		return packages.Program{}, errors.Join(p.unresolved, refusal)
	}
	return packages.Program{}, nil
}

// surround gives a program the folder and the variables that its runner would.
func (s *source) surround(program *proc.Spec, as packages.Program) error {
	for _, path := range as.EnvFiles {
		values, err := s.readEnvFile(path)
		if err != nil {
			return err
		}
		maps.Copy(values, program.Env)
		program.Env = values
	}
	maps.Copy(program.Env, as.Env)
	if as.Dir != "" {
		program.Dir = as.Dir
	}
	return nil
}

// keepBytecodeApart has Python ignore each __pycache__ if its sources are pinned, since those folders are not.
func (c Collection) keepBytecodeApart(env map[string]string) error {
	code := c.facts.Code
	isPython := func(name string) bool { return strings.HasSuffix(name, ".py") }
	if code == nil || !slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(code.Files)), slices.Collect(maps.Keys(code.Local))), isPython) {
		return nil
	}
	store, err := c.store()
	env["PYTHONPYCACHEPREFIX"] = filepath.Join(store.Dir, "bytecode")
	return err
}
