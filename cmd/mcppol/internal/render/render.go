// Package render writes a report in each output format. Whatever came from a
// server is hostile, and stays inert, visible text in all of them.
//
// The formats for people share one layout: findings become cards of rows, and those that compare with an approval
// are sorted into a review. No rule is known here by name, so an organisation's findings are laid out like ours.
package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Options are the choices that formats have.
type Options struct {
	Colour bool
	// Observations lists them, and Full stops anything from being folded or shortened.
	Observations, Full bool
	// Quiet leaves out of the text whatever did not decide the outcome.
	Quiet bool
	// Version is mcppol's.
	Version string
	// Anchor is where SARIF places a result that has no file of its own.
	Anchor string
}

// Format renders a report.
type Format func(*engine.Report, Options) ([]byte, error)

// Formats holds the formats by name.
var Formats = map[string]Format{
	"cyclonedx": inventory,
	"html":      page,
	"json":      wholeReport,
	"junit":     junit,
	"markdown":  markdown,
	"sarif":     sarif,
	"text":      text,
}

// Names lists the formats.
func Names() []string { return slices.Sorted(maps.Keys(Formats)) }

func wholeReport(r *engine.Report, _ Options) ([]byte, error) { return schemas.Marshal(r) }

// Line makes any text one visible line.
func Line(text string) string {
	text = strings.ReplaceAll(schemas.Escape(text), "\n", `\n`)
	// CI runners take commands from lines that start with "::" or hold "##[".
	if rest, isCommand := strings.CutPrefix(strings.TrimLeft(text, " "), "::"); isCommand {
		text = `\u003a:` + rest
	}
	return strings.ReplaceAll(text, "##[", `##\u005b`)
}

// Count writes a number of things.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// setOf returns the distinct words of a text.
func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// distinct keeps the first of each value.
func distinct[T comparable](values []T) []T {
	var kept []T
	seen := map[T]bool{}
	for _, value := range values {
		if !seen[value] {
			seen[value] = true
			kept = append(kept, value)
		}
	}
	return kept
}

// groupBy keeps the values' order within each group, and orders the groups by their first values.
func groupBy[T any, K comparable](values []T, key func(T) K) [][]T {
	var groups [][]T
	positions := map[K]int{}
	for _, value := range values {
		k := key(value)
		if _, seen := positions[k]; !seen {
			positions[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[k]] = append(groups[positions[k]], value)
	}
	return groups
}
