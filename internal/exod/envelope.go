package exod

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"

	"steersman/internal/fault"
	"steersman/internal/home"
)

// Envelope is a signed statement in the DSSE format.
type Envelope struct {
	Payload     []byte      `json:"payload"`
	PayloadType string      `json:"payloadType"`
	Signatures  []Signature `json:"signatures"`
}

// Signature is one key's word on an envelope.
type Signature struct {
	KeyID string `json:"keyid"`
	Sig   []byte `json:"sig"`
}

// payloadType returns the media type of a kind, which may be one already.
func payloadType(kind string) string {
	if strings.Contains(kind, "/") {
		return kind
	}
	return "application/vnd.cyberware." + kind + "+json"
}

func (e *Envelope) signed() []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(e.PayloadType), e.PayloadType, len(e.Payload), e.Payload)
}

// Seal signs a statement of a kind, such as "step-result".
func Seal(key ed25519.PrivateKey, kind string, statement any) (*Envelope, error) {
	plain, err := json.Marshal(statement)
	if err != nil {
		return nil, err
	}
	e := &Envelope{PayloadType: payloadType(kind)}
	if e.Payload, err = jcs.Transform(plain); err != nil {
		return nil, err
	}
	e.Signatures = []Signature{{KeyID(key.Public().(ed25519.PublicKey)), ed25519.Sign(key, e.signed())}}
	return e, nil
}

// Open reads the statement, if key signed it as one of that kind.
func (e *Envelope) Open(key ed25519.PublicKey, kind string, statement any) error {
	valid := func(s Signature) bool {
		return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, e.signed(), s.Sig)
	}
	switch {
	case e == nil:
		return errors.New("it is not signed")
	case e.PayloadType != payloadType(kind):
		return fmt.Errorf("it is no %s", kind)
	case len(e.Signatures) > 8 || !slices.ContainsFunc(e.Signatures, valid):
		return fmt.Errorf("it is not signed by %s", KeyID(key))
	case json.Unmarshal(e.Payload, statement) != nil:
		return fmt.Errorf("it is not laid out as a %s", kind)
	}
	return nil
}

// KeyID is the short name of a public key.
func KeyID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return "ed25519:" + hex.EncodeToString(sum[:8])
}

// ParseKey reads a public key or a private key's seed: 32 bytes, raw, in hex or in base64.
func ParseKey(data []byte) ([]byte, error) {
	if len(data) == ed25519.SeedSize {
		return data, nil
	}
	for _, decode := range []func(string) ([]byte, error){hex.DecodeString, base64.StdEncoding.DecodeString} {
		if key, err := decode(strings.TrimSpace(string(data))); err == nil && len(key) == ed25519.SeedSize {
			return key, nil
		}
	}
	return nil, fault.Input("it is not an Ed25519 key of 32 bytes, raw, in hex or in base64")
}

// Key returns the key with which exod signs on this machine, made at first use.
// It says which machine saw a result, and nothing about what a human decided.
func Key() (ed25519.PrivateKey, error) {
	seed, err := Secret("exod.key")
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// Secret returns the 32 random bytes that the user's settings keep, in hex,
// under a name. It makes them at first use.
func Secret(name string) ([]byte, error) {
	path := filepath.Join(home.Config(), name)
	data, err := home.Secret(path, func() (string, error) { return RandomHex(32) + "\n", nil })
	if err == nil {
		data, err = ParseKey(data)
	}
	if err != nil {
		return nil, fault.Break("%s: %w", path, err)
	}
	return data, nil
}

// RandomHex returns n random bytes in hex.
func RandomHex(n int) string {
	b := make([]byte, n)
	_, _ = rand.Read(b) // never fails
	return hex.EncodeToString(b)
}
