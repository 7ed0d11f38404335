package argument

import (
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// shownKeywords say what a place itself accepts. Those that hold other places are left to those places.
var shownKeywords = []string{
	"type", "nullable", "enum", "const", "format", "pattern", "minLength", "maxLength",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
	"minItems", "maxItems", "uniqueItems", "minContains", "maxContains",
	"required", "dependentRequired", "minProperties", "maxProperties", "propertyNames", "not", "if",
}

// A summary shows at most this many entries of a list, and this many characters of any other value.
const (
	maxShownEntries = 12
	maxShownLength  = 300
)

// summaries returns the place's own keywords that differ between base and live, as JSON.
func (a *Argument) summaries(base Side) (before, after string) {
	was, is := a.Views[base].summary(), a.Views[Live].summary()
	spread := a.Spread(base)
	for keyword, value := range was {
		other, shared := is[keyword]
		if !shared || spread {
			continue
		}
		if form.Key(value) == form.Key(other) {
			delete(was, keyword)
			delete(is, keyword)
			continue
		}
		was[keyword], is[keyword] = withoutShared(value, other), withoutShared(other, value)
	}
	if a.Views[base].Present {
		before = encodeShort(was)
	}
	if a.Views[Live].Present {
		after = encodeShort(is)
	}
	return before, after
}

// summary gathers a side's own keywords at the place. One that several branches state has a list of their values.
func (v View) summary() map[string]any {
	members := map[string]any{}
	if v.Present && v.Set == form.Nothing {
		members["not"] = map[string]any{}
	}
	for _, keyword := range shownKeywords {
		values := v.Annotations(keyword)
		if len(values) == 0 {
			continue
		}
		if keyword == "enum" || keyword == "required" || keyword == "type" && len(values) > 1 {
			members[keyword] = flatten(values)
		} else {
			members[keyword] = oneOrAll(values)
		}
	}
	return members
}

func oneOrAll(values []any) any {
	if len(values) == 1 {
		return values[0]
	}
	return values
}

func flatten(values []any) []any {
	var entries []any
	for _, value := range values {
		if list, isList := value.([]any); isList {
			entries = append(entries, list...)
		} else {
			entries = append(entries, value)
		}
	}
	return form.Distinct(entries)
}

// withoutShared cuts a long list down to the entries that the other side lacks, so that shortening cannot hide them.
func withoutShared(value, other any) any {
	list, _ := value.([]any)
	otherList, _ := other.([]any)
	if list == nil || max(len(list), len(otherList)) <= maxShownEntries {
		return value
	}
	shared := make(map[string]bool, len(otherList))
	for _, entry := range otherList {
		shared[form.Key(entry)] = true
	}
	own := slices.DeleteFunc(slices.Clone(list), func(entry any) bool { return shared[form.Key(entry)] })
	return append(own, fmt.Sprintf("… %d unchanged", len(list)-len(own)))
}

func encodeShort(members map[string]any) string {
	for keyword, value := range members {
		members[keyword] = shorten(value)
	}
	return form.Encode(members)
}

func shorten(value any) any {
	list, isList := value.([]any)
	if !isList {
		if text := []rune(form.Encode(value)); len(text) > maxShownLength {
			return string(text[:maxShownLength]) + "…"
		}
		return value
	}
	short := []any{}
	for _, entry := range list[:min(len(list), maxShownEntries)] {
		short = append(short, shorten(entry))
	}
	if len(list) > maxShownEntries {
		short = append(short, fmt.Sprintf("… %d more", len(list)-maxShownEntries))
	}
	return short
}
