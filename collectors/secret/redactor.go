// Package secret keeps credentials out of facts. It decides what is shown, and
// never what is compared: what it masks by a guess leaves a digest behind.
//
// A [Redactor] serves one target. [Redactor.Launch] masks how the target is
// launched, and learns the credentials that it finds. [Redactor.JSON] and
// [Redactor.Text] remove those, and anything in the shape of a token, from what
// the target says. [Redactor.Seal] finishes a surface that was read that way.
package secret

import (
	"crypto/sha256"
	"regexp"
	"sync/atomic"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/schemas"
)

// mark is what masked text reads. Organisations' rules match on it.
const mark = "[redacted]"

// Redactor holds one target's credentials. The zero value is ready, and is safe for concurrent use.
type Redactor struct {
	// References matches the variable references in launches, which are kept as written.
	References *regexp.Regexp

	learnt  memory
	digests digester
	numbers numbering
	// tagged is set once JSON has left a tag for Seal to remove.
	tagged atomic.Bool
}

// New returns a redactor whose digests can be compared, as strings, with those of an approval.
func New(references *regexp.Regexp, approved schemas.Surface) *Redactor {
	r := &Redactor{References: references}
	r.digests.findSalt = func() []byte { return saltIn(approved) }
	return r
}

// anyReference matches a variable in any host's syntax. A stored file does not say in which its entries were written.
var anyReference = lazy.Regexp(`\$\{[^}]+\}|\{(?:env|file):[^}]+\}|\$[A-Z_][A-Z0-9_]*\b`)

// ForStored returns a redactor for what a file has stored of a server with too little masked. Unless the approval has a salt,
// one is made from the server's name, so that two readings of such files can be compared.
func ForStored(server string, approved schemas.Surface) *Redactor {
	r := &Redactor{References: anyReference()}
	r.digests.findSalt = func() []byte {
		if salt := saltIn(approved); salt != nil {
			return salt
		}
		sum := sha256.Sum256([]byte("mcppol server " + server))
		return sum[:saltSize]
	}
	return r
}

// span is a place in a text.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }
