package collectors

import (
	"fmt"

	"mcppol.dev/mcppol/collectors/oauth"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/sandbox"
)

// Sandbox confines a stdio server. The program must have been started through [Main].
type Sandbox struct {
	// Mode is "" for none, "on", or "offline" to take the network away too.
	Mode string
	// Read and Write are further paths that the server may use. A relative one starts from the entry's Dir.
	Read, Write []string
}

// confined returns a program that runs the given one in the server's sandbox, if one was asked for.
func (d *dialer) confined(program proc.Spec, needs sandbox.Needs) (_ proc.Spec, err error) {
	if d.entry.Sandbox.Mode == "" {
		return program, nil
	}
	if d.box == nil {
		err = d.openSandbox()
	}
	if err == nil {
		program, err = d.box.Confine(program, needs)
	}
	if err != nil {
		return proc.Spec{}, fmt.Errorf("the sandbox: %w", err)
	}
	return program, nil
}

func (d *dialer) openSandbox() error {
	asked := d.entry.Sandbox
	if asked.Mode != "on" && asked.Mode != "offline" {
		return fmt.Errorf(`its mode is %q; use "on" or "offline"`, asked.Mode)
	}
	box, err := sandbox.New(sandbox.Options{
		Offline: asked.Mode == "offline",
		Project: d.inDir(""),
		Read:    d.allInDir(asked.Read),
		Write:   d.allInDir(asked.Write),
		Secret:  oauth.UserStore().Dir,
		Logger:  d.logger,
	})
	if err != nil {
		return err
	}
	d.box = box
	d.cleanups = append(d.cleanups, func() {
		if err := box.Remove(); err != nil {
			d.logger.Warn("cannot remove the sandbox's scratch folder", "error", err)
		}
	})
	return nil
}

func (d *dialer) allInDir(paths []string) []string {
	var located []string
	for _, path := range paths {
		located = append(located, d.inDir(path))
	}
	return located
}
