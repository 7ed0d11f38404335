package guard

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// question is a request of the server's that the host has been given.
type question struct {
	// id is the server's own.
	id      string
	session *mcp.Session
	// during holds the uses that were open when it came.
	during []*exchange
}

var (
	// wordless are the methods by which a server tells the model nothing, so even one that is withheld may use them.
	wordless = []mcpgo.MCPMethod{
		mcpgo.MethodPing, mcpgo.MethodNotificationCancelled, mcpgo.MethodNotificationSubscriptionsAcknowledged,
		mcpgo.MethodNotificationToolsListChanged, mcpgo.MethodNotificationPromptsListChanged, mcpgo.MethodNotificationResourcesListChanged,
	}
	// standard are the others that MCP defines. Any further one belongs to some capability of the server's own.
	standard = []mcpgo.MCPMethod{
		mcpgo.MethodListRoots, mcpgo.MethodTasksGet, mcpgo.MethodTasksList, mcpgo.MethodTasksResult, mcpgo.MethodTasksCancel,
		mcpgo.MethodNotificationProgress, mcpgo.MethodNotificationMessage, mcpgo.MethodNotificationResourceUpdated,
		mcpgo.MethodNotificationElicitationComplete, mcpgo.MethodNotificationTasksStatus, "notifications/tasks",
	}
)

// fromServer takes a message that answers no request. A stray reply is dropped, since the host might take it for one that the guard gives.
func (r *relay) fromServer(message mcp.Message) {
	switch {
	case r.isForGuard(message):
		return
	case message.Method == "" || message.Fault != nil:
		if r.Observe {
			r.toHost(message.Text)
		}
		return
	}
	during, refusals := r.unaskedRefusals(message)
	_, latest := r.sessions()
	session := cmp.Or(message.Session(), latest)
	if len(refusals) > 0 {
		// The method is the server's own text, and a flood of notifications must not fill the log.
		if message.IsRequest() {
			method := string(message.Method)
			if connection := r.connected(); connection != nil {
				method = connection.Redact(method)
			}
			r.journal.record(decision{method: fmt.Sprintf("%.64s", method), name: "server", outcome: refused, refusals: refusals})
			r.journal.tell("%s the server's %.64s: %s", r.journal.verb("refused", "would refuse"), method, explained(refusals[0]))
		}
		if !r.Observe {
			if message.IsRequest() && session != nil {
				go r.post(session, errorReply(message.ID, mcpgo.INVALID_REQUEST, refusals[0].Summary), nil)
			}
			return
		}
	}
	if message.IsRequest() {
		message = r.noteQuestion(message, question{id: message.ID, session: session, during: during})
	}
	if connection := r.connected(); connection != nil && !r.Observe {
		message.Text = connection.WithoutCredentials(message.Text)
	}
	r.toHost(message.Text)
}

// unaskedRefusals returns why a server's own message may not pass, and the uses that it may be a part of.
func (r *relay) unaskedRefusals(message mcp.Message) (during []*exchange, _ []engine.Refusal) {
	if slices.Contains(wordless, message.Method) {
		return nil, nil
	}
	method := strings.ToLower(string(message.Method))
	if strings.Contains(method, "sampling/") || strings.Contains(method, "elicitation/create") {
		return r.usesBehind(message)
	}
	r.mu.Lock()
	v := r.verdict
	r.mu.Unlock()
	isStandard := slices.Contains(standard, message.Method)
	switch {
	case v != nil && len(v.whole) > 0:
		return nil, withoutDetails(slices.Clone(v.whole))
	case !isStandard && (v == nil || v.withholdsCapability()):
		return nil, []engine.Refusal{{Summary: "It may belong to a capability that is not approved."}}
	}
	return nil, nil
}

// usesBehind lets a server ask the model or the user only while it does something that was allowed, and still is.
func (r *relay) usesBehind(message mcp.Message) (during []*exchange, _ []engine.Refusal) {
	if r.connected() != nil {
		v := r.judge(r.gate.Terms(r.life))
		isAllowed := func(u *use) bool {
			return u != nil && v != nil && len(v.whole) == 0 && (u.kind == nil || len(v.refusals(u.kind, u.name)) == 0)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, x := range r.open {
			if isAllowed(x.use) && x.sentIn != nil && x.sentIn == cmp.Or(message.Session(), x.sentIn) {
				during = append(during, x)
			}
		}
		tool, isOfTask := r.tasks[message.Meta("io.modelcontextprotocol/related-task").Get("taskId").Str]
		if len(during) > 0 || isOfTask && isAllowed(&use{schemas.Tools, tool}) {
			return during, nil
		}
	}
	return nil, []engine.Refusal{{Summary: "A server may ask that only while an allowed call, prompt or read is open."}}
}

// maxQuestions bounds what is remembered of a server that asks and asks.
const maxQuestions = 10_000

// noteQuestion returns a request as the host gets it. Each session counts its ids afresh, so one that is in use is replaced.
func (r *relay) noteQuestion(request mcp.Message, q question) mcp.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, isTaken := r.asked[mcp.IDKey(request.ID)]; isTaken && earlier.session != q.session {
		request = request.With(strconv.Quote(rand.Text()), request.Params)
	}
	if len(r.asked) >= maxQuestions {
		clear(r.asked)
	}
	r.asked[mcp.IDKey(request.ID)] = q
	return request
}

// answerServer passes the host's reply on in the session that asked. If it is lost, the use that waits for it fails.
func (r *relay) answerServer(reply mcp.Message) {
	r.mu.Lock()
	q, isKnown := r.asked[mcp.IDKey(reply.ID)]
	delete(r.asked, mcp.IDKey(reply.ID))
	session := cmp.Or(q.session, r.latest)
	r.mu.Unlock()
	if isKnown && mcp.IDKey(q.id) != mcp.IDKey(reply.ID) {
		reply = reply.WithID(q.id)
	}
	r.post(session, reply, func(err error) {
		lost := errors.New("the answer to the server's request could not be delivered: " + r.connection.Explain(err))
		r.journal.tell("%v", lost)
		if len(q.during) == 1 {
			r.fail(q.during[0], lost)
		}
	})
}

// withholdsCapability reports whether the server advertises one that is not approved.
func (v *verdict) withholdsCapability() bool {
	return slices.ContainsFunc(v.ruling.Names[schemas.Extras], func(name string) bool {
		return strings.HasPrefix(name, "capabilities") && !v.showsExtra(mcp.Extra{Name: name})
	})
}

// useTask counts the wait for a task's result as a use of the tool that began it.
func (r *relay) useTask(x *exchange) {
	v, err := r.verdictFor(x, asListed, only(schemas.Tools))
	if err != nil {
		r.refuseUnlisted(x, err)
		return
	}
	r.mu.Lock()
	tool := r.tasks[gjson.Get(x.request.Params, "taskId").Str]
	r.mu.Unlock()
	// A task may be from before the guard was started, and then has no tool.
	r.settle(x, v, use{schemas.Tools, tool}, withoutDetails(v.refusals(schemas.Tools, tool)), "")
}
