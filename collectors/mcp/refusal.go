package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/web"
)

// ErrSessionLost is the fault of a request whose session has ended, or which the server has forgotten. The server did not act on it.
var ErrSessionLost = errors.New("the server has ended the session")

// errBrokenOff means that a reply was begun and not finished.
var errBrokenOff = errors.New("the reply was cut off")

// silence is the lack of any answer, as opposed to a bad one.
type silence struct{ error }

func (s silence) Unwrap() error { return s.error }

func isSilence(err error) bool {
	_, is := errors.AsType[silence](err)
	// A fatal error may give our own timeout as its cause.
	return is && !web.IsFatal(err)
}

// malformed is a fault in a result, whose wording may quote the server.
type malformed struct{ error }

func (m malformed) Unwrap() error { return m.error }

// Refusal is a JSON-RPC error, an HTTP status, or both.
type Refusal struct {
	// Object is the JSON-RPC error as it was written, or "".
	Object       string
	code, status int
	// words are the server's own, with credentials masked. addition is ours, and advice says how to sign in.
	words, addition, advice string
	// supported lists the revisions that the server offers in place of ours.
	supported []string
	// inSession marks the refusal of a request that named an HTTP session.
	inSession bool
	// wasRead marks one that repeats its request's id, so that it may come from the tool itself.
	wasRead bool
}

func asRefusal(err error) (*Refusal, bool) { return errors.AsType[*Refusal](err) }

// failureOf returns nil for a reply that has a result.
func (c *Conn) failureOf(reply Message) error {
	if reply.Fault != nil || reply.Error == "" {
		return reply.Fault
	}
	refused := c.readRefusal(gjson.Parse(reply.Error), reply.status)
	refused.Object, refused.inSession = reply.Error, reply.inSession
	return refused
}

// readRefusal reads a JSON-RPC error object, or whatever like it an HTTP server has written.
func (c *Conn) readRefusal(object gjson.Result, status int) *Refusal {
	refused := &Refusal{status: status}
	if code := object.Get("code"); code.Type == gjson.Number {
		refused.code = int(code.Int())
	}
	for _, key := range []string{"message", "error_description", "detail", "error"} {
		refused.words = cmp.Or(refused.words, object.Get(key).Str)
	}
	refused.words = c.options.Redactor.Text(refused.words)
	refused.supported = c.maskedTexts(object.Get("data.supported"))
	return refused
}

func (c *Conn) maskedTexts(array gjson.Result) (texts []string) {
	for _, element := range array.Array() {
		texts = append(texts, c.options.Redactor.Text(element.Str))
	}
	return texts
}

func (r *Refusal) Error() string {
	switch {
	case r.isJSONRPC():
		return fmt.Sprintf("%s: %.300s", r.summary(), r.words)
	case r.words != "":
		return fmt.Sprintf("%s; it said: %.300s%s", r.summary(), r.words, r.addition)
	}
	return r.summary() + r.addition
}

func (r *Refusal) summary() string {
	if r.isJSONRPC() {
		return fmt.Sprintf("the server answered with error %d", r.code)
	}
	return fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status))
}

// Is reports whether the refusal stands for [ErrSessionLost].
func (r *Refusal) Is(target error) bool {
	// A tool's own error may come with such a status too, and that call must not be made again.
	isOfTransport := slices.Contains([]int{0, -32000, -32001, mcpgo.INVALID_REQUEST}, r.code)
	saysSo := lostSession().MatchString(r.words)
	return target == ErrSessionLost && r.inSession &&
		(r.status == http.StatusNotFound && (isOfTransport || saysSo) || r.status == http.StatusBadRequest && isOfTransport && saysSo)
}

// lostSession matches how the usual SDKs, and their examples, say that they do not know a session.
var lostSession = lazy.Regexp(`(?i)session[ _-]?id|(invalid|unknown|valid|expired|missing|no such|find) (mcp )?session|session (\S+ )?(not found|expired|terminated)|not initiali[sz]ed|no transport`)

// MayBeLostSession reports whether an error is how some servers refuse a session that they have forgotten, without saying so.
func MayBeLostSession(err error) bool {
	refused, is := asRefusal(err)
	if !is || !refused.inSession {
		return errors.Is(err, ErrSessionLost)
	}
	// A server's own failure, such as that of its database, is no reason to give up what a session holds.
	isCrash := refused.status == http.StatusInternalServerError && refused.Object == ""
	return refused.Is(ErrSessionLost) || isCrash || lostSession().MatchString(refused.words) ||
		slices.Contains([]int{http.StatusBadRequest, http.StatusGone, http.StatusUnprocessableEntity}, refused.status)
}

func (r *Refusal) isJSONRPC() bool {
	return !r.wantsCredentials() && (r.code != 0 || r.status < http.StatusMultipleChoices)
}

func (r *Refusal) wantsCredentials() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

// isStateless reports whether only a server of the stateless revision refuses in this way.
func (r *Refusal) isStateless() bool {
	return r.code == mcpgo.HEADER_MISMATCH || r.code == mcpgo.MISSING_REQUIRED_CLIENT_CAPABILITY || r.code == mcpgo.UNSUPPORTED_PROTOCOL_VERSION
}

// isGeneric reports whether any web server or proxy might have sent it.
func (r *Refusal) isGeneric() bool {
	objects := r.status == http.StatusBadRequest && r.words != ""
	return r.code == 0 && !objects && !r.wantsCredentials() && r.status != http.StatusTooManyRequests
}

// Explain words an error for a host, whose model must not be told anything that the server wrote.
func (c *Conn) Explain(err error) string {
	if _, is := errors.AsType[malformed](err); is {
		return "its answer is malformed, or two parsers could read it differently"
	}
	refused, is := asRefusal(err)
	switch {
	case !is:
		return c.options.Redactor.Text(err.Error())
	case refused.isJSONRPC():
		return refused.summary()
	case refused.advice != "":
		return "the server answered " + refused.summary() + "; " + c.options.Redactor.Text(refused.advice)
	}
	return "the server answered " + refused.summary() + refused.addition
}
