package schemas

import (
	"slices"
	"strings"
)

// The keywords of JSON Schema, in every draft, by what their values are.
var (
	subschemaKeywords = strings.Fields(`allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems contains
		additionalProperties unevaluatedProperties propertyNames contentSchema`)
	namedSubschemaKeywords = strings.Fields(`properties patternProperties $defs definitions dependentSchemas dependencies`)
	dataKeywords           = strings.Fields(`$schema $id $ref $comment type enum const format pattern default examples nullable title description
		required dependentRequired minProperties maxProperties minLength maxLength minContains maxContains minItems maxItems uniqueItems
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`)
)

// HoldsSubschemas reports whether a keyword's value is a schema, or a list of them.
func HoldsSubschemas(keyword string) bool { return slices.Contains(subschemaKeywords, keyword) }

// HoldsNamedSubschemas reports whether a keyword's value is an object whose members are schemas.
func HoldsNamedSubschemas(keyword string) bool {
	return slices.Contains(namedSubschemaKeywords, keyword)
}

// Vocabulary returns the words of JSON Schema and of MCP themselves, as opposed to a server's own.
func Vocabulary() []string {
	types := strings.Fields(`null boolean object array number integer string`)
	return slices.Concat(subschemaKeywords, namedSubschemaKeywords, dataKeywords, types, ProtocolKeys())
}

// ProtocolKeys returns the keys that MCP's clients decode into fields.
func ProtocolKeys() []string {
	keys := strings.Fields(`jsonrpc id method params result error resultType nextCursor _meta
		protocolVersion capabilities extensions serverInfo instructions
		name title description version uri uriTemplate mimeType arguments frontmatter
		inputSchema outputSchema annotations icons execution
		readOnlyHint destructiveHint idempotentHint openWorldHint
		type properties required additionalProperties $defs`)
	for _, kind := range ListKinds {
		keys = append(keys, kind.Key)
	}
	return keys
}
