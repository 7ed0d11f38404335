package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/web"
	"mcppol.dev/mcppol/collectors/internal/wire"
)

// ErrSessionLost is the fault of a request that named a session which the server has forgotten. The server did not act on it.
var ErrSessionLost = errors.New("the server has ended the session")

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"

	// postPatience bounds a POST that has no reply, and closePatience the request that ends the session.
	postPatience  = 30 * time.Second
	closePatience = time.Second
	// lingering is how long a response is still read once nobody waits for it.
	lingering = 100 * time.Millisecond
	// maxRefusalBytes bounds the body of an HTTP error that is worth reading.
	maxRefusalBytes = 64 << 10
)

// Remote is a server at a URL.
type Remote struct {
	Address *url.URL
	Client  *http.Client
	// Advice says what to do about a 401 or 403.
	Advice func() string
}

// overHTTP speaks streamable HTTP, unless the server turns out to have only the SSE transport of 2024.
type overHTTP struct {
	Remote
	Options
	life      context.Context //nolint:containedctx // It is the link's, which outlasts any call.
	hangUp    context.CancelFunc
	allowance wire.Allowance

	// opening is held while initialize or notifications/initialized is being posted, which nothing may overtake.
	opening sync.RWMutex

	mu sync.Mutex
	// session and revision are what initialize settled, and endpoint is where the old transport takes messages.
	session, revision, endpoint string
	// initializeID is that of the latest initialize, until it is answered.
	initializeID string
	// stopListening closes the standing stream of the current session.
	stopListening context.CancelFunc
}

// HTTP returns a link to a remote server. Nothing is sent until there is a message.
func HTTP(remote Remote, options Options) Link {
	life, hangUp := context.WithCancel(context.Background())
	return &overHTTP{Remote: remote, Options: options, life: life, hangUp: hangUp, stopListening: func() {}}
}

func (h *overHTTP) Send(ctx context.Context, message Message, inputSchema string) {
	switch message.Method {
	case "initialize":
		h.opening.Lock()
		go h.request(ctx, message, "", h.opening.Unlock)
		return
	case "notifications/initialized":
		h.opening.Lock()
		defer h.opening.Unlock()
		h.notify(message)
		h.listen()
		return
	}
	h.opening.RLock()
	h.opening.RUnlock() //nolint:staticcheck // It only waits for the session to be open.
	if message.Method != "" && message.ID != "" {
		go h.request(ctx, message, inputSchema, func() {})
	} else {
		h.notify(message)
	}
}

// notify posts a notification or a reply. A server that minds its loss fails the request that depends on it.
func (h *overHTTP) notify(message Message) {
	ctx, cancel := context.WithTimeout(h.life, postPatience)
	defer cancel()
	response, err := h.post(ctx, message, "")
	if err == nil {
		_ = response.Body.Close()
	}
}

// request posts a request and reads its reply. It calls posted once the server has begun to answer.
func (h *overHTTP) request(wanted context.Context, message Message, inputSchema string, posted func()) {
	ctx, cancel := context.WithCancel(h.life)
	defer cancel()
	// A stream that is read to its end leaves its connection fit for the next request.
	defer context.AfterFunc(wanted, func() { time.AfterFunc(lingering, cancel) })()

	response, err := h.open(ctx, message, inputSchema)
	posted()
	if err == nil {
		err = h.readReply(ctx, message, response)
	}
	if err != nil && ctx.Err() == nil && wanted.Err() == nil {
		h.Receive(Message{ID: message.ID, Fault: web.Cause(err)})
	}
}

// open posts a request. An initialize begins a new session, over whichever transport the server has.
func (h *overHTTP) open(ctx context.Context, message Message, inputSchema string) (*http.Response, error) {
	if message.Method != "initialize" {
		return h.post(ctx, message, inputSchema)
	}
	h.mu.Lock()
	h.initializeID = message.ID
	h.mu.Unlock()

	response, err := h.post(ctx, message, "")
	if err != nil {
		return nil, err
	}
	if web.SuggestsOldTransport(response.StatusCode) && !h.isOld() {
		streamErr := h.openOldStream(ctx)
		if streamErr == nil {
			_ = response.Body.Close()
			return h.post(ctx, message, "")
		}
		// Any other status may come with an error of the server's own, which says more.
		if response.StatusCode == http.StatusMethodNotAllowed {
			_ = response.Body.Close()
			return nil, fmt.Errorf("the server answered HTTP %s, and as an event stream: %s", response.Status, web.Cause(streamErr)) //nolint:errorlint // The whole text is the cause.
		}
	}
	// Until there is a new session, requests name the lost one, so that each has another opened.
	if response.StatusCode < http.StatusMultipleChoices {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.session = response.Header.Get(mcp.HeaderSessionID)
	}
	return response, nil
}

