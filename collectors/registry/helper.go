package registry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/web"
)

// maxReply bounds what is read from a helper program or an index.
const maxReply = 64 << 20

// exitError is a helper program's failure.
type exitError struct{ program, status, stderr string }

func (e *exitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s ended with %s: %s", e.program, e.status, e.stderr), ": ")
}

// run runs a helper program in the runner's folder, and returns its standard output even if it fails.
func (l *lookup) run(ctx context.Context, input, command string, args ...string) ([]byte, error) {
	release := l.AwaitCore(ctx)
	defer release()
	process, err := proc.Start(proc.Spec{Command: command, Args: args, Dir: l.dir, Env: l.env})
	if err != nil {
		return nil, err
	}
	defer process.Stop()
	stop := context.AfterFunc(ctx, process.Stop)
	defer stop()

	// A program that does not read its input shows that by its status.
	_, _ = io.WriteString(process.Stdin, input)
	_ = process.Stdin.Close()
	output, err := io.ReadAll(io.LimitReader(process.Stdout, maxReply))
	<-process.Exited
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case process.Status() != "exit status 0":
		return output, &exitError{program: filepath.Base(command), status: process.Status(), stderr: process.Tail()}
	}
	return output, err
}

// find returns the path of a program, preferring the one that is installed beside the runner.
func (l *lookup) find(name string) (string, error) {
	path := l.env["PATH"]
	if runner, err := proc.Find(l.Program, l.dir, path); err == nil {
		path = filepath.Dir(runner) + string(filepath.ListSeparator) + path
	}
	return proc.Find(name, l.dir, path)
}

// transport connects with the proxy and the certificates that the runner's variables name, and else with mcppol's own.
func (l *lookup) transport(certificateFile string) (*http.Transport, error) {
	transport := web.Transport(nil)
	l.cleanups = append(l.cleanups, transport.CloseIdleConnections)

	proxies := httpproxy.Config{HTTPProxy: l.proxy("http_proxy"), HTTPSProxy: l.proxy("https_proxy"), NoProxy: l.proxy("no_proxy")}
	if proxies.HTTPProxy != "" || proxies.HTTPSProxy != "" {
		choose := proxies.ProxyFunc()
		transport.Proxy = func(request *http.Request) (*url.URL, error) { return choose(request.URL) }
	}
	if certificateFile == "" {
		return transport, nil
	}
	certificates, err := os.ReadFile(l.path(certificateFile))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no certificate", certificateFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return transport, nil
}

func (l *lookup) proxy(variable string) string {
	if value := l.env[strings.ToUpper(variable)]; value != "" {
		return value
	}
	return l.env[variable]
}

// withoutCredentials returns an address that may be shown, having learnt the credentials in it.
func (l *lookup) withoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		l.Learn(address)
		return "an address that is no URL"
	}
	if parsed.User != nil {
		password, hasPassword := parsed.User.Password()
		if !hasPassword {
			l.Learn(parsed.User.Username())
		}
		l.Learn(password)
		l.Learn(parsed.User.Username() + ":" + password)
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}
