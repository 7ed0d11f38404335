package packages

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/tree"
)

// npm runs npm under the settings that the runner would have.
type npm struct {
	*tool
	command string
	// project is the folder whose .npmrc applies, and settings is what npm makes of all its sources.
	project  string
	settings gjson.Result
}

// ownConfigs names the files in which other runners can choose a registry. npm does not read them.
var ownConfigs = map[string][]string{
	"yarn": {".yarnrc.yml"},
	"bun":  {"bunfig.toml", ".bunfig.toml", ".config/.bunfig.toml"},
	"pnpm": {"pnpm-workspace.yaml", ".config/pnpm/rc", ".config/pnpm/config.yaml"},
}

// quietly keeps npm from asking a registry for anything else, and from leaving logs that would hold its settings.
var quietly = []string{"--update-notifier=false", "--audit=false", "--fund=false", "--logs-max=0", "--loglevel=error"}

func (t *tool) npm(ctx context.Context) (*npm, error) {
	command, err := t.find("npm")
	if err != nil {
		return nil, fmt.Errorf("npm is needed to resolve and install it, and %w", err)
	}
	if err := t.checkSameRegistry(); err != nil {
		return nil, err
	}
	n := &npm{tool: t, command: command, project: t.path(t.projectPrefix())}
	n.adoptOptions()
	n.readNPMRC(n.env["npm_config_userconfig"], n.env["NPM_CONFIG_USERCONFIG"], n.inHome(".npmrc"))
	for _, folder := range tree.Upwards(n.project) {
		n.readNPMRC(filepath.Join(folder, ".npmrc"))
	}
	if t.Tool == "yarn" {
		n.project = filepath.VolumeName(n.dir) + string(filepath.Separator)
	} else if t.projectPrefix() == "" {
		// In a workspace, the settings are those of its root.
		root, err := n.ask(ctx, n.dir, "prefix")
		if err != nil {
			return nil, err
		}
		n.project = strings.TrimSpace(string(root))
	}
	output, err := n.ask(ctx, n.project, "config", "list", "--json")
	if err != nil {
		return nil, err
	}
	if n.settings = gjson.ParseBytes(output); !n.settings.IsObject() {
		return nil, errors.New("npm config list gave no settings")
	}
	n.readNPMRC(n.settings.Get("userconfig").Str, n.settings.Get("globalconfig").Str)
	return n, nil
}

// ask runs npm in a folder, and turns its report of a failure into an error.
func (n *npm) ask(ctx context.Context, dir string, args ...string) ([]byte, error) {
	output, err := n.runProgram(ctx, "", proc.Spec{Command: n.command, Args: slices.Concat(args, quietly), Dir: dir, Env: n.env})
	if report := gjson.GetBytes(output, "error"); err != nil && report.Get("summary").Str != "" {
		return nil, errors.New(oneLine("npm: " + report.Get("code").String() + " " + report.Get("summary").Str))
	}
	return output, err
}

