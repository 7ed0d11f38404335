package item

import "slices"

// TargetKind is a kind of thing that gets verdicts.
type TargetKind struct {
	Name string
	// About is what its checks are about. The rules of one check must agree on that.
	About string
}

// The kinds of target.
var (
	Servers = &TargetKind{Name: "server", About: "servers"}
	Configs = &TargetKind{Name: "config", About: "servers"}
	Calls   = &TargetKind{Name: "call", About: "servers"}
	Hosts   = &TargetKind{Name: "host", About: "hosts"}
)

// Kind is a kind of item.
type Kind struct {
	// Name is what a rule calls its item.
	Name string
	// Rule is the definition in mcppol.dev/rule that begins such a rule. With "Item" after it, it names the item's schema.
	Rule string
	// Dimension is how a report says that such items were compared.
	Dimension string
	// Of is the kind of target that has such items, and Whole marks the item that is that target itself.
	Of    *TargetKind
	Whole bool
	// NeedsLive marks an item that does not exist unless its target answered.
	NeedsLive bool
	// Reserved marks a name that stands for an item in any struct of a policy. The
	// others do so only in a rule of their kind, so that a policy may use them for its own values.
	Reserved bool
}

// Kinds lists every kind of item. A new one is a row here, its schema in schemas/rule, and its item in this package.
var Kinds = []*Kind{
	{Name: "server", Rule: "#Server", Dimension: "server", Of: Servers, Whole: true, Reserved: true},
	{Name: "tool", Rule: "#Tool", Dimension: "tools", Of: Servers, NeedsLive: true, Reserved: true},
	{Name: "arg", Rule: "#Argument", Dimension: "arguments", Of: Servers, NeedsLive: true, Reserved: true},
	{Name: "resource", Rule: "#Resource", Dimension: "resources", Of: Servers, NeedsLive: true, Reserved: true},
	{Name: "prompt", Rule: "#Prompt", Dimension: "prompts", Of: Servers, NeedsLive: true, Reserved: true},
	{Name: "skill", Rule: "#Skill", Dimension: "skills", Of: Servers, NeedsLive: true},
	{Name: "app", Rule: "#App", Dimension: "apps", Of: Servers, NeedsLive: true},
	{Name: "extra", Rule: "#Extra", Dimension: "extras", Of: Servers, NeedsLive: true},
	{Name: "prose", Rule: "#Prose", Dimension: "prose", Of: Servers, NeedsLive: true},
	{Name: "config", Rule: "#Config", Dimension: "config", Of: Configs, Whole: true},
	{Name: "call", Rule: "#Call", Dimension: "calls", Of: Calls, NeedsLive: true},
	{Name: "host", Rule: "#Host", Dimension: "host", Of: Hosts, Whole: true, NeedsLive: true, Reserved: true},
	{Name: "canary", Rule: "#Canary", Dimension: "canaries", Of: Hosts, NeedsLive: true, Reserved: true},
}

// KindNamed returns the kind whose item has a name, or nil.
func KindNamed(name string) *Kind {
	i := slices.IndexFunc(Kinds, func(k *Kind) bool { return k.Name == name })
	if i < 0 {
		return nil
	}
	return Kinds[i]
}

// Schema names the definition in mcppol.dev/rule that lists the item's fields.
func (k *Kind) Schema() string { return k.Rule + "Item" }
