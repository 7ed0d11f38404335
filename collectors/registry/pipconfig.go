package registry

import (
	"cmp"
	"fmt"
	"strings"

	"gopkg.in/ini.v1"
)

// pipSettings joins pip's files, variables and flags. A later source wins.
func (l *lookup) pipSettings() (map[string]string, error) {
	paths := []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf"}
	if named := l.option("--config-file"); named != "" && exists(l.path(named)) {
		paths = append(paths, l.path(named))
	} else {
		paths = append(paths, l.inHome(".pip/pip.conf"), l.inHome("Library/Application Support/pip/pip.conf"),
			l.inUserFolder("XDG_CONFIG_HOME", ".config", "pip/pip.conf"), l.inUserFolder("APPDATA", "", "pip/pip.ini"))
	}
	var files []*ini.File
	for _, path := range paths {
		text, err := readOptional(path)
		if err != nil {
			return nil, err
		}
		options := ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true, InsensitiveKeys: true}
		file, err := ini.LoadSources(options, []byte(text))
		if err != nil {
			// The parser's message quotes the line, which may hold a credential.
			return nil, fmt.Errorf("%s is not a valid pip configuration", path)
		}
		files = append(files, file)
	}

	settings := map[string]string{}
	for _, section := range []string{"global", "install"} {
		for _, file := range files {
			for name, value := range file.Section(section).KeysHash() {
				settings[strings.ReplaceAll(name, "_", "-")] = value
			}
		}
	}
	for flag := range l.Options {
		settings[strings.TrimPrefix(flag, "--")] = l.option(flag)
	}
	return settings, nil
}

func (l *lookup) pipConfig() (pythonConfig, error) {
	settings, err := l.pipSettings()
	switch {
	case err != nil:
		return pythonConfig{}, err
	case isTrue(settings["no-index"]) || settings["find-links"] != "":
		return pythonConfig{}, errNoIndex
	case settings["constraint"] != "" && !l.Pinned:
		return pythonConfig{}, notFollowed("constraint")
	}
	config := pythonConfig{
		main:          index{URL: strings.TrimSpace(settings["index-url"])},
		mergesIndexes: true,
		prereleases:   isTrue(settings["pre"]),
		certificates:  cmp.Or(l.env["PIP_CERT"], settings["cert"], l.env["REQUESTS_CA_BUNDLE"], l.env["SSL_CERT_FILE"]),
	}
	for address := range strings.FieldsSeq(settings["extra-index-url"]) {
		config.extra = append(config.extra, index{URL: address})
	}
	return config, nil
}
