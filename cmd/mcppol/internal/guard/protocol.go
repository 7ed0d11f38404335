package guard

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/schemas"
)

const (
	partInstructions = "instructions"
	partServerInfo   = "serverInfo"

	// speaker begins whatever the guard says in a message.
	speaker = "mcppol guard: "
)

func errorReply(id string, code int, message string) mcp.Message {
	return mcp.ErrorReply(id, mcp.ErrorObject(code, speaker+message))
}

func isListKey(key string) bool {
	return slices.ContainsFunc(schemas.ListKinds, func(kind *schemas.ListKind) bool { return kind.Key == key })
}

// decidingKeys are those by which the guard decides on a request.
var decidingKeys = []string{"name", "arguments", "uri", "cursor", "ref", "type", "notifications", "resourceSubscriptions", "task", "skill", "_meta"}

// checkParams refuses params that a server could read otherwise than the guard does.
func checkParams(params string) error {
	if params == "" || params == "null" {
		return nil
	}
	if params[0] != '{' {
		return errors.New("the params are not an object")
	}
	if !jsontext.Value(params).IsValid() {
		return errors.New("the params have a key twice, or text that is not valid Unicode")
	}
	return checkKeys(gjson.Parse(params))
}

func checkKeys(object gjson.Result) error {
	for key, value := range object.ForEach {
		for _, known := range decidingKeys {
			if key.Str != known && strings.EqualFold(key.Str, known) {
				return fmt.Errorf("the params have a key that differs from %q only by case", known)
			}
		}
		if key.Str != "ref" && key.Str != "notifications" {
			continue
		}
		if err := checkKeys(value); err != nil {
			return err
		}
	}
	return nil
}

// rewritten returns an object with each value replaced by what edit makes of it, and left out if that is "".
// Whatever is not changed stays as it was written.
func rewritten(text string, edit func(key, value string) string) string {
	parsed := gjson.Parse(text)
	if !parsed.IsObject() {
		return text
	}
	var members []string
	changed := false
	for key, value := range parsed.ForEach {
		edited := edit(key.Str, value.Raw)
		changed = changed || edited != value.Raw
		if edited != "" {
			members = append(members, key.Raw+":"+edited)
		}
	}
	if !changed {
		return text
	}
	return "{" + strings.Join(members, ",") + "}"
}
