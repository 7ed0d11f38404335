package listing

import (
	"strings"

	"mcppol.dev/mcppol/collectors/jsontree"
	"mcppol.dev/mcppol/schemas"
)

// protocolKeys are the keys that clients decode into fields, which many do whatever the case.
var protocolKeys = schemas.ProtocolKeys()

var isProtocolKey = func() map[string]bool {
	keys := map[string]bool{}
	for _, key := range protocolKeys {
		keys[key] = true
	}
	return keys
}()

// CheckKeys refuses an object in which a key is a protocol key in another case.
func CheckKeys(object jsontree.Value) error {
	for key, value := range object.Members {
		if err := checkKey(key, value); err != nil {
			return err
		}
	}
	return nil
}

func checkKey(key string, value jsontree.Value) error {
	if isProtocolKey[key] {
		return nil
	}
	for _, known := range protocolKeys {
		if strings.EqualFold(known, key) {
			return value.Errorf("the key %q differs from %q only by case, so clients disagree on what it means", key, known)
		}
	}
	return nil
}
