package hosts

import (
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/schemas"
)

// PassOn adds to an entry's env what makes a host hand mcppol the value that a reference needs. The reference
// may be in any host's syntax. One that mcppol resolves by itself, such as the home folder, adds nothing.
func PassOn(hostName, written string, env map[string]string) {
	r, known := Own().parse(inOwnSyntax(written))
	switch {
	case known && r.meaning == meansInput:
		env[inputVariable(r.name)] = "${input:" + r.name + "}"
	case known && isEnv(r):
		env[r.name] = "${" + r.name + "}"
		// Without the default, a host may refuse an unset variable or hand over the reference itself.
		// The guard knows the real one, which may be a credential.
		withDefault := map[string]string{r.name: "${" + r.name + ":-}"}
		if r.hasDefault && canWrite(hostName, withDefault) {
			env[r.name] = withDefault[r.name]
		}
	}
}

// inOwnSyntax respells $NAME, {env:NAME}, ${localEnv:NAME} and what mcppol has added to a host's entry.
func inOwnSyntax(written string) string {
	written = strings.NewReplacer("mcppol:", "", "localEnv:", "", "containerEnv:", "").Replace(written)
	switch {
	case strings.HasPrefix(written, "${"):
		return written
	case strings.HasPrefix(written, "{"):
		return "$" + written
	}
	return "${" + strings.Trim(written, "$%") + "}"
}

// DropUnwritable removes the variables whose references a host has no syntax for, and returns their names.
func DropUnwritable(hostName string, env map[string]string) (dropped []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !canWrite(hostName, map[string]string{name: env[name]}) {
			dropped = append(dropped, name)
			delete(env, name)
		}
	}
	return dropped
}

func canWrite(hostName string, env map[string]string) bool {
	_, err := Write(hostName, map[string]schemas.Launch{"trial": {Command: "trial", Env: env}}, nil)
	return err == nil
}

// inputVariable names the variable that stands in for what an editor would ask its user.
func inputVariable(id string) string {
	return "MCPPOL_INPUT_" + strings.ToUpper(notInName.ReplaceAllString(id, "_"))
}
