package ship

import (
	"context"
	"fmt"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/loop"
	"steersman/internal/task"
	"steersman/internal/text"
)

// briefing is what a brief needs beyond the task and its rows.
type briefing struct {
	shipped  bool
	last     *evidence.Evidence // of the attempt before, whose work is in the checkout
	previous string             // a patch of earlier work that is not
	recalled string             // a section from memory
}

// brief tells an agent what to do, and what went wrong before.
func (d *docket) brief(ctx context.Context, b briefing) string {
	var s strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&s, format+"\n", args...) }
	say("# %s: %s\n", d.id, text.Line(d.task.Title))
	say("Implement the task below in this checkout. Each acceptance criterion needs the test that it names.")
	say("`steer check %s` runs the checks that will judge your work; only its own run counts.", d.id)
	if b.shipped {
		say("Your exit submits the work. You need not commit.")
	} else {
		say("When you have finished, run `steer task submit %s --review FILE`.", d.id)
	}
	say("A human then decides at two gates. Do not edit the task, its status, its receipt or steer.yaml.")
	say("If you cannot do it honestly, say so: `steer task handback %s --reason \"…\"`. That is a good outcome.", d.id)

	if lessons := d.Lessons(ctx); lessons != "" {
		s.WriteString("\n" + lessons)
	}
	if n := len(d.rec.reasons); n > 0 {
		say("\n## Why it came back\n")
		for _, reason := range d.rec.reasons[max(0, n-routeBackLimit):] {
			say("- %s", strings.ReplaceAll(text.Escape(reason), "\n", "\n  - ")) // further lines are comments on the diff
		}
	}
	if b.last != nil {
		say("\n## The last attempt was refused\n\nIts work is in the checkout. Failures in a row: %d of %d.\n", d.loop.Failures, failureLimit)
		if b.last.Result != evidence.Pass {
			say("%s", b.last.Summary())
		}
		for _, problem := range d.rec.problems {
			say("- In your review: %s", problem)
		}
		if advice := d.loop.Advise(d.id, time.Now()); advice.Move == loop.Down || advice.Move == loop.Up {
			say("\nThe governor says %s: %s.\nnext: %s", advice.Move, text.Line(advice.Reason), advice.Next)
		}
	}
	if b.previous != "" {
		say("\n## Earlier work\n\nAn earlier attempt is not in this checkout. Take what is good from its patch:\n\n    %s", b.previous)
	}

	s.WriteString(b.recalled + b.methods())
	say("\n## The task (%s)\n", d.task.Path)
	if b.shipped {
		say("%s", strings.TrimSpace(d.task.Text))
	} else {
		say("Read that file.")
	}
	say("\n## Your review\n")
	if b.shipped {
		say("Fill in these tables, and write them to the file that $STEER_REVIEW names.")
	} else {
		say("Fill in these tables, and save them as FILE, outside the checkout.")
	}
	say("A review that skips a clause, or names a test that does not exist, is refused.\n\n%s", strings.TrimSpace(task.ReviewTemplate(d.task)))
	return s.String()
}
