package mcp

import (
	"steersman/internal/app"
	"steersman/internal/helm"
	"steersman/internal/loop"
)

type loopInput struct {
	Action string `json:"action" enum:"start status check up down wait resume report close handback"`
	ID     string `json:"id,omitempty"`
	Text   string `json:"text,omitempty" jsonschema:"the goal, question, answer, summary or reason; up: what the new strategy should show"`
	Verify string `json:"verify,omitempty" jsonschema:"start: a command that fails until done"`
	For    string `json:"for,omitempty" jsonschema:"wait: a time, such as 10m"`
}

func onLoop[In any](c *call, op *app.Op[app.Looped[In], *helm.Status], in In, whole bool) error {
	return use(c, op, app.Looped[In]{In: in}, func(c *call, s *helm.Status) { c.block(s.Text(whole)) })
}

func loopTool(c *call, in loopInput) error {
	c.fleeting = true
	switch in.Action {
	case "start":
		return onLoop(c, app.LoopStart, loop.Terms{Goal: in.Text, Verify: []string{in.Verify}}, true)
	case "check":
		return onLoop(c, app.LoopCheck, app.LoopCheckIn{ID: in.ID}, false)
	case "up":
		return onLoop(c, app.LoopMove, helm.Steering{ID: in.ID, Move: in.Action, Expect: in.Text}, false)
	case "down":
		return onLoop(c, app.LoopMove, helm.Steering{ID: in.ID, Move: in.Action, Reason: in.Text}, false)
	case "wait":
		if in.For != "" {
			return onLoop(c, app.LoopWait, helm.Pause{ID: in.ID, For: in.For, Then: in.Text}, false)
		}
		return onLoop(c, app.LoopWait, helm.Pause{ID: in.ID, Human: in.Text}, false)
	case "resume":
		return onLoop(c, app.LoopResume, helm.Resumption{ID: in.ID, Answer: in.Text}, false)
	case "report":
		return onLoop(c, app.LoopReport, helm.Account{ID: in.ID, Summary: in.Text}, false)
	case "close":
		return onLoop(c, app.LoopClose, helm.Closing{ID: in.ID, Summary: in.Text}, false)
	case "handback":
		return onLoop(c, app.LoopClose, helm.Closing{ID: in.ID, Handback: true, Reason: in.Text}, false)
	}
	return use(c, app.LoopStatus, app.ID{ID: in.ID}, func(c *call, s *helm.Status) { c.block(s.Text(true)) })
}
