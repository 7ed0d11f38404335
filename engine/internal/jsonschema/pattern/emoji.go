package pattern

import "unicode"

// Go has no tables for the emoji properties, which zod's emoji() uses. These are right for
// ASCII and the block of emoticons only. That is enough to give such an argument a value.
var (
	emoticons = []unicode.Range32{{Lo: 0x1f600, Hi: 0x1f64f, Stride: 1}}
	keycaps   = []unicode.Range16{{Lo: '#', Hi: '#', Stride: 1}, {Lo: '*', Hi: '*', Stride: 1}, {Lo: '0', Hi: '9', Stride: 1}}

	emojiProperties = map[string]*unicode.RangeTable{
		"Emoji":                 {R16: keycaps, R32: emoticons},
		"Emoji_Component":       {R16: keycaps},
		"Emoji_Presentation":    {R32: emoticons},
		"Extended_Pictographic": {R32: emoticons},
		"Regional_Indicator":    {},
	}
)

func outsideEmojiTables(r rune) bool {
	return r > unicode.MaxASCII && !unicode.Is(emojiProperties["Emoji"], r)
}
