package item

import (
	"encoding/json"
	"errors"

	"mcppol.dev/mcppol/schemas"
)

// call is one call of a tool. It is a target of its own, with itself as its only item.
type call struct {
	defaults
	tool      *entry
	arguments *definition
}

// errNoSuchTool means that a call names a tool that the server does not list.
var errNoSuchTool = errors.New("the server lists no such tool")

// Caller turns calls to one server into items. It is not safe for concurrent use, and nor are its items.
type Caller struct{ tools map[string]*entry }

// NewCaller pairs a server's tools once, for all the calls to come.
func NewCaller(target schemas.Target) *Caller {
	c := &Caller{tools: map[string]*entry{}}
	for _, e := range newServer(target).paired(schemas.Tools) {
		if e.IsLive() {
			c.tools[e.name] = e
		}
	}
	return c
}

// Call returns the item of a call whose arguments are given as JSON.
func (c *Caller) Call(tool, arguments string) (Target, error) {
	if c.tools[tool] == nil {
		return nil, errNoSuchTool
	}
	return &call{tool: c.tools[tool], arguments: newDefinition(schemas.Definition{JSON: arguments})}, nil
}

func (c *call) Subject() string          { return c.tool.name }
func (c *call) Kind() *TargetKind        { return Calls }
func (c *call) Source(side Side) Source  { return c.tool.server.Source(side) }
func (c *call) Lists(*Kind) bool         { return true }
func (c *call) Items(*Kind, Side) []Item { return []Item{c} }

func (c *call) Err() error {
	if c.arguments != nil && c.arguments.err != nil {
		return c.arguments.err
	}
	return c.tool.server.err
}

// At gives no value, so that no argument reaches a finding unless a rule puts it there.
func (c *call) At(Side, string) (string, schemas.Location) {
	return "", schemas.Location{Source: "tools/call"}
}

func (c *call) Field(name string) any {
	if name == "tool" {
		return c.tool
	}
	if name == "input" {
		if c.arguments.decoded() == nil {
			return json.RawMessage("{}")
		}
		text, _ := json.Marshal(c.arguments.decoded()) // It was just read as JSON.
		return json.RawMessage(text)
	}
	if c.arguments.decoded() == nil {
		return []Record{}
	}
	return scalars(c.arguments.decoded())
}
