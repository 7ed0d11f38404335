package collectors

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// preview says what mcppol would do, with all that decides what would run. Someone reads it before they trust a config.
func preview(launch schemas.Launch, passEnv []string) string {
	action := "run " + launch.Reach()
	if launch.URL != "" {
		action = "contact " + launch.Reach()
	}
	var parts []string
	add := func(name, value string) {
		if value != "" {
			parts = append(parts, name+": "+value)
		}
	}
	add("cwd", launch.Dir)
	add("env", inBraces(launch.Env))
	add("envFile", launch.EnvFile)
	add("headers", inBraces(launch.Headers))
	if launch.Command != "" {
		add("passEnv", strings.Join(passEnv, " "))
	}
	for _, members := range []map[string]json.RawMessage{launch.Fields, launch.Settings} {
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if name != "mcppol:passEnv" {
				add(name, string(members[name]))
			}
		}
	}
	if len(parts) == 0 {
		return action
	}
	return action + ", with " + strings.Join(parts, ", ")
}

func inBraces(values map[string]string) string {
	if len(values) == 0 {
		return ""
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+`: "`+values[name]+`"`)
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// Preview says what would be done to reach a server, with its credentials masked.
func Preview(entry Server) string {
	return preview(secret.New(entry.References, schemas.Surface{}).Launch(entry.Launch), entry.PassEnv)
}
