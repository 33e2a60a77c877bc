// Package matter keeps what waits for a verdict. A new kind of verdict brings
// only its Question and its effect.
//
// An agent can write any row, so no row is believed. A matter counts as decided
// only by an approver's signature over its subject, the words that were shown
// and the very row that asked; and whoever acts on it states the question anew,
// from the facts as they are then.
package matter

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/policy"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// The kinds that are asked for here, beside verdict.Skill.
const (
	Owner      verdict.Kind = "owner"      // a loop's owner accepts its result
	Purge      verdict.Kind = "purge"      // a memory's bytes are erased
	Release    verdict.Kind = "release"    // a payload may leave the machine
	Automation verdict.Kind = "automation" // a recurring automation may run
	Rule       verdict.Kind = "rule"       // a learned rule comes into force
	Access     verdict.Kind = "access"     // a consent or a grant is recorded
	Import     verdict.Kind = "import"     // another store's consents are taken over
)

// Awaits says in words what a matter of this kind waits for.
func Awaits(kind verdict.Kind) string {
	return cmp.Or(map[verdict.Kind]string{
		Owner: "an owner's verdict", Purge: "the approval of a purge", Release: "the approval of a release",
		Automation: "the activation of an automation", Rule: "the adoption of a learned rule", verdict.Skill: "the approval of a skill",
		Access: "an approver's verdict", Import: "an approver's verdict",
	}[kind], "a verdict")
}

// Question is what is put to the approvers. Title, Subject and Text are signed,
// so they must follow from the facts alone: no clock, and no order of a map.
type Question struct {
	Kind    verdict.Kind    `json:"kind"`
	About   string          `json:"about"` // a loop, a path, a name. A new question about it replaces the old one
	Title   string          `json:"title"`
	Subject verdict.Subject `json:"subject"` // the keys policy, matter, asked and shown are taken
	Text    string          `json:"text,omitempty"`

	Then     string        `json:"then,omitempty"` // the command that goes on after a yes, if one is needed
	Lifetime time.Duration `json:"-"`              // of the question and its answer; 0 is no end
}

// ID names the matter of a kind about something.
func ID(kind verdict.Kind, about string) string {
	return fmt.Sprintf("%s-%.5x", kind, sha256.Sum256([]byte(about)))
}

// IsID reports whether id has the form of a matter's.
func IsID(id string) bool {
	kind, sum, _ := strings.Cut(id, "-")
	return kind != "" && strings.Trim(kind, "abcdefghijklmnopqrstuvwxyz") == "" && len(sum) == 10 && text.IsHex(sum)
}

// Digest names all that the approver is shown.
func (q Question) Digest() string {
	subject := verdict.Subject{}
	maps.Copy(subject, q.Subject)
	return text.Digest([]any{q.Kind, q.About, q.Title, subject, text.SHA256(q.Text)})
}

// State is where a matter stands.
type State string

// The states.
const (
	Waiting   State = "waiting"
	Approved  State = "approved"
	Rejected  State = "rejected"
	Used      State = "used" // approved, and acted on
	Withdrawn State = "withdrawn"
	Expired   State = "expired"
)

// Matter is a question that was asked, and what became of it.
type Matter struct {
	ID string `json:"id"`
	Question
	State   State     `json:"state"`
	Asker   string    `json:"asker"`
	Asked   time.Time `json:"asked"`
	Expires time.Time `json:"expires,omitzero"`
	Stale   string    `json:"stale,omitempty"` // why it cannot be approved; the kind's own code sets it

	// Verdict has been verified against the approvers in force. Answer is its statement.
	Verdict *verdict.Verdict   `json:"verdict,omitempty"`
	Answer  *verdict.Statement `json:"answer,omitempty"`

	asking  string // the chain hash of the row that asked, which no other row has
	version uint64
}

// Signed is the subject of a verdict on m, apart from the policy.
func (m *Matter) Signed() verdict.Subject {
	subject := verdict.Subject{}
	maps.Copy(subject, m.Subject)
	delete(subject, "policy")
	subject["matter"], subject["asked"], subject["shown"] = m.ID, m.asking, m.Digest()
	return subject
}

func (m *Matter) subject(policy string) verdict.Subject {
	subject := m.Signed()
	subject["policy"] = policy
	return subject
}

// weigh takes v as the answer if an approver signed it for m, and signed no later one.
func (m *Matter) weigh(v verdict.Verdict, chain policy.Chain) bool {
	s, err := chain.Check(v, len(chain)-1)
	if err != nil || s.Kind != m.Kind || !maps.Equal(s.Subject, m.subject(s.Subject["policy"])) || m.Answer != nil && !s.Time.After(m.Answer.Time) {
		return false
	}
	m.Verdict, m.Answer, m.State = &v, &s, Rejected
	if s.Decision == verdict.Approved {
		m.State = Approved
	}
	return true
}

// Open reports whether a verdict can still be given, or changed.
func (m *Matter) Open() bool { return m.State == Waiting || m.State == Approved || m.State == Rejected }

// Outcome is nil only for an approval that has not been used.
func (m *Matter) Outcome() error {
	switch m.State {
	case Approved:
		return nil
	case Waiting:
		next := fmt.Sprintf("a human runs `steer review %[1]s`, then `steer approve %[1]s` or `steer reject %[1]s --reason R`", m.ID)
		return fault.Wait("%s waits for %s", m.Title, Awaits(m.Kind)).Next("%s", next)
	case Rejected:
		return fault.Refuse("%s rejected %s: %s", m.Answer.Approver, m.Title, m.Answer.Reason).
			Next("change what was objected to and ask again, or an approver overrules it with `steer approve %s`", m.ID)
	}
	return fault.Refuse("%s is %s", m.ID, m.State).Next("ask for it again")
}

// Page is what the approver reads at a terminal. The asker's text is set off,
// so that none of it can pass for a line of steer's own.
func (m *Matter) Page() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n%s asked for %s at %s.\n\n", m.ID, text.Line(m.Title), text.Line(m.Asker), Awaits(m.Kind), m.Asked.Format(time.RFC3339))
	for line := range strings.Lines(m.Text) {
		b.WriteString(strings.TrimRight("  | "+text.Escape(strings.TrimRight(line, "\r\n")), " ") + "\n")
	}
	b.WriteString("\nA verdict holds for these words, and for:\n")
	for _, key := range slices.Sorted(maps.Keys(m.Subject)) {
		fmt.Fprintf(&b, "  %s: %s\n", text.Line(key), text.Line(m.Subject[key]))
	}
	switch {
	case m.State == Waiting && !m.Expires.IsZero():
		fmt.Fprintf(&b, "It lapses at %s.\n", m.Expires.Format(time.RFC3339))
	case m.Answer != nil:
		fmt.Fprintf(&b, "\n%s %s it: %s\n", m.Answer.Approver, m.Answer.Decision, text.Line(m.Answer.Reason))
	}
	if !m.Open() {
		fmt.Fprintf(&b, "It is %s.\n", m.State)
	} else if m.Stale != "" {
		fmt.Fprintf(&b, "\nIt cannot be approved: %s.\n", text.Line(m.Stale))
	}
	return b.String()
}
