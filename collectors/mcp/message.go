package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	mcptransport "github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// Message is a request, a notification or a reply. Only its envelope has been read, and what is inside is as it was written.
type Message struct {
	// Text is the whole message, on one line.
	Text string
	// ID, Params, Result and Error are JSON as written, or "" if they are absent. So is an ID or Error that is null.
	ID, Params, Result, Error string
	Method                    mcpgo.MCPMethod
	// Fault says why the message cannot be relied on, or why there will be no reply to the request with this ID.
	// Only a forgiving parser would then find the other fields.
	Fault error

	// session and status say how it came, if that was over HTTP.
	session *Session
	status  int
	// inSession marks the refusal of a request that named an HTTP session.
	inSession bool
}

// Session is the one in which the message came, or nil if the transport does not tell.
func (m Message) Session() *Session { return m.session }

// With returns a request or a notification under another id, and with other params.
func (m Message) With(id, params string) Message {
	m.Text = Rewritten(m.Text, func(key, value string) string {
		if replacement, is := map[string]string{"id": id, "params": params}[key]; is {
			return replacement
		}
		return value
	})
	m.ID, m.Params = id, params
	return m
}

// IsRequest reports whether the message wants a reply.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != "" }

// Meta returns a member of the _meta in the message's params.
func (m Message) Meta(key string) gjson.Result {
	return gjson.Get(m.Params, "_meta."+gjson.Escape(key))
}

// IsStateless reports whether the message names its own revision, as those of the stateless revision do.
func (m Message) IsStateless() bool { return m.Meta(mcpgo.MetaKeyProtocolVersion).Exists() }

// Identity returns the _meta with which a stateless client says who it is, or "".
func (m Message) Identity() string {
	if !m.IsStateless() {
		return ""
	}
	raw := func(key string) json.RawMessage { return json.RawMessage(m.Meta(key).Raw) }
	return Encode(identity{raw(mcpgo.MetaKeyProtocolVersion), raw(mcpgo.MetaKeyClientCapabilities), raw(mcpgo.MetaKeyClientInfo)})
}

// identity is what the stateless revision has in place of a handshake.
type identity struct {
	Revision     json.RawMessage `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities,omitempty"`
	Info         json.RawMessage `json:"io.modelcontextprotocol/clientInfo,omitempty"`
}

// Encode writes a value that mcppol made itself, such as one of mcp-go's types, which need encoding/json.
func Encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Its raw parts have been parsed before.
	return strings.TrimSuffix(text.String(), "\n")
}

func newRequest(id int64, method mcpgo.MCPMethod, params string) Message {
	request := mcptransport.JSONRPCRequest{JSONRPC: mcpgo.JSONRPC_VERSION, ID: mcpgo.NewRequestId(id), Method: string(method)}
	if params != "" {
		request.Params = json.RawMessage(params)
	}
	return Message{Text: Encode(request), ID: strconv.FormatInt(id, 10), Method: method, Params: params}
}

// Notification returns one whose params have nothing but a _meta. If that is nil it has no params, as hosts send it.
func Notification(method mcpgo.MCPMethod, meta map[string]any) Message {
	notification := struct {
		Version string                    `json:"jsonrpc"`
		Method  mcpgo.MCPMethod           `json:"method"`
		Params  *mcpgo.NotificationParams `json:"params,omitempty"`
	}{Version: mcpgo.JSONRPC_VERSION, Method: method}
	if meta != nil {
		notification.Params = &mcpgo.NotificationParams{Meta: meta}
	}
	return Message{Text: Encode(notification), Method: method}
}

// ResultReply returns a reply that has a result. An encoder would change its spacing, so the text is joined by hand.
func ResultReply(id, result string) Message {
	return Message{Text: `{"jsonrpc":"2.0","id":` + id + `,"result":` + result + "}", ID: id, Result: result}
}

// ErrorReply returns a reply that has an error object.
func ErrorReply(id, object string) Message {
	return Message{Text: `{"jsonrpc":"2.0","id":` + id + `,"error":` + object + "}", ID: id, Error: object}
}

// ErrorObject returns the JSON of an error.
func ErrorObject(code int, message string) string {
	return Encode(mcpgo.NewJSONRPCErrorDetails(code, message, nil))
}

// WithID returns a reply under another id.
func (m Message) WithID(id string) Message {
	renamed := ResultReply(id, cmp.Or(m.Result, "null"))
	if m.Error != "" {
		renamed = ErrorReply(id, m.Error)
	}
	m.Text, m.ID = renamed.Text, id
	return m
}

// IDKey is the same for two spellings of one id.
func IDKey(id string) string {
	if !strings.ContainsAny(id, `\.eE`) {
		return id
	}
	if id[0] == '"' {
		return `"` + gjson.Parse(id).Str + `"`
	}
	if canonical, err := schemas.Canonical(id); err == nil {
		return canonical
	}
	return id
}

