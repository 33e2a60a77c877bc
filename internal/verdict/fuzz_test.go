package verdict

import (
	"crypto/ed25519"
	"crypto/x509"
	"testing"

	"golang.org/x/crypto/ssh"
)

// A signature of either kind counts for the one statement that it was made for.
func FuzzVerify(f *testing.F) {
	const origin = "http://localhost:20001"
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	signer := &Signer{Name: "lead", Key: must(ssh.NewSignerFromKey(key))}
	passkey := Passkey{Name: "laptop", Origin: origin, ID: "AAAA", Key: base64url.EncodeToString(must(x509.MarshalPKIXPublicKey(key.Public())))}
	approvers := Approvers{"lead": {SSH: signer.Key.PublicKey(), Passkeys: []Passkey{passkey}}}
	v := must(signer.Sign(Statement{Kind: Review, Repository: "r", Decision: Approved}))
	asserted := assertion{id: passkey.ID, site: "localhost", origin: origin, kind: "webauthn.get", statement: v.Statement, flags: 0b101}.signedBy(f, key)
	for _, signature := range []string{v.Signature, asserted} {
		must(Verdict{v.Statement, signature}.Verify(approvers))
		f.Add(signature)
	}
	f.Fuzz(func(t *testing.T, signature string) {
		if _, err := (Verdict{v.Statement + " ", signature}).Verify(approvers); err == nil {
			t.Fatal("it counts for what nobody signed")
		}
	})
}
