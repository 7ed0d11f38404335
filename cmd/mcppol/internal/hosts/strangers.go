package hosts

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A likeness says where a host that mcppol does not know might keep its servers, and how they would be written there.
type likeness struct{ path, text *regexp.Regexp }

// whereHostsLook matches a file about MCP at the top of a project, a dotfile, or one that is at most two folders below a folder whose name begins with a dot.
const whereHostsLook = `(?i)(^[^/]*mcp[^/]*|(^|/)\.[^/]+(/[^/]+){0,3})`

var likenesses = sync.OnceValue(func() (all []likeness) {
	for path, text := range map[string]string{
		whereHostsLook + `\.jsonc?$`:                                   `"(mcpServers|mcp_servers|context_servers)"\s*:\s*\{\s*["/]`,
		whereHostsLook + `\.toml$`:                                     `(?m)^\s*\[*\s*["']?mcp(_s|S)ervers\b`,
		whereHostsLook + `\.ya?ml$`:                                    `(?m)^mcp([_-]s|S)ervers:|\A\s*\{[^$]*"mcpServers"`,
		`(?i)(^|(^|/)\.[^/]+/([^/]+/){0,2}|/\.)[^/]*mcp[^/]*\.jsonc?$`: `"servers"\s*:\s*\{\s*["/]`,
		// Forks of opencode go by their own names.
		`(?i)^[^/]+\.jsonc?$`:      `(?s)"mcp"\s*:\s*\{\s*"[^"]+"\s*:\s*\{.*"type"\s*:\s*"(local|remote)"`,
		whereHostsLook + `\.json$`: `(?s)"mcp"\s*:\s*\{\s*"[^"]+"\s*:\s*\{.*"(command|url)"\s*:`,
		// An agent's front matter may also just name servers from other files.
		`(?i)(^|/)\.[^/]+/(.*/)?agents/.*\.md$`: `\A\x{feff}?\s*---\s*\n(([^-\n].*|-[^-].*)?\n)*mcp([_-]s|S)ervers:(.*\n[ \t-])*.*\b(command|(httpU|u)rl)["']?:`,
	} {
		all = append(all, likeness{regexp.MustCompile(path), regexp.MustCompile(text)})
	}
	return all
})

// maxStranger is the size above which a file is taken for data.
const maxStranger = 1 << 20

// Strangers returns the files in a folder under root that look like configs of MCP servers and are no known host's.
func Strangers(root, dir string, entries []fs.DirEntry) (files []string) {
	inside, _ := filepath.Rel(root, dir) // One is under the other.
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		isLink := entry.Type()&fs.ModeSymlink != 0
		if isLink && !staysIn(root, filepath.Join(inside, name)) {
			continue
		}
		if isLink && strings.HasPrefix(name, ".") && dir == root && !slices.Contains(othersFolders, name) {
			// A host follows the link to its folder, which a walk does not.
			Walk(path, func(dir string, entries []fs.DirEntry) { files = append(files, Strangers(root, dir, entries)...) })
		}
		if !entry.IsDir() && !strings.HasPrefix(name, "mcppol.") && looksLikeConfig(path, filepath.ToSlash(filepath.Join(inside, name))) {
			files = append(files, path)
		}
	}
	return files
}

// staysIn reports whether a path leads to something under root, which is all that a branch can supply.
func staysIn(root, name string) bool {
	folder, err := os.OpenRoot(root)
	if err != nil {
		return false
	}
	defer folder.Close()
	_, err = folder.Stat(name)
	return err == nil
}

func looksLikeConfig(path, inside string) bool {
	if !slices.Contains([]string{".json", ".jsonc", ".toml", ".yaml", ".yml", ".md"}, strings.ToLower(filepath.Ext(path))) {
		return false
	}
	text := sync.OnceValue(func() []byte {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxStranger {
			return nil
		}
		text, _ := os.ReadFile(path) //nolint:gosec // What the user cannot read, a host cannot either.
		return text
	})
	if !slices.ContainsFunc(likenesses(), func(l likeness) bool { return l.path.MatchString(inside) && l.text.Match(text()) }) {
		return false
	}
	readers, _ := recognise(path)
	return !slices.ContainsFunc(readers, func(r reader) bool { return longestEnding(segmentsOf(path), r.kind.Project) > 0 })
}
