package pattern

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Nesting is bounded because everything here recurses on it, and counts so that they fit any int.
const (
	maxNesting = 200
	maxCount   = 1 << 30
)

type parser struct {
	*Pattern
	rest    string
	nesting int
	failed  bool
	// names gives the group of each name. references are resolved last, as one may come before its group.
	names      map[string]int
	references map[*node]string
}

// Parse reads a pattern. Like the validators that do not set ECMAScript's u flag,
// it takes a stray brace or bracket, or any escaped punctuation, as text.
func Parse(text string) (*Pattern, error) {
	p := parser{Pattern: &Pattern{Regular: true}, rest: text}
	p.root = p.alternatives()
	for reference, name := range p.references {
		p.resolve(reference, name)
	}
	if p.failed || p.rest != "" {
		return nil, errUnsupported
	}
	return p.Pattern, nil
}

func (p *parser) resolve(reference *node, name string) {
	group, named := p.names[name]
	if !named {
		number, _ := strconv.Atoi(name)
		group = number - 1
	}
	if group < 0 || group >= p.groups {
		p.fail()
	}
	reference.group = group
}

// fail ends the parse. What is returned afterwards is never used.
func (p *parser) fail() {
	p.failed = true
	p.rest = ""
}

// take consumes prefix if it comes next.
func (p *parser) take(prefix string) bool {
	rest, found := strings.CutPrefix(p.rest, prefix)
	p.rest = rest
	return found
}

// takeUntil consumes and returns the text before end, and consumes end.
func (p *parser) takeUntil(end string) string {
	text, rest, found := strings.Cut(p.rest, end)
	p.rest = rest
	if !found {
		p.fail()
	}
	return text
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	if size == 0 {
		p.fail()
	}
	p.rest = p.rest[size:]
	return r
}

func (p *parser) alternatives() *node {
	parts := []*node{p.sequence()}
	for p.take("|") {
		parts = append(parts, p.sequence())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &node{kind: choice, parts: parts}
}

func (p *parser) sequence() *node {
	var parts []*node
	for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
		parts = append(parts, p.term())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &node{kind: sequence, parts: parts}
}

func (p *parser) term() *node {
	switch {
	case p.take("^"):
		return &node{kind: textStart}
	case p.take("$"):
		return &node{kind: textEnd}
	case p.take(`\b`):
		return &node{kind: wordBoundary}
	case p.take(`\B`):
		return &node{kind: wordBoundary, negated: true}
	}
	firstGroup := p.groups
	atom := p.atom()
	least, most, repeats := p.quantifier()
	if !repeats {
		return atom
	}
	return &node{kind: repeat, sub: atom, least: least, most: most, lazy: p.take("?"), group: firstGroup, groupsEnd: p.groups}
}

func (p *parser) quantifier() (least, most int, found bool) {
	switch {
	case p.take("*"):
		return 0, endless, true
	case p.take("+"):
		return 1, endless, true
	case p.take("?"):
		return 0, 1, true
	}
	start := p.rest
	if !p.take("{") {
		return 0, 0, false
	}
	least, hasLeast := p.number()
	most = least
	if p.take(",") {
		most = endless
		if stated, hasMost := p.number(); hasMost {
			most = stated
		}
	}
	if !p.take("}") {
		p.rest = start
		return 0, 0, false
	}
	// {,5} is text to ECMAScript and a count to Python.
	if !hasLeast || least > most {
		p.fail()
	}
	return least, most, true
}

func (p *parser) number() (int, bool) {
	rest := strings.TrimLeft(p.rest, "0123456789")
	text := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n > maxCount) {
		p.fail()
	}
	return n, text != ""
}

func (p *parser) atom() *node {
	if _, _, repeatsNothing := p.quantifier(); repeatsNothing {
		p.fail()
	}
	switch {
	case p.take("("):
		return p.group()
	case p.take("["):
		return p.letterFrom(p.bracketed())
	case p.take("."):
		return p.letterFrom(&class{spans: lineEnds, negated: true})
	case p.take(`\k<`):
		return p.reference(p.takeUntil(">"))
	case p.take(`\`):
		if p.rest != "" && '1' <= p.rest[0] && p.rest[0] <= '9' {
			group, _ := p.number()
			return p.reference(strconv.Itoa(group))
		}
		return p.letterFrom(p.escape())
	}
	return p.letterFrom(only(p.next()))
}

func (p *parser) letterFrom(c *class) *node {
	p.classes = append(p.classes, c)
	return &node{kind: oneLetter, class: c}
}

func (p *parser) reference(name string) *node {
	p.Regular = false
	if p.references == nil {
		p.references = map[*node]string{}
	}
	reference := &node{kind: backReference}
	p.references[reference] = name
	return reference
}

// group reads what follows an opening parenthesis.
func (p *parser) group() *node {
	opened := p.groupKind()
	p.nesting++
	if p.nesting > maxNesting {
		p.fail()
	}
	sub := p.alternatives()
	p.nesting--
	if !p.take(")") {
		p.fail()
	}
	if opened == nil {
		return sub
	}
	opened.sub = sub
	if opened.kind == lookBehind {
		p.looksBehind = true
		p.Regular = p.Regular && sub.kind == oneLetter
	}
	return opened
}

// groupKind returns the node that a group opens, or nil if it only groups.
func (p *parser) groupKind() *node {
	switch {
	case p.take("?:"):
		return nil
	case p.take("?="):
		return &node{kind: lookAhead}
	case p.take("?!"):
		return &node{kind: lookAhead, negated: true}
	case p.take("?<="):
		return &node{kind: lookBehind}
	case p.take("?<!"):
		return &node{kind: lookBehind, negated: true}
	case p.take("?<"), p.take("?P<"):
		p.nameGroup(p.takeUntil(">"))
	}
	p.groups++
	return &node{kind: capture, group: p.groups - 1}
}

func (p *parser) nameGroup(name string) {
	if _, taken := p.names[name]; taken {
		p.fail()
	}
	if p.names == nil {
		p.names = map[string]int{}
	}
	p.names[name] = p.groups
}
