package chip

// Case is a perk's self-test, test/case.json. Its values and paths may hold
// ${FIXTURE}, ${SKILL_FIXTURE} and ${RECORD}.
type Case struct {
	Perk     string         `json:"_perk" yaml:"-"`
	Vars     map[string]any `json:"vars,omitempty"`
	Requires []string       `json:"requires,omitempty"`
	Probe    string         `json:"requires_cmd,omitempty"` // a shell command that must succeed
	Skip     any            `json:"skip,omitempty"`         // true, or the reason
	Setup    []string       `json:"setup,omitempty"`        // shell commands, run in the fixture
	// Server names a server that the test starts on loopback. It extends cyberware's format.
	Server string `json:"server,omitempty"`
	Expect struct {
		Exit     int            `json:"exit"`
		Outputs  []string       `json:"outputs,omitempty"`
		Nonempty []string       `json:"nonempty,omitempty"`
		Contains map[string]any `json:"contains,omitempty"` // a string or a list of them, by path
		JSON     map[string]any `json:"json,omitempty"`     // a subset of the document, by path
	} `json:"expect"`
}
