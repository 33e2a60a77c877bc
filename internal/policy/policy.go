// Package policy is a repository's rules: who may approve, and what is checked.
// People edit steer.yaml; it has effect only in the versions that an approver
// signed, which steer.signed.json keeps.
package policy

import (
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"steersman/internal/fault"
	"steersman/internal/sandbox"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// The policy's two files, at the top of the repository.
const (
	File       = "steer.yaml"
	SignedFile = "steer.signed.json"
)

// maxSize is far above a policy with a history of 10,000 tasks.
const (
	maxSize      = 4 << 20
	maxApprovers = 1000
)

// Policy is the content of steer.yaml.
type Policy struct {
	Repository string         `yaml:"repository"` // random, so that a verdict is of no use elsewhere
	Approvers  []Approver     `yaml:"approvers"`
	Checks     Checks         `yaml:"checks"`
	Sandbox    sandbox.Grants `yaml:"sandbox"`
	Agent      Agent          `yaml:"agent"`
	Ship       Ship           `yaml:"ship"`
	Verify     Verify         `yaml:"verify"`
	History    []string       `yaml:"history"` // tasks that were past a gate at adoption

	// Modules holds, by name, the modules whose gates not just any one approver may pass.
	Modules map[string]Module `yaml:"modules"`
	// Team is the address of the node that keeps the repository's ledger, if a team shares one.
	Team string `yaml:"team"`

	// Preapproved lists the destructive perks that need no verdict on each run.
	Preapproved []Preapproval `yaml:"preapproved"`
}

// Approver is a person whose signature is a verdict.
type Approver struct {
	Name string `yaml:"name" json:"name"`
	Key  string `yaml:"key" json:"key"` // as in authorized_keys

	Passkeys []verdict.Passkey `yaml:"passkeys,omitempty" json:"passkeys,omitempty"`
}

// Ship holds the budget of a shipped agent.
type Ship struct {
	AttemptTime time.Duration `yaml:"attempt_time"`
}

// Verify says how strict `steer verify` is.
type Verify struct {
	OtherChanges string `yaml:"other_changes"` // "name" or "fail"
}

// Parse reads and validates a policy.
func Parse(source string) (*Policy, error) {
	if len(source) > maxSize {
		return nil, fault.Input("%s is larger than %d MiB", File, maxSize>>20)
	}
	p := &Policy{}
	if err := text.StrictYAML(source, p); err != nil {
		return nil, fault.Input("%s: %w", File, err)
	}
	if err := p.validate(); err != nil {
		return nil, fault.Input("%s: %w", File, err)
	}
	return p, nil
}

func (p *Policy) validate() error {
	if len(p.Approvers) > maxApprovers {
		return fmt.Errorf("there are more than the limit of %d approvers", maxApprovers)
	}
	for i, a := range p.Approvers {
		if err := CheckName(a.Name); err != nil {
			return err
		}
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(a.Key)); err != nil {
			return fmt.Errorf("the key of approver %s is not an OpenSSH public key: %w", a.Name, err)
		}
		if slices.ContainsFunc(p.Approvers[:i], func(b Approver) bool { return strings.EqualFold(a.Name, b.Name) }) {
			return fmt.Errorf("approver %s is listed twice", a.Name)
		}
		if err := a.checkPasskeys(); err != nil {
			return err
		}
	}
	p.Verify.OtherChanges = strings.ToLower(p.Verify.OtherChanges)
	if !slices.Contains([]string{"", "name", "fail"}, p.Verify.OtherChanges) {
		return fmt.Errorf("verify.other_changes is %q, and must be name or fail", p.Verify.OtherChanges)
	}
	if p.Ship.AttemptTime < 0 {
		return errors.New("ship.attempt_time is negative")
	}
	return errors.Join(p.Checks.Validate(), p.Sandbox.Validate(), p.Agent.Validate(), checkPreapprovals(p.Preapproved), p.checkModules())
}

// CheckName refuses a name that cannot stand in a file name or a list of signers.
func CheckName(name string) error {
	if !regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._@+-]{0,63}$`).MatchString(name) {
		return fault.Input("%q cannot be an approver's name: use up to 64 letters, digits and . _ @ + -", name)
	}
	return nil
}

// TeamURL returns Team as a login spells it.
func (p *Policy) TeamURL() string { return strings.TrimRight(strings.TrimSpace(p.Team), "/") }

// Keys returns the approvers' keys by name.
func (p *Policy) Keys() verdict.Approvers {
	keys := verdict.Approvers{}
	for _, a := range p.Approvers {
		key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(a.Key)) // Parse has checked it
		keys[a.Name] = verdict.Keys{SSH: key, Passkeys: a.Passkeys}
	}
	return keys
}

// equal ignores what has no effect: comments, layout and line ends.
func (p *Policy) equal(other *Policy) bool { return reflect.DeepEqual(p, other) }

// Starter returns the policy of a repository that is adopted now.
func Starter(history []string) (string, error) {
	source := `# Steersman's policy. An edit has no effect until an approver signs it with
# "steer approve policy"; the signed versions are in ` + SignedFile + `.
repository: ` + strings.ToLower(rand.Text()) + `

# Add one with "steer approver add NAME".
approvers: []
`
	if len(history) == 0 {
		return source, nil
	}
	list, err := yaml.Marshal(map[string][]string{"history": history})
	return source + "\n# Past a gate before Steersman came, so they need no verdict.\n" + string(list), err
}

// withApprovers returns source with another list of approvers. No other line changes.
func withApprovers(source string, approvers []Approver) (string, error) {
	var list strings.Builder
	encoder := yaml.NewEncoder(&list)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string][]Approver{"approvers": approvers}); err != nil {
		return "", err
	}
	block := regexp.MustCompile(`(?m)^["']?approvers["']? *:.*\n(?:(?:(?:#.*)?\n)*[ \t\]-].*\n)*`)
	source = strings.TrimSuffix(source, "\n") + "\n"
	edited := source + list.String()
	if at := block.FindStringIndex(source); at != nil {
		edited = source[:at[0]] + list.String() + source[at[1]:]
	}
	want, err := Parse(source)
	if err != nil {
		return "", err
	}
	want.Approvers = approvers
	if err := want.checkModules(); err != nil {
		return "", fault.Refuse("%s would not be valid: %w", File, err).Next("change that rule first, with `steer approve policy`")
	}
	if got, err := Parse(edited); err != nil || !got.equal(want) {
		return "", fault.Input("cannot edit the approvers in %s as it is laid out", File).
			Next("put `approvers:` at the start of a line of its own")
	}
	return edited, nil
}

// decode turns the saved file into the text that is signed.
func decode(data []byte) (string, error) {
	source, err := text.Decode(data)
	return strings.ReplaceAll(source, "\r\n", "\n"), err
}
