package e2e

import (
	"bytes"
	"crypto/sha256"
	endian "encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/hiddeco/sshsig"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"
)

// This is a second verifier, written from docs/formats.md and docs/store-format.md. It uses none of steer's code.

func hexSum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (w *world) same(what string, got, want any) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s is %v, and by the manual %v", what, got, want)
	}
}

func verifyByTheManual(w *world) {
	var said struct{ Root string }
	w.steer("memory", "verify", "--json").exits(0).decode(&said)
	w.same("the root", said.Root, hex.EncodeToString(treeRoot(w.chainedRows())))
	w.backsTask(w.signedPolicies())
}

func (w *world) chainedRows() (payloads [][]byte) {
	previous := make([]byte, sha256.Size)
	for log := []byte(w.read(".cyberos/memory/store/audit/current.binlog")); len(log) > 0; {
		payload := log[24 : 24+endian.BigEndian.Uint32(log)]
		payloads = append(payloads, payload)
		w.same("a CRC", endian.BigEndian.Uint32(log[4:]), crc32.Checksum(payload, crc32.MakeTable(crc32.Castagnoli)))
		w.same("a seq", endian.BigEndian.Uint64(log[8:]), uint64(len(payloads)))
		var row struct{ Chain string }
		must(w.t, json.Unmarshal(payload, &row))
		sum := sha256.Sum256(slices.Concat(bytes.Replace(payload, []byte(row.Chain), nil, 1), previous))
		w.same("a chain hash", row.Chain, hex.EncodeToString(sum[:]))
		previous, log = sum[:], log[24+len(payload):]
	}
	return payloads
}

func treeRoot(payloads [][]byte) []byte {
	hashed := slices.Concat([]byte{0}, payloads[0])
	if n := len(payloads); n > 1 {
		left := 1 << (bits.Len(uint(n-1)) - 1)
		hashed = slices.Concat([]byte{1}, treeRoot(payloads[:left]), treeRoot(payloads[left:]))
	}
	sum := sha256.Sum256(hashed)
	return sum[:]
}

type storedVerdict struct{ Statement, Signature string }

type storedStatement struct {
	Kind, Repository, Decision, Approver string
	Subject                              map[string]string
}

type storedPolicy struct {
	Repository string
	Approvers  []struct{ Name, Key string }
}

// signedBy returns the statement of v, which an approver of the policy that pick gives must have signed.
func (w *world) signedBy(v storedVerdict, pick func(storedStatement) storedPolicy) (s storedStatement) {
	must(w.t, json.Unmarshal([]byte(v.Statement), &s))
	policy := pick(s)
	w.same("the repository", s.Repository, policy.Repository)
	signature, err := sshsig.Unarmor([]byte(v.Signature))
	must(w.t, err)
	for _, approver := range policy.Approvers {
		if approver.Name == s.Approver {
			key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(approver.Key))
			must(w.t, err)
			must(w.t, sshsig.Verify(strings.NewReader(v.Statement), signature, key, signature.HashAlgorithm, "steersman"))
			return s
		}
	}
	w.t.Fatalf("%s is no approver", s.Approver)
	return s
}

// signedPolicies returns the versions by their hashes.
func (w *world) signedPolicies() map[string]storedPolicy {
	var file struct {
		Versions []struct {
			Policy  string
			Verdict storedVerdict
		}
	}
	must(w.t, json.Unmarshal([]byte(w.read("steer.signed.json")), &file))
	policies, previous := map[string]storedPolicy{}, ""
	for i, version := range file.Versions {
		var policy storedPolicy
		must(w.t, yaml.Unmarshal([]byte(version.Policy), &policy))
		policies[hexSum(version.Policy)] = policy
		s := w.signedBy(version.Verdict, func(storedStatement) storedPolicy { return policies[hexSum(file.Versions[max(i-1, 0)].Policy)] })
		w.same("a verdict on the policy", [4]string{s.Kind, s.Decision, s.Subject["policy"], s.Subject["previous"]},
			[4]string{"policy", "approved", hexSum(version.Policy), previous})
		previous = hexSum(version.Verdict.Statement)
	}
	return policies
}

func (w *world) backsTask(policies map[string]storedPolicy) {
	type entry struct{ Mode, ID string }
	var receipt struct {
		Verdicts []storedVerdict
		Changes  map[string][]struct {
			Path, From string
			Old, New   entry
		}
	}
	must(w.t, json.Unmarshal([]byte(w.read(receiptFile(1))), &receipt))
	text := hexSum(regexp.MustCompile(`(?m)^(status|routed_back_count|entered_via):.*\n`).ReplaceAllString(w.read(taskFile(1)), ""))
	var gates []string
	for _, v := range receipt.Verdicts {
		s := w.signedBy(v, func(s storedStatement) storedPolicy { return policies[s.Subject["policy"]] })
		if s.Decision != "approved" {
			gates = nil
			continue
		}
		change := ""
		for _, f := range receipt.Changes[s.Subject["change"]] {
			change += f.Path + "\x00" + f.From + "\x00" + f.Old.Mode + " " + f.Old.ID + "\x00" + f.New.Mode + " " + f.New.ID + "\x00"
			w.same(f.Path, w.git("rev-parse", "HEAD:"+f.Path), f.New.ID)
		}
		w.same("what was signed", [2]string{s.Subject["text"], s.Subject["change"]}, [2]string{text, hexSum(change)})
		gates = append(gates, s.Kind)
	}
	w.same("the gates", strings.Join(gates, " "), "review accept")
}
