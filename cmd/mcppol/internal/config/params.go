package config

import (
	"fmt"

	"cuelang.org/go/cue"

	"mcppol.dev/mcppol/engine"
)

// Params reads a file of policy parameters, and returns the JSON text of each by name.
func Params(path string, open Opener) (map[string]engine.Setting, error) {
	text, err := open.ReadText(path)
	if err != nil {
		return nil, err
	}
	d, err := readData(path, text, "config.cue")
	if err != nil {
		return nil, err
	}
	if d.value.IncompleteKind() != cue.StructKind {
		return nil, fmt.Errorf("%s:1: is the wrong kind of file: expected parameters by name", path)
	}
	params := map[string]engine.Setting{}
	for name, v := range members(d.value) {
		value, err := d.exactJSON(v)
		if err != nil {
			return nil, err
		}
		params[name] = engine.Setting{Value: value, At: d.at(v)}
	}
	return params, nil
}
