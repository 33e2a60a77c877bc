package ship

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/home"
	"steersman/internal/ledger"
	"steersman/internal/receipt"
	"steersman/internal/task"
)

// routeBackLimit is the count at which a human decides whether to try again.
const routeBackLimit = 3

// Card is a task as it really stands.
type Card struct {
	ID              string      `json:"id"`
	Title           string      `json:"title"`
	Status          task.Status `json:"status"`
	Class           string      `json:"class"`
	Module          string      `json:"module"`
	Path            string      `json:"path"`
	RoutedBackCount int         `json:"routed_back_count"`
	Unbacked        bool        `json:"unbacked"` // its file claims a gate that no valid verdict passed
	DependsOn       []string    `json:"depends_on"`
	NeedsDecision   bool        `json:"needs_decision,omitempty"`
	Note            string      `json:"note,omitempty"`

	settled bool // done, backed, and in this checkout
}

// backing is what a task's receipt says of the status in its file.
type backing struct {
	Lacks  string      `json:"l,omitempty"` // why it is not backed
	Latest int64       `json:"t,omitempty"` // when its last valid verdict was signed
	Held   task.Status `json:"h,omitempty"` // where a human has put it
}

// resolve joins what a task's file, its rows and its receipt say.
func resolve(t task.Summary, m mark, b backing, history bool) Card {
	c := Card{
		ID: t.ID, Title: t.Title, Status: t.Status, Class: t.Class, Module: t.Module, Path: t.Path,
		RoutedBackCount: max(t.RoutedBackCount, m.RoutedBack), DependsOn: append([]string{}, t.DependsOn...),
	}
	if b.Lacks == "" && m.Signed > b.Latest && !m.Status.PastGate() {
		b.Lacks = fmt.Sprintf("a later verdict, which its receipt lacks, made it %s", m.Status)
	}
	if b.Held != "" {
		c.Status = b.Held
	}
	if history = history && m.Status == "" && t.ReceiptStamp == ""; t.Status.PastGate() && !history && b.Lacks != "" {
		c.Unbacked, c.Note = true, fmt.Sprintf("its file says %s, but %s", t.Status, b.Lacks)
	}
	// A verdict that came in through git can be newer than this store's rows.
	// Otherwise the rows know better of work in flight and of what a human set.
	open := m.Status == task.Draft || m.Status == task.ReadyToImplement
	if m.Status != "" && b.Latest <= m.Since && (!open || t.Status.InFlight()) {
		c.Status = m.Status
	}
	if c.Status != t.Status && !c.Status.InFlight() && !c.Unbacked {
		c.Note = fmt.Sprintf("its file in this checkout still says %s", t.Status)
	}
	c.settled = c.Status == task.Done && t.Status == task.Done && !c.Unbacked
	if c.Status == task.ReadyToImplement && c.RoutedBackCount >= routeBackLimit && m.Decided < c.RoutedBackCount {
		c.NeedsDecision = true
		c.Note = fmt.Sprintf("routed back %d times; a human decides whether to try again", c.RoutedBackCount)
	}
	return c
}

// receiptOf weighs the receipt beside a task.
func (p *Project) receiptOf(repo *git.Repo, t task.Summary) receipt.Standing {
	data, err := readIn(repo, task.ReceiptPath(t.Path))
	if err != nil {
		return receipt.Standing{Invalid: err}
	}
	r, err := receipt.Parse(data)
	if err != nil {
		return receipt.Standing{Invalid: err}
	}
	return receipt.Weigh(t.ID, r.Verdicts, p.check, r.Demand(p.Policy.Chain, 0, t.Module))
}

func (p *Project) backing(repo *git.Repo, t task.Summary) (b backing) {
	var standing receipt.Standing
	if t.ReceiptStamp != "" {
		standing = p.receiptOf(repo, t)
	}
	if b.Held = standing.Held(); !standing.Latest.IsZero() {
		b.Latest = standing.Latest.UnixNano()
	}
	if _, err := standing.Backs(t.Status, t.Digest); err != nil {
		b.Lacks = err.Error()
	}
	if t.ReceiptStamp == "" && t.Status.PastGate() {
		b.Lacks += ": there is no " + task.ReceiptPath(t.Path)
	}
	return b
}

// isHistory reports whether a task was past its gates before steer came.
func (p *Project) isHistory(id string) bool {
	return !p.Policy.Adopted || slices.Contains(p.Policy.History, id)
}

// Board is every task of the checkout, in the backlog's order.
type Board struct {
	Tasks    []Card         `json:"tasks"`
	Problems []task.Problem `json:"problems"`

	marks map[string]*mark
}

