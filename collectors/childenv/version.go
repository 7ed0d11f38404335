package childenv

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/proc"
)

var versionShape = regexp.MustCompile(`\d+\.\d+\.\d+(-[\w.]*\w)?`)

// version asks the host, or else reads the npm package that it belongs to. It is "" if neither tells.
func (p *Probe) version(ctx context.Context, spec proc.Spec) string {
	if p.VersionArgs == nil {
		return packageVersion(spec.Command)
	}
	spec.Args = p.VersionArgs
	host, err := p.start(spec)
	if err != nil {
		return ""
	}
	defer host.Stop()
	select {
	case <-host.Exited:
	case <-ctx.Done():
	case <-time.After(p.Timeout / 2):
	}
	return versionShape.FindString(host.Tail())
}

// packageVersion returns that of the nearest package.json above a program in node_modules, or "".
func packageVersion(program string) string {
	// A link that leads nowhere, or a file that cannot be read, tells no version.
	path, _ := filepath.EvalSymlinks(program)
	for strings.Contains(path, "node_modules") {
		manifest, _ := os.ReadFile(filepath.Join(path, "package.json"))
		if version := gjson.GetBytes(manifest, "version").Str; version != "" {
			return version
		}
		path = filepath.Dir(path)
	}
	return ""
}