// numberKey returns the key of the whole number that the official client takes an id for, even from a string, or "".
func numberKey(id string) string {
	spelling := strings.TrimSpace(strings.Trim(gjson.Parse(id).String(), "\ufeff"))
	number, err := strconv.ParseFloat(spelling, 64)
	if err != nil {
		var whole int64
		whole, err = strconv.ParseInt(spelling, 0, 64)
		number = float64(whole)
	}
	if err != nil || number != math.Trunc(number) {
		return ""
	}
	return strconv.FormatFloat(number, 'f', 0, 64)
}

// These quote nothing of the message.
var (
	errBatch  = errors.New("the message is a batch, which only some programs read")
	errSyntax = fmt.Errorf("the message is not valid JSON, or is nested deeper than the limit of %d levels", schemas.MaxDepth)
)

// parse hands take the message that a text holds, if any. Each message of a batch comes with a fault. The caller gives data up.
func parse(data []byte, take func(Message)) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte(byteOrderMark)))
	if !bytes.HasPrefix(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("["))), []byte("{")) {
		return
	}
	text := unsafe.String(unsafe.SliceData(data), len(data)) //nolint:gosec // A message may be very large.
	if bytes.ContainsAny(data, "\r\n") {
		// Outside a string a line break is white space, and some programs end a line at a lone carriage return.
		text = strings.NewReplacer("\r", " ", "\n", " ").Replace(text)
	}
	if text[0] == '[' {
		for _, element := range gjson.Parse(text).ForEach {
			takeFaulty(element, errBatch, take)
		}
		return
	}
	members, err := readEnvelope(data, text)
	if err == nil {
		err = members.check()
	}
	switch {
	case err != nil:
		takeFaulty(gjson.Parse(text), err, take)
	case members.method != "" || members.result != "" || unlessNull(members.failure) != "" || members.version != "" && members.id != "":
		take(Message{
			Text: text, ID: unlessNull(members.id), Method: mcpgo.MCPMethod(gjson.Parse(members.method).Str),
			Params: members.params, Result: members.result, Error: unlessNull(members.failure),
		})
	}
}

// takeFaulty hands on what a forgiving parser would find, so that whoever waits for it can be told. A log record is dropped.
func takeFaulty(object gjson.Result, fault error, take func(Message)) {
	message := Message{Text: object.Raw, Fault: fault}
	hasVersion, hasBody := false, false
	for key, value := range object.ForEach {
		switch strings.ToLower(strings.ToUpper(key.Str)) {
		case "jsonrpc":
			hasVersion = true
		case "id":
			if message.ID == "" && isID(value.Raw) {
				message.ID = value.Raw
			}
		case "method":
			hasBody, message.Method = true, cmp.Or(message.Method, mcpgo.MCPMethod(value.Str))
		case "result", "error":
			hasBody = true
		}
	}
	if hasVersion || hasBody && numberKey(message.ID) != "" {
		take(message)
	}
}

func isID(text string) bool {
	value := jsontext.Value(text)
	return (value.Kind() == '"' || value.Kind() == '0') && value.IsValid()
}

func unlessNull(text string) string {
	if text == "null" {
		return ""
	}
	return text
}

// envelope holds the JSON of a message's members.
type envelope struct{ version, id, method, params, result, failure string }

var envelopeKeys = [...]string{"jsonrpc", "id", "method", "params", "result", "error"}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// readEnvelope refuses an object that two parsers could take for different messages. The text is data on one line.
func readEnvelope(data []byte, text string) (e envelope, _ error) {
	decoder := decoders.Get().(*jsontext.Decoder) //nolint:forcetypeassert // The pool holds nothing else.
	defer func() {
		// The pool must not keep a large message alive.
		if len(data) > bufferSize {
			return
		}
		decoders.Put(decoder)
	}()
	// What lies inside a member is for its reader to be strict about. A real result may hold half a surrogate pair.
	decoder.Reset(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	members := [len(envelopeKeys)]*string{&e.version, &e.id, &e.method, &e.params, &e.result, &e.failure}
	_, _ = decoder.ReadToken() // It is the opening brace.
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return e, errSyntax
		}
		key := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return e, errSyntax
		}
		end := int(decoder.InputOffset())
		for i, known := range envelopeKeys {
			if !strings.EqualFold(key, known) {
				continue
			}
			if key != known {
				return e, fmt.Errorf("the message's key %q differs from %q only by case", key, known)
			}
			if *members[i] != "" {
				return e, fmt.Errorf("the message has %q twice", known)
			}
			*members[i] = text[end-len(value) : end]
		}
	}
	if _, err := decoder.ReadToken(); err != nil || int(decoder.InputOffset()) != len(data) {
		return e, errSyntax
	}
	return e, nil
}

func (e envelope) check() error {
	switch {
	case e.method != "" && (gjson.Parse(e.method).Str == "" || !jsontext.Value(e.method).IsValid()):
		return errors.New("the message's method is not a name")
	case e.method != "" && (e.result != "" || e.failure != ""):
		return errors.New("the message is both a request and a reply")
	case unlessNull(e.result) != "" && unlessNull(e.failure) != "":
		return errors.New("the message has both a result and an error")
	case unlessNull(e.id) != "" && !isID(e.id):
		return errors.New("the message's id is neither a string nor a number")
	}
	return nil
}
