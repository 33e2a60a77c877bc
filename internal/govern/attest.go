package govern

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"steersman/internal/exod"
)

// The kinds of envelope that a client may send with a step.
const (
	attestationKind = "acl-attestation"
	proofKind       = "token-proof"
)

// skew is how far two machines' clocks may differ.
const skew = 60

// Attestation is an issuer's word, apart from the node's, on a principal's ACL.
type Attestation struct {
	Principal string `json:"pid"`
	TokenSHA  string `json:"token_sha"`
	ACLSHA    string `json:"acl_sha"`
	NotBefore int64  `json:"nbf"`
	Expires   int64  `json:"exp"`
	ProofKey  string `json:"proof_pubkey"` // if set, each step needs a proof by this key
}

// Attest signs a principal's ACL for a time. With a proofKey, its token is of
// no use without that key's private half.
func (p *Principal) Attest(issuer ed25519.PrivateKey, proofKey ed25519.PublicKey, from time.Time, lasts time.Duration) (*exod.Envelope, error) {
	statement := p.scope()
	statement["acl_sha"], statement["attestation_id"] = p.aclSHA, exod.RandomHex(8)
	statement["nbf"], statement["exp"] = from.Unix(), from.Add(lasts).Unix()
	if proofKey != nil {
		statement["proof_pubkey"] = base64.StdEncoding.EncodeToString(proofKey)
	}
	return exod.Seal(issuer, attestationKind, statement)
}

// Proof ties one step of one run to the holder of a key. A step runs once, so
// a proof cannot be used twice.
type Proof struct {
	Run      string `json:"run_id"`
	PlanSHA  string `json:"plan_sha"`
	Step     string `json:"step"`
	TokenSHA string `json:"token_sha"`
}

// Sign seals the proof.
func (p Proof) Sign(key ed25519.PrivateKey) (*exod.Envelope, error) {
	return exod.Seal(key, proofKind, p)
}

// checkAttestation verifies whatever a step request carries. Nothing in it is ignored.
func checkAttestation(m Message, p *Principal, run string, issuer ed25519.PublicKey, required bool, now time.Time) error {
	switch {
	case m.Attestation == nil && m.TokenProof == nil && !required:
		return nil
	case m.Attestation == nil:
		return errors.New("attestation_missing")
	case issuer == nil:
		return errors.New("attestation_unverifiable: this node knows no issuer's key")
	}
	var a Attestation
	if err := m.Attestation.Open(issuer, attestationKind, &a); err != nil {
		return fmt.Errorf("attestation_invalid: %w", err)
	}
	switch {
	case now.Unix() < a.NotBefore-skew || now.Unix() > a.Expires+skew:
		return errors.New("attestation_expired")
	case a.Principal != p.Name || a.TokenSHA != p.TokenSHA || a.ACLSHA != p.aclSHA:
		return errors.New("attestation_mismatch: it is for another token or ACL")
	case a.ProofKey == "" && m.TokenProof == nil:
		return nil
	case a.ProofKey == "":
		return errors.New("proof_unverifiable: the attestation names no proof key")
	}
	var proof Proof
	key, err := exod.ParseKey([]byte(a.ProofKey))
	if err == nil {
		err = m.TokenProof.Open(key, proofKind, &proof)
	}
	if err != nil {
		return fmt.Errorf("proof_invalid: %w", err)
	}
	if proof != (Proof{run, m.PlanSHA, m.Step, p.TokenSHA}) {
		return errors.New("proof_mismatch: it is for another step or token")
	}
	return nil
}
