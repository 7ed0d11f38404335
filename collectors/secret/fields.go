package secret

import (
	"bytes"
	stdjson "encoding/json"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// This file masks the members of an entry that mcppol does not know, which may hold any JSON.

// collectionName matches the name of an object whose members are all secrets, whatever they are called.
var collectionName = lazy.Regexp(`(?i)(secrets|passwords|credentials|tokens|api[_-]?keys|cookies)$`)

// members masks an object. Its parent is the name under which it stands.
func (m *masker) members(pointer string, written map[string]stdjson.RawMessage, parent string) map[string]stdjson.RawMessage {
	return maskMembers(m, pointer, written, func(pointer, name string) stdjson.RawMessage {
		return m.value(pointer, written[name], governingName(written, name, parent))
	})
}

// governingName returns the name that says most of a member's value.
func governingName(object map[string]stdjson.RawMessage, name, parent string) string {
	if name == "value" || name == "default" {
		// VS Code marks an input so.
		if string(object["password"]) == "true" {
			return "password"
		}
		// In {"name": "API_KEY", "value": "X"} a sibling holds the name, and in {"token": {"value": "X"}} the parent does.
		for _, sibling := range []string{"name", "key", "id"} {
			var label string
			if json.Unmarshal(object[sibling], &label) == nil && secrecyOf(label) != plainName {
				return label
			}
		}
		return parent
	}
	words := wordsOf(name)
	isSetting := len(words) > 0 && slices.Contains(settingWords, words[len(words)-1])
	if collectionName().MatchString(parent) && secrecyOf(name) == plainName && !isSetting {
		// This name has the value masked, and is not sure of it.
		return "key"
	}
	return name
}

// value masks any JSON. What has nothing to mask stays as it was written.
func (m *masker) value(pointer string, written stdjson.RawMessage, name string) stdjson.RawMessage {
	before := len(m.hidden)
	masked, err := m.decoded(pointer, written, name)
	if err == nil && len(m.hidden) == before {
		return written
	}
	var encoded []byte
	if err == nil {
		encoded, err = json.Marshal(masked, json.Deterministic(true))
	}
	if err != nil {
		// What cannot be read cannot be searched either.
		m.record(pointer, string(written), false)
		return stdjson.RawMessage(strconv.Quote(mark))
	}
	return encoded
}

func (m *masker) decoded(pointer string, written stdjson.RawMessage, name string) (any, error) {
	switch jsontext.Value(written).Kind() {
	case '{':
		var object map[string]stdjson.RawMessage
		err := json.Unmarshal(written, &object)
		return m.members(pointer, object, name), err
	case '[':
		var list []stdjson.RawMessage
		err := json.Unmarshal(written, &list)
		return m.elements(pointer, list, name), err
	case '"':
		var text string
		err := json.Unmarshal(written, &text)
		return m.text(pointer, text, placeUnder(name)), err
	case '0':
		if secrecyOf(name) == namesCredential {
			return m.text(pointer, string(bytes.TrimSpace(written)), place{name: name}), nil
		}
	}
	return written, nil
}

// elements masks a list, which may be a command line.
func (m *masker) elements(pointer string, written []stdjson.RawMessage, name string) []any {
	words := make([]string, len(written))
	isText := make([]bool, len(written))
	for i, element := range written {
		isText[i] = jsontext.Value(element).Kind() == '"' && json.Unmarshal(element, &words[i]) == nil
	}
	places := placesOf(words)

	masked := make([]any, len(written))
	for i, element := range written {
		at := pointer + "/" + strconv.Itoa(i)
		if places[i].name == "" || secrecyOf(name) != plainName {
			places[i].name = name
		}
		if isText[i] {
			masked[i] = m.text(at, words[i], places[i])
		} else {
			masked[i] = m.value(at, element, places[i].name)
		}
	}
	return masked
}
