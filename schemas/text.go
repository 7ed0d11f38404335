package schemas

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/text/encoding"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a whole text file as UTF-8, whatever byte-order mark it was
// saved with. Errors begin with name.
func ReadText(name string, r io.Reader) ([]byte, error) {
	var text bytes.Buffer
	limited := &io.LimitedReader{R: r, N: MaxBytes + 1}
	_, err := text.ReadFrom(transform.NewReader(limited, xunicode.BOMOverride(encoding.UTF8Validator)))
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("%s: is over the limit of %d MiB", name, MaxBytes>>20)
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, fmt.Errorf("%s:%d: is not UTF-8 text; save it as UTF-8", name, lineAt(text.Bytes(), text.Len()))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text.Bytes(), nil
}

// Escape spells out control, bidirectional and invisible characters as JSON
// does, leaving line feeds alone. Valid JSON stays valid and means the same.
func Escape(text string) string {
	if !strings.ContainsFunc(text, unseen) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if !unseen(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func unseen(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n'
	}
	const brailleBlank = 0x2800
	return !unicode.IsPrint(r) || r == brailleBlank || r == unicode.ReplacementChar ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
