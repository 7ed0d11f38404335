package hosts

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// whereHostsLook matches a file at the top of a project, a dotfile, or one that is at most two folders below a folder whose name begins with a dot.
	whereHostsLook = regexp.MustCompile(`(?i)(^[^/]*mcp[^/]*|(^|/)\.[^/]+(/[^/]+){0,3})\.(jsonc?|toml|ya?ml)$`)
	serversKey     = regexp.MustCompile(`(?m)"(mcpServers|mcp_servers|context_servers)"\s*:\s*\{\s*["/]|^\s*\[mcp_servers\b|^mcpServers:`)
	vagueKey       = regexp.MustCompile(`"servers"\s*:\s*\{\s*["/]`)
)

// maxStranger is the size above which a file is taken for data.
const maxStranger = 1 << 20

// Strangers returns the files in a folder under root that look like configs of MCP servers and are no known host's.
func Strangers(root, dir string, entries []fs.DirEntry) (files []string) {
	inside, _ := filepath.Rel(root, dir) // One is under the other.
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if !entry.Type().IsRegular() || strings.HasPrefix(name, "mcppol.") || !whereHostsLook.MatchString(filepath.ToSlash(filepath.Join(inside, name))) {
			continue
		}
		if info, err := entry.Info(); err != nil || info.Size() > maxStranger {
			continue
		}
		text, _ := os.ReadFile(path) //nolint:gosec // What the user cannot read, a host cannot either.
		looksLikeOne := serversKey.Match(text) || aboutMCP.MatchString(name) && vagueKey.Match(text)
		if readers, _ := recognise(path); looksLikeOne && !slices.ContainsFunc(readers, func(r reader) bool { return longestEnding(segmentsOf(path), r.kind.Project) > 0 }) {
			files = append(files, path)
		}
	}
	return files
}