// checkSameRegistry returns an error if another runner could be using a registry that npm would not.
func (t *tool) checkSameRegistry() error {
	if t.option("--rc-filename") != "" {
		return errors.New("only Yarn reads its configuration files")
	}
	for name, value := range t.env {
		setting := npmSettingOf(name)
		chooses := strings.HasSuffix(setting, "registry") || setting == "userconfig"
		if t.Tool == "pnpm" && chooses && t.env["pnpm_config_"+setting] != value && t.env["PNPM_CONFIG_"+strings.ToUpper(setting)] != value {
			return fmt.Errorf("only some versions of pnpm obey %s; set pnpm_config_%s to the same", name, setting)
		}
	}
	var paths []string
	for _, name := range ownConfigs[t.Tool] {
		for _, folder := range append(tree.Upwards(t.dir), t.inHome(".")) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return t.refuseOwnConfigs(paths, "registr", "scopes")
}

// adoptOptions turns the runner's flags into variables, which other users of the machine cannot read.
func (n *npm) adoptOptions() {
	if n.Tool == "yarn" {
		// Yarn reads none of npm's settings.
		maps.DeleteFunc(n.env, func(name, _ string) bool { return npmSettingOf(name) != "" })
		n.env["npm_config_userconfig"] = os.DevNull
	}
	for flag := range n.Options {
		setting := strings.TrimPrefix(flag, "--")
		if slices.Contains([]string{"package", "call", "prefix", "no", "shell"}, setting) {
			continue
		}
		if !strings.Contains(setting, ":") {
			// A shell drops a variable whose name has a hyphen.
			setting = strings.ReplaceAll(setting, "-", "_")
		}
		value := n.expand(n.option(flag))
		if strings.HasSuffix(setting, "config") {
			value = n.path(value)
		}
		setVariable(n.env, "npm_config_"+setting, value)
	}
}

// readNPMRC learns the credentials in some files, and hands npm the variables that they name.
func (n *npm) readNPMRC(paths ...string) {
	reference := regexp.MustCompile(`\$\{(\w+)\??\}`)
	for _, path := range paths {
		// npm cannot use what cannot be read.
		text, _ := readOptional(n.path(path))
		for line := range strings.Lines(text) {
			name, value, _ := strings.Cut(line, "=")
			if strings.IndexAny(strings.TrimSpace(name), "#;") == 0 {
				continue
			}
			for _, named := range reference.FindAllStringSubmatch(line, -1) {
				if given, isSet := n.visible()[named[1]]; isSet {
					n.env[named[1]] = given
					value = strings.ReplaceAll(value, named[0], given)
				}
			}
			n.learnNPMSetting(strings.TrimSpace(name), strings.Trim(strings.TrimSpace(value), `"'`))
		}
	}
}

func (t *tool) learnNPMSetting(name, value string) {
	switch name = strings.ToLower(name); {
	case strings.Contains(value, "${"):
	case strings.HasSuffix(name, "_authtoken"):
		t.learn(value)
	case strings.HasSuffix(name, "_auth"), strings.HasSuffix(name, ":_password"), name == "_password":
		decoded, _ := base64.StdEncoding.DecodeString(value)
		_, password, _ := strings.Cut(string(decoded), ":")
		t.learn(value)
		t.learn(string(decoded))
		t.learn(password)
	case strings.HasSuffix(name, "registry"), strings.HasSuffix(name, "proxy"):
		t.learnAddress(value)
	}
}

// checkRunsItsPackage returns an error if the settings make the runner do something else than fetch its package and start it.
func (n *npm) checkRunsItsPackage() error {
	if n.isOn("--no-install") || n.isOn("--no") || n.settings.Get("yes").Type == gjson.False {
		return errors.New("its runner is told to fetch nothing; add --yes")
	}
	if setting := n.settingThatRunsCode(); setting != "" {
		return fmt.Errorf("an .npmrc sets %s, which makes npx run other code", setting)
	}
	return nil
}

// settingThatRunsCode names a setting that changes what npx runs, and that is not pinned with the launch. It returns "" if there is none.
func (n *npm) settingThatRunsCode() string {
	shell := n.settings.Get("script-shell").Str
	isSystemShell := shell == "bash" || shell == "sh" || (filepath.IsAbs(shell) && !strings.HasPrefix(shell, n.dir))
	loadsCode := slices.ContainsFunc([]string{"-r ", "--require", "--import", "loader"}, func(flag string) bool {
		return strings.Contains(n.settings.Get("node-options").Str, flag)
	})
	switch {
	case n.Tool != "npm":
		return ""
	case len(n.settings.Get("package").Array()) > 0:
		return "package"
	case n.settings.Get("call").Str != "":
		return "call"
	case shell != "" && !isSystemShell && n.option("--script-shell") == "":
		return "script-shell"
	case loadsCode && n.option("--node-options") == "":
		return "node-options"
	}
	return ""
}

// projectPrefix returns the folder that npm's --prefix flag makes the project, or "".
// As a variable, the prefix is only that of global packages.
func (t *tool) projectPrefix() string {
	if !slices.ContainsFunc(t.Flags, func(flag string) bool { return strings.HasPrefix(flag, "--prefix=") }) {
		return ""
	}
	return t.option("--prefix")
}
