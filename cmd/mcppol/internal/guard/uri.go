package guard

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// addressed are the lists whose entries a URI can lead to.
var addressed = []*schemas.ListKind{schemas.Resources, schemas.Templates, schemas.Skills}

// uriRefusals returns why a URI may not be used, and the withheld entry that it leads to.
// One that nothing lists may be used, since a tool's result can link to it.
func (v *verdict) uriRefusals(uri gjson.Result) (use, []engine.Refusal) {
	if uri.Type != gjson.String {
		return use{}, []engine.Refusal{{Summary: "The request names no URI."}}
	}
	if len(v.whole) > 0 {
		return use{}, slices.Clone(v.whole)
	}
	isListed := false
	for _, k := range addressed {
		if v.nameOf(k, uri.Str) == "" {
			continue
		}
		isListed = true
		if refusals := v.refusalsOfUse(k, uri.Str); len(refusals) > 0 {
			return use{k, uri.Str}, refusals
		}
	}
	if isListed || len(v.parts) == 0 {
		return use{}, nil
	}
	for _, k := range addressed {
		if v.lists[k] == nil {
			continue
		}
		for _, entry := range v.lists[k].Entries {
			if refusals := v.refusalsOfUse(k, entry.Name); len(refusals) > 0 && leadsTo(uri.Str, k, entry.Name) {
				return use{k, entry.Name}, refusals
			}
		}
	}
	return use{}, nil
}

// refusalsOfUse leaves out, for a resource that a call has made, that it is new. Its definition is withheld all the same.
func (v *verdict) refusalsOfUse(kind *schemas.ListKind, name string) []engine.Refusal {
	refusals := v.refusals(kind, name)
	isApproved := func(d schemas.Definition) bool { return d.Name == v.nameOf(kind, name) }
	if len(refusals) == 0 || !v.lists[kind].made[name] || slices.ContainsFunc(v.approved(kind), isApproved) {
		return refusals
	}
	return slices.DeleteFunc(refusals, func(refusal engine.Refusal) bool { return refusal.IsAboutApproval })
}

// leadsTo reports whether a server might take a URI for an entry's. It errs towards yes.
func leadsTo(uri string, k *schemas.ListKind, entry string) bool {
	switch k {
	case schemas.Templates:
		return fits(strings.ToLower(uri), strings.ToLower(entry)) || fits(plain(uri), strings.ToLower(entry))
	case schemas.Skills:
		// A skill's files lie beside its SKILL.md.
		return strings.HasPrefix(plain(uri)+"/", strings.TrimSuffix(plain(entry), "/skill.md")+"/")
	}
	return plain(uri) == plain(entry)
}

// asParsed does to a URI what the WHATWG's parser, which Node has, does before all else.
var asParsed = strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/")

// plain drops what servers commonly ignore in a URI: case, escapes, dot segments, a last slash, the query, the fragment and a file's host.
func plain(uri string) string {
	uri = asParsed.Replace(strings.TrimSpace(uri))
	if end := strings.IndexAny(uri, "?#"); end >= 0 {
		uri = uri[:end]
	}
	if unescaped, err := url.PathUnescape(uri); err == nil {
		uri = unescaped
	}
	uri = strings.ToLower(uri)
	if file, isFile := strings.CutPrefix(uri, "file:"); isFile {
		if hostAndPath, hasHost := strings.CutPrefix(file, "//"); hasHost {
			_, file, _ = strings.Cut(hostAndPath, "/")
		}
		return "file://" + path.Clean("/"+file)
	}
	scheme, rest, hierarchical := strings.Cut(uri, "://")
	if !hierarchical {
		return scheme
	}
	return scheme + "://" + path.Clean(rest)
}

// fits reports whether a URI has a template's literal parts. An expression may stand for anything.
func fits(uri, template string) bool {
	literal, rest, hasExpression := strings.Cut(template, "{")
	uri, begins := strings.CutPrefix(uri, literal)
	if !begins || !hasExpression {
		return begins && uri == ""
	}
	for {
		_, rest, _ = strings.Cut(rest, "}")
		literal, rest, hasExpression = strings.Cut(rest, "{")
		if !hasExpression {
			return strings.HasSuffix(uri, literal)
		}
		var found bool
		_, uri, found = strings.Cut(uri, literal)
		if !found {
			return false
		}
	}
}
