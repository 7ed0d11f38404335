package item

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// launch is how a server is started or reached.
type launch struct {
	schemas.Launch
	packages []schemas.Package
	guarded  bool
	// shown is the launch without its digests, once it has been needed.
	shown *definition
}

func (l *launch) definition() *definition {
	if l.shown == nil {
		visible := l.Launch
		visible.Masked, visible.Credentials = nil, nil
		l.shown = encode(visible)
	}
	return l.shown
}

func (l *launch) Field(name string) any {
	switch name {
	case "transport":
		return l.transport()
	case "command":
		return l.Command
	case "args":
		return l.Args
	case "env":
		return pairs(l.Env)
	case "envFile":
		return l.EnvFile
	case "cwd":
		return l.Dir
	case "url":
		return l.URL
	case "address":
		return address(l.URL)
	case "headers":
		return pairs(l.Headers)
	case "fields", "settings":
		members, _ := l.definition().members()[name].(map[string]any)
		return scalars(members)
	case "guarded":
		return l.guarded
	case "varies":
		return l.Varies()
	case "credentials":
		return l.credentials()
	case "package":
		if len(l.packages) == 0 {
			return packageFields(schemas.Package{})
		}
		return packageFields(l.packages[0])
	case "packages":
		return l.packageRecords()
	}
	return nil
}

func (l *launch) transport() string {
	switch {
	case l.Command != "":
		return "stdio"
	case l.URL != "":
		return "http"
	}
	return ""
}

func pairs(values map[string]string) (records []Record) {
	for _, name := range form.SortedNames(values) {
		records = append(records, Record{"name": name, "value": values[name]})
	}
	return records
}

// credentials lists the fields that surely hold one, as rule.#LaunchPlace.
func (l *launch) credentials() (places []Record) {
	for _, pointer := range l.Credentials {
		places = append(places, launchPlace(pointer))
	}
	return places
}

// launchPlace takes apart a pointer into a launch.
func launchPlace(pointer string) Record {
	tokens := slices.Collect(jsontext.Pointer(pointer).Tokens())
	if len(tokens) == 0 {
		tokens = []string{""}
	}
	return Record{"path": pointer, "part": tokens[0], "name": strings.Join(tokens[1:], ".")}
}

func (l *launch) packageRecords() (all []Record) {
	for _, p := range l.packages {
		all = append(all, packageFields(p))
	}
	return all
}

func packageFields(p schemas.Package) Record {
	return Record{
		"ecosystem": p.Ecosystem, "name": p.Name, "version": p.Version,
		"pinned": p.Pinned, "registry": p.Registry, "command": p.Command, "unparsed": p.Unparsed,
	}
}

// launchChanges lists what differs from the approved launch in its fields, in its settings and behind its masks.
func (s *server) launchChanges() (changes []Record) {
	if s.surfaces[Approved].State != schemas.Read {
		return nil
	}
	was, is := s.approved.launch(), s.launch
	add := func(pointer, how string, masked bool) {
		change := launchPlace(pointer)
		change["how"], change["masked"] = how, masked
		changes = append(changes, change)
	}
	compare := func(part string, before, after map[string]json.RawMessage) {
		for _, name := range namesInEither(before, after) {
			if part == "/settings" && s.isUnrecordedSetting(name) {
				continue
			}
			pointer := appendToken(part, name)
			if old, current := was.definition().at(pointer), is.definition().at(pointer); old != current {
				add(pointer, how(old, current), false)
			}
		}
	}
	compare("/fields", was.Fields, is.Fields)
	compare("/settings", was.Settings, is.Settings)
	for _, pointer := range s.maskChanges() {
		add(pointer, how(was.Masked[pointer], is.Masked[pointer]), true)
	}
	return changes
}

// isUnrecordedSetting reports whether the release that approved the launch would have passed over one of its settings.
func (s *server) isUnrecordedSetting(name string) bool {
	return s.approved.facts.Lacking(schemas.RecordOfOuterSettings) && schemas.IsOuterSetting(name) && s.approved.launch().Settings[name] == nil
}

// maskChanges returns the pointers of the fields that read as approved, and hide something else.
func (s *server) maskChanges() (pointers []string) {
	was, is := s.approved.launch(), s.launch
	for _, pointer := range namesInEither(was.Masked, is.Masked) {
		if was.Masked[pointer] != is.Masked[pointer] && was.definition().at(pointer) == is.definition().at(pointer) {
			pointers = append(pointers, pointer)
		}
	}
	return pointers
}

func (s *server) launchAt(side Side, pointer string) (string, schemas.Location) {
	switch from := s.surfaces[side].Surface; {
	case side == Live:
		return s.launch.definition().at(pointer), s.target.Origin
	case from.Launch.JSON == "":
		return "", locate(from, "", 0)
	default:
		return s.approved.launch().definition().at(pointer), locate(from, "", newDefinition(from.Launch).line(pointer))
	}
}
