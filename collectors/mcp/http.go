package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/web"
)

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"

	// postPatience bounds a POST that has no reply, and closePatience the request that ends a session.
	postPatience  = 30 * time.Second
	closePatience = time.Second
	// maxRefusalBytes bounds the body of an HTTP error that is worth reading.
	maxRefusalBytes = 64 << 10
)

// Remote is a server at a URL.
type Remote struct {
	Address *url.URL
	Client  *http.Client
	// Advice, if set, says what to do about a 401 or 403.
	Advice func() string
}

// overHTTP speaks streamable HTTP, unless the server turns out to have only the SSE transport of 2024.
type overHTTP struct {
	Remote
	conn *Conn
	// isOld is set once the server has been reached over that transport.
	isOld atomic.Bool
	// named holds each *Session to which the server has given an id, until it ends.
	named sync.Map
	// replying counts the responses that are being read, and streams those on which the server speaks of its own accord.
	replying sync.WaitGroup
	streams  atomic.Int32
}

// HTTP returns a dialer for a remote server. Nothing is sent until there is a message.
func HTTP(remote Remote) Dialer {
	return func(ctx context.Context, options Options) (*Conn, error) {
		remote := remote
		c := newConn(ctx, options)
		// A balancer may need its cookie back, to find the machine that has the session.
		remote.Client = new(*remote.Client)
		remote.Client.Jar, _ = cookiejar.New(nil) // It never fails.
		c.transport = &overHTTP{Remote: remote, conn: c}
		return c, nil
	}
}

func (t *overHTTP) request(request *call) {
	s, posted := request.session, func() {}
	if request.Method == mcpgo.MethodInitialize {
		s.opening.Lock()
		posted = s.opening.Unlock
	}
	t.replying.Go(func() {
		if request.Method != mcpgo.MethodInitialize {
			s.awaitOpening()
		}
		ctx, hangUp := t.streamOf(request)
		defer hangUp()
		response, err := t.postRequest(ctx, request)
		posted()
		if err == nil {
			err = t.readReply(ctx, request, response)
		}
		if err != nil {
			t.finishWith(ctx, request, err)
		}
	})
}

func (s *Session) awaitOpening() {
	s.opening.RLock()
	s.opening.RUnlock() //nolint:staticcheck // It only waits for whoever holds the lock.
}

// streamOf returns the context of a request's response. That is read a little past the reply, for
// the notifications that come with it, and so that its connection is fit for the next request.
func (t *overHTTP) streamOf(request *call) (_ context.Context, hangUp func()) {
	ctx, expire := context.WithoutCancel(request.ctx), context.CancelFunc(func() {})
	if deadline, has := request.ctx.Deadline(); has {
		ctx, expire = context.WithDeadline(ctx, deadline.Add(time.Second))
	}
	ctx, release := t.conn.bound(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(request.ctx, func() {
		if request.finished.Load() {
			web.Pause(ctx, inTransit)
		}
		cancel(context.Cause(request.ctx))
	})
	return ctx, func() {
		stop()
		release()
		expire()
	}
}

// finishWith ends a call that got no reply.
func (t *overHTTP) finishWith(ctx context.Context, request *call, err error) {
	refused, isRefusal := asRefusal(err)
	// Whatever turned the request away may be another release of the server.
	if !request.finished.Load() && request.ctx.Err() == nil && !isRepeatable(request.Method) {
		request.session.gaps.Add(1)
	}
	// A tool's own error can read just like that of a lost session, and the call would then be made again.
	if isRefusal && refused.wasRead && refused.Is(ErrSessionLost) && !isRepeatable(request.Method) && request.Method != mcpgo.MethodPing {
		refused.inSession = request.session.isForgotten(ctx)
	}
	switch {
	case isRefusal && refused.Object != "" && refused.isJSONRPC() && !refused.Is(ErrSessionLost):
		// A server that could not read the request does not know its id either.
		reply := ErrorReply(request.ID, refused.Object)
		reply.status, reply.inSession = refused.status, refused.inSession
		t.conn.finish(request, reply)
	case ctx.Err() != nil && (!web.IsFatal(err) || !isSilence(context.Cause(ctx))):
		// If the time ran out in a RoundTripper that has more to say about it, that is the better cause.
		t.conn.fail(request, context.Cause(ctx))
	default:
		t.conn.fail(request, err)
	}
}

// isForgotten asks the server, with a request that does nothing.
func (s *Session) isForgotten(ctx context.Context) bool {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := s.call(ctx, mcpgo.MethodPing, "{}")
	return errors.Is(err, ErrSessionLost)
}

// postRequest returns a response that is a success. An initialize begins a session, over whichever transport the server has.
func (t *overHTTP) postRequest(ctx context.Context, request *call) (*http.Response, error) {
	s := request.session
	if request.Method != mcpgo.MethodInitialize {
		return t.post(ctx, s, request.Message, request.inputSchema)
	}
	if t.isOld.Load() {
		if err := t.openOldStream(ctx, s); err != nil {
			return nil, err
		}
		return t.post(ctx, s, request.Message, "")
	}
	response, err := t.post(ctx, s, request.Message, "")
	if err == nil {
		t.name(s, response.Header.Get(mcpgo.HeaderSessionID))
		return response, nil
	}
	refused, isRefusal := asRefusal(err)
	if !isRefusal || refused.isStateless() || !slices.Contains(oldTransportStatuses, refused.status) {
		return nil, err
	}
	switch err := t.openOldStream(ctx, s); {
	case err == nil:
		t.isOld.Store(true)
		return t.post(ctx, s, request.Message, "")
	case !isSilence(err):
		return nil, err
	case refused.isGeneric():
		refused.addition = ", and no event stream there names an endpoint on the same origin"
	}
	return nil, refused
}

// oldTransportStatuses are those with which a server of the SSE transport of 2024 refuses a POST to its stream.
var oldTransportStatuses = []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}

