package schemas

import "github.com/mark3labs/mcp-go/mcp"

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
	return names
}
