package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	cueerrors "cuelang.org/go/cue/errors"
	"github.com/agnivade/levenshtein"

	"mcppol.dev/mcppol/engine/internal/item"
)

const operators = "the operators are ==, !=, =~, && and ||, and `x in [a, b]` is written list.Contains([a, b], x)"

// libraries are the packages that rules use most, by the name that refers to them.
var libraries = map[string]string{
	"list": "list", "strings": "strings", "regexp": "regexp", "math": "math", "path": "path", "net": "net", "json": "encoding/json", "rule": rulePackage,
}

// syntaxHints explains the errors that come of habits from other languages.
var syntaxHints = map[string]string{
	"unknown escape sequence":                `write a pattern as #"\s+"#, where a backslash is plain`,
	"missing ',' in struct literal":          operators,
	"found 'in'":                             operators,
	"missing ',' in argument list":           operators,
	"invalid interpolation":                  `only a string, a number or a bool can stand in \(…), so join a list with strings.Join`,
	`out of bound =~"^v?(`:                   "a floor is a version, such as 1.9.0",
	`imported and not used: "` + rulePackage: "a field called `rule` hides the import, and rules go under `rules`",
}

// joinDistinct is errors.Join that says nothing twice.
func joinDistinct(problems []error) error {
	said := map[string]bool{}
	return errors.Join(slices.DeleteFunc(problems, func(problem error) bool {
		if problem == nil || said[problem.Error()] {
			return true
		}
		said[problem.Error()] = true
		return false
	})...)
}

var unresolvedName = regexp.MustCompile(`"(\w+)" not found$`)

// describe words CUE's errors as file:line: cause, pointing into the policy rather than the rule schema.
func describe(err error) error {
	if err == nil {
		return nil
	}
	var lines []error
	for _, e := range cueerrors.Errors(cueerrors.Sanitize(cueerrors.Promote(err, ""))) {
		line := errors.New(withHints(e.Error()))
		for _, pos := range cueerrors.Positions(e) {
			if pos.Filename() != "" && !strings.HasPrefix(pos.Filename(), rulePackage) {
				line = problemAt(pos, "%s", line)
				break
			}
		}
		lines = append(lines, line)
	}
	return errors.Join(lines...)
}

// withHints goes by the words of CUE's errors, which have no types. Only the advice depends on that.
func withHints(message string) string {
	match := unresolvedName.FindStringSubmatch(message)
	if match != nil && item.KindNamed(match[1]) != nil {
		return message + "; declare the item beside `when`, as `" + match[1] + ": _`"
	}
	if match != nil && libraries[match[1]] != "" {
		return fmt.Sprintf("%s; add `import %q` at the top of the file", message, libraries[match[1]])
	}
	for symptom, hint := range syntaxHints {
		if strings.Contains(message, symptom) {
			return message + "; " + hint
		}
	}
	return message
}

// withGivenHint explains the failure of a rule that reads what only some items have.
func withGivenHint(message string) string {
	if strings.Contains(message, "out of range") || strings.Contains(message, "undefined field") {
		return message + "; CUE evaluates both sides of &&, so test in `given` that it is there"
	}
	return message
}

// oneLine returns a value's text with a struct's fields side by side.
func oneLine(v cue.Value) string {
	text := strings.ReplaceAll(fmt.Sprint(v), "\t", "")
	text = strings.NewReplacer("{\n", "{", "\n}", "}", "\n", ", ").Replace(text)
	return strings.Join(strings.Fields(text), " ")
}

// duplicates explains the conflicts that come of two rules with one id.
func (p *pkg) duplicates() error {
	var problems []error
	seen := map[string]*ast.Field{}
	p.walk(func(node ast.Node) {
		for _, rule := range wholeRules(node) {
			id := label(rule)
			if earlier := seen[id]; earlier != nil {
				problems = append(problems, problemAt(rule.Pos(), "duplicate id: rule %q is also defined at %s", id, location(earlier.Pos())))
				continue
			}
			seen[id] = rule
		}
	})
	return errors.Join(problems...)
}

// wholeRules returns the members of a `rules` field that begin a rule, and do not just add to one.
func wholeRules(node ast.Node) (rules []*ast.Field) {
	group, ok := node.(*ast.Field)
	if !ok || label(group) != "rules" {
		return nil
	}
	members, ok := group.Value.(*ast.StructLit)
	if !ok {
		return nil
	}
	for _, member := range fieldsOf(members) {
		if _, unifies := member.Value.(*ast.BinaryExpr); unifies {
			rules = append(rules, member)
		}
	}
	return rules
}

// Suggest returns "; did you mean …?" if one of known is close to name.
func Suggest(name string, known []string) string {
	best := ""
	limit := max(2, len(name)/3) + 1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < limit {
			best, limit = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
