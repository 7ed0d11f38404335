package item

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// likeness is one way in which two names can be confused: they have the same outline, and differ in detail.
type likeness struct {
	differs         string
	outline, detail func(name string) string
}

var likenesses = []likeness{
	{differs: "letters", outline: skeleton, detail: styleless},
	{differs: "case", outline: strings.ToLower, detail: func(name string) string { return name }},
	{differs: "separators", outline: styleless, detail: strings.ToLower},
}

// offer is a tool's name as one server offers it.
type offer struct{ name, server, detail string }

// lookalikes pairs the names that different servers offer and a reader could confuse, as rule.#Lookalike.
// A name is paired with one earlier name at most, which keeps the list linear. That goes for each
// likeness by itself, so that a harmless pair cannot take the place of another.
func (c *config) lookalikes() (found []Record) {
	owners := c.toolOwners()
	names := form.SortedNames(owners)
	for _, alike := range likenesses {
		crowds := map[string]crowd{}
		for _, name := range names {
			outline, detail := alike.outline(name), alike.detail(name)
			earlier := crowds[outline]
			paired := false
			for _, server := range owners[name] {
				own := offer{name: name, server: server, detail: detail}
				if other, has := earlier.counterpart(own); has && !paired {
					paired = true
					found = append(found, Record{"tool": name, "server": server, "other": other.name, "otherServer": other.server, "differs": alike.differs})
				}
				earlier = earlier.with(own)
			}
			crowds[outline] = earlier
		}
	}
	return found
}

// crowd stands for any number of offers with one outline. A search rules out one server and one detail. So
// it is enough to keep two offers of each, and five in all: if the whole crowd has a counterpart, these do.
type crowd []offer

func (c crowd) with(o offer) crowd {
	ofServer, ofDetail := 0, 0
	for _, kept := range c {
		switch {
		case kept.server == o.server && kept.detail == o.detail:
			return c
		case kept.server == o.server:
			ofServer++
		case kept.detail == o.detail:
			ofDetail++
		}
	}
	if ofServer >= 2 || ofDetail >= 2 || len(c) >= 5 {
		return c
	}
	return append(c, o)
}

// counterpart returns an offer of another server that differs in detail.
func (c crowd) counterpart(o offer) (offer, bool) {
	i := slices.IndexFunc(c, func(kept offer) bool { return kept.server != o.server && kept.detail != o.detail })
	if i < 0 {
		return offer{}, false
	}
	return c[i], true
}

// styleless is the same for list_users, list-users and listUsers. A space at either end is no style, and stays.
func styleless(name string) string {
	if strings.Trim(name, " ") != name {
		return strings.ToLower(name)
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-. ", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// imitations lists, for each Latin letter, those of other scripts and alphabets that are drawn like it.
var imitations = map[rune]string{
	'a': "аАαΑɑᴀᎪꓮ", 'b': "вВьЬΒʙᏴꓐ", 'c': "сСϲϹᴄᏟꓚ", 'd': "ԁᴅᎠꓓ", 'e': "еЕεΕҽᴇᎬꓰ", 'f': "Ϝꜰꓝ", 'g': "ɡɢԌԍցᏀꓖ",
	'h': "һҺнНΗհʜᎻꓧ", 'i': "іІιΙıɩɪӀӏǀꓲ", 'j': "јЈϳͿȷᴊᎫꓙ", 'k': "кКκΚᴋᏦꓗ", 'l': "ʟᏞꓡ", 'm': "мМΜᴍᎷꓟ", 'n': "ΝηпոɴꓠՈ",
	'o': "оОοΟσօՕᴏꓳ", 'p': "рРρΡᴘᏢꓑ", 'q': "ԛԚզ", 'r': "гʀᎡꓣ", 's': "ѕЅՏꜱᏚꓢ", 't': "тТτΤᴛᎢꓔ", 'u': "υսՍᴜꓴ",
	'v': "νѵѴᴠᏙꓦ", 'w': "ԝԜѡɯᴡᎳꓪ", 'x': "хХχΧ×ꓫ", 'y': "уУүҮγΥʏꓬ", 'z': "ΖᴢᏃꓜ", '_': "‿⁀⁔",
}

var imitated = func() map[rune]rune {
	letters := map[rune]rune{}
	for letter, others := range imitations {
		for _, other := range others {
			letters[other] = letter
		}
	}
	return letters
}()

const brailleBlank = '\u2800'

// asDrawn puts a text in lower case and in Latin letters as far as it looks like them, and drops what is not drawn.
func asDrawn(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	// Decomposing turns some imitations into letters that are none, and lays others bare.
	return strings.Map(drawnLetter, norm.NFKD.String(strings.Map(drawnLetter, text)))
}

func drawnLetter(r rune) rune {
	switch {
	case imitated[r] != 0:
		return imitated[r]
	case r == brailleBlank || unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point):
		return -1
	case unicode.Is(unicode.Pd, r) || r == '−':
		return '-'
	}
	return unicode.ToLower(r)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

var ligatures = strings.NewReplacer("rn", "m", "vv", "w")

// skeleton is the same for names that are drawn alike, whatever their separators.
func skeleton(name string) string {
	return ligatures.Replace(strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("_-.", r) || unicode.IsSpace(r) || unicode.IsControl(r):
			return -1
		case r == 'i' || r == '1' || r == '|':
			// A capital I passes for an l.
			return 'l'
		case r == '0':
			return 'o'
		}
		return r
	}, asDrawn(name)))
}
