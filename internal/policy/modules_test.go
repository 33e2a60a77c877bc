package policy

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"steersman/internal/verdict"
)

// signerOf gives one key to all names that differ only in their digits.
func signerOf(t *testing.T, name string) *verdict.Signer {
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", strings.TrimRight(name, "0123456789"))))
	if err != nil {
		t.Fatal(err)
	}
	return &verdict.Signer{Name: name, Key: key}
}

func signedBy(t *testing.T, name string, subject verdict.Subject) verdict.Verdict {
	v, err := signerOf(t, name).Sign(verdict.Statement{Kind: verdict.Policy, Repository: "r", Subject: subject, Decision: verdict.Approved})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestOneApproverCannotSignAQuorumAway(t *testing.T) {
	const two = "pay: {signatures: 2}"
	var chain Chain
	for i, step := range []struct {
		by, approvers, rule string
		enough, short       string // who then pass a gate of the module together, and who do not
	}{
		{"a", "a b", "", "a", ""},
		{"a", "a b a2", two, "a b", "a a2"},
		{"a", "a b a2 puppet", two, "a b", "a puppet"},
		{"puppet", "a b a2 puppet", two, "a b", "a puppet"},
		{"b", "a b a2 puppet", two, "a puppet", "b"},
		{"a", "a b puppet", "", "a b", "a"},
		{"b", "a b", "", "a b", "b"}, // another text seconds nothing
		{"b", "a b", "", "a b", "b"},
		{"a", "a b", "", "b", ""},
		{"a", "a b", "pay: {approvers: [b]}", "b", "a"},
		{"a", "a b", "pay: {approvers: [a]}", "b", "a"},
	} {
		next := &Version{Text: "repository: r\nmodules: {" + step.rule + "}\napprovers:\n"}
		for name := range strings.FieldsSeq(step.approvers) {
			next.Text += "- name: " + name + "\n  key: " + string(ssh.MarshalAuthorizedKey(signerOf(t, name).Key.PublicKey()))
		}
		next.Verdict = signedBy(t, step.by, chain.subject(next))
		chain = append(chain, next)
		if _, err := chain.Verify(i); err != nil {
			t.Fatal(err)
		}
		// A new verdict gains nothing by naming the first version, which had no rule.
		for _, quorums := range []Quorums{chain.Quorums(next.Digest(), i), chain.Quorums(chain[0].Digest(), i)} {
			lacks := func(names string) string {
				var verdicts []verdict.Verdict
				for name := range strings.FieldsSeq(names) {
					verdicts = append(verdicts, signedBy(t, name, nil))
				}
				return quorums.For([]string{"Pay/cards"}, nil).Lacks(verdicts)
			}
			if lacks(step.enough) != "" || step.short != "" && lacks(step.short) == "" || len(quorums.For([]string{"payroll"}, nil)) > 0 {
				t.Errorf("version %d: %q lack %q, and %q lack %q", i+1, step.enough, lacks(step.enough), step.short, lacks(step.short))
			}
		}
	}
	if quorums := chain.Quorums(chain[0].Digest(), 0); len(quorums) > 0 {
		t.Errorf("a verdict from before any rule is held to %v", quorums)
	}
}
