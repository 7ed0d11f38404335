package registry

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// uvFile is a uv.toml. `uv tool` reads those of the user and the system, and not the project's.
type uvFile struct {
	Index         []index  `toml:"index"`
	IndexURL      string   `toml:"index-url"`
	ExtraIndexURL []string `toml:"extra-index-url"`
	NoIndex       bool     `toml:"no-index"`
	FindLinks     []string `toml:"find-links"`
	IndexStrategy string   `toml:"index-strategy"`
	Prerelease    string   `toml:"prerelease"`
	Resolution    string   `toml:"resolution"`
	ExcludeNewer  string   `toml:"exclude-newer"`
}

// uvSettings joins uv's flags and files. An earlier source wins, and lists are put end to end.
func (l *lookup) uvSettings() (uvFile, error) {
	all := uvFile{
		IndexURL: l.option("--index-url"), IndexStrategy: l.option("--index-strategy"),
		Prerelease: l.option("--prerelease"), Resolution: l.option("--resolution"), ExcludeNewer: l.option("--exclude-newer"),
		ExtraIndexURL: strings.Fields(strings.Join(l.Options["--extra-index-url"], " ")),
	}
	for _, flag := range []string{"--default-index", "--index"} {
		for written := range strings.FieldsSeq(strings.Join(l.Options[flag], " ")) {
			name, address, named := strings.Cut(written, "=")
			if !named || strings.Contains(name, ":") {
				name, address = "", written
			}
			all.Index = append(all.Index, index{Name: name, URL: address, Default: flag == "--default-index"})
		}
	}

	paths := []string{l.inUserFolder("XDG_CONFIG_HOME", ".config", "uv/uv.toml"), "/etc/xdg/uv/uv.toml", "/etc/uv/uv.toml"}
	if l.isOn("--no-config") {
		paths = nil
	}
	if named := l.option("--config-file"); named != "" {
		paths = []string{l.path(named)}
	}
	for _, path := range paths {
		text, err := readOptional(path)
		if err != nil {
			return uvFile{}, err
		}
		var next uvFile
		if err := toml.Unmarshal([]byte(text), &next); err != nil {
			return uvFile{}, fmt.Errorf("%s: %w", path, err)
		}
		all = uvFile{
			Index: append(all.Index, next.Index...), ExtraIndexURL: append(all.ExtraIndexURL, next.ExtraIndexURL...),
			FindLinks: append(all.FindLinks, next.FindLinks...), NoIndex: all.NoIndex || next.NoIndex,
			IndexURL: cmp.Or(all.IndexURL, next.IndexURL), IndexStrategy: cmp.Or(all.IndexStrategy, next.IndexStrategy),
			Prerelease: cmp.Or(all.Prerelease, next.Prerelease), Resolution: cmp.Or(all.Resolution, next.Resolution),
			ExcludeNewer: cmp.Or(all.ExcludeNewer, next.ExcludeNewer),
		}
	}
	return all, nil
}

func (l *lookup) uvConfig() (pythonConfig, error) {
	settings, err := l.uvSettings()
	switch {
	case err != nil:
		return pythonConfig{}, err
	case settings.NoIndex || len(settings.FindLinks) > 0:
		return pythonConfig{}, errNoIndex
	case strings.HasPrefix(settings.Resolution, "lowest") && !l.Pinned:
		return pythonConfig{}, notFollowed("--resolution")
	}
	config := pythonConfig{
		mergesIndexes: strings.HasPrefix(settings.IndexStrategy, "unsafe"),
		prereleases:   settings.Prerelease == "allow" || l.isOn("--pre"),
		certificates:  l.env["SSL_CERT_FILE"],
	}
	if settings.ExcludeNewer != "" && !l.Pinned {
		config.cutoff, err = cutoff(settings.ExcludeNewer, time.Now())
	}

	for _, next := range settings.Index {
		switch {
		case next.Explicit:
		case !next.Default:
			config.extra = append(config.extra, next)
		case config.main.URL == "":
			config.main = next
		}
	}
	for _, address := range settings.ExtraIndexURL {
		config.extra = append(config.extra, index{URL: address})
	}
	config.main.URL = cmp.Or(config.main.URL, settings.IndexURL)
	return config, err
}

// cutoff reads uv's exclude-newer: a time, a day, or an age such as "7 days" or "P7D".
func cutoff(text string, now time.Time) (time.Time, error) {
	if instant, err := time.Parse(time.RFC3339, text); err == nil {
		return instant, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	age := strings.TrimLeft(strings.ToLower(text), "pt")
	unit := strings.TrimLeft(age, "0123456789 ")
	count, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(age, unit)))
	hours := map[string]int{"h": 1, "hour": 1, "d": 24, "day": 24, "w": 7 * 24, "week": 7 * 24}[strings.TrimSuffix(unit, "s")]
	if err != nil || hours == 0 {
		return time.Time{}, notFollowed("--exclude-newer " + text)
	}
	return now.Add(-time.Duration(count*hours) * time.Hour), nil
}
