package hosts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// claudeFolders are those in which Claude Code may keep its plugins, the one that it prefers first.
func claudeFolders() []string {
	folders := roots("$CLAUDE_CONFIG_DIR")
	for _, home := range roots("~") {
		folders = append(folders, filepath.Join(home, ".claude"))
	}
	return folders
}

// installedPlugins returns the configs of Claude Code's. Its folder also holds whole marketplaces, of which nothing runs.
func installedPlugins() (files []string) {
	for _, folder := range claudeFolders() {
		text, _ := os.ReadFile(filepath.Join(folder, "plugins", "installed_plugins.json")) //nolint:gosec // Without it, there are none.
		for _, plugin := range gjson.GetBytes(text, "plugins").ForEach {
			// Older releases have one installation in place of a list.
			for _, installation := range plugin.Array() {
				if root := installation.Get("installPath").Str; filepath.IsAbs(root) {
					files = slices.Concat(files, find(root, ".mcp.json"), find(root, ".claude-plugin/plugin.json"))
				}
			}
		}
	}
	return files
}

// pluginData returns the folder that Claude Code gives a plugin. An installed one is at cache/MARKETPLACE/NAME/VERSION.
func pluginData(root string) (string, error) {
	segments, folders := segmentsOf(root), claudeFolders()
	if len(folders) == 0 {
		return "", errors.New("needs a home folder")
	}
	last := len(segments) - 1
	id := segments[last] + "-inline"
	if last >= 3 && segments[last-3] == "cache" {
		id = segments[last-1] + "-" + segments[last-2]
	}
	return filepath.Join(folders[0], "plugins", "data", notInToolName.ReplaceAllString(id, "-")), nil
}

// visitLinks reads a manifest's section that names other files, alone or in a list with objects.
func (s *search) visitLinks(p *place, keys []string, section gjson.Result) error {
	for _, part := range section.Array() {
		if part.Type != gjson.String {
			if err := s.visitSection(p, keys, part); err != nil {
				return err
			}
			continue
		}
		servers, err := s.linked(part.Str)
		if err != nil {
			origin := s.at(keys, part)
			servers = []*Server{{Name: part.Str, Origin: origin, Dir: s.project, Err: fmt.Errorf("%s: %w, so %w", origin, err, ErrUnread)}}
		}
		s.servers = append(s.servers, servers...)
	}
	return nil
}

func (s *search) linked(written string) ([]*Server, error) {
	inside := filepath.Clean(strings.TrimPrefix(written, "${CLAUDE_PLUGIN_ROOT}/"))
	if !strings.HasSuffix(inside, ".json") || strings.Contains(written, "://") {
		return nil, errors.New("it names a bundle, which mcppol does not open")
	}
	file, err := os.OpenInRoot(s.project, inside)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	path := filepath.Join(s.project, inside)
	text, err := schemas.ReadText(path, file)
	if err != nil {
		return nil, err
	}
	f, err := Parse(path, text)
	if err != nil {
		return nil, err
	}
	// Whatever it is called, it is read as the plugin's .mcp.json, by that host alone.
	readers, _ := recognise(filepath.Join(s.project, ".mcp.json"))
	f.readers, f.project, f.isLinked = readers[:1], s.project, true
	return f.Servers()
}
