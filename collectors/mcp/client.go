package mcp

import (
	"cmp"
	"encoding/json"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// Client is one host's side of the handshake. One without Info is mcppol itself.
type Client struct {
	Info, Capabilities json.RawMessage
	// Revision is the one offered in initialize. Discovers marks a client that tries server/discover first.
	Revision  string
	Discovers bool
	UserAgent string
}

// ownClient offers every capability that any host does, since servers show more to a client that can do more.
var ownClient = Client{
	Info: json.RawMessage(`{"name":"mcppol","version":"1"}`),
	Capabilities: json.RawMessage(`{"roots":{"listChanged":true},"sampling":{},"elicitation":{"form":{},"url":{}},` +
		`"tasks":{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}},` +
		`"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`),
	Revision:  mcpgo.LATEST_LEGACY_PROTOCOL_VERSION,
	Discovers: true,
	UserAgent: "mcppol",
}

// sdkUserAgent is what a host on the official TypeScript client sends unless it sets its own.
const sdkUserAgent = "node"

// complete fills in what a client leaves unsaid.
func (c Client) complete() Client {
	if len(c.Info) == 0 {
		return ownClient
	}
	if len(c.Capabilities) == 0 {
		c.Capabilities = json.RawMessage(`{}`)
	}
	c.Revision = cmp.Or(c.Revision, mcpgo.LATEST_LEGACY_PROTOCOL_VERSION)
	c.UserAgent = cmp.Or(c.UserAgent, sdkUserAgent)
	return c
}

// userRejected is the code with which a host says that its user has refused.
const userRejected = -1

// answer replies to a server's request as a host would that has no roots and no tasks, and whose user says no to everything.
// Like that host, it knows only the methods of the capabilities that it offered.
func (c Client) answer(request Message) Message {
	offers := func(capability string) bool { return gjson.GetBytes(c.Capabilities, capability).Exists() }
	result := func(value any) Message { return ResultReply(request.ID, Encode(value)) }
	switch method := request.Method; {
	case method == mcpgo.MethodPing:
		return result(struct{}{})
	case method == mcpgo.MethodListRoots && offers("roots"):
		return result(mcpgo.ListRootsResult{Roots: []mcpgo.Root{}})
	case method == mcpgo.MethodTasksList && offers("tasks"):
		return result(mcpgo.ListTasksResult{Tasks: []mcpgo.Task{}})
	case method == mcpgo.MethodElicitationCreate && offers("elicitation"):
		return result(mcpgo.ElicitationResponse{Action: mcpgo.ElicitationResponseActionDecline})
	case method == mcpgo.MethodSamplingCreateMessage && offers("sampling"):
		return ErrorReply(request.ID, ErrorObject(userRejected, "User rejected sampling request"))
	}
	return ErrorReply(request.ID, ErrorObject(mcpgo.METHOD_NOT_FOUND, "Method not found"))
}
