package collectors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/net/http/httpguts"

	"mcppol.dev/mcppol/collectors/internal/live"
	"mcppol.dev/mcppol/collectors/internal/proc"
	"mcppol.dev/mcppol/collectors/internal/web"
	"mcppol.dev/mcppol/schemas"
)

// inherited is all of mcppol's environment that a server gets unasked. The second line is for Windows.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "TMPDIR",
	"SYSTEMROOT", "SYSTEMDRIVE", "PATHEXT", "COMSPEC", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP",
}

// expanded returns the launch with its references resolved, having learnt every credential in it.
func (v *visit) expanded() (schemas.Launch, error) {
	x, written := expansion{Entry: v.spec.Entry, redactor: v.redactor}, v.spec.Launch
	l := schemas.Launch{
		Command: x.text(written.Command), Args: x.list(written.Args), Env: x.values(written.Env),
		EnvFile: x.text(written.EnvFile), Dir: x.text(written.Dir), URL: x.text(written.URL), Headers: x.values(written.Headers),
	}
	v.redactor.Launch(l)
	return l, x.err
}

func (v *visit) contact(ctx context.Context) schemas.Surface {
	l, err := v.expanded()
	if err != nil {
		return v.failed(err)
	}
	address, err := url.Parse(l.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return v.failed(errors.New("the server's URL must be a valid http:// or https:// address"))
	}
	for _, name := range slices.Sorted(maps.Keys(l.Headers)) {
		// A token read from a file often ends in a line break.
		if l.Headers[name] = strings.TrimSpace(l.Headers[name]); !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(l.Headers[name]) {
			return v.failed(fmt.Errorf("the header %q has a character that HTTP does not allow", name))
		}
	}
	if !strings.Contains(v.spec.Launch.URL, address.Host) {
		v.redactor.Learn(address.Host, "[expanded]")
	}
	v.origin, v.headers = address, l.Headers
	client := web.Client(address, l.Headers, false)
	defer client.CloseIdleConnections()
	return live.HTTP(ctx, l.URL, client, v.options)
}

func (v *visit) start(ctx context.Context) schemas.Surface {
	l, err := v.expanded()
	if err != nil {
		return v.failed(err)
	}
	spec := proc.Spec{Args: l.Args, Dir: v.inDir(l.Dir), Env: map[string]string{}}
	if _, err := os.Stat(spec.Dir); err != nil {
		return v.failed(fmt.Errorf("the server's working directory: %w", err))
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			spec.Env[name] = value
		}
	}
	if l.EnvFile != "" {
		if err := v.readEnvFile(v.inDir(l.EnvFile), spec.Env); err != nil {
			return v.failed(err)
		}
	}
	maps.Copy(spec.Env, l.Env)
	if spec.Command, err = proc.Find(l.Command, spec.Dir, spec.Env["PATH"]); err != nil {
		return v.failed(fmt.Errorf("the server's command %w", err))
	}
	release := v.awaitCore(ctx)
	defer release()
	return live.Stdio(ctx, spec, v.options, release)
}

func (v *visit) inDir(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return cmp.Or(filepath.Join(v.spec.Dir, path), ".")
}

func (v *visit) readEnvFile(path string, into map[string]string) error {
	file, err := v.spec.open(path)
	if err != nil {
		return fmt.Errorf("envFile: %w", err)
	}
	defer file.Close()
	text, err := schemas.ReadText(path, file)
	if err != nil {
		return err
	}
	values, err := godotenv.UnmarshalBytes(text)
	if err != nil {
		// The parser's own message quotes the file.
		return fmt.Errorf("%s: is not a file of NAME=value lines", path)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		into[name] = values[name]
		v.redactor.Learn(values[name], "${"+name+"}")
	}
	v.redactor.Values(values)
	return nil
}
