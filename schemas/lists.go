package schemas

import (
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

// ListKind is one of MCP's lists.
type ListKind struct {
	// Key holds the list in a result, in facts and in a lock. Identifier is the member that names an entry.
	Key, Identifier string
	Method          mcp.MCPMethod
	// Item is what a rule calls an entry.
	Item string
	// Capability is what a server that has the list advertises. Extension marks one that stands under "extensions".
	Capability string
	Extension  bool
	// Changed is the notification that the list has changed, or "" if MCP has none.
	Changed string
	// Of returns where a surface keeps the list.
	Of func(*Surface) **List
}

// The kinds of list.
var (
	Tools = &ListKind{
		Key: "tools", Identifier: "name", Method: mcp.MethodToolsList, Item: "tool",
		Capability: "tools", Changed: mcp.MethodNotificationToolsListChanged,
		Of: func(s *Surface) **List { return &s.Tools },
	}
	Resources = &ListKind{
		Key: "resources", Identifier: "uri", Method: mcp.MethodResourcesList, Item: "resource",
		Capability: "resources", Changed: mcp.MethodNotificationResourcesListChanged,
		Of: func(s *Surface) **List { return &s.Resources },
	}
	Templates = &ListKind{
		Key: "resourceTemplates", Identifier: "uriTemplate", Method: mcp.MethodResourcesTemplatesList, Item: "resource",
		Capability: "resources", Changed: mcp.MethodNotificationResourcesListChanged,
		Of: func(s *Surface) **List { return &s.Templates },
	}
	Prompts = &ListKind{
		Key: "prompts", Identifier: "name", Method: mcp.MethodPromptsList, Item: "prompt",
		Capability: "prompts", Changed: mcp.MethodNotificationPromptsListChanged,
		Of: func(s *Surface) **List { return &s.Prompts },
	}
	Skills = &ListKind{
		Key: "skills", Identifier: "uri", Method: mcp.MethodSkillsList, Item: "skill",
		Capability: mcp.ExtensionSkills, Extension: true,
		Of: func(s *Surface) **List { return &s.Skills },
	}
)

// ListKinds has them all, tools first.
var ListKinds = []*ListKind{Tools, Resources, Templates, Prompts, Skills}

// These two are pinned like MCP's lists, and mcppol puts them together itself.
var (
	// Apps are the ui:// resources that tools name, as they are read, with a digest in place of each text.
	Apps = &ListKind{Key: "apps", Identifier: "uri", Method: mcp.MethodResourcesRead, Item: "app", Of: func(s *Surface) **List { return &s.Apps }}
	// Extras are whatever else a handshake or a list says, each as a name and a value.
	Extras = &ListKind{Key: "extras", Identifier: "name", Method: mcp.MethodInitialize, Item: "extra", Of: func(s *Surface) **List { return &s.Extras }}
)

// PinnedKinds has every list that a surface can have.
var PinnedKinds = append(slices.Clone(ListKinds), Apps, Extras)

// In returns a surface's list of this kind, which is nil if it is not stated.
func (k *ListKind) In(surface *Surface) *List { return *k.Of(surface) }

// Listings returns the surface and each of its Others, none of which then has Others.
func (s Surface) Listings() []Surface {
	others := s.Others
	s.Others = nil
	return append([]Surface{s}, others...)
}

// AllViews names the views of the surface and of its Others.
func (s Surface) AllViews() (names []string) {
	for _, listing := range s.Listings() {
		names = append(names, listing.Views...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == SeenView })
}
