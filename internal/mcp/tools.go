package mcp

import (
	"steersman/internal/app"
	"steersman/internal/fault"
	"steersman/internal/ship"
	"steersman/internal/task"
)

// tools lists all that an agent can ask for. Their inputs are types of this
// package, not those of the operations, so that a field such as "unconfined"
// is never offered by accident.
func tools() []tool {
	return []tool{{
		name: "status", commands: []string{"status", "task next"}, readOnly: true, add: does(status),
		about: "What is in flight, what waits for a human, and which task is next.",
	}, {
		name: "tasks", commands: []string{"task list", "task show"}, readOnly: true, add: does(tasks),
		about: "List the tasks in backlog order or, given id, show one with its clauses, criteria and history.",
	}, {
		name: "task_new", commands: []string{"task new"}, add: does(taskNew),
		about: "Write a draft task. You may edit its file; task_audit then makes it ready.",
	}, {
		name: "task_audit", commands: []string{"task audit"}, add: does(taskAudit),
		about: "Check a task's text. A draft that passes becomes ready to implement.",
	}, {
		name: "task_start", commands: []string{"task start"}, add: does(taskStart),
		about: "Claim a ready task before you work on it. Returns your brief.",
	}, {
		name: "check", commands: []string{"check"}, readOnly: true, pace: slowAndRepeatable, add: does(check),
		about: "Run the build, lint and tests that will judge your work, on the files as they are, committed or not. " +
			"Only this run counts as evidence. If it times out, call it again to join the same run.",
	}, {
		name: "task_submit", commands: []string{"task submit"}, pace: slow, add: does(taskSubmit),
		about: "Check the finished work and take it to its next human gate. A failure counts against the task, so pass check first. " +
			"Submit again after any edit.",
	}, {
		name: "task_handback", commands: []string{"task handback"}, add: does(taskHandback),
		about: "Give back a task that you cannot finish honestly. That is a good outcome; weakening tests is not.",
	}, {
		name: "memory", commands: []string{"memory put", "memory view", "memory list", "memory move", "memory delete"}, add: does(remember),
		about: "The project's lasting memory: decisions, facts and lessons, with every version kept. Store no secrets.",
	}, {
		name: "recall", commands: []string{"recall"}, readOnly: true, add: does(recallTool),
		about: "Search past decisions, rejections and lessons by words or meaning.",
	}, {
		name: "loop", commands: []string{"loop start", "loop status", "loop check", "loop move", "loop wait", "loop resume", "loop report", "loop close"},
		pace: slow, add: does(loopTool), about: "Hold a goal that has no task to a verifier. check measures the gap and names your next move; close needs a fresh pass.",
	}, {
		name: "run", commands: []string{"run"}, pace: slow, add: does(runPerk),
		about: "Do operational work (files, git, HTTP, SQL, Docker, SSH) by claiming a reviewed perk, which runs confined.",
	}}
}

func status(c *call, _ struct{}) error { return use(c, app.ReadStatus, app.None{}, showStatus) }

