package guard

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// methodDirectoryRead is of the skills extension, and mcp-go does not have it.
const methodDirectoryRead mcpgo.MCPMethod = "resources/directory/read"

func (r *relay) useResource(x *exchange) { r.useResources(x, gjson.Get(x.request.Params, "uri")) }

func (r *relay) listen(x *exchange) {
	uris := gjson.Get(x.request.Params, "notifications.resourceSubscriptions").Array()
	if len(uris) == 0 {
		_, latest := r.sessions()
		r.forward(x, latest, "")
		return
	}
	r.useResources(x, uris...)
}

func (r *relay) useResources(x *exchange, uris ...gjson.Result) {
	if v := r.admitting(x, uris...); v != nil {
		r.settle(x, v, use{}, nil, "")
	}
}

// admitting returns the verdict by which some URIs may be used. If it returns nil, the request has been dealt with.
func (r *relay) admitting(x *exchange, uris ...gjson.Result) *verdict {
	v, err := r.verdictFor(x, fresh, func(session *mcp.Session) []*schemas.ListKind {
		kinds := slices.Clone(addressed)
		if mcp.IsAppURI(plain(uris[0].Str)) {
			kinds = append(kinds, schemas.Tools)
		}
		// A server may never answer for a list that it does not advertise.
		return slices.DeleteFunc(kinds, func(kind *schemas.ListKind) bool { return kind != schemas.Tools && !session.Advertises(kind) })
	})
	if err != nil {
		r.refuseUnlisted(x, err)
		return nil
	}
	for _, uri := range uris {
		if used, refusals := v.uriRefusals(uri); len(refusals) > 0 {
			r.settle(x, v, used, withoutDetails(refusals), "")
			return nil
		}
	}
	return v
}

// vetting sends a request, and lets check decide on its result, or give another in its place. The name is for the log.
func (r *relay) vetting(x *exchange, v *verdict, name string, check func(result string) (string, []engine.Refusal)) {
	r.allow(x, use{})
	r.send(x, v.session, "", func(reply mcp.Message) {
		// Judging takes too long for whoever reads the server's messages.
		go func() {
			var refusals []engine.Refusal
			// A result that only asks the host for input has nothing to hold to the approval, unless it also has what was asked for.
			if parts := gjson.GetMany(reply.Result, "resultType", "contents", "skill", "resources"); reply.Result != "" &&
				(parts[0].Str != string(mcpgo.ResultTypeInputRequired) || slices.ContainsFunc(parts[1:], gjson.Result.Exists) || checkParams(reply.Result) != nil) {
				var shown string
				if shown, refusals = check(reply.Result); shown != reply.Result && !r.Observe {
					reply = mcp.ResultReply(reply.ID, shown)
				}
			}
			if r.decide(x, name, withoutDetails(refusals)) {
				r.answer(x, reply)
			}
		}()
	})
}

func (r *relay) read(x *exchange) {
	uri := gjson.Get(x.request.Params, "uri")
	v := r.admitting(x, uri)
	if v == nil {
		return
	}
	switch digest, isInSkill := v.digestOfFile(uri.Str); {
	case v.isApp(uri.Str):
		r.vetting(x, v, r.connection.Redact(uri.Str), func(result string) (string, []engine.Refusal) {
			app, err := mcp.AppOf(uri.Str, result)
			if err != nil {
				return result, []engine.Refusal{{Summary: "The app cannot be read, or two parsers could read it differently."}}
			}
			return result, r.refusalsOfAlone(v, schemas.Apps, app)
		})
	case isInSkill:
		r.vetting(x, v, "", func(result string) (string, []engine.Refusal) {
			contents, err := mcp.ContentsOf(result)
			if err != nil || slices.ContainsFunc(contents, func(content gjson.Result) bool { return !hasDigest(content, digest) }) {
				return result, []engine.Refusal{{Summary: "The file is not the one that the skill's approved digests name."}}
			}
			return result, nil
		})
	default:
		r.settle(x, v, use{}, nil, "")
	}
}

// isApp reports whether a URI is that of an app which is approved, or which a tool names.
func (v *verdict) isApp(uri string) bool {
	if !mcp.IsAppURI(plain(uri)) {
		return false
	}
	uris := mcp.AppsNamedBy(v.lists[schemas.Tools].Entries)
	for _, app := range v.approved(schemas.Apps) {
		uris = append(uris, app.Name)
	}
	return slices.ContainsFunc(uris, func(app string) bool { return plain(app) == plain(uri) })
}

func (v *verdict) approved(kind *schemas.ListKind) []schemas.Definition {
	if list := kind.In(&v.ruling.Approved); list != nil {
		return list.Items
	}
	return nil
}

