package secret

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

func FuzzLaunch(f *testing.F) {
	for line := range commandLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, "|")
		first, last := args[0], args[len(args)-1]
		fresh().Text(line)
		fresh().Launch(schemas.Launch{Fields: map[string]json.RawMessage{first: json.RawMessage(last)}})
		// A lock holds only valid text, and a mark that the user wrote cannot be told from one of ours.
		if !utf8.ValidString(line) || strings.Contains(line, mark) {
			return
		}
		written := schemas.Launch{Command: last, Args: args, Dir: last, Env: map[string]string{first: last}}
		masked := fresh().Launch(written)
		if !fresh().IsStoredAs(written, masked, false) {
			t.Errorf("%s is not stored as %s", shown(written), shown(masked))
		}
		if (shown(masked) != shown(written)) != (len(masked.Masked) > 0) {
			t.Errorf("%s has the digests %v", shown(masked), masked.Masked)
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(cleanListing, "hunter22")
	f.Add(tokens.Replace(`{"<A>": ["<B>", 12345678], "[redacted]": "\u0031\u00323456789"}`), "12345678")
	f.Add(`"Bearer `+word+` postgres:\/\/me:x9Kq2mZt@db -----BEGIN PRIVATE KEY-----\n`+word+word+`"`, "a/b\"c\né")
	f.Fuzz(func(t *testing.T, text, secret string) {
		r := fresh()
		r.Learn(secret, "${TOKEN}")
		masked := r.JSON(text)
		if !jsontext.Value(text).IsValid() {
			return
		}
		// The quick search must miss nothing that decoding every string would find.
		if thorough, _ := rewriteJSON(text, r.learnt.echoes(), r.standIn); masked == text && thorough != text {
			t.Errorf("%s was passed over", thorough)
		}
		surface := schemas.Surface{ServerInfo: schemas.Definition{JSON: masked}}
		if r.Seal(t.Context(), &surface) != nil {
			return
		}
		sealed := surface.ServerInfo.JSON
		if !jsontext.Value(sealed).IsValid() || strings.Count(sealed, "\n") != strings.Count(text, "\n") {
			t.Errorf("%s became %s", text, sealed)
		}
	})
}