type tasksInput struct {
	ID     string `json:"id,omitempty"`
	Status string `json:"status,omitempty" jsonschema:"such as draft, ready_to_implement or done"`
	Module string `json:"module,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

func tasks(c *call, in tasksInput) error {
	if in.ID != "" {
		return use(c, app.TaskShow, app.ID{ID: in.ID}, showDetails)
	}
	return use(c, app.TaskList, app.TaskFilter{Status: in.Status, Module: in.Module}, func(c *call, b *ship.Board) {
		paged(c, "Tasks", b.Tasks, in.Offset, cardLine)
		showProblems(c, b.Problems)
	})
}

type newInput struct {
	Title     string   `json:"title"`
	Module    string   `json:"module,omitempty" jsonschema:"its folder and backlog section"`
	Class     string   `json:"class,omitempty" enum:"product improvement"`
	Priority  string   `json:"priority,omitempty" enum:"p0 p1 p2 p3" jsonschema:"p0 is most urgent"`
	DependsOn []string `json:"depends_on,omitempty" jsonschema:"task ids"`
	Clauses   []string `json:"clauses,omitempty" jsonschema:"up to five testable statements, such as: Add MUST return the sum."`
	Criteria  []string `json:"criteria,omitempty" jsonschema:"each as 'outcome - test: TestName' or 'outcome - verify: manual step'"`
}

func taskNew(c *call, in newInput) error {
	outline := task.Outline{
		Title: in.Title, Module: in.Module, Class: in.Class, Priority: in.Priority,
		DependsOn: in.DependsOn, Clauses: in.Clauses, Criteria: in.Criteria,
	}
	return use(c, app.TaskNew, outline, func(c *call, t app.NewTask) {
		c.Line("%s is a draft: %s", t.ID, t.Path)
		if len(in.Clauses) == 0 || len(in.Criteria) == 0 {
			c.Line("next: fill in the file, then call task_audit")
		} else {
			c.Line("next: task_audit")
		}
	})
}

type idInput struct {
	ID string `json:"id"`
}

func taskAudit(c *call, in idInput) error { return use(c, app.TaskAudit, app.ID{ID: in.ID}, showAudit) }

func taskStart(c *call, in idInput) error {
	return use(c, app.TaskStart, app.ID{ID: in.ID}, func(c *call, s *ship.Started) {
		c.Line("%s is %s.", s.ID, s.Status)
		c.block("\n" + s.Brief)
		c.block("\nThe tools check, task_submit and task_handback do what those commands do. Give task_submit the review as text: it needs no FILE.")
	})
}

type checkInput struct {
	ID   string `json:"id,omitempty" jsonschema:"the task whose criteria apply; default: the one in flight here"`
	Base string `json:"base,omitempty" jsonschema:"the git revision to compare with; rarely needed"`
}

func check(c *call, in checkInput) error {
	c.fleeting = true // an error is not kept
	return use(c, app.Check, app.CheckInput{CheckOptions: ship.CheckOptions{ID: in.ID, Base: in.Base, Outlive: true}}, showChecked)
}

type submitInput struct {
	ID     string `json:"id"`
	Review string `json:"review,omitempty" jsonschema:"the Markdown tables from your brief, filled in: | Clause | Result | Notes | Tests | and | Case | Expected | Tests |"`
}

func taskSubmit(c *call, in submitInput) error {
	return use(c, app.TaskSubmit, app.SubmitInput{ID: in.ID, Review: in.Review}, showProgress)
}

type handbackInput struct {
	ID     string `json:"id"`
	Reason string `json:"reason" jsonschema:"what is in the way; the next brief carries it"`
	Spec   bool   `json:"spec,omitempty" jsonschema:"the task's text is at fault: send it back to draft"`
}

func taskHandback(c *call, in handbackInput) error {
	return use(c, app.TaskHandback, app.BackInput{ID: in.ID, Reason: in.Reason, Spec: in.Spec}, showCard)
}

type memoryInput struct {
	Action string `json:"action" enum:"list view put move delete"`
	Path   string `json:"path,omitempty" jsonschema:"such as memories/decisions/cache.md; for list, a prefix"`
	Text   string `json:"text,omitempty" jsonschema:"put: the whole new body; delete: the reason"`
	Kind   string `json:"kind,omitempty" jsonschema:"put: such as decision, fact or preference"`
	To     string `json:"to,omitempty" jsonschema:"move: the new path"`
	Offset int    `json:"offset,omitempty"`
}

func remember(c *call, in memoryInput) error {
	switch in.Action {
	case "view":
		return use(c, app.MemoryView, app.MemoryViewIn{MemoryReadIn: app.MemoryReadIn{Path: in.Path}}, func(c *call, m app.Memory) {
			showMemory(c, m, in.Offset)
		})
	case "put":
		if in.Text == "" { // far more likely left out than meant to blank the memory
			return fault.Input("put needs text")
		}
		return use(c, app.MemoryPut, app.MemoryPutIn{Path: in.Path, Body: []byte(in.Text), Kind: in.Kind}, showRow)
	case "move":
		return use(c, app.MemoryMove, app.MemoryMoveIn{From: in.Path, To: in.To}, showRow)
	case "delete":
		return use(c, app.MemoryDelete, app.MemoryDeleteIn{Path: in.Path, Reason: in.Text}, showRow)
	}
	return use(c, app.MemoryList, app.MemoryReadIn{Path: in.Path}, func(c *call, m app.Memories) { showMemories(c, m, in.Offset) })
}
