package verdict

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
)

// passkeyMark starts a passkey's signature. The credential's id, the
// authenticator data, the client data and the signature follow, in base64url
// and with dots between.
const passkeyMark = "webauthn:"

// Passkey is a WebAuthn credential of an approver's.
//
// A browser lets every port of a host use a passkey, and an agent's own pages
// are served from localhost too, so a signature counts from one origin only.
type Passkey struct {
	Name   string `yaml:"name" json:"name"`     // of the device, for people
	Origin string `yaml:"origin" json:"origin"` // of the console where it signs
	ID     string `yaml:"id" json:"id"`         // base64url
	Key    string `yaml:"key" json:"key"`       // a SubjectPublicKeyInfo, in base64url
}

// Bearer is a Person at a browser, who signs with a passkey and has no other key.
type Bearer interface {
	Person
	// Origin is that of the page before them.
	Origin() string
	// Assert shows a statement, and returns the signature of one of the passkeys
	// whose challenge is the statement's SHA-256.
	Assert(statement []byte, passkeys []Passkey) (signature string, err error)
}

var base64url = base64.RawURLEncoding.Strict()

// Fingerprint names the passkey's public key.
func (k Passkey) Fingerprint() string {
	der, _ := base64url.DecodeString(k.Key) // Validate has checked it
	sum := sha256.Sum256(der)
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}

// Validate refuses a passkey that could never sign.
func (k Passkey) Validate() error {
	if id, err := base64url.DecodeString(k.ID); err != nil || len(id) == 0 || len(id) > 1023 {
		return errors.New("its id is not that of a credential, in base64url")
	}
	if _, err := k.site(); err != nil {
		return err
	}
	_, err := k.verifier()
	return err
}

// site returns what WebAuthn calls the relying party's id.
func (k Passkey) site() (string, error) {
	u, err := url.Parse(k.Origin)
	if err != nil || k.Origin != u.Scheme+"://"+u.Host || u.Hostname() == "" || net.ParseIP(u.Hostname()) != nil ||
		u.Scheme != "https" && (u.Scheme != "http" || u.Hostname() != "localhost") {
		return "", fmt.Errorf("its origin is %q, and must be http://localhost:PORT or https://NAME[:PORT]", k.Origin)
	}
	return u.Hostname(), nil
}

// verifier returns the check for the key's algorithm: ES256, EdDSA or RS256.
func (k Passkey) verifier() (func(message, signature []byte) bool, error) {
	der, err := base64url.DecodeString(k.Key)
	var key any
	if err == nil {
		key, err = x509.ParsePKIXPublicKey(der)
	}
	if err != nil {
		return nil, errors.New("its key is not a public key, in base64url")
	}
	hash := func(message []byte) []byte { sum := sha256.Sum256(message); return sum[:] }
	switch key := key.(type) {
	case ed25519.PublicKey:
		return func(m, s []byte) bool { return ed25519.Verify(key, m, s) }, nil
	case *ecdsa.PublicKey:
		if key.Curve == elliptic.P256() {
			return func(m, s []byte) bool { return ecdsa.VerifyASN1(key, hash(m), s) }, nil
		}
	case *rsa.PublicKey:
		if bits := key.N.BitLen(); 2048 <= bits && bits <= 8192 {
			return func(m, s []byte) bool { return rsa.VerifyPKCS1v15(key, crypto.SHA256, hash(m), s) == nil }, nil
		}
	}
	return nil, errors.New("its key is none of P-256, Ed25519 and RSA of 2048 to 8192 bits")
}

// verifyAssertion follows section 7.2 of WebAuthn. It has no counter to compare,
// as it keeps no state; the statement's nonce makes each challenge new.
func verifyAssertion(statement, assertion string, passkeys []Passkey) error {
	fields := strings.Split(assertion, ".")
	var parts [4][]byte
	if len(fields) != len(parts) {
		return errors.New("it is not a passkey's assertion")
	}
	for i, field := range fields {
		var err error
		if parts[i], err = base64url.DecodeString(field); err != nil {
			return errors.New("it is not a passkey's assertion")
		}
	}
	i := slices.IndexFunc(passkeys, func(k Passkey) bool { return k.ID == fields[0] })
	if i < 0 {
		return errOtherKey
	}
	key, device, client, signature := passkeys[i], parts[1], parts[2], parts[3]
	site, err := key.site()
	if err != nil {
		return err
	}
	verify, err := key.verifier()
	if err != nil {
		return err
	}
	var said struct {
		Type, Challenge, Origin string
		CrossOrigin             bool
	}
	const (
		flagsAt, shortest = sha256.Size, sha256.Size + 1 + 4 // the site's hash, flags and a counter
		present, verified = 1 << 0, 1 << 2
	)
	siteHash, clientHash, challenge := sha256.Sum256([]byte(site)), sha256.Sum256(client), sha256.Sum256([]byte(statement))
	switch {
	case len(device) < shortest || !verify(slices.Concat(device, clientHash[:]), signature):
		return errors.New("the passkey did not make it")
	case json.Unmarshal(client, &said) != nil || said.Type != "webauthn.get" || said.Challenge != base64url.EncodeToString(challenge[:]):
		return errors.New("the passkey signed something else")
	case said.Origin != key.Origin || said.CrossOrigin || !bytes.HasPrefix(device, siteHash[:]):
		return fmt.Errorf("the passkey signed on a page other than %s", key.Origin)
	case device[flagsAt]&(present|verified) != present|verified:
		return errors.New("the passkey did not verify its user")
	}
	return nil
}
