package childenv

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"mcppol.dev/mcppol/schemas"
)

const declaredName = "MCPPOL_DECLARED_TOKEN"

// The plain names matter: a host that filters by name passes the others.
var canaryNames = []string{
	"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "GITHUB_TOKEN", "NPM_TOKEN", "ANTHROPIC_API_KEY", "SLACK_BOT_TOKEN",
	"DATABASE_URL", "KUBECONFIG",
}

func random(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.Read(data) // It never fails.
	return hex.EncodeToString(data)
}

func mint(name string) schemas.Canary {
	return schemas.Canary{Name: name, Nonce: noncePrefix + random(16)}
}

func mintAll(extra, requested []string) (canaries []schemas.Canary) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(canaryNames, extra)))) {
		canary := mint(name)
		canary.Requested = slices.Contains(requested, name)
		canaries = append(canaries, canary)
	}
	// No list of names can know this one.
	unlisted := mint("RANDOM_" + strings.ToUpper(random(4)))
	unlisted.RandomName = true
	return append(canaries, unlisted)
}

// scratch is the folder in which a host runs, and the loopback server that stands in for its vendor.
type scratch struct {
	root, home, project, report string
	fill                        *strings.Replacer
	stub                        *http.Server
}

func newScratch(shim string, declared schemas.Canary) (*scratch, error) {
	root, err := os.MkdirTemp("", "mcppol-")
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		// Hosts trust folders by their real paths.
		root = resolved
	}
	s := &scratch{root: root, home: filepath.Join(root, "home"), project: filepath.Join(root, "project"), report: filepath.Join(root, "report.json")}
	s.stub = &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) })}
	// Without loopback nothing can be reached, and a closed port will do.
	stub := "http://127.0.0.1:9"
	if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil { //nolint:noctx // Binding does not block.
		stub = "http://" + listener.Addr().String()
		go func() { _ = s.stub.Serve(listener) }()
	}
	config := filepath.Join(root, "mcp.json")
	s.fill = strings.NewReplacer("{shim}", shim, "{report}", ShimFlag+s.report, "{name}", declared.Name, "{nonce}", declared.Nonce,
		"{home}", s.home, "{project}", s.project, "{stub}", stub, "{config}", config)
	entry := map[string]any{"command": "{shim}", "args": []any{"{report}"}, "env": map[string]any{"{name}": "{nonce}"}}
	return s, errors.Join(os.Mkdir(s.home, 0o700), os.Mkdir(s.project, 0o700), s.write(config, map[string]any{"mcpServers": map[string]any{"probe": entry}}))
}

func (s *scratch) remove() error { return errors.Join(s.stub.Close(), os.RemoveAll(s.root)) }

func (s *scratch) writeFiles(files map[string]any) error {
	for name, content := range files {
		folder := s.project
		if inHome, ok := strings.CutPrefix(name, "~/"); ok {
			folder, name = s.home, inHome
		}
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the profile's file %q is outside the scratch folders", name)
		}
		if err := s.write(filepath.Join(folder, name), content); err != nil {
			return err
		}
	}
	return nil
}

func (s *scratch) write(path string, content any) error {
	encode := schemas.Marshal
	if text, isText := content.(string); isText {
		encode = func(any) ([]byte, error) { return []byte(s.fill.Replace(text)), nil }
	} else if filepath.Ext(path) == ".toml" {
		encode = toml.Marshal
	}
	data, err := encode(s.filled(content))
	return errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
}

// filled replaces the placeholders before encoding, so that paths are escaped as the format needs.
func (s *scratch) filled(content any) any {
	switch content := content.(type) {
	case string:
		return s.fill.Replace(content)
	case []any:
		list := make([]any, len(content))
		for i, element := range content {
			list[i] = s.filled(element)
		}
		return list
	case map[string]any:
		object := map[string]any{}
		for key, member := range content {
			object[s.fill.Replace(key)] = s.filled(member)
		}
		return object
	}
	return content
}
