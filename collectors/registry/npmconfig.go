package registry

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// npmSettings is npm's configuration from all its sources, by the names that .npmrc uses.
type npmSettings map[string]any

func (s npmSettings) text(name string) string {
	text, _ := s[name].(string)
	return text
}

// ownConfigs names the files in which other runners can choose a registry. npm does not read them.
var ownConfigs = map[string][]string{
	"yarn": {".yarnrc.yml"},
	"bun":  {"bunfig.toml", ".bunfig.toml", ".config/.bunfig.toml"},
	"pnpm": {"pnpm-workspace.yaml", ".config/pnpm/rc", ".config/pnpm/config.yaml"},
}

// npmConfig gives the lookup the runner's settings, and returns what npm makes of them.
func (l *lookup) npmConfig(ctx context.Context, npm string) (npmSettings, error) {
	if err := l.checkOwnConfigs(); err != nil {
		return nil, err
	}
	l.adoptNPMOptions()
	l.learnNPMFiles(l.env["npm_config_userconfig"], l.inHome(".npmrc"))

	output, err := l.askNPM(ctx, npm, []string{"config", "list"})
	if err != nil {
		// npm refuses this command in a workspace, whose settings are those of its root.
		root, rootErr := l.run(ctx, "", npm, "prefix", "--update-notifier=false", "--logs-max=0")
		if rootErr != nil {
			return nil, err
		}
		workspace := l.dir
		l.dir = strings.TrimSpace(string(root))
		output, err = l.askNPM(ctx, npm, []string{"config", "list"})
		l.dir = workspace
	}
	if err != nil {
		return nil, err
	}
	var config npmSettings
	if err := json.Unmarshal(output, &config); err != nil {
		return nil, fmt.Errorf("npm config list: %w", err)
	}
	l.learnNPMFiles(config.text("userconfig"), config.text("globalconfig"))

	if l.isOn("--no-install") || l.isOn("--no") || l.option("--yes") == "false" || config["yes"] == false {
		return nil, errors.New("its runner is told to fetch nothing")
	}
	if setting := l.settingThatRunsCode(config); setting != "" {
		return nil, fmt.Errorf("an .npmrc sets %s, which makes npx run other code", setting)
	}
	return config, nil
}

// settingThatRunsCode names a setting that changes what npx runs, and that is not pinned with the launch. It returns "" if there is none.
func (l *lookup) settingThatRunsCode(config npmSettings) string {
	packages, _ := config["package"].([]any)
	shell := config.text("script-shell")
	isSystemShell := shell == "bash" || shell == "sh" || (filepath.IsAbs(shell) && !strings.HasPrefix(shell, l.dir))
	loadsCode := slices.ContainsFunc([]string{"-r ", "--require", "--import", "loader"}, func(flag string) bool {
		return strings.Contains(config.text("node-options"), flag)
	})
	switch {
	case l.Tool != "npm":
		return ""
	case len(packages) > 0 || config.text("package") != "":
		return "package"
	case config.text("call") != "":
		return "call"
	case shell != "" && !isSystemShell && l.option("--script-shell") == "":
		return "script-shell"
	case loadsCode && l.option("--node-options") == "":
		return "node-options"
	}
	return ""
}

func (l *lookup) checkOwnConfigs() error {
	if l.option("--rc-filename") != "" {
		return errors.New("mcppol does not read Yarn's configuration files")
	}
	for _, name := range ownConfigs[l.Tool] {
		for _, folder := range append(upwards(l.dir), l.inHome(".")) {
			path := filepath.Join(folder, name)
			text, err := readOptional(path)
			if err != nil {
				return err
			}
			text = strings.ToLower(text)
			if strings.Contains(text, "registr") || strings.Contains(text, "scopes") {
				return fmt.Errorf("%s may choose its registry, and mcppol does not read that file", path)
			}
		}
	}
	return nil
}

// adoptNPMOptions turns the runner's flags into variables, which other users of the machine cannot read.
func (l *lookup) adoptNPMOptions() {
	if l.Tool == "yarn" {
		// Yarn reads none of npm's settings.
		maps.DeleteFunc(l.env, func(name, _ string) bool { return npmSettingOf(name) != "" })
		l.env["npm_config_userconfig"] = os.DevNull
		l.dir = filepath.VolumeName(l.dir) + string(filepath.Separator)
	}
	for flag := range l.Options {
		setting := strings.TrimPrefix(flag, "--")
		if !slices.Contains([]string{"package", "call", "prefix", "yes", "no", "shell"}, setting) {
			setNPM(l.env, setting, l.option(flag))
		}
	}
}

// npmSettingOf returns the setting for which a variable stands, or "".
func npmSettingOf(variable string) string {
	setting, isNPM := strings.CutPrefix(strings.ToLower(variable), "npm_config_")
	if !isNPM {
		return ""
	}
	return strings.ReplaceAll(setting, "_", "-")
}

// setNPM sets one of npm's settings in place of every other spelling of it.
func setNPM(env map[string]string, setting, value string) {
	maps.DeleteFunc(env, func(name, _ string) bool { return npmSettingOf(name) == setting })
	if !strings.Contains(setting, ":") {
		// A shell drops a variable whose name has a hyphen.
		setting = strings.ReplaceAll(setting, "-", "_")
	}
	env["npm_config_"+setting] = value
}

// learnNPMFiles learns the credentials in the project's .npmrc files, and in some others.
func (l *lookup) learnNPMFiles(paths ...string) {
	for _, folder := range upwards(l.path(l.projectPrefix())) {
		paths = append(paths, filepath.Join(folder, ".npmrc"))
	}
	for _, path := range paths {
		// npm cannot show what cannot be read.
		text, _ := readOptional(l.path(path))
		for line := range strings.Lines(text) {
			name, value, _ := strings.Cut(line, "=")
			l.learnNPMSetting(strings.TrimSpace(name), strings.Trim(strings.TrimSpace(value), `"'`))
		}
	}
}

func (l *lookup) learnNPMSetting(name, value string) {
	switch {
	case strings.Contains(value, "${"):
		// The launch supplies the variable, and its value is known from there.
	case strings.HasSuffix(name, "_authToken"):
		l.Learn(value)
	case strings.HasSuffix(name, "_auth"), strings.HasSuffix(name, "_password"):
		decoded, _ := base64.StdEncoding.DecodeString(value)
		_, password, _ := strings.Cut(string(decoded), ":")
		l.Learn(value)
		l.Learn(string(decoded))
		l.Learn(password)
	case strings.HasSuffix(name, "registry"), strings.HasSuffix(name, "proxy"):
		l.withoutCredentials(value)
	}
}

func (l *lookup) npmAddresses(config npmSettings) map[string]string {
	addresses := map[string]string{}
	for name := range config {
		isRegistry := name == "registry" || strings.HasSuffix(name, ":registry")
		if isRegistry && config.text(name) != "" {
			addresses["npm_config_"+name] = l.withoutCredentials(config.text(name))
		}
	}
	if file := config.text("cafile"); file != "" {
		addresses["npm_config_cafile"] = file
	}
	return addresses
}
