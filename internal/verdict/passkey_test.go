package verdict

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// assertion is what a device and a browser put their names to.
type assertion struct {
	id, site, origin, kind, statement string
	flags                             byte
	framed                            bool
}

func (a assertion) signedBy(t testing.TB, key crypto.Signer) string {
	site, challenge := sha256.Sum256([]byte(a.site)), sha256.Sum256([]byte(a.statement))
	device := append(site[:], a.flags, 0, 0, 0, 1)
	client := fmt.Appendf(nil, `{"type":%q,"challenge":%q,"origin":%q,"crossOrigin":%t}`, a.kind, base64url.EncodeToString(challenge[:]), a.origin, a.framed)
	clientHash, hash := sha256.Sum256(client), crypto.SHA256
	if _, whole := key.(ed25519.PrivateKey); whole {
		hash = 0
	}
	signature, err := crypto.SignMessage(key, rand.Reader, slices.Concat(device, clientHash[:]), hash)
	if err != nil {
		t.Fatal(err)
	}
	return passkeyMark + a.id + "." + base64url.EncodeToString(device) + "." + base64url.EncodeToString(client) + "." + base64url.EncodeToString(signature)
}

func TestPasskeyVerdicts(t *testing.T) {
	const statement, origin = `{"schema":"` + schema + `","approver":"lead"}`, "http://localhost:20001"
	p256, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	other, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	large, _ := rsa.GenerateKey(rand.Reader, 2048)
	for _, key := range []crypto.Signer{p256, large, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))} {
		der, err := x509.MarshalPKIXPublicKey(key.Public())
		passkey := Passkey{Name: "laptop", Origin: origin, ID: "AAAA", Key: base64url.EncodeToString(der)}
		if err != nil || passkey.Validate() != nil {
			t.Fatal(err, passkey.Validate())
		}
		verify := func(signature string) error {
			_, err := Verdict{statement, signature}.Verify(Approvers{"lead": {Passkeys: []Passkey{passkey}}})
			return err
		}
		sound := assertion{id: passkey.ID, site: "localhost", origin: origin, kind: "webauthn.get", statement: statement, flags: 0b101}
		if err := verify(sound.signedBy(t, key)); err != nil {
			t.Errorf("%T: %v", key, err)
		}
		for i, c := range []struct {
			spoil func(*assertion)
			says  string
		}{
			{func(a *assertion) { a.id = "BBBB" }, "not signed with the key of lead"},
			{func(a *assertion) { a.statement += " " }, "signed something else"},
			{func(a *assertion) { a.kind = "webauthn.create" }, "signed something else"},
			{func(a *assertion) { a.origin = "http://localhost:3000" }, "on a page other than"},
			{func(a *assertion) { a.site = "example.com" }, "on a page other than"},
			{func(a *assertion) { a.framed = true }, "on a page other than"},
			{func(a *assertion) { a.flags = 0b001 }, "did not verify its user"},
			{func(a *assertion) { a.flags = 0b100 }, "did not verify its user"},
		} {
			spoilt := sound
			c.spoil(&spoilt)
			if err := verify(spoilt.signedBy(t, key)); err == nil || !strings.Contains(err.Error(), c.says) {
				t.Errorf("%T, case %d: %v, want %q", key, i, err, c.says)
			}
		}
		for _, signature := range []string{sound.signedBy(t, other), passkeyMark, passkeyMark + "AAAA...", passkeyMark + "AAAA.!.!.!"} {
			if verify(signature) == nil {
				t.Errorf("%T: %q holds", key, signature)
			}
		}
		for _, passkey.Origin = range []string{"http://example.com", "http://127.0.0.1:80", "https://example.com/ui", ""} {
			if passkey.Validate() == nil {
				t.Errorf("a passkey can be listed for %q", passkey.Origin)
			}
		}
	}
}