func (h *overHTTP) post(ctx context.Context, message Message, inputSchema string) (*http.Response, error) {
	if message.Method != "initialize" && message.Method != "server/discover" && !strings.HasSuffix(message.Method, "/list") {
		ctx = web.Once(ctx)
	}
	request, err := h.newRequest(ctx, http.MethodPost, strings.NewReader(message.Text))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", typeJSON)
	request.Header.Set("Accept", typeJSON+", "+typeEvents)
	if message.Method == "initialize" {
		request.Header.Del(mcp.HeaderSessionID)
		request.Header.Del(mcp.HeaderProtocolVersion)
	}
	if revision := statelessRevision(message); revision != "" {
		request.Header.Del(mcp.HeaderSessionID)
		addStatelessHeaders(request.Header, revision, message, inputSchema)
	}
	return h.Client.Do(request)
}

// newRequest returns one that names the session.
func (h *overHTTP) newRequest(ctx context.Context, method string, body io.Reader) (*http.Request, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	request, err := http.NewRequestWithContext(ctx, method, cmp.Or(h.endpoint, h.Address.String()), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "mcppol")
	if h.session != "" {
		request.Header.Set(mcp.HeaderSessionID, h.session)
	}
	if h.revision != "" {
		request.Header.Set(mcp.HeaderProtocolVersion, h.revision)
	}
	return request, nil
}

// readReply reads and closes the response to a request.
func (h *overHTTP) readReply(ctx context.Context, request Message, response *http.Response) error {
	defer response.Body.Close()
	answered := false
	take := func(message Message) {
		answered = answered || message.Method == "" && message.ID == request.ID
		h.receive(message)
	}
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return h.readRefusal(request, response)
	case web.MediaType(response) == typeEvents:
		// The stateless revision has no resumption.
		h.follow(ctx, response, take, func() bool { return !answered && statelessRevision(request) == "" })
	case response.StatusCode == http.StatusAccepted || h.isOld():
		// The reply comes on the standing stream.
		return nil
	default:
		body, err := wire.ReadBody(ctx, response.Body, &h.allowance)
		if err != nil {
			return err
		}
		parse(body, take)
	}
	if !answered {
		return errors.New("the server's response ended without a reply")
	}
	return nil
}

// receive hands a message on, having noted the revision if it is the reply to initialize.
func (h *overHTTP) receive(message Message) {
	h.mu.Lock()
	if message.Result != "" && message.ID == h.initializeID {
		h.revision, h.initializeID = gjson.Get(message.Result, "protocolVersion").Str, ""
	}
	h.mu.Unlock()
	h.Receive(message)
}

// readRefusal hands on the JSON-RPC error in a response that is no success, or else returns its status.
func (h *overHTTP) readRefusal(request Message, response *http.Response) error {
	status := fmt.Errorf("the server answered HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	var failure string
	if web.MediaType(response) == typeJSON {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes)) // What is cut short does not parse.
		parse(body, func(message Message) { failure = message.Error })
	}
	code := gjson.Get(failure, "code")
	inSession := response.Request.Header.Get(mcp.HeaderSessionID) != ""
	switch {
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		if advice := h.Advice(); advice != "" {
			return fmt.Errorf("%w; %s", status, advice)
		}
		return status
	case response.StatusCode == http.StatusNotFound && inSession && code.Int() != mcp.METHOD_NOT_FOUND:
		return ErrSessionLost
	case code.Type != gjson.Number:
		return status
	}
	// A server that could not read the request does not know its id either.
	h.Receive(Message{Text: `{"jsonrpc":"2.0","id":` + request.ID + `,"error":` + failure + `}`, ID: request.ID, Error: failure})
	return nil
}

func (h *overHTTP) Close() {
	h.hangUp()
	defer h.allowance.Close()
	ctx, cancel := context.WithTimeout(web.Once(context.Background()), closePatience)
	defer cancel()
	request, err := h.newRequest(ctx, http.MethodDelete, nil)
	if err != nil || request.Header.Get(mcp.HeaderSessionID) == "" {
		return
	}
	response, err := h.Client.Do(request)
	if err == nil {
		_ = response.Body.Close()
	}
}