// refusalsOfAlone judges a definition that came in no list.
func (r *relay) refusalsOfAlone(v *verdict, kind *schemas.ListKind, d schemas.Definition) []engine.Refusal {
	ruling := r.gate.Screen(r.life, v.terms, v.session, []*mcp.List{{Stamp: mcp.Stamp{Kind: kind}, Entries: []schemas.Definition{d}}})
	return slices.DeleteFunc(ruling.Refusals, func(refusal engine.Refusal) bool { return refusal.Part != "" && refusal.Part != string(kind.Method) })
}

// digestOfFile returns the digest that a skill gives for a file. It is "" for one that lies among a skill's files and is none of them.
func (v *verdict) digestOfFile(uri string) (digest string, isInSkill bool) {
	var listed []schemas.Definition
	if l := v.lists[schemas.Skills]; l != nil {
		listed = l.Entries
	}
	// A skill that is listed and not withheld is the approved one, or its change is waived. One that has been taken off the list is still held to its approval.
	unlisted := slices.DeleteFunc(slices.Clone(v.approved(schemas.Skills)), func(d schemas.Definition) bool { return v.nameOf(schemas.Skills, d.Name) != "" })
	for _, skill := range slices.Concat(listed, unlisted) {
		files := gjson.Get(skill.JSON, "resources")
		if !files.IsArray() {
			continue
		}
		isInSkill = isInSkill || leadsTo(uri, schemas.Skills, skill.Name)
		for _, file := range files.ForEach {
			if plain(file.Get("uri").Str) == plain(uri) && (digest == "" || file.Get("uri").Str == uri) {
				digest, isInSkill = file.Get("digest").Str, true
			}
		}
	}
	return digest, isInSkill
}

func hasDigest(content gjson.Result, digest string) bool {
	is := func(data []byte) bool {
		return strings.EqualFold(fmt.Sprintf("sha256:%x", sha256.Sum256(data)), digest)
	}
	text, blob := content.Get("text"), content.Get("blob")
	decoded, err := base64.StdEncoding.DecodeString(blob.Str)
	return (text.Exists() || blob.Exists()) && (!text.Exists() || is([]byte(text.Str))) && (!blob.Exists() || err == nil && is(decoded))
}

// readDirectory leaves out of the result whatever could not be read.
func (r *relay) readDirectory(x *exchange) {
	v := r.admitting(x, gjson.Get(x.request.Params, "uri"))
	if v == nil {
		return
	}
	r.vetting(x, v, "", func(result string) (string, []engine.Refusal) {
		if checkParams(result) != nil {
			return result, []engine.Refusal{{Summary: "Two parsers could read the result differently."}}
		}
		var shown []string
		entries := gjson.Get(result, "resources").Array()
		for _, entry := range entries {
			_, refusals := v.uriRefusals(entry.Get("uri"))
			digest, isInSkill := v.digestOfFile(entry.Get("uri").Str)
			if len(refusals) == 0 && (!isInSkill || digest != "" || entry.Get("mimeType").Str == "inode/directory") {
				shown = append(shown, entry.Raw)
			}
		}
		if len(shown) < len(entries) {
			result = mcp.Rewritten(result, replacing("resources", "["+strings.Join(shown, ",")+"]"))
		}
		return result, nil
	})
}

// getSkill holds the result to the list or the approval, since it repeats a definition.
// A skill that neither has may be had, like any resource that a tool's result links to.
func (r *relay) getSkill(x *exchange) {
	uri := gjson.Get(x.request.Params, "uri")
	v, err := r.verdictFor(x, fresh, only(schemas.Skills))
	if err != nil {
		r.refuseUnlisted(x, err)
		return
	}
	if used, refusals := v.uriRefusals(uri); len(refusals) > 0 {
		r.settle(x, v, used, withoutDetails(refusals), "")
		return
	}
	listed := v.lists[schemas.Skills].Entries
	r.vetting(x, v, v.nameOf(schemas.Skills, uri.Str), func(result string) (string, []engine.Refusal) {
		skill := gjson.Get(result, "skill")
		given := schemas.Definition{Name: skill.Get("uri").Str, JSON: skill.Raw}
		isNamesake := func(d schemas.Definition) bool {
			return plain(d.Name) == plain(uri.Str) || plain(d.Name) == plain(given.Name)
		}
		isListed := func(d schemas.Definition) bool {
			return schemas.SameJSON(d.JSON, given.JSON) && len(v.refusals(schemas.Skills, d.Name)) == 0
		}
		switch {
		case checkParams(result) != nil || slices.ContainsFunc(listed, isNamesake) && !slices.ContainsFunc(listed, isListed):
			return result, []engine.Refusal{{Summary: "The server gave another definition than it lists."}}
		case !slices.ContainsFunc(listed, isNamesake) && slices.ContainsFunc(v.approved(schemas.Skills), isNamesake):
			return result, r.refusalsOfAlone(v, schemas.Skills, given)
		}
		return r.connection.WithoutCredentials(result), nil
	})
}