func (t *overHTTP) name(s *Session, id string) {
	if id == "" {
		return
	}
	s.mu.Lock()
	s.id = id
	s.mu.Unlock()
	t.named.Store(s, nil)
	context.AfterFunc(s.life, func() {
		// A connection that ends still has its sessions to close.
		if t.conn.Err() == nil {
			t.named.Delete(s)
		}
	})
}

func (t *overHTTP) notify(s *Session, message Message) error {
	if message.Method == mcpgo.MethodNotificationInitialized {
		s.opening.Lock()
		defer s.opening.Unlock()
	} else {
		s.awaitOpening()
	}
	ctx, cancel := context.WithTimeout(t.conn.life, postPatience)
	defer cancel()
	response, err := t.post(ctx, s, message, "")
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// isRepeatable reports whether no harm comes of a server getting a message twice.
func isRepeatable(method mcpgo.MCPMethod) bool {
	opens := method == mcpgo.MethodInitialize || method == mcpgo.MethodNotificationInitialized || method == mcpgo.MethodServerDiscover
	// A second reply is to no open request, and a second cancellation cancels nothing.
	return opens || method == "" || method == mcpgo.MethodNotificationCancelled || strings.HasSuffix(string(method), "/list")
}

func (t *overHTTP) post(ctx context.Context, s *Session, message Message, inputSchema string) (*http.Response, error) {
	if !isRepeatable(message.Method) {
		ctx = web.Once(ctx)
	}
	request := t.newRequest(ctx, s, http.MethodPost, strings.NewReader(message.Text))
	request.Header.Set("Content-Type", typeJSON)
	request.Header.Set("Accept", typeJSON+", "+typeEvents)
	if revision := message.Meta(mcpgo.MetaKeyProtocolVersion).Str; revision != "" {
		addStatelessHeaders(request.Header, revision, message, inputSchema)
	}
	return t.do(request)
}

// addStatelessHeaders repeats the parts of a message that the stateless revision wants in headers too.
func addStatelessHeaders(header http.Header, revision string, message Message, inputSchema string) {
	params := json.RawMessage(message.Params)
	header.Del(mcpgo.HeaderSessionID)
	header.Set(mcpgo.HeaderProtocolVersion, revision)
	for name, value := range mcpgo.StandardHeaders(revision, message.Method, params) {
		header.Set(name, value)
	}
	// mcp-go does not know that a task's requests are routed by its id.
	if task := gjson.Get(message.Params, "taskId").Str; task != "" && strings.HasPrefix(string(message.Method), "tasks/") {
		encoded, _ := mcpgo.EncodeHeaderValue(task) // Any string can be.
		header.Set(mcpgo.HeaderName, encoded)
	}
	if !strings.Contains(inputSchema, "x-mcp-header") {
		return
	}
	for name, value := range mcpgo.GenerateParamHeaders(&mcpgo.Tool{RawInputSchema: json.RawMessage(inputSchema)}, params) {
		header.Set(name, value)
	}
}

// newRequest returns one that names a session.
func (t *overHTTP) newRequest(ctx context.Context, s *Session, method string, body io.Reader) *http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	request, _ := http.NewRequestWithContext(ctx, method, cmp.Or(s.endpoint, t.Address.String()), body) // Both addresses have been parsed.
	request.Header.Set("User-Agent", t.conn.options.UserAgent)
	if s.id != "" {
		request.Header.Set(mcpgo.HeaderSessionID, s.id)
	}
	if s.revision != "" {
		request.Header.Set(mcpgo.HeaderProtocolVersion, s.revision)
	}
	return request
}

