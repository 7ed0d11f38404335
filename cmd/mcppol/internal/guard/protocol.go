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
