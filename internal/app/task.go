package app

import (
	"context"
	"slices"
	"strings"

	"steersman/internal/ship"
	"steersman/internal/task"
)

// ID names a task.
type ID struct {
	ID string `json:"id"`
}

// TaskFilter narrows a list. An empty field lets all through.
type TaskFilter struct {
	Status string `json:"status"`
	Module string `json:"module"`
}

// TaskList returns the tasks in the backlog's order.
var TaskList = offer(anyAgent, onProject("task list", Anyone, func(ctx context.Context, p *ship.Project, in TaskFilter) (*ship.Board, error) {
	status, err := task.ParseStatus(in.Status)
	if err != nil && in.Status != "" {
		return nil, err
	}
	b, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	b.Tasks = slices.DeleteFunc(b.Tasks, func(c ship.Card) bool {
		return in.Status != "" && c.Status != status || in.Module != "" && !strings.EqualFold(c.Module, in.Module)
	})
	return b, nil
}))

// TaskShow returns one task with its history.
var TaskShow = offer(anyAgent, onProject("task show", Anyone, func(ctx context.Context, p *ship.Project, in ID) (*ship.Details, error) {
	return p.Show(ctx, in.ID)
}))

// TaskNext returns the task that ship would start.
var TaskNext = offer(anyAgent, onProject("task next", Anyone, func(ctx context.Context, p *ship.Project, _ None) (ship.Card, error) {
	return p.Next(ctx)
}))

// TaskAudit judges a task's text, and readies a draft that passes.
var TaskAudit = offer(byHand, onProject("task audit", Anyone, func(ctx context.Context, p *ship.Project, in ID) (*ship.Audited, error) {
	return p.Audit(ctx, in.ID)
}))

// TaskStart begins work by hand.
var TaskStart = offer(byHand, onProject("task start", Anyone, func(ctx context.Context, p *ship.Project, in ID) (*ship.Started, error) {
	return p.Start(ctx, in.ID)
}))

// SubmitInput is work done by hand.
type SubmitInput struct {
	Confinement
	ID     string `json:"id"`
	Base   string `json:"base"`
	Review string `json:"review"` // the clause review and edge-case matrix, in Markdown
}

// TaskSubmit checks it, and takes it to its next gate.
var TaskSubmit = offer(anyAgent, onProject("task submit", Anyone, func(ctx context.Context, p *ship.Project, in SubmitInput) (*ship.Progress, error) {
	return p.Submit(ctx, in.ID, in.Base, []byte(in.Review))
}))

// BackInput sends a task back.
type BackInput struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	Spec   bool   `json:"spec"` // its text is at fault, so it goes to draft
}

// TaskHandback is the agent's honest way out.
var TaskHandback = offer(anyAgent, onProject("task handback", Anyone, func(ctx context.Context, p *ship.Project, in BackInput) (ship.Card, error) {
	return p.Handback(ctx, in.ID, in.Reason, in.Spec)
}))

// SetInput is an override.
type SetInput struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Reason string `json:"reason"`
}

// TaskSet signs it.
var TaskSet = onProject("task set", Human, func(ctx context.Context, p *ship.Project, in SetInput) (*ship.Progress, error) {
	return p.Set(ctx, in.ID, in.Status, in.Reason)
})
