package ship

import (
	"context"
	"strings"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"steersman/internal/evidence"
	"steersman/internal/learn"
	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// lookBack is how many of the log's rows Setbacks reads at most.
const lookBack = 5000

// School returns the project's learned rules.
func (p *Project) School() learn.School {
	return learn.School{Box: matter.Box{Ledger: p.Ledger, Policy: p.Policy}, Repo: p.Repo, Actor: p.Actor, Now: time.Now()}
}

// Setbacks returns the failed checks and the rejections after a seq, and the last seq that it read.
func (p *Project) Setbacks(ctx context.Context, after uint64) (all []learn.Setback, upTo uint64, err error) {
	head, err := p.Ledger.Head(ctx, ledger.Latest)
	if err != nil {
		return nil, 0, err
	}
	var rows []ledger.Row
	for row, err := range p.Ledger.Scan(ctx, streamPrefix, max(after, head.Size-min(head.Size, lookBack))) {
		if err != nil {
			return nil, 0, err
		}
		if upTo = row.Seq; row.Op == opChecked || row.Op == verdict.Op {
			rows = append(rows, row)
		}
	}
	for _, row := range rows {
		reason, failed := p.failure(row)
		if !failed {
			continue
		}
		s, err := p.setback(ctx, row, reason)
		if err != nil {
			return nil, 0, err
		}
		all = append(all, s)
	}
	return all, upTo, nil
}

// failure reports whether row is a failed check, or a rejection with its reason.
func (p *Project) failure(row ledger.Row) (reason string, failed bool) {
	n := readNote(row)
	if n == nil || n.Verdict == nil {
		return "", n != nil && n.Steer.Result == evidence.Fail
	}
	if s, _ := n.Verdict.Read(); s.Decision != verdict.Rejected {
		return "", false
	}
	s, err := p.check(*n.Verdict)
	return s.Reason, err == nil
}

func (p *Project) setback(ctx context.Context, row ledger.Row, reason string) (s learn.Setback, err error) {
	s = learn.Setback{Task: streamID(row.Path), Reason: reason}
	for row.Op != opChecked {
		if row, err = p.Ledger.Last(ctx, stream(s.Task), row.Seq-1); err != nil || row.Seq == 0 {
			return s, err
		}
	}
	e, err := body[evidence.Evidence](ctx, p.Ledger, row)
	if unreadable(err) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	if s.Findings = e.Findings; reason == "" {
		return s, nil
	}
	o, err := p.Objects(ctx)
	if err != nil || !o.Has(ctx, e.Tree) || !o.Has(ctx, e.Base) {
		return s, err
	}
	patch, err := o.Patch(ctx, e.Base, e.Tree, 0)
	if err != nil {
		return s, err
	}
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	s.Added = map[string][]string{}
	for _, f := range files {
		var added []string
		for _, fragment := range f.TextFragments {
			for _, l := range fragment.Lines {
				if l.Op == gitdiff.OpAdd {
					added = append(added, strings.TrimSpace(l.Line))
				}
			}
		}
		if f.IsDelete {
			f.NewName = f.OldName
		}
		s.Added[f.NewName] = added
	}
	return s, err
}

// Lessons tells an agent the learned rules. It is "" if there are none, or if
// they cannot be read, which the check then reports.
func (p *Project) Lessons(ctx context.Context) string {
	rules, _ := p.School().InForce(ctx)
	var s strings.Builder
	for _, r := range rules {
		s.WriteString("- " + text.Line(learn.Lesson(r)) + "\n")
	}
	if s.Len() == 0 {
		return ""
	}
	return "This repository has learned these rules:\n" + s.String()
}
