package ship

import (
	"context"
	"fmt"
	"strings"

	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/receipt"
	"steersman/internal/verdict"
)

// WaiveOptions says which findings to waive.
type WaiveOptions struct {
	Finding string `json:"finding"` // an id such as F04, for all of its kind, or one finding's key
	ID      string `json:"id"`
	Base    string `json:"base"`
	Reason  string `json:"reason"`
}

// Waived lists the findings that no longer refuse one change.
type Waived struct {
	Findings []evidence.Finding `json:"findings"`
	Task     string             `json:"task,omitempty"`
	Next     string             `json:"next"`
}

// Waive signs that some findings do not stand against a change. Any edit of the change ends that.
func (p *Project) Waive(ctx context.Context, opts WaiveOptions) (*Waived, error) {
	if err := needReason(opts.Reason); err != nil {
		return nil, err
	}
	found, d, err := p.refused(ctx, opts)
	if err != nil {
		return nil, err
	}
	out := &Waived{Task: found.Task}
	var shown sheet
	for _, f := range found.Refusals() {
		if strings.EqualFold(f.ID, opts.Finding) || strings.EqualFold(f.Key, opts.Finding) {
			out.Findings = append(out.Findings, f)
			shown.Line("Waiving %s: %s", f.Key, f.Message)
		}
	}
	if len(out.Findings) == 0 {
		return nil, fault.Input("no finding %q refuses this change", opts.Finding).Next("%s", strings.TrimSpace("steer check "+found.Task))
	}
	change, err := found.change()
	if err != nil {
		return nil, err
	}
	o, err := p.Objects(ctx)
	if err != nil {
		return nil, err
	}
	patch, err := o.Patch(ctx, change.Base, change.Tree, 3)
	if err != nil {
		return nil, err
	}
	signer, err := p.unlock(patch + "\n" + shown.String())
	if err != nil {
		return nil, err
	}
	var verdicts []verdict.Verdict
	for _, f := range out.Findings {
		v, err := signer.Sign(verdict.Statement{
			Kind: verdict.Waiver, Repository: p.Policy.Repository, Evidence: found.Digest(), Decision: verdict.Approved, Reason: opts.Reason,
			Subject: verdict.Subject{
				receipt.KeyTask: found.Task, receipt.KeyPolicy: p.Policy.Digest(), receipt.KeyFinding: f.Key,
				receipt.KeyBase: change.Base, receipt.KeyTree: change.Tree, receipt.KeyChange: change.Digest(),
			},
		})
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, v)
	}
	if d == nil {
		return out, p.keepLoose(ctx, out, verdicts, change)
	}
	return out, d.transact(ctx, func() error {
		out.Next = d.onward()
		for _, v := range verdicts {
			s, _ := v.Read() // it was just signed
			lacks := d.quorums(change.Files).Lacks(append(d.weigh(d.rec.verdicts, change.Files).Partial(s), v))
			if d.noteVerdict(signed{Verdict: v}, d.card.Status, detail{Partial: lacks != ""}); lacks != "" {
				out.Next = "it holds once others have run the same command: " + lacks
			}
		}
		return nil
	})
}

// refused returns the check whose findings are to be waived, and its task if it has one.
func (p *Project) refused(ctx context.Context, opts WaiveOptions) (*Checked, *docket, error) {
	checkOpts := CheckOptions{ID: opts.ID, Base: opts.Base}
	id, err := p.taskAtHand(ctx, checkOpts)
	if err != nil || id == "" {
		found, checkErr := p.Check(ctx, checkOpts)
		return found, nil, checkErr
	}
	d, err := p.openToChange(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if !d.rec.flight.Shipped && !d.elsewhere() || d.rec.evidence.Seq == 0 {
		found, err := p.Check(ctx, checkOpts)
		return found, d, err
	}
	// A shipped agent's last work is on record, also after the task came back.
	w, err := body[work](ctx, d.Ledger, d.rec.work)
	if err != nil {
		return nil, nil, err
	}
	if _, err := d.receive(ctx, w); err != nil {
		return nil, nil, err
	}
	found, err := body[evidence.Evidence](ctx, d.Ledger, d.rec.evidence)
	if err != nil {
		return nil, nil, err
	}
	return &Checked{Evidence: found.Waive(d.waived(w)), Task: d.id, change: func() (receipt.Change, error) { return w.Change, nil }}, d, nil
}

// keepLoose stores waivers that belong to no task in a receipt of their own.
func (p *Project) keepLoose(ctx context.Context, out *Waived, verdicts []verdict.Verdict, change receipt.Change) error {
	if p.Ledger != nil {
		for _, v := range verdicts {
			entry := v.Record(fmt.Sprintf("change %.12s", change.Digest()), "refused", "waived").Entry("meta/waivers/" + change.Digest() + ".json")
			if _, err := p.Ledger.Append(ctx, nil, entry); err != nil {
				return err
			}
		}
	}
	path := fmt.Sprintf("%s/%.12s.receipt.json", receipt.WaiverDir, change.Digest())
	existing, err := readIn(p.Repo, path)
	if err != nil {
		return err
	}
	data := receipt.Extend(existing, "", verdicts, change)
	out.Next = "commit " + path + " with the change"
	if r, err := receipt.Parse(data); err == nil {
		if short := receipt.Weigh("", r.Verdicts, p.checkCurrent, r.Demand(p.Policy.Chain, len(p.Policy.Chain)-1)).Short; short != nil {
			out.Next += "; it holds once others have run the same command: " + short.Error()
		}
	}
	return writeIn(p.Repo, path, data)
}
