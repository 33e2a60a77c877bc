package ship

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"steersman/internal/memory"
	"steersman/internal/recall"
	"steersman/internal/task"
)

// How long an agent's start waits for the index. What is indexed by then is kept for the next.
const (
	briefPatience   = time.Minute
	arrivalPatience = 2 * time.Second
)

// remembered returns what the store has learned that bears on a task, for the
// agent called reader, or "". It asks no endpoint, and no work waits on its success.
func (p *Project) remembered(ctx context.Context, t *task.Task, reader string, told []string, patience time.Duration) string {
	work := []string{t.Title}
	for _, c := range t.Clauses {
		work = append(work, c.Text)
	}
	for _, c := range t.Criteria {
		outcome, _, _ := strings.Cut(c.Text, " - test:")
		work = append(work, outcome)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	searcher := recall.Searcher{Ledger: p.Ledger, Reader: memory.Reader{Name: reader, Tenant: os.Getenv("STEER_TENANT")}, Open: recall.Open, Now: time.Now(), Settings: recall.Usual()}
	briefing, err := searcher.Briefing(ctx, t.ID, strings.Join(append(work, t.Files...), "\n"), told)
	if err != nil {
		fmt.Fprintf(p.Remarks, "nothing was recalled for %s: %v\n", t.ID, err)
	}
	return briefing
}

// recalled is the part of the brief that comes from memory, or "".
func (d *docket) recalled(ctx context.Context, shipped bool) string {
	reader := d.Actor
	if shipped {
		reader = "agent" // as its own calls are named
	}
	reasons := d.rec.reasons[max(0, len(d.rec.reasons)-routeBackLimit):]
	if briefing := d.remembered(ctx, d.task, reader, reasons, briefPatience); briefing != "" {
		return "\n## From memory\n\n" + briefing
	}
	return ""
}

// recalledOnArrival is the section of Arrival that comes from memory, if there is one.
func (d *docket) recalledOnArrival(ctx context.Context) []string {
	if briefing := d.remembered(ctx, d.task, d.Actor, d.rec.reasons[max(0, len(d.rec.reasons)-1):], arrivalPatience); briefing != "" {
		return []string{briefing}
	}
	return nil
}
