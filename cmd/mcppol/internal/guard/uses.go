package guard

import (
	"cmp"
	"fmt"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// refuseUnlisted refuses a request whose list could not be had. The cause may quote the server, so only the user is told all of it.
func (r *relay) refuseUnlisted(x *exchange, err error) {
	told, whole := r.connection.Explain(err), r.connection.Redact(err.Error())
	if x.ctx.Err() == nil && told != whole {
		r.journal.tell("%.500s", whole)
	}
	if r.decide(x, "", []engine.Refusal{{Summary: "The server could not be listed.", Detail: told, Unsettled: true}}) {
		_, latest := r.sessions()
		r.forward(x, latest, "")
	}
}

// entryRefusals returns why an entry may not be used, which it may only if it is listed and not withheld.
// They lose their details, which could quote the very text that is withheld.
func (v *verdict) entryRefusals(k *schemas.ListKind, name string) []engine.Refusal {
	refusals := withoutDetails(v.refusals(k, name))
	if len(refusals) == 0 && len(v.lists[k].named[name]) == 0 {
		return []engine.Refusal{{Summary: "The server does not list it."}}
	}
	return refusals
}

func withoutDetails(refusals []engine.Refusal) []engine.Refusal {
	for i := range refusals {
		refusals[i].Detail = ""
	}
	return refusals
}

func (r *relay) call(x *exchange) {
	v, err := r.verdictFor(x, fresh, only(schemas.Tools))
	if err != nil {
		r.refuseUnlisted(x, err)
		return
	}
	tool := gjson.Get(x.request.Params, "name").Str
	refusals := v.entryRefusals(schemas.Tools, tool)
	if len(refusals) > 0 {
		r.settle(x, v, use{schemas.Tools, tool}, refusals, "")
		return
	}
	// If namesakes were waived, the call must suit them all.
	var inputSchemas []string
	for _, position := range v.lists[schemas.Tools].named[tool] {
		inputSchemas = append(inputSchemas, objectOrEmpty(gjson.Get(v.lists[schemas.Tools].Entries[position].JSON, "inputSchema")))
	}
	name, arguments := v.nameOf(schemas.Tools, tool), objectOrEmpty(gjson.Get(x.request.Params, "arguments"))
	judge := func(arguments string) (refusals []engine.Refusal) {
		for i := 0; i < len(inputSchemas) && len(refusals) == 0; i++ {
			var warnings []engine.Refusal
			refusals, warnings = v.ruling.Call(x.ctx, name, inputSchemas[i], arguments)
			r.journal.warnOfCall(name, warnings)
		}
		return refusals
	}
	// The rules have their say on the converted arguments, and those are what the server gets.
	if refusals = judge(arguments); len(refusals) > 0 && refusals[0].Rule == "" {
		if converted := v.ruling.Converted(inputSchemas[0], arguments); converted != arguments {
			refusals = judge(converted)
			if !r.Observe {
				x.judged = x.request.With(x.request.ID, mcp.Rewritten(x.request.Params, replacing("arguments", converted)))
			}
		}
	}
	if len(refusals) == 0 || r.Observe {
		r.calls.Add(1)
	}
	r.settle(x, v, use{schemas.Tools, tool}, refusals, inputSchemas[0])
}

func replacing(member, replacement string) func(key, value string) string {
	return func(key, value string) string {
		if key == member {
			return replacement
		}
		return value
	}
}

func objectOrEmpty(value gjson.Result) string {
	if value.Type == gjson.Null {
		return "{}"
	}
	return value.Raw
}

func (r *relay) getPrompt(x *exchange) { r.usePrompt(x, gjson.Get(x.request.Params, "name").Str) }

func (r *relay) usePrompt(x *exchange, name string) {
	v, err := r.verdictFor(x, fresh, only(schemas.Prompts))
	if err != nil {
		r.refuseUnlisted(x, err)
		return
	}
	r.settle(x, v, use{schemas.Prompts, name}, v.entryRefusals(schemas.Prompts, name), "")
}

func (r *relay) complete(x *exchange) {
	ref := gjson.Get(x.request.Params, "ref")
	if ref.Get("type").Str == "ref/prompt" {
		r.usePrompt(x, ref.Get("name").Str)
	} else {
		r.useResources(x, ref.Get("uri"))
	}
}

// settle forwards a request in the session that it was judged for, or refuses it.
func (r *relay) settle(x *exchange, v *verdict, used use, refusals []engine.Refusal, inputSchema string) {
	if !r.decide(x, v.nameOf(used.kind, used.name), refusals) {
		return
	}
	// A subscription stays open all day, and gives the server no reason to ask anything.
	if x.request.Method != mcpgo.MethodSubscriptionsListen {
		r.allow(x, used)
	}
	r.forward(x, v.session, inputSchema)
}

func (r *relay) allow(x *exchange, used use) {
	r.mu.Lock()
	defer r.mu.Unlock()
	x.use = &used
}

// decide records the decision on a request, and reports whether it may pass. If not, the host has been told why.
func (r *relay) decide(x *exchange, name string, refusals []engine.Refusal) bool {
	if x.ctx.Err() != nil {
		return false
	}
	method := string(x.request.Method)
	if len(refusals) == 0 {
		r.journal.record(decision{method: method, name: name, outcome: allowed})
		return true
	}
	r.journal.record(decision{method: method, name: name, outcome: refused, refusals: refusals})
	first := refusals[0]
	if x.request.Method == mcpgo.MethodToolsCall {
		// It may quote an argument, and hosts keep standard error in their logs.
		first.Detail = ""
	}
	r.journal.tell("%s %s: %s", r.journal.verb("refused", "would refuse"), strings.TrimSpace(fmt.Sprintf("%s %.200s", method, name)), explained(first))
	if !r.Observe {
		r.answer(x, refusalReply(x, refusals))
	}
	return r.Observe
}

// maxReasons bounds how many a refusal spells out.
const maxReasons = 5

// refusalReply tells the model and the user why. A call gets a tool error, since a host may hide any other from its model.
func refusalReply(x *exchange, refusals []engine.Refusal) mcp.Message {
	var reasons []string
	for _, refusal := range refusals[:min(len(refusals), maxReasons)] {
		reasons = append(reasons, explained(refusal))
	}
	if refusals[0].Part != "" {
		reasons = append(reasons, "It is withheld until that is put right or approved. The user can see why with `mcppol status`.")
	}
	why := strings.Join(reasons, "\n")

	// A call that asks for a task expects a task, and no tool's result.
	if x.request.Method != mcpgo.MethodToolsCall || gjson.Get(x.request.Params, "task").Type != gjson.Null {
		code := mcpgo.INVALID_PARAMS
		if refusals[0].Unsettled {
			code = mcpgo.INTERNAL_ERROR
		}
		return errorReply(x.request.ID, code, fmt.Sprintf("refused %s. %s", x.request.Method, why))
	}
	result := mcpgo.NewToolResultError(speaker + "refused this call, and the server never got it.\n" + why)
	if x.request.IsStateless() {
		result.ResultType = mcpgo.ResultTypeComplete
	}
	return mcp.ResultReply(x.request.ID, mcp.Encode(result))
}

// explained words a refusal.
func explained(refusal engine.Refusal) string {
	text := cmp.Or(refusal.Summary, "A rule forbids it.")
	if refusal.Detail != "" && refusal.Detail != refusal.Summary && refusal.Detail != refusal.Rule {
		text = fmt.Sprintf("%s: %.500s", strings.TrimSuffix(text, "."), refusal.Detail)
	}
	switch {
	case refusal.Finding != "":
		return fmt.Sprintf("%s (rule %s, finding %s)", text, refusal.Rule, refusal.Finding)
	case refusal.Rule != "":
		return fmt.Sprintf("%s (rule %s)", text, refusal.Rule)
	}
	return text
}
