// Package verdict is what a human decided: a signature over a statement, by a
// key that an agent cannot use. A signature is OpenSSH's own (SSHSIG), which
// `ssh-keygen -Y verify -n steersman` checks, or a passkey's WebAuthn assertion.
package verdict

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

// Namespace keeps these signatures apart from any other use of the same key.
const Namespace = "steersman"

const schema = "steersman.verdict@1"

// Kind says what a verdict is about.
type Kind string

// The kinds.
const (
	Review   Kind = "review"   // gate 1: the change does what the task says
	Accept   Kind = "accept"   // gate 2: the evidence shows it
	Renewal  Kind = "renewal"  // both gates again, after an edit
	Override Kind = "override" // a task's status, set by decree
	Waiver   Kind = "waiver"   // one finding, for one change
	Policy   Kind = "policy"   // a version of the policy
	Restore  Kind = "restore"  // a store that has lost rows goes on
	Skill    Kind = "skill"    // a skill of the repository's own may run, at one hash
	Run      Kind = "run"      // one destructive run, with its values
)

// Decision is yes or no.
type Decision string

// The decisions.
const (
	Approved Decision = "approved"
	Rejected Decision = "rejected"
)

// Subject names what was decided on, by its digests. Its keys depend on the kind.
type Subject map[string]string

// Statement is what the human signs.
type Statement struct {
	Schema     string    `json:"schema"`
	Kind       Kind      `json:"kind"`
	Repository string    `json:"repository"`
	Subject    Subject   `json:"subject"`
	Evidence   string    `json:"evidence,omitempty"`
	Decision   Decision  `json:"decision"`
	Reason     string    `json:"reason"`
	Approver   string    `json:"approver"`
	Time       time.Time `json:"time"`
	Nonce      string    `json:"nonce"`
}

// Verdict is a statement, as the exact bytes that were signed, and its signature.
type Verdict struct {
	Statement string `json:"statement"`
	Signature string `json:"signature"`
}

// Keys is what one approver signs with.
type Keys struct {
	SSH      ssh.PublicKey
	Passkeys []Passkey
}

// Approvers holds their keys by name.
type Approvers map[string]Keys

// Signer is an approver who is ready to sign.
type Signer struct {
	Name string
	Key  ssh.Signer // unlocked; nil if they sign with a passkey

	bearer   Bearer
	passkeys []Passkey
}

// Sign completes s with the approver, the time and a nonce, and signs it.
func (signer *Signer) Sign(s Statement) (Verdict, error) {
	s.Schema, s.Approver, s.Time, s.Nonce = schema, signer.Name, time.Now().UTC(), rand.Text()
	statement, err := json.Marshal(s)
	if err != nil {
		return Verdict{}, err
	}
	v, keys := Verdict{Statement: string(statement)}, Keys{Passkeys: signer.passkeys}
	if signer.bearer != nil {
		if v.Signature, err = signer.bearer.Assert(statement, signer.passkeys); err != nil {
			return Verdict{}, err
		}
	} else {
		signature, err := sshsig.Sign(bytes.NewReader(statement), signer.Key, sshsig.HashSHA512, Namespace)
		if err != nil {
			return Verdict{}, fmt.Errorf("signing as %s: %w", signer.Name, err)
		}
		v.Signature, keys.SSH = string(sshsig.Armor(signature)), signer.Key.PublicKey()
	}
	// A device can sign without a touch, and that is no verdict.
	if _, err = v.Verify(Approvers{signer.Name: keys}); err != nil {
		return Verdict{}, fault.Refuse("nothing was decided, because %w", err)
	}
	return v, nil
}

// Read returns the statement without checking who made it.
func (v Verdict) Read() (Statement, error) {
	var s Statement
	if err := json.Unmarshal([]byte(v.Statement), &s); err != nil {
		return s, fmt.Errorf("its statement is not readable: %w", err)
	}
	if s.Schema != schema {
		return s, fmt.Errorf("its statement is of an unknown form, %q", s.Schema)
	}
	return s, nil
}

var errOtherKey = errors.New("another key made it")

// Verify returns the statement if the approver whom it names signed it.
func (v Verdict) Verify(approvers Approvers) (Statement, error) {
	s, err := v.Read()
	if err != nil {
		return s, err
	}
	keys, ok := approvers[s.Approver]
	if !ok {
		return s, fmt.Errorf("%q is not an approver", s.Approver)
	}
	if assertion, ok := strings.CutPrefix(v.Signature, passkeyMark); ok {
		err = verifyAssertion(v.Statement, assertion, keys.Passkeys)
	} else {
		err = verifySSH(v.Statement, v.Signature, keys.SSH)
	}
	if errors.Is(err, errOtherKey) {
		return s, fmt.Errorf("it is not signed with the key of %s", s.Approver)
	}
	if err != nil {
		return s, fmt.Errorf("its signature is not valid: %w", err)
	}
	return s, nil
}

func verifySSH(statement, armored string, key ssh.PublicKey) error {
	if key == nil {
		return errOtherKey
	}
	signature, err := sshsig.Unarmor([]byte(armored))
	if err == nil {
		err = sshsig.Verify(strings.NewReader(statement), signature, key, signature.HashAlgorithm, Namespace)
	}
	if errors.Is(err, sshsig.ErrPublicKeyMismatch) {
		return errOtherKey
	}
	return err
}

// ByPasskey reports whether a passkey, and not an OpenSSH key, is said to have signed.
func (v Verdict) ByPasskey() bool { return strings.HasPrefix(v.Signature, passkeyMark) }

// Digest names this verdict.
func (v Verdict) Digest() string { return text.SHA256(v.Statement) }

// Op is the kind of ledger row that every verdict leaves.
const Op = "memory.status_overridden"

// Record is the payload of that row.
type Record struct {
	Actor   string   `json:"actor"`
	Subject string   `json:"task_id"` // a task, or what else was decided on
	Prior   string   `json:"prior_status"`
	New     string   `json:"new_status"`
	Reason  string   `json:"reason"`
	Verdict *Verdict `json:"verdict,omitempty"`
}

// Record describes v as the move of subject from one status to another.
func (v Verdict) Record(subject, from, to string) Record {
	s, _ := v.Read() // v was just signed or verified
	return Record{Actor: s.Approver, Subject: subject, Prior: from, New: to, Reason: s.Reason, Verdict: &v}
}

// Entry returns the row that records r in a stream.
func (r Record) Entry(stream string) ledger.Entry {
	return ledger.Entry{Actor: r.Actor, Op: Op, Path: stream, Extra: r}
}
