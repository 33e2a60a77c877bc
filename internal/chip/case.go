package chip

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Case is a perk's self-test, test/case.json. Its values, paths and expected
// texts may hold ${FIXTURE}, ${SKILL_FIXTURE}, ${RECORD} and its server's keys.
type Case struct {
	Perk     string          `json:"_perk" yaml:"-"`
	Vars     map[string]Text `json:"vars,omitempty"`
	Requires []string        `json:"requires,omitempty"`
	Probe    string          `json:"requires_cmd,omitempty"` // a shell command that must succeed
	Skip     Text            `json:"skip,omitempty"`         // true, or the reason
	Setup    []string        `json:"setup,omitempty"`        // shell commands, run in the fixture
	// Server names a server that the test starts on loopback. It extends cyberware's format.
	Server string `json:"server,omitempty"`
	Expect Expect `json:"expect"`
}

// Text is a string that JSON may also give as a number, a truth value or null.
type Text string

// UnmarshalJSON keeps a number as it is written.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = Text(data)
	return nil
}

// Expect is how a self-test must end. Relative paths are below the record store.
type Expect struct {
	Exit     int            `json:"exit"`
	Outputs  []string       `json:"outputs,omitempty"`
	Nonempty []string       `json:"nonempty,omitempty"`
	Contains map[string]any `json:"contains,omitempty"` // a string or a list of them, by path
	JSON     map[string]any `json:"json,omitempty"`     // a subset of the document, by path
}

// Case returns a perk's self-test, or nil, with its fixture and the skill's.
func (s *Skill) Case(p *Perk) (c *Case, fixture, shared Files, err error) {
	dir := "perks/" + p.ID + "/"
	if _, ok := s.files[dir+caseFile]; !ok {
		return nil, nil, nil, nil
	}
	below := func(prefix string) Files {
		files := Files{}
		for name, data := range s.files {
			if rest, ok := strings.CutPrefix(name, prefix); ok {
				files[rest] = data
			}
		}
		return files
	}
	c = new(Case)
	return c, below(dir + "test/fixture/"), below("test/fixture/"), s.files.decode(dir+caseFile, c)
}

// Unmet lists what a run that ended with exit has not done. It reads nothing outside root.
func (e Expect) Unmet(exit int, root *os.Root, places map[string]string) (unmet []string) {
	say := func(format string, args ...any) { unmet = append(unmet, fmt.Sprintf(format, args...)) }
	locate := func(name string) string {
		if name = Expand(name, places); !filepath.IsAbs(name) {
			name = filepath.Join(places["RECORD"], name)
		}
		return strings.TrimPrefix(name, root.Name()+string(filepath.Separator))
	}
	if exit != e.Exit {
		say("the exit code is %d, not %d", exit, e.Exit)
	}
	for i, name := range slices.Concat(e.Outputs, e.Nonempty) {
		if info, err := root.Stat(locate(name)); err != nil || i >= len(e.Outputs) && info.Size() == 0 {
			say("%s is missing or empty", name)
		}
	}
	read := func(name string) []byte {
		if info, err := root.Stat(locate(name)); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		data, _ := root.ReadFile(locate(name)) // what cannot be read holds nothing
		return data
	}
	for _, name := range slices.Sorted(maps.Keys(e.Contains)) {
		parts, ok := e.Contains[name].([]any)
		if !ok {
			parts = []any{e.Contains[name]}
		}
		for _, part := range parts {
			if data, want := read(name), Expand(fmt.Sprint(part), places); !strings.Contains(string(data), want) {
				say("%s lacks %q: %.600s", name, want, data)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.JSON)) {
		var got any
		if data := read(name); json.Unmarshal(data, &got) != nil || !subset(e.JSON[name], got) {
			want, _ := json.Marshal(e.JSON[name]) // it came from JSON
			say("%s does not fit %s: %.600s", name, want, data)
		}
	}
	return unmet
}

// subset reports whether got is want, apart from further fields in its objects.
func subset(want, got any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for name, value := range want {
			field, there := fields[name]
			ok = ok && there && subset(value, field)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(want, items, subset)
	}
	return want == got
}
