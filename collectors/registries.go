package collectors

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

var (
	npmRegistry = lazy.Regexp(`(?m)^[ \t]*(@[\w.-]+:)?registry[ \t]*=.*\n?`)
	userInURL   = lazy.Regexp(`://[^/\s]*@`)
)

// registrySettings returns files for a sandbox's home that name the user's registries, and hold no credential.
// Without them, a runner in there would ask a public registry for a private name.
func registrySettings() map[string]string {
	home, _ := os.UserHomeDir() // Without one there are no such files.
	npm := textAt(filepath.Join(home, ".npmrc"))
	uv := textAt(filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "uv/uv.toml"))

	var indexes map[string]any
	_ = toml.Unmarshal(uv, &indexes) // uv cannot use a broken one either.
	maps.DeleteFunc(indexes, func(key string, _ any) bool {
		return !slices.Contains([]string{"index", "index-url", "extra-index-url", "index-strategy"}, key)
	})
	uv, _ = toml.Marshal(indexes) // It was just read as TOML.

	files := map[string]string{}
	for name, text := range map[string]string{".npmrc": strings.Join(npmRegistry().FindAllString(string(npm), -1), ""), ".config/uv/uv.toml": string(uv)} {
		for line := range strings.Lines(text) {
			files[name] += new(secret.Redactor).Text(userInURL().ReplaceAllString(strings.TrimSpace(line), "://")) + "\n"
		}
	}
	return files
}

// textAt returns nil for a file that cannot be read, since a runner could not use that either.
func textAt(path string) []byte {
	raw, _ := os.ReadFile(path) //nolint:gosec // It is the user's own.
	text, _ := schemas.ReadText(path, bytes.NewReader(raw))
	return text
}
