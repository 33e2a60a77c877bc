package app

import (
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/git"
	"steersman/internal/install"
)

// clientHealth says, for each client, whether its hooks really run. Clients skip
// hooks that they do not trust without a word, so only a call proves it.
func clientHealth(repo *git.Repo) (found []Diagnosis) {
	state, clients := hookState{repo}, install.Survey(repo)
	if len(clients) == 0 {
		return []Diagnosis{{"clients", DiagnosisNote, "no agent's client is set up here", "steer install --agents claude,codex,gemini"}}
	}
	if disk.Program("steer") == "" {
		found = append(found, Diagnosis{"hooks", DiagnosisNote, "steer is not on PATH, so the hooks do nothing", "add its folder to PATH"})
	}
	if until := state.pausedUntil(); !until.IsZero() {
		found = append(found, Diagnosis{"hooks", DiagnosisNote, "paused until " + until.Format(time.DateTime), "steer hook resume"})
	}
	for _, c := range clients {
		d := Diagnosis{Name: c.Name, Status: DiagnosisNote}
		switch last := state.lastFired(c.Name); {
		case len(c.Stale) > 0:
			d.Message, d.Next = "steer's part is missing or altered in "+strings.Join(c.Stale, ", "), "steer install"
		case c.Disabled != "":
			d.Message, d.Next = c.Disabled+" turns all hooks off", "remove that setting"
		case c.Trust == "":
			d.Status, d.Message = DiagnosisOK, "has the instructions and the skill; steer has no hooks for it"
		case last.IsZero():
			d.Message, d.Next = "no hook has fired yet", c.Trust
		case c.Name == "codex" && last.Add(time.Minute).Before(c.Edited): // it trusts each hook by its hash
			d.Message, d.Next = "no hook has fired since its settings changed", c.Trust
		default:
			d.Status, d.Message = DiagnosisOK, "a hook last fired at "+last.Format("2006-01-02 15:04")
		}
		found = append(found, d)
	}
	return found
}
