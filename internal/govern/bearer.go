package govern

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"steersman/internal/exod"
	"steersman/internal/ledger"
)

const (
	bearerType = "application/cwp-auth+json"
	// maxBearerLife is the longest that a signed bearer may be good for, in seconds.
	maxBearerLife = 15 * 60
)

// bearer is what a principal with a key signs, in place of showing a token.
type bearer struct {
	Key     string  `json:"pub"` // in hex
	Issued  float64 `json:"iat"`
	Expires float64 `json:"exp"`
	Nonce   string  `json:"nonce"`
}

// KeyDigest stands where the digest of a token would, for a principal with a key.
func KeyDigest(key ed25519.PublicKey) string { return Digest(hex.EncodeToString(key)) }

// SignBearer returns a bearer that is good for one request, within a minute.
func SignBearer(key ed25519.PrivateKey, now time.Time) (string, error) {
	at := float64(now.Unix())
	e, err := exod.Seal(key, bearerType, bearer{hex.EncodeToString(key.Public().(ed25519.PublicKey)), at, at + 60, exod.RandomHex(16)})
	if err != nil {
		return "", err
	}
	data, err := json.Marshal(e)
	return base64.RawURLEncoding.EncodeToString(data), err
}

// openBearer returns the key that signed a token, and its nonce, if it is good now.
func openBearer(token string, now time.Time) (key ed25519.PublicKey, nonce string, err error) {
	var e exod.Envelope
	var b bearer
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(token, "="))
	if err != nil || json.Unmarshal(data, &e) != nil || json.Unmarshal(e.Payload, &b) != nil {
		return nil, "", ErrUnknownToken
	}
	key, _ = hex.DecodeString(b.Key) // what is no key has signed nothing
	switch at := float64(now.Unix()); {
	case e.Open(key, bearerType, &b) != nil || b.Nonce == "":
		return nil, "", ErrUnknownToken
	case b.Expires-b.Issued > maxBearerLife:
		return nil, "", fmt.Errorf("%w: a signed one may last 15 minutes at most", ErrUnknownToken)
	case at < b.Issued-skew || at > b.Expires:
		return nil, "", fmt.Errorf("%w: it has expired, or one of the two clocks is wrong", ErrUnknownToken)
	}
	return key, b.Nonce, nil
}

// signer returns the principal who signed a bearer, for that one request.
func (r *roll) signer(token string, now time.Time) (*Principal, error) {
	key, nonce, err := openBearer(token, now)
	if err != nil {
		return nil, err
	}
	p := r.byToken[KeyDigest(key)]
	if p == nil || p.Subject == "" {
		return nil, ErrUnknownToken
	}
	once := *p
	once.nonce = nonce
	return &once, nil
}

// Spend uses up the signed bearer with which p was authenticated, if it was. It
// fails with ErrUnknownToken if any node on this ledger has seen that one before.
func (r *Registry) Spend(ctx context.Context, p *Principal) error {
	if p.nonce == "" {
		return nil
	}
	stream := prefix + "nonces/" + Digest(p.TokenSHA+p.nonce)
	_, err := r.ledger.Append(ctx, ledger.Expect{stream: 0}, ledger.Entry{Actor: p.Name, Op: "bearer.used", Path: stream, Extra: struct{}{}})
	if errors.Is(err, ledger.ErrConflict) {
		return fmt.Errorf("%w: a signed one is good for one request", ErrUnknownToken)
	}
	return err
}
