package secret

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/argon2"

	"mcppol.dev/mcppol/schemas"
)

// A digest is digestPrefix, the salt, "$" and a sum, both in unpadded base64:
//
//	key = Argon2id(SHA-256(what is hidden), salt)
//	sum = HMAC-SHA-256(key, where it is hidden), cut to 16 bytes
//
// So each guess at a secret costs one Argon2id, one secret in many places costs
// us only one, and those places do not show as equal. The cost is the one with
// the least memory among those that OWASP recommends for storing passwords.
const (
	digestPrefix = "argon2id$m=7168,t=5,p=1$"
	memoryKiB    = 7168
	passes       = 5
	saltSize     = 16
	sumSize      = 16
)

// stretching bounds how many keys the whole process derives at once, and so its memory.
var stretching = make(chan struct{}, 4)

// digester makes one target's digests, which all have the same salt.
type digester struct {
	// findSalt returns the salt of the approval, or nil. It may be nil itself.
	findSalt func() []byte

	mu   sync.Mutex
	salt []byte
	keys map[[sha256.Size]byte][]byte
}

// ofFields returns the digest of each hidden text of a launch, by its pointer.
func (d *digester) ofFields(hidden map[string]string) map[string]string {
	if len(hidden) == 0 {
		return nil
	}
	digests := map[string]string{}
	for pointer, text := range hidden {
		// Only the end of a context is an error.
		digests[pointer], _ = d.digest(context.Background(), []byte(text), []byte(pointer))
	}
	return digests
}

func (d *digester) digest(ctx context.Context, hidden, where []byte) (string, error) {
	key, err := d.key(ctx, sha256.Sum256(hidden))
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(where)
	encode := base64.RawURLEncoding.EncodeToString
	return digestPrefix + encode(d.ownSalt()) + "$" + encode(mac.Sum(nil)[:sumSize]), nil
}

func (d *digester) key(ctx context.Context, hidden [sha256.Size]byte) ([]byte, error) {
	d.mu.Lock()
	key := d.keys[hidden]
	d.mu.Unlock()
	if key != nil {
		return key, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	select {
	case stretching <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	key = stretch(hidden[:], d.ownSalt())
	<-stretching

	d.mu.Lock()
	defer d.mu.Unlock()
	// A guard may see new tokens for ever.
	if d.keys == nil || len(d.keys) > maxHidden {
		d.keys = map[[sha256.Size]byte][]byte{}
	}
	d.keys[hidden] = key
	return key, nil
}

// stretch is a variable so that tests of thousands of secrets can use a quick one.
var stretch = func(hidden, salt []byte) []byte {
	return argon2.IDKey(hidden, salt, passes, memoryKiB, 1, sha256.Size)
}

func (d *digester) ownSalt() []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.salt == nil && d.findSalt != nil {
		d.salt = d.findSalt()
	}
	if d.salt == nil {
		d.salt = randomBytes(saltSize)
	}
	return d.salt
}

// saltIn returns the salt of the first digest in an approval, or nil.
func saltIn(approved schemas.Surface) []byte {
	digests := slices.Sorted(maps.Values(approved.ApprovedLaunch().Masked))
	for _, d := range definitionsOf(&approved) {
		digests = append(digests, d.Masked)
	}
	for _, digest := range digests {
		if salt := saltOf(digest); salt != nil {
			return salt
		}
	}
	for _, other := range approved.Others {
		if salt := saltIn(other); salt != nil {
			return salt
		}
	}
	return nil
}

// saltOf returns nil for what is no digest.
func saltOf(digest string) []byte {
	rest, isOurs := strings.CutPrefix(digest, digestPrefix)
	encoded, _, _ := strings.Cut(rest, "$")
	salt, err := base64.RawURLEncoding.DecodeString(encoded)
	if !isOurs || err != nil || len(salt) != saltSize {
		return nil
	}
	return salt
}

// isOf reports whether a digest, whatever its salt, is that of a launch's field.
func (d *digester) isOf(digest, pointer, written string) bool {
	salt := saltOf(digest)
	if salt == nil {
		return false
	}
	if !bytes.Equal(salt, d.ownSalt()) {
		d = &digester{salt: salt}
	}
	return d.ofFields(map[string]string{pointer: written})[pointer] == digest
}

// SaltsDiffer reports whether a server's facts and its approval both have digests, which cannot be compared.
func SaltsDiffer(server *schemas.Server) bool {
	seen := server.Live
	launch, _ := schemas.Marshal(server.Launch) // Facts can always be written.
	seen.Launch.JSON = string(launch)
	ours, approved := saltIn(seen), saltIn(server.Approved)
	return ours != nil && approved != nil && !bytes.Equal(ours, approved)
}
