// Package chiptest makes a chip with one skill for each way in which a claim can be rejected.
package chiptest

import (
	"path/filepath"
	"strings"

	"steersman/internal/chip"
)

// Skill returns a skill with the perks "say" (MESSAGE; writes said.txt),
// "twice" (two steps), "fail" (exits 7) and the destructive "wipe".
func Skill(id string) chip.Files {
	say := "#!/usr/bin/env bash\nprintf '%s\\n' \"${MESSAGE-}\" >>\"$RECORD_STORE/said.txt\"\n"
	message, said := map[string]chip.Input{"MESSAGE": {Required: true}}, []string{"said.txt"}
	return chip.Draft{ID: id, Title: "Fixture", Summary: "A skill for tests.", Perks: []chip.PerkDraft{
		{ID: "say", Summary: "Write a message down.", Inputs: message, Outputs: said, Script: say},
		{ID: "twice", Summary: "Do so in two steps.", Inputs: message, Outputs: said, Script: say, Steps: []string{"first", "second"}},
		{ID: "fail", Summary: "Fail.", Script: "#!/usr/bin/env bash\nexit 7\n"},
		{ID: "wipe", Summary: "Stand for a destructive perk.", Inputs: message, Outputs: said, Script: say, Destructive: true},
	}}.Files()
}

// Write puts the built-in chip in dir, which must be new or empty, with these
// skills beside it, each as Skill makes it: fixture:plain, one:twin, two:twin,
// fixture:drifted, fixture:closed, fixture:deadlock and fixture:cycle.
func Write(dir string) error {
	if err := chip.Builtin().Export(dir); err != nil {
		return err
	}
	skills := map[string]chip.Files{}
	for _, id := range strings.Fields("fixture:plain one:twin two:twin fixture:drifted fixture:closed fixture:deadlock fixture:cycle") {
		skills[id] = Skill(id)
	}
	skills["fixture:closed"]["access.json"] = []byte(`{"remote": false}`)
	const blueprint = `{"entry_state": "ready", "states": {"ready": {}, "stuck": {}, "done": {}}, "terminal_states": {"done": {}},
		"transitions": [{"from": "ready", "to": "done"}, {"from": "ready", "to": "stuck"}`
	skills["fixture:deadlock"]["blueprint.json"] = []byte(blueprint + `]}`)
	skills["fixture:cycle"]["blueprint.json"] = []byte(blueprint + `, {"from": "stuck", "to": "stuck"}]}`)
	for id, files := range skills {
		if err := files.Write(filepath.Join(dir, chip.Path(id))); err != nil {
			return err
		}
	}
	if _, err := chip.Index(dir); err != nil {
		return err
	}
	return chip.Files{"SKILL.md": []byte("Edited after it was indexed.\n")}.Write(filepath.Join(dir, "fixture", "drifted"))
}
