package sandbox

import (
	"maps"
	"path/filepath"
	"strings"
)

// outsideVariables name folders and sockets that are not there inside. Without them, programs use the scratch home.
var outsideVariables = []string{
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
	"TMP", "TEMP", "UV_TOOL_DIR",
}

// environment returns a program's variables as they are inside.
func environment(outside map[string]string, home, temp string) map[string]string {
	env := map[string]string{}
	maps.Copy(env, outside)
	for _, name := range outsideVariables {
		delete(env, name)
	}
	env["HOME"] = home
	env["TMPDIR"] = temp
	setVariable(env, "npm_config_cache", home+"/.cache/packages")
	// With a new cache, npm would look for its own update at every start.
	setVariable(env, "npm_config_update_notifier", "false")
	setVariable(env, "UV_CACHE_DIR", home+"/.cache/packages")
	if env["PYTHONPYCACHEPREFIX"] != "" {
		env["PYTHONPYCACHEPREFIX"] = home + "/.cache/bytecode"
	}
	if pythons := managedPythons(outside); pythons != "" {
		env["UV_PYTHON_INSTALL_DIR"] = pythons
	}
	return env
}

// managedPythons returns the folder in which uv has installed Python for the user, or "".
func managedPythons(env map[string]string) string {
	folder := env["UV_PYTHON_INSTALL_DIR"]
	if folder == "" {
		folder = filepath.Join(env["HOME"], ".local/share/uv/python")
	}
	if !filepath.IsAbs(folder) || !holdsPythons(folder) {
		return ""
	}
	return folder
}

// setVariable sets a variable, and removes the other spellings that npm would read as the same one.
func setVariable(env map[string]string, name, value string) {
	maps.DeleteFunc(env, func(other, _ string) bool { return sameVariable(other, name) })
	env[name] = value
}

func sameVariable(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "-", "_"), b)
}

// disguise goes before the name of each variable on its way through the confining
// step. Otherwise one such as LD_PRELOAD would act on that step, before it is confined.
const disguise = "MCPPOL_INSIDE_"

func disguised(env map[string]string) map[string]string {
	renamed := map[string]string{}
	for name, value := range env {
		renamed[disguise+name] = value
	}
	return renamed
}
