package policy

import (
	"crypto/ed25519"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"steersman/internal/verdict"
)

func testApprover(t testing.TB, name string) (Approver, *verdict.Signer) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return Approver{Name: name, Key: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))}, &verdict.Signer{Name: name, Key: signer}
}

func (c Chain) extended(t *testing.T, signer *verdict.Signer, approvers ...Approver) Chain {
	t.Helper()
	source, err := withApprovers("repository: r\n", append([]Approver{}, approvers...))
	if err != nil {
		t.Fatal(err)
	}
	next := &Version{Text: source}
	statement := verdict.Statement{Kind: verdict.Policy, Repository: "r", Subject: c.subject(next), Decision: verdict.Approved}
	if next.Verdict, err = signer.Sign(statement); err != nil {
		t.Fatal(err)
	}
	return append(c[:len(c):len(c)], next)
}

func TestFilesCanOnlyExtendTheTrustedChain(t *testing.T) {
	mai, asMai := testApprover(t, "mai")
	an, asAn := testApprover(t, "an")
	bot, asBot := testApprover(t, "bot")
	one := Chain{}.extended(t, asMai, mai)
	two := one.extended(t, asMai, mai, an)
	three := two.extended(t, asMai, mai)
	for name, c := range map[string]struct{ trusted, offered, want Chain }{
		"first use":                {nil, two, two},
		"signed by an approver":    {one, three, three},
		"an older branch":          {three, two, three},
		"signed by the newcomer":   {one, one.extended(t, asBot, mai, bot), one},
		"started over":             {one, Chain{}.extended(t, asBot, bot), one},
		"signed after removal":     {three, three.extended(t, asAn, an), three},
		"forked before a removal":  {three, two.extended(t, asAn, an), three},
		"a version left out":       {one, Chain{one[0], three[2]}, one},
		"an old version, replayed": {three, append(three[:3:3], two[1]), three},
		"with no approver left":    {one, one.extended(t, asMai), one},
	} {
		f, err := Resolve(c.trusted, Files{[]byte(c.offered.Last().Text), c.offered.Marshal()})
		if err != nil || len(f.Chain) != len(c.want) || f.Chain.Shared(c.want) != len(c.want) {
			t.Errorf("%s: %d versions are in force, want %d: %v", name, len(f.Chain), len(c.want), err)
		}
	}
}

func TestEditingApproversKeepsEveryOtherLine(t *testing.T) {
	mai, _ := testApprover(t, "mai")
	list := "approvers:\n  - name: mai\n    key: " + mai.Key + "\n"
	for _, old := range []string{"approvers: []\n", "approvers:\n", list, "approvers:\n- name: an\n# hers\n\n  key: " + mai.Key + "\n", "approvers: [\n]\n"} {
		const before, after = "# Ours.\nrepository: r # random\n\n", "\n# Slow.\nship: {attempt_time: 2h}\n"
		if got, err := withApprovers(before+old+after, []Approver{mai}); err != nil || got != before+list+after {
			t.Errorf("from %q: %v\n%s", old, err, got)
		}
	}
}

func TestBadPoliciesAreNamed(t *testing.T) {
	for source, want := range map[string]string{
		"repository: r\naprovers: []\n":      `line 2: unknown setting "aprovers"`,
		"repository: r\n\tchecks: {}\n":      "line 2",
		"repository: a\nrepository: b\n":     "line 2",
		"repository: a\n---\nrepository: b":  "more than one",
		"approvers: [{name: mai, key: abc}]": "not an OpenSSH public key",
		"verify: {other_changes: maybe}":     "name or fail",
		"ship: {attempt_time: soon}":         "soon",
	} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}

func FuzzResolve(f *testing.F) {
	f.Add([]byte("repository: r\n"), []byte(`{"schema":"steersman.policy@1","versions":[{"policy":"repository: r"}]}`))
	f.Fuzz(func(t *testing.T, source, signed []byte) {
		if inForce, err := Resolve(nil, Files{source, signed}); err == nil && len(inForce.Approvers) > 0 {
			t.Fatalf("%v can approve, though nobody signed", inForce.Approvers)
		}
	})
}
