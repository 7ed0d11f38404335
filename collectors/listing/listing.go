// Package listing reads MCP's own objects out of JSON, whether that came from a
// server or a file. It keeps each definition as written, and refuses JSON that
// two clients could read differently.
package listing

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unsafe"

	"github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/collectors/jsontree"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

const (
	// MaxItems bounds each list.
	MaxItems = 100_000
	// maxEntryValues bounds the JSON keys and values of one definition.
	maxEntryValues = 500_000
)

// Definition returns a value as a fact. Null is not stated.
func Definition(name string, value jsontree.Value) schemas.Definition {
	if !value.Stated() {
		return schemas.Definition{}
	}
	return schemas.Definition{Name: name, JSON: value.Raw(), Line: value.Line()}
}

// List reads one list, or one page of it. If names is set, an entry may be just its name.
func List(kind *schemas.ListKind, list jsontree.Value, protocol string, names bool) (*schemas.List, error) {
	if !list.IsArray() {
		return nil, list.Errorf("%q must be a list, and is %s", kind.Key, list.Brief())
	}
	read := &schemas.List{Items: []schemas.Definition{}, Line: list.Line()}
	for entry := range list.Elements {
		if len(read.Items) == MaxItems {
			return nil, list.Errorf("%q has more than the limit of %d entries", kind.Key, MaxItems)
		}
		name, err := checkEntry(kind, entry)
		if err != nil {
			return nil, err
		}
		text := entry.Raw()
		if names && entry.IsString() {
			name = entry.Str()
			text = `{"` + kind.Identifier + `":` + text + `}`
		}
		if name == "" {
			return nil, entry.Errorf("an entry of %q has no %q", kind.Key, kind.Identifier)
		}
		// A report keeps the name for long after the text that it was cut from.
		name = strings.Clone(name)
		read.Items = append(read.Items, schemas.Definition{Name: name, JSON: text, Line: entry.Line(), Protocol: protocol})
	}
	return read, nil
}

// checkEntry returns the name of an entry that is neither too large nor ambiguous.
func checkEntry(kind *schemas.ListKind, entry jsontree.Value) (name string, err error) {
	if entry.Size() > maxEntryValues {
		return "", entry.Errorf("an entry of %q has more than the limit of %d JSON keys and values", kind.Key, maxEntryValues)
	}
	for key, value := range entry.Members {
		switch key {
		case kind.Identifier:
			name = value.Str()
		case "annotations", "inputSchema":
			err = CheckKeys(value)
		default:
			err = checkKey(key, value)
		}
		if err != nil {
			return "", err
		}
	}
	return name, nil
}

// Identity reads what a handshake or a saved listing says of the server itself.
func Identity(result jsontree.Value, into *schemas.Surface) error {
	into.Instructions = Definition("", result.Get("instructions"))
	return Identify(result.Get("serverInfo"), result.Get("_meta"), into)
}

// Identify takes the first account of the server that it is given, and every hash.
func Identify(info, meta jsontree.Value, into *schemas.Surface) error {
	if !info.Exists() {
		info = meta.Get(mcp.MetaKeyServerInfo)
	}
	if into.ServerInfo.JSON == "" {
		into.ServerInfo = Definition("", info)
		into.Version = Definition("", info.Get("version"))
		addHashes(info.Get("_meta"), into)
	}
	addHashes(meta, into)
	return CheckKeys(info)
}

func addHashes(meta jsontree.Value, into *schemas.Surface) {
	for key, value := range meta.Members {
		if strings.HasSuffix(strings.ToLower(key), "sha256") && value.Str() != "" {
			into.Hashes = append(into.Hashes, Definition(key, value))
		}
	}
}

// Exchange records a request and its redacted reply as evidence.
func Exchange(request, status, reply string, keepReply bool) schemas.Exchange {
	reply = secret.Plain(reply)
	sum := sha256.Sum256(unsafe.Slice(unsafe.StringData(reply), len(reply))) //nolint:gosec // Hashing only reads, and a copy would cost as much.
	exchange := schemas.Exchange{Request: request, Status: status, SHA256: hex.EncodeToString(sum[:])}
	if keepReply {
		exchange.Reply = reply
	}
	return exchange
}

// Redacted returns a whole text's value without its credentials. Only a text that held some is parsed again.
func Redacted(value jsontree.Value, redactor *secret.Redactor) (jsontree.Value, error) {
	clean := redactor.JSON(value.Source())
	if clean == value.Source() {
		return value, nil
	}
	return value.Rewritten(clean)
}