// Board reads it.
func (p *Project) Board(ctx context.Context) (*Board, error) {
	summaries, problems, err := p.tasks(p.Repo).List()
	if err != nil {
		return nil, err
	}
	b := &Board{Tasks: make([]Card, len(summaries)), Problems: append([]task.Problem{}, problems...)}
	if b.marks, err = p.marks(ctx); err != nil {
		return nil, err
	}
	history := make(map[string]bool, len(p.Policy.History))
	for _, id := range p.Policy.History {
		history[id] = true
	}
	backings := p.backings(summaries)
	for i, t := range summaries {
		var m mark
		if found := b.marks[stream(t.ID)]; found != nil {
			m = *found
		}
		b.Tasks[i] = resolve(t, m, backings[i], !p.Policy.Adopted || history[t.ID])
	}
	return b, nil
}

func (p *Project) marks(ctx context.Context) (map[string]*mark, error) {
	if p.Ledger == nil {
		return nil, nil
	}
	return ledger.Fold(ctx, p.Ledger, "task-marks@2", streamPrefix, reduceMark)
}

// backings weighs every receipt, and checks signatures only where a receipt, a
// task or the policy has changed. Nothing but a list rests on its cache.
func (p *Project) backings(summaries []task.Summary) []backing {
	file := filepath.Join(home.Cache(), "receipts", fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(p.Repo.Root))))
	var known map[string]backing
	if slices.ContainsFunc(summaries, func(t task.Summary) bool { return t.ReceiptStamp != "" }) {
		data, _ := os.ReadFile(file)
		_ = json.Unmarshal(data, &known) // what a cache lacks is worked out again
	}
	backings, kept, fresh := make([]backing, len(summaries)), map[string]backing{}, false
	policy := p.Policy.Digest()
	for i, t := range summaries {
		if t.ReceiptStamp == "" {
			backings[i] = p.backing(p.Repo, t)
			continue
		}
		key := fmt.Sprintf("%.12x", sha256.Sum256([]byte(t.ID+t.ReceiptStamp+t.Digest+string(t.Status)+policy)))
		b, ok := known[key]
		if !ok {
			b, fresh = p.backing(p.Repo, t), true
		}
		backings[i], kept[key] = b, b
	}
	if fresh {
		data, _ := json.Marshal(kept) // holds only strings and numbers
		_ = disk.WriteCache(file, data)
	}
	return backings
}

// ready returns the tasks that can be started, in order.
func (b *Board) ready() []Card {
	settled := map[string]bool{}
	for _, c := range b.Tasks {
		if c.settled {
			settled[c.ID] = true
		}
	}
	var ready []Card
	for _, c := range b.Tasks {
		if c.Status == task.ReadyToImplement && !c.NeedsDecision && !c.Unbacked &&
			!slices.ContainsFunc(c.DependsOn, func(id string) bool { return !settled[id] }) {
			ready = append(ready, c)
		}
	}
	return ready
}

// flying returns the ids of the tasks with an open flight, oldest first.
func (b *Board) flying() []string {
	var paths []string
	for path, m := range b.marks {
		if m.Flying {
			paths = append(paths, path)
		}
	}
	slices.SortFunc(paths, func(x, y string) int { return int(b.marks[x].Since - b.marks[y].Since) })
	for i, path := range paths {
		paths[i] = streamID(path)
	}
	return paths
}

// Next returns the first task that is ready and whose dependencies are done.
func (p *Project) Next(ctx context.Context) (Card, error) {
	b, err := p.Board(ctx)
	if err != nil {
		return Card{}, err
	}
	if ready := b.ready(); len(ready) > 0 {
		return ready[0], nil
	}
	return Card{}, fault.Refuse("no task is ready: %s", b.idle()).Next("steer task list")
}

// idle says why no task is ready.
func (b *Board) idle() string {
	counts := map[string]int{}
	for _, c := range b.Tasks {
		switch {
		case c.NeedsDecision:
			counts["waiting for a human's decision"]++
		case c.Unbacked:
			counts["unbacked"]++
		case c.Status == task.ReadyToImplement:
			counts["waiting on dependencies"]++
		case c.Status == task.Draft:
			counts["in draft (`steer task audit ID` readies one)"]++
		case c.Status.InFlight():
			counts["in flight"]++
		}
	}
	if len(b.Problems) > 0 {
		counts["unreadable"] = len(b.Problems)
	}
	var parts []string
	for what, n := range counts {
		parts = append(parts, fmt.Sprintf("%d %s", n, what))
	}
	if slices.Sort(parts); len(parts) == 0 {
		return "the backlog holds no open task"
	}
	return strings.Join(parts, ", ")
}
