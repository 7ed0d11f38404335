package collectors

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/sandbox"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/collectors/tree"
	"mcppol.dev/mcppol/schemas"
)

// This file deals with what differs in a listing although nothing has changed: the machine's folders, and what a server makes up at each start.

// portable writes ${project} and ${home} where a program names those folders, so that one approval holds in every checkout. The box may be nil.
func (s *source) portable(listing schemas.Surface, box *sandbox.Box) schemas.Surface {
	if s.entry.Launch.Command == "" || listing.State != schemas.Read {
		return listing
	}
	folders := s.standIns(box)
	// The longest goes first, as the project is often in the home folder.
	spellings := slices.SortedFunc(maps.Keys(folders), func(a, b string) int { return len(b) - len(a) })
	var approved map[string]bool
	rewrite := func(d schemas.Definition, identifier string) schemas.Definition {
		text := d.JSON
		for _, spelling := range spellings {
			text = replaceFolder(text, spelling, folders[spelling])
		}
		if text == d.JSON {
			return d
		}
		if approved == nil {
			approved = canonicalForms(s.approved)
		}
		// A text may say /app, and be read in a checkout that happens to be there.
		if written, _ := schemas.Canonical(secret.Plain(d.JSON)); !approved[written] {
			if d.JSON = text; identifier != "" {
				d.Name = gjson.Get(text, identifier).Str
			}
		}
		return d
	}
	listing.Instructions, listing.ServerInfo = rewrite(listing.Instructions, ""), rewrite(listing.ServerInfo, "")
	for _, kind := range schemas.PinnedKinds {
		if list := kind.In(&listing); list != nil {
			list = new(*list)
			list.Items = slices.Clone(list.Items)
			for i, d := range list.Items {
				list.Items[i] = rewrite(d, kind.Identifier)
			}
			*kind.Of(&listing) = list
		}
	}
	return listing
}

// standIns returns what replaces each way of writing one of the machine's folders in JSON.
func (s *source) standIns(box *sandbox.Box) map[string]string {
	standIns := map[string]string{}
	add := func(standIn string, folders ...string) {
		// An entry that refers to the folder already has its reference put there.
		if referred := s.redactor.Known(folders[0]); strings.HasPrefix(referred, "$") && !strings.ContainsAny(referred, `/\"`) {
			standIn = referred
		}
		for _, folder := range folders {
			resolved, _ := tree.RealPath(folder)
			for _, path := range []string{filepath.Clean(folder), resolved} {
				if !filepath.IsAbs(path) || filepath.Dir(path) == path || path == standIn {
					continue
				}
				inJSON, _ := jsontext.AppendQuote(nil, path)
				slashed := filepath.ToSlash(path)
				for _, spelling := range []string{string(inJSON), strconv.QuoteToASCII(path), slashed, strings.ReplaceAll(slashed, "/", `\/`), (&url.URL{Path: slashed}).EscapedPath()} {
					standIns[strings.Trim(spelling, `"`)] = standIn
				}
			}
		}
	}
	home, _ := os.UserHomeDir() // Without one, a server cannot name it.
	homes, temps := []string{home}, []string{os.TempDir()}
	if box != nil {
		homes, temps = append(homes, box.Home()), append(temps, box.Temp())
	}
	add("/tmp", temps...)
	add("${home}", homes...)
	add("${project}", absolute(s.inDir("")))
	return standIns
}

// replaceFolder leaves alone a longer name that begins or ends like the folder's.
func replaceFolder(text, folder, standIn string) string {
	if !strings.Contains(text, folder) {
		return text
	}
	continues := func(c byte) bool {
		return c == '_' || c == '-' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	parts := strings.Split(text, folder)
	var out strings.Builder
	for i, part := range parts[:len(parts)-1] {
		before, after := "  "+part, strings.TrimPrefix(parts[i+1], ".")+" "
		followsEscape := before[len(before)-2] == '\\'
		if last := before[len(before)-1]; (continues(last) || last == '}') && !followsEscape || continues(after[0]) {
			out.WriteString(part + folder)
		} else {
			out.WriteString(part + standIn)
		}
	}
	return out.String() + parts[len(parts)-1]
}

// byPlace returns a listing's definitions by the pointers that `varies` has for them.
func byPlace(listing schemas.Surface) map[jsontext.Pointer]string {
	definitions := map[jsontext.Pointer]string{"/instructions": listing.Instructions.JSON}
	for _, kind := range schemas.PinnedKinds {
		if list := kind.In(&listing); list != nil {
			for _, d := range list.Items {
				definitions[jsontext.Pointer("/"+kind.Key).AppendToken(d.Name)] = d.JSON
			}
		}
	}
	return definitions
}

func canonicalForms(surface schemas.Surface) map[string]bool {
	forms := map[string]bool{}
	for _, listing := range surface.Listings() {
		for _, text := range byPlace(listing) {
			form, _ := schemas.Canonical(text) // One that is not stated has no form.
			forms[form] = true
		}
	}
	return forms
}

// approves reports whether all that is pinned of a listing is in the approval.
func (s *source) approves(listing schemas.Surface) bool {
	approved := canonicalForms(s.approved)
	for form := range canonicalForms(listing.Varying(s.entry.Launch.Varies(), schemas.Surface{})) {
		if form != "" && !approved[form] {
			return false
		}
	}
	return true
}

// unsteadyPlaces returns the pinned places in which two listings differ.
func unsteadyPlaces(first, second schemas.Surface, varies []string) (places []string) {
	if second.State != schemas.Read {
		return nil
	}
	a, b := byPlace(first.Varying(varies, schemas.Surface{})), byPlace(second.Varying(varies, schemas.Surface{}))
	both := maps.Clone(a)
	maps.Copy(both, b)
	for place := range both {
		if a[place] != "" && b[place] != "" || place == "/instructions" {
			was, _ := schemas.Canonical(a[place]) // Instructions may be missing.
			is, _ := schemas.Canonical(b[place])
			places = append(places, differences(place, jsontext.Value(was), jsontext.Value(is))...)
		} else {
			places = append(places, string(place.Parent())+"/*")
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// differences takes canonical values. A list differs as a whole.
func differences(place jsontext.Pointer, a, b jsontext.Value) (places []string) {
	if string(a) == string(b) {
		return nil
	}
	var first, second map[string]jsontext.Value
	if json.Unmarshal(a, &first) != nil || json.Unmarshal(b, &second) != nil || first == nil || second == nil {
		return []string{string(place)}
	}
	both := maps.Clone(first)
	maps.Copy(both, second)
	for name := range both {
		places = append(places, differences(place.AppendToken(name), first[name], second[name])...)
	}
	return places
}
