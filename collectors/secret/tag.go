package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"sync"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// Between JSON and Seal, a mark carries a tag that says what it hides. The text
// can then be cut into definitions by code that knows nothing of secrets, and the
// redactor need remember nothing of it. A tag is
//
//	[redacted#NONCE SUM]
//
// without the space. The nonce is minted for this process, so a server cannot
// write a tag. The sum is encrypted, so a tag that reaches a log tells nothing.
const tagOpening = "[redacted#"

// identity stands for a hidden text. It is a quick hash, and never leaves the process.
type identity [aes.BlockSize]byte

// identify uses the lowest bit to say whether the text is to be pinned by a digest.
func identify(hidden string, pinned bool) identity {
	sum := sha256.Sum256([]byte(hidden))
	id := identity(sum[:])
	id[0] &^= 1
	if pinned {
		id[0] |= 1
	}
	return id
}

func (id identity) isPinned() bool { return id[0]&1 == 1 }

type tagKeys struct {
	// opening includes the nonce.
	opening string
	block   cipher.Block
}

var tagging = sync.OnceValue(func() tagKeys {
	block, _ := aes.NewCipher(randomBytes(16)) // Only a key of the wrong size is an error.
	return tagKeys{opening: tagOpening + hex.EncodeToString(randomBytes(8)), block: block}
})

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // It never fails.
	return data
}

func (id identity) tag() string {
	keys := tagging()
	keys.block.Encrypt(id[:], id[:])
	return keys.opening + hex.EncodeToString(id[:]) + "]"
}

// replaceTags puts what replacement returns in the place of each tag.
func replaceTags(text string, replacement func(identity) string) string {
	if !strings.Contains(text, tagOpening) {
		return text
	}
	const sumLength = 2 * len(identity{})
	keys := tagging()
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, keys.opening)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		var id identity
		digits := leading(after[:min(len(after), sumLength)], alphanumeric)
		// A tag that a message cut short still becomes a mark.
		_, _ = hex.Decode(id[:], []byte(digits))
		keys.block.Decrypt(id[:], id[:])
		out.WriteString(replacement(id))
		text = strings.TrimPrefix(after[len(digits):], "]")
	}
}

// Plain returns a text from [Redactor.JSON] with each mark reading "[redacted]", so that it is the same in every run.
func Plain(text string) string {
	return replaceTags(text, func(identity) string { return mark })
}

// cutTag matches a tag that a message cut short inside its nonce.
var cutTag = lazy.Regexp(`\[redacted#[0-9a-f]*`)

// plainMessage is Plain for a message, which may quote just the start of a value.
func plainMessage(text string) string {
	if !strings.Contains(text, tagOpening) {
		return text
	}
	return cutTag().ReplaceAllLiteralString(Plain(text), mark)
}

// numberedMark tells apart hidden texts that must not read the same. The first is the plain mark.
func numberedMark(n int) string {
	if n == 1 {
		return mark
	}
	return "[redacted " + strconv.Itoa(n) + "]"
}