// do follows whatever redirects the client allows. A response that is no success is returned as a [*Refusal].
func (t *overHTTP) do(request *http.Request) (*http.Response, error) {
	response, err := t.Client.Do(request)
	switch {
	case web.IsFatal(err) || errors.Is(err, web.ErrElsewhere):
		return nil, web.Cause(err)
	case err != nil:
		return nil, silence{web.Cause(err)}
	case response.StatusCode < http.StatusMultipleChoices:
		return response, nil
	}
	defer response.Body.Close()
	refused := t.readErrorBody(response)
	refused.inSession = request.Header.Get(mcpgo.HeaderSessionID) != "" || t.isOld.Load() && request.Method == http.MethodPost
	if refused.wantsCredentials() && t.Advice != nil {
		refused.advice = t.Advice()
	}
	return nil, refused
}

// readErrorBody finds the words in a JSON-RPC error, in other JSON, or in a line of plain text.
func (t *overHTTP) readErrorBody(response *http.Response) *Refusal {
	wordless := &Refusal{status: response.StatusCode}
	if web.MediaType(response) == typeEvents {
		// It might never end.
		return wordless
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
	if err != nil || len(body) == maxRefusalBytes {
		// A text that is cut short could hold half a credential.
		return wordless
	}
	var object, id string
	parse(body, func(message Message) { object, id = message.Error, message.ID })
	if failure := gjson.Parse(object); failure.IsObject() {
		refused := t.conn.readRefusal(failure, response.StatusCode)
		refused.Object, refused.wasRead = object, id != "" && id != "null"
		return refused
	}
	if gjson.ValidBytes(body) {
		return t.conn.readRefusal(gjson.ParseBytes(body), response.StatusCode)
	}
	text := strings.ToValidUTF8(strings.TrimSpace(string(body)), "?")
	statesTheObvious := strings.EqualFold(text, http.StatusText(response.StatusCode)) || response.StatusCode == http.StatusNotFound
	if web.MediaType(response) != "text/plain" || strings.Contains(text, "\n") || statesTheObvious {
		return wordless
	}
	return &Refusal{status: response.StatusCode, words: t.conn.options.Redactor.Text(text)}
}

// readReply reads and closes the response to a request. Its error counts only if the call has not been finished.
func (t *overHTTP) readReply(ctx context.Context, request *call, response *http.Response) error {
	defer response.Body.Close()
	switch kind := web.MediaType(response); {
	case response.StatusCode == http.StatusAccepted || t.isOld.Load():
		t.conn.awaitReply(request)
		return nil
	case kind == typeEvents:
		return t.follow(ctx, request, response)
	case kind != typeJSON:
		kind = t.conn.options.Redactor.Text(response.Header.Get("Content-Type"))
		return silence{malformed{fmt.Errorf("unexpected content type: %.100s", cmp.Or(kind, "none"))}}
	}
	body, err := readBody(ctx, metered{response.Body, t.conn}, &t.conn.allowance)
	if isFault(err) {
		return err
	}
	if err != nil {
		return silence{fmt.Errorf("%w: %w", errBrokenOff, err)}
	}
	err = silence{errors.New("the response holds no JSON-RPC message")}
	parse(body, func(message Message) {
		message.session, message.status = request.session, response.StatusCode
		err = cmp.Or(message.Fault, errors.New("the reply is to another request"))
		if message.Error != "" {
			// A server that could not read the request does not know its id either.
			t.conn.finish(request, message)
			return
		}
		t.conn.receive(message)
	})
	return err
}

// awaitDelivery can only guess, since a network and a cold start take their time.
func (*overHTTP) awaitDelivery(ctx context.Context, patience time.Duration) { web.Pause(ctx, patience) }

func (t *overHTTP) drain(ctx context.Context) {
	if t.streams.Load() > 0 {
		web.Pause(ctx, inTransit)
	}
	t.replying.Wait()
}

func (*overHTTP) lastWords() string { return "" }

func (t *overHTTP) close() {
	t.conn.end(errClosed)
	ctx, cancel := context.WithTimeout(web.Once(context.Background()), closePatience)
	defer cancel()
	for s := range t.named.Range {
		response, err := t.do(t.newRequest(ctx, s.(*Session), http.MethodDelete, nil)) //nolint:forcetypeassert // The map holds nothing else.
		if err == nil {
			_ = response.Body.Close()
		}
	}
}
