package oauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// assertionLifetime allows for clocks that differ.
const assertionLifetime = 5 * time.Minute

// ParseKey reads the first private key in a PEM file.
func ParseKey(text []byte) (crypto.Signer, error) {
	for {
		block, rest := pem.Decode(text)
		if block == nil {
			return nil, errors.New("it holds no private key in PEM form")
		}
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return parseKeyBlock(block)
		}
		text = rest
	}
}

func parseKeyBlock(block *pem.Block) (crypto.Signer, error) {
	if block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "" {
		return nil, errors.New("its key is encrypted; `openssl pkey` writes it without the passphrase")
	}
	var key any
	var err error
	switch block.Type {
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(block.Bytes)
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	default:
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	signer, ok := key.(crypto.Signer)
	if err != nil || !ok || len(algorithmsFor(signer)) == 0 {
		return nil, errors.New("its key is not an RSA, ECDSA or Ed25519 key in PKCS #8, PKCS #1 or SEC 1 form")
	}
	return signer, nil
}

// algorithmsFor lists the JWS algorithms that a key can sign with, the most usual first.
func algorithmsFor(key crypto.Signer) []string {
	switch key := key.(type) {
	case *rsa.PrivateKey:
		return []string{"RS256", "PS256", "RS384", "PS384", "RS512", "PS512"}
	case ed25519.PrivateKey:
		return []string{"EdDSA"}
	case *ecdsa.PrivateKey:
		byCurve := map[string][]string{"P-256": {"ES256"}, "P-384": {"ES384"}, "P-521": {"ES512"}}
		return byCurve[key.Params().Name]
	}
	return nil
}

// signAssertion proves who the client is (RFC 7523). The audience is the issuer,
// and not its token endpoint, since one issuer can claim the endpoint of another.
func signAssertion(client Client, to *issuer) (string, error) {
	usable := algorithmsFor(client.Key)
	if len(to.SigningAlgorithms) > 0 {
		usable = slices.DeleteFunc(usable, func(name string) bool { return !slices.Contains(to.SigningAlgorithms, name) })
	}
	if len(usable) == 0 {
		return "", fmt.Errorf("the private key signs with %s, and the issuer takes only %.100q", algorithmsFor(client.Key)[0], to.SigningAlgorithms)
	}
	now := time.Now()
	claims := jwt.MapClaims{
		"iss": client.ID,
		"sub": client.ID,
		"aud": to.ID,
		"jti": rand.Text(),
		"iat": now.Unix(),
		"exp": now.Add(assertionLifetime).Unix(),
	}
	return jwt.NewWithClaims(jwt.GetSigningMethod(usable[0]), claims).SignedString(client.Key)
}
