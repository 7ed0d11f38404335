package prove

import (
	"sync"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/engine/internal/jsonschema/pattern"
)

// Formats says how "format" is read. Validators may assert it or ignore it.
type Formats int

const (
	// FormatsIgnored gives every string every format.
	FormatsIgnored Formats = iota
	// FormatsKept is FormatsIgnored, confined to values that plainly have their formats. Empty then proves nothing.
	FormatsKept
	// FormatsAsserted knows only that the strings of a format's shape have the format. Empty then holds for every validator.
	FormatsAsserted
)

// format is what is known of one format. Validators differ on its edges, so shape stays well inside them.
type format struct {
	sample string
	shape  *pattern.Pattern
}

const (
	dateShape  = `[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])`
	timeShape  = `([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-](0\d|1[01]):[0-5]\d)`
	hostShape  = `[a-z][a-z0-9]{0,44}(\.[a-z][a-z0-9]{0,44}){1,3}`
	emailShape = `[a-z0-9_+=-]{1,64}@` + hostShape
	pathShape  = `(/[\w.~-]+)*/?(\?[\w=&]+)?`
	webShape   = `https?://[a-z]{1,20}(\.[a-z]{1,20})?\.(com|org|io)` + pathShape
	uriShape   = `[a-z][a-z0-9]{0,9}://` + hostShape + pathShape + `|file:///[\w./-]*|urn:[a-z]{2,9}:\w+`
	octetShape = `(\d|[1-9]\d|1\d\d|2[0-4]\d|25[0-5])`
	uuidShape  = `[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`
)

var knownFormats = sync.OnceValue(func() map[string]format {
	known := map[string]format{}
	add := func(sample, shape string, names ...string) {
		parsed, _ := pattern.Parse(`^(` + shape + `)$`) // A test parses each of them.
		for _, name := range names {
			known[name] = format{sample: sample, shape: parsed}
		}
	}
	add("2020-01-01", dateShape, "date")
	add("00:00:00Z", timeShape, "time")
	add("2020-01-01T00:00:00Z", dateShape+`T`+timeShape, "date-time")
	add("P1D", `P(\d+[YMWD]|T\d+[HMS])`, "duration")
	add("a@example.com", emailShape, "email", "idn-email")
	add("example.com", hostShape, "hostname", "idn-hostname")
	add("192.0.2.1", octetShape+`(\.`+octetShape+`){3}`, "ipv4")
	add("2001:db8::1", `([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|([0-9a-f]{1,4}:){1,5}:[0-9a-f]{1,4}`, "ipv6")
	add("00000000-0000-4000-8000-000000000000", uuidShape, "uuid")
	add("https://example.com", webShape, "url")
	add("https://example.com", uriShape, "uri", "iri")
	add("x", `\w*`+pathShape+`|`+uriShape, "uri-reference", "iri-reference", "uri-template")
	add("/x", `(/[\w .-]*)*`, "json-pointer")
	add("0", `\d(/[\w .-]*)*`, "relative-json-pointer")
	add("x", `[\w .-]*`, "regex")
	add("eHh4", `([A-Za-z0-9+/]{4})*`, "byte", "base64")
	return known
})

// mayLackFormat reports whether a search must reckon with a string not having a format.
func (p *Prover) mayLackFormat(name string, v any) bool {
	shape := knownFormats()[name].shape
	return p.formats != FormatsIgnored && (shape == nil || p.mayMatch(shape, v, false))
}

// keepsFormats reports whether a value has the shape of each format that the literals ask for, if the prover cares.
func (p *Prover) keepsFormats(literals []form.Set, v any) bool {
	return p.formats != FormatsKept || every(literals, func(l form.Set) bool {
		if !l.Asserts(form.Format) {
			return true
		}
		shape := knownFormats()[l.Name].shape
		return shape == nil || p.mayMatch(shape, v, true)
	})
}
