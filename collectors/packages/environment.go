package packages

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/runner"
)

var (
	// systemVariable matches those that any program needs to find its way, on this machine and over the network.
	systemVariable = lazy.Regexp(`(?i)^(PATH|HOME|USER|LOGNAME|LANG|TMPDIR|XDG_\w+|SYSTEMROOT|SYSTEMDRIVE|PATHEXT|COMSPEC|USERPROFILE|(LOCAL)?APPDATA|PROGRAMDATA|TEMP|` +
		`(ASDF|MISE|VOLTA|PYENV)_\w+|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|SSL_CLIENT_CERT|NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA)$`)
	// registryVariable matches those that say where packages come from, and how to sign in there.
	registryVariable = lazy.Regexp(`(?i)^(npm_config_.+|pnpm_config_\w+|UV_\w+|PIP_\w+|NETRC|DOCKER_\w+|REGISTRY_AUTH_FILE|AWS_PROFILE|DBUS_SESSION_BUS_ADDRESS)$`)
	// choosingVariable matches, by ecosystem, those without which a name may be looked up in another registry.
	choosingVariable = map[string]string{
		runner.NPM:  `(?i)^p?npm_config_(.*registry|userconfig|globalconfig)$`,
		runner.PyPI: `^(UV|PIP)_(INDEX|DEFAULT_INDEX|INDEX_URL|EXTRA_INDEX_URL|CONFIG_FILE)$`,
	}
)

func ownEnvironment() map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	// An npx that started mcppol leaves these, and they are about mcppol.
	maps.DeleteFunc(env, func(name, _ string) bool {
		return slices.Contains([]string{"package", "call", "yes", "local-prefix"}, npmSettingOf(name))
	})
	return env
}

// visible returns mcppol's own variables, and over them those that the runner would get.
func (t *tool) visible() map[string]string {
	env := ownEnvironment()
	for name, value := range t.Launched.Env {
		setVariable(env, name, value)
	}
	for name, value := range t.Env {
		setVariable(env, name, t.expand(value))
	}
	return env
}

// environment returns the variables of a resolver or an installer. Any other may be a credential, or load code as NODE_OPTIONS does.
func (t *tool) environment() map[string]string {
	env := t.visible()
	maps.DeleteFunc(env, func(name, _ string) bool {
		return !systemVariable().MatchString(name) && !registryVariable().MatchString(name)
	})
	for name, value := range env {
		for address := range strings.FieldsSeq(value) {
			_, unnamed, isNamed := strings.Cut(address, "=http")
			if t.learnAddress(address); isNamed {
				t.learnAddress("http" + unnamed)
			}
		}
		if strings.HasSuffix(name, "_PASSWORD") || strings.HasSuffix(name, "_TOKEN") {
			t.learn(value)
		}
		t.learnNPMSetting(name, value)
	}
	return env
}

// scriptEnvironment returns the variables of install scripts: the server's, and what a download needs. They get no registry's token.
func (t *tool) scriptEnvironment() map[string]string {
	env := maps.Clone(t.env)
	maps.DeleteFunc(env, func(name, _ string) bool { return !systemVariable().MatchString(name) })
	maps.Copy(env, t.Launched.Env)
	return env
}

// WithheldVariable names a variable of mcppol's own that chooses the call's registry, and that the runner itself would not get. It may be "".
func (c Call) WithheldVariable() string {
	pattern, chooses := choosingVariable[c.Fetches[0].Ecosystem]
	if !chooses {
		return ""
	}
	given := slices.Concat(slices.Collect(maps.Keys(c.Launched.Env)), slices.Collect(maps.Keys(c.Fetches[0].Env)))
	choosing, own := regexp.MustCompile(pattern), ownEnvironment()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if own[name] != "" && choosing.MatchString(name) && !slices.ContainsFunc(given, func(other string) bool { return strings.EqualFold(name, other) }) {
			return name
		}
	}
	return ""
}

// npmSettingOf returns the setting for which a variable stands, or "".
func npmSettingOf(variable string) string {
	setting, isNPM := strings.CutPrefix(strings.ToLower(variable), "npm_config_")
	if !isNPM {
		return ""
	}
	return strings.ReplaceAll(setting, "_", "-")
}

// setVariable sets one in place of every other spelling that npm would take for the same.
func setVariable(env map[string]string, variable, value string) {
	if setting := npmSettingOf(variable); setting != "" {
		maps.DeleteFunc(env, func(name, _ string) bool { return npmSettingOf(name) == setting })
	}
	env[variable] = value
}
