package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"

	"steersman/internal/fault"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

const chainSchema = "steersman.policy@1"

// Version is one signed text of the policy.
type Version struct {
	Text    string          `json:"policy"`
	Verdict verdict.Verdict `json:"verdict"`

	once   sync.Once
	policy *Policy
	err    error
}

// Digest names the version in verdicts.
func (v *Version) Digest() string { return text.SHA256(v.Text) }

// Policy parses the text, once.
func (v *Version) Policy() (*Policy, error) {
	v.once.Do(func() { v.policy, v.err = Parse(v.Text) })
	return v.policy, v.err
}

// Chain is the signed versions, oldest first. Each names the one before.
type Chain []*Version

type chainFile struct {
	Schema   string `json:"schema"`
	Versions Chain  `json:"versions"`
}

// ParseChain reads steer.signed.json. It checks no signature. No file is no versions.
func ParseChain(data []byte) (Chain, error) {
	if data == nil {
		return nil, nil
	}
	source, err := decode(data)
	var file chainFile
	if err == nil {
		err = json.Unmarshal([]byte(source), &file)
	}
	if err == nil && (file.Schema != chainSchema || slices.Contains(file.Versions, nil)) {
		err = errors.New("it is not a list of signed policies")
	}
	if err != nil {
		return nil, fault.Input("%s: %w", SignedFile, err).Next("git checkout -- %s", SignedFile)
	}
	return file.Versions, nil
}

// Marshal returns the content of steer.signed.json.
func (c Chain) Marshal() []byte {
	data, _ := json.MarshalIndent(chainFile{chainSchema, c}, "", "  ") // holds only strings
	return append(data, '\n')
}

// Last returns the newest version, or nil.
func (c Chain) Last() *Version {
	if len(c) == 0 {
		return nil
	}
	return c[len(c)-1]
}

// Shared returns how many of their first versions two chains have in common.
func (c Chain) Shared(other Chain) int {
	n := 0
	for n < len(c) && n < len(other) && c[n].Text == other[n].Text && c[n].Verdict == other[n].Verdict {
		n++
	}
	return n
}

// subject is what the verdict on the version after c says.
func (c Chain) subject(next *Version) verdict.Subject {
	subject := verdict.Subject{"policy": next.Digest()}
	if last := c.Last(); last != nil {
		subject["previous"] = last.Verdict.Digest()
	}
	return subject
}

// Root is a key that vouches for itself: the first approver's, or one that
// replaces a lost key. Whoever checks a chain must decide whether to trust it.
type Root struct {
	Version     int    `json:"version"` // counted from 1
	Name        string `json:"name"`
	Fingerprint string `json:"fingerprint"`
}

// Verify checks the versions after the first trusted ones: each must name the
// one before, and be signed by an approver of that one or else by a Root.
func (c Chain) Verify(trusted int) ([]Root, error) {
	var roots []Root
	for i := trusted; i < len(c); i++ {
		root, err := c[:i].admit(c[i])
		if err != nil {
			return nil, fault.Refuse("version %d in %s does not count: %w", i+1, SignedFile, err)
		}
		if root != nil {
			roots = append(roots, *root)
		}
	}
	return roots, nil
}

func (c Chain) admit(next *Version) (*Root, error) {
	p, err := next.Policy()
	if err != nil {
		return nil, err
	}
	s, err := next.Verdict.Read()
	if err != nil {
		return nil, err
	}
	want := c.subject(next)
	if s.Kind != verdict.Policy || s.Decision != verdict.Approved || s.Repository != p.Repository ||
		s.Subject["policy"] != want["policy"] || s.Subject["previous"] != want["previous"] {
		return nil, errors.New("its verdict is about something else")
	}
	if len(p.Approvers) == 0 || p.Repository == "" {
		return nil, errors.New("it must have a repository id and an approver")
	}
	if len(c) > 0 {
		before, err := c.Last().Policy()
		if err != nil {
			return nil, err
		}
		if before.Repository != p.Repository {
			return nil, errors.New("it changes the repository id")
		}
		if s.Subject["replaces"] == "" {
			_, err := next.Verdict.Verify(before.Keys())
			return nil, err
		}
	}
	// A root is trusted by its OpenSSH fingerprint, which says nothing of the passkeys beside it.
	if next.Verdict.ByPasskey() {
		return nil, errors.New("a passkey cannot vouch for itself")
	}
	if _, err := next.Verdict.Verify(p.Keys()); err != nil {
		return nil, err
	}
	return &Root{Version: len(c) + 1, Name: s.Approver, Fingerprint: ssh.FingerprintSHA256(p.Keys()[s.Approver].SSH)}, nil
}

// Check returns the statement of v if it was signed for this repository, by an
// approver of the version that it names, whose key is also in one of the
// versions from index since on. That keeps a removed key from signing anew.
func (c Chain) Check(v verdict.Verdict, since int) (verdict.Statement, error) {
	s, err := v.Read()
	if err != nil {
		return s, err
	}
	if len(c) == 0 {
		return s, errors.New("the policy has no approver")
	}
	if current, err := c.Last().Policy(); err != nil || s.Repository != current.Repository {
		return s, errors.Join(err, errors.New("it was signed for another repository"))
	}
	i := slices.IndexFunc(c, func(v *Version) bool { return v.Digest() == s.Subject["policy"] })
	if i < 0 {
		return s, errors.New("it names a policy that no approver signed")
	}
	named, err := c[i].Policy()
	if err != nil {
		return s, err
	}
	if _, err := v.Verify(named.Keys()); err != nil || i >= since {
		return s, err
	}
	for _, later := range c[since:] {
		if p, err := later.Policy(); err == nil {
			if _, err := v.Verify(p.Keys()); err == nil {
				return s, nil
			}
		}
	}
	return s, fmt.Errorf("the key of %s has been removed from the policy", s.Approver)
}

// Replaced returns the key that signed itself in as the latest version, in place of a lost one, or nil.
func (c Chain) Replaced() *Root {
	if len(c) < 2 {
		return nil
	}
	root, _ := c[:len(c)-1].admit(c.Last()) // a chain in force has been admitted
	return root
}
