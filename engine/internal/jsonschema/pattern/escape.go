package pattern

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

var (
	classEscapes = map[rune][]span{
		'd': digits, 'D': complement(digits),
		'w': wordSpans, 'W': complement(wordSpans),
		's': spaces, 'S': complement(spaces),
	}
	// \b is a backspace inside brackets, the only place where it is looked up here.
	letterEscapes = map[rune]rune{'t': '\t', 'n': '\n', 'v': '\v', 'f': '\f', 'r': '\r', 'b': '\b'}
)

// maxProperties bounds the \p escapes in one class, which are tested in turn.
const maxProperties = 64

// bracketed reads what follows an opening bracket.
func (p *parser) bracketed() *class {
	whole := &class{negated: p.take("^")}
	for !p.failed && !p.take("]") {
		member := p.member()
		if !strings.HasPrefix(p.rest, "-]") && p.take("-") {
			member = p.between(member, p.member())
		}
		whole.spans = append(whole.spans, member.spans...)
		whole.properties = append(whole.properties, member.properties...)
	}
	if len(whole.properties) > maxProperties {
		p.fail()
	}
	whole.spans = merged(whole.spans)
	return whole
}

func (p *parser) member() *class {
	if p.take(`\`) {
		return p.escape()
	}
	return only(p.next())
}

// between reads a-z. If either end is a class such as \w, the hyphen stands for itself.
func (p *parser) between(from, to *class) *class {
	first, fromLetter := from.single()
	last, toLetter := to.single()
	if fromLetter && toLetter {
		if first > last {
			p.fail()
		}
		return &class{spans: []span{{first, last}}}
	}
	all := only('-')
	for _, end := range []*class{from, to} {
		all.spans = append(all.spans, end.spans...)
		all.properties = append(all.properties, end.properties...)
	}
	return all
}

// escape reads what follows a backslash.
func (p *parser) escape() *class {
	r := p.next()
	if spans, isClass := classEscapes[r]; isClass {
		return &class{spans: spans}
	}
	if letter, isLetter := letterEscapes[r]; isLetter {
		return only(letter)
	}
	switch r {
	case 'p', 'P':
		return p.property(r == 'P')
	case 'x':
		return only(p.hexDigits(2))
	case 'u':
		return only(p.codePoint())
	case 'c':
		control := p.next()
		if control > unicode.MaxASCII || !unicode.IsLetter(control) {
			p.fail()
		}
		return only(control % 32)
	case '0':
		if _, isOctal := p.number(); isOctal {
			p.fail()
		}
		return only(0)
	}
	// Engines disagree on other escaped letters and digits, such as \A and \Z.
	if isWord(r) && r != '_' {
		p.fail()
	}
	return only(r)
}

// codePoint reads what follows \u. Two escapes that make a surrogate pair are one code point.
func (p *parser) codePoint() rune {
	if p.take("{") {
		return p.hex(p.takeUntil("}"))
	}
	first := p.hexDigits(4)
	afterFirst := p.rest
	if utf16.IsSurrogate(first) && !strings.HasPrefix(p.rest, `\u{`) && p.take(`\u`) {
		if pair := utf16.DecodeRune(first, p.hexDigits(4)); pair != unicode.ReplacementChar {
			return pair
		}
		p.rest = afterFirst
	}
	return first
}

func (p *parser) hexDigits(count int) rune {
	if len(p.rest) < count {
		p.fail()
		return 0
	}
	text := p.rest[:count]
	p.rest = p.rest[count:]
	return p.hex(text)
}

func (p *parser) hex(text string) rune {
	n, err := strconv.ParseUint(text, 16, 31)
	if err != nil || n > unicode.MaxRune {
		p.fail()
		return 0
	}
	return rune(n)
}

// property reads what follows \p or \P: a general category, a script or an emoji property.
func (p *parser) property(negated bool) *class {
	if !p.take("{") {
		p.fail()
	}
	name := p.takeUntil("}")
	key, value, hasKey := strings.Cut(name, "=")
	if hasKey {
		name = value
	}
	var table *unicode.RangeTable
	switch {
	case !hasKey && emojiProperties[name] != nil:
		p.Regular = false
		p.usesEmoji = true
		table = emojiProperties[name]
	case !hasKey || key == "gc" || key == "General_Category":
		if short, isAlias := unicode.CategoryAliases[name]; isAlias {
			name = short
		}
		table = unicode.Categories[name]
	case key == "sc" || key == "Script":
		p.Regular = false
		table = unicode.Scripts[name]
	}
	if table == nil {
		p.fail()
	}
	p.usesUnicode = true
	return &class{properties: []property{{name: name, table: table, negated: negated}}}
}
