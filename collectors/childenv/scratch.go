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

	"mcppol.dev/mcppol/collectors/proc"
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
	names := slices.Concat(canaryNames, extra)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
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
	root, home, project string
	// config is an mcpServers file that names the shim, and report the file that the shim writes.
	config, report string
	// fill replaces a profile's placeholders.
	fill            *strings.Replacer
	stub            *http.Server
	callOffWatchdog func()
}

func newScratch(declared schemas.Canary) (*scratch, error) {
	shim, err := os.Executable()
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp("", "mcppol-")
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		// Hosts trust folders by their real paths.
		root = resolved
	}
	s := &scratch{
		root:            root,
		callOffWatchdog: proc.RemoveAfterDeath(root),
		home:            filepath.Join(root, "home"),
		project:         filepath.Join(root, "project"),
		config:          filepath.Join(root, "mcp.json"),
		report:          filepath.Join(root, "report.json"),
	}
	s.fill = strings.NewReplacer(
		"{shim}", shim,
		"{report}", ShimFlag+s.report,
		"{name}", declared.Name,
		"{nonce}", declared.Nonce,
		"{home}", s.home,
		"{project}", s.project,
		"{stub}", s.startStub(),
		"{config}", s.config,
	)
	entry := map[string]any{"command": "{shim}", "args": []any{"{report}"}, "env": map[string]any{"{name}": "{nonce}"}}
	config := map[string]any{"mcpServers": map[string]any{"probe": entry}}
	err = errors.Join(os.Mkdir(s.home, 0o700), os.Mkdir(s.project, 0o700), s.write(s.config, config))
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

// startStub returns the address of a server that refuses every request.
func (s *scratch) startStub() string {
	refuse := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }
	s.stub = &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(refuse)}
	listener, err := net.Listen("tcp", "127.0.0.1:0") //nolint:noctx // Binding does not block.
	if err != nil {
		// Without loopback nothing can be reached, and a closed port will do.
		return "http://127.0.0.1:9"
	}
	go func() { _ = s.stub.Serve(listener) }()
	return "http://" + listener.Addr().String()
}

func (s *scratch) remove() error {
	defer s.callOffWatchdog()
	return errors.Join(s.stub.Close(), os.RemoveAll(s.root))
}

// writeFiles writes a profile's files: into the home folder if their names start with ~/, and else into the project.
func (s *scratch) writeFiles(files map[string]any) error {
	for written, content := range files {
		name, inHome := strings.CutPrefix(written, "~/")
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the profile's file %q is outside the scratch folders", name)
		}
		folder := s.project
		if inHome {
			folder = s.home
		}
		if err := s.write(filepath.Join(folder, name), content); err != nil {
			return err
		}
	}
	return nil
}

func (s *scratch) write(path string, content any) error {
	data, err := encode(path, s.filled(content))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// encode leaves text as it is, and writes anything else in the format of its file.
func encode(path string, content any) ([]byte, error) {
	if text, isText := content.(string); isText {
		return []byte(text), nil
	}
	if filepath.Ext(path) == ".toml" {
		return toml.Marshal(content)
	}
	return schemas.Marshal(content)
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
