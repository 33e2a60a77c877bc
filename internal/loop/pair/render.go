package pair

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"steersman/internal/loop"
	"steersman/internal/text"
)

// page is Markdown in which no value can start a line of its own.
type page struct{ text.Sheet }

func (p *page) section(title string) { p.WriteString("\n## " + title + "\n\n") }

func (p *page) field(name, value string) {
	if value != "" {
		p.Line("- **%s:** %s", name, value)
	}
}

func (p *page) head(title, id string, l *loop.Loop) {
	p.Line("# %s: %s", title, l.Contract.Objective)
	p.Line("")
	p.Line("Loop `%s`, revision %d, as of %s. steer writes this from its ledger: it outranks the chat, and editing it changes nothing.", id, l.Revision, when(l.Updated))
}

func when(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") }

// Control is a loop's present truth. It follows from the rows alone.
func Control(id string, l *loop.Loop) string {
	var p page
	c, advice := l.Contract, l.Advise(id, l.Updated)
	p.head("Control", id, l)
	p.section("Where it stands")
	p.field("State", string(l.State))
	p.field("Move", string(advice.Move)+", because "+advice.Reason)
	p.field("Next", advice.Next)
	if l.Waiting() {
		p.field("After the wait", l.Wait.Then)
	}
	if l.Closeout != nil {
		p.field("Next activation", l.Closeout.Next)
	}
	if l.Open() {
		p.field("If it cannot be done", l.WayOut(id))
	}

	p.section("Contract")
	for _, term := range c.Sheet() {
		p.field(term[0], term[1])
	}
	for _, lack := range c.Lacks() {
		p.field("Missing", lack.Field+"; for example: "+lack.Example)
	}

	p.section("Trajectory")
	p.field("Health", l.Health(l.Updated))
	p.field("Checks", fmt.Sprintf("%d, with the gaps %s", l.Course.Checks, Gaps(l)))
	for i, s := range slices.Backward(l.Course.Strategies) {
		name := map[bool]string{true: "Strategy", false: "Earlier strategy"}[i == len(l.Course.Strategies)-1]
		p.field(name, strings.TrimSuffix(fmt.Sprintf("%s, without progress %d of %d times; expects: %s", s.Name, s.Deficient, c.Budget.NoProgressCap(), s.Expects), "; expects: "))
	}
	p.family(l)
	if d := l.Decided; d != nil {
		p.section("Owner's verdict")
		p.field("Status", fmt.Sprintf("%s by %s, on the %s (`steer review %s`)", d.Status, d.Approver, map[bool]string{true: "work", false: "contract"}[d.On == loop.ForVerdict], d.Matter))
		p.field("Rationale", d.Reason)
	}
	p.section("Journal")
	for _, note := range l.Journal {
		p.Line("- %s %s", when(note.At), note.Text)
	}
	return p.String()
}

func (p *page) family(l *loop.Loop) {
	if l.Lease != nil {
		p.section("Lease")
		p.field("Parent", fmt.Sprintf("%s, at revision %d; the report returns to it", l.Lease.Parent, l.Lease.Revision))
		p.field("Lease", fmt.Sprintf("number %d, until %s", l.Lease.Number, when(l.Lease.Expires)))
	}
	if l.Report != nil {
		p.field("Report", l.Report.Status+": "+l.Report.Summary)
		p.field("Quarantined", l.Report.Quarantined)
	}
	if len(l.Children) > 0 {
		p.section("Workers")
	}
	for _, child := range l.Children {
		p.field(child.ID, child.Owner+" may change "+strings.Join(child.Scope, ", "))
	}
}

// Gaps lists the last few, oldest first.
func Gaps(l *loop.Loop) string {
	var gaps []string
	for _, r := range l.Course.Readings {
		gaps = append(gaps, r.Measure())
	}
	return cmp.Or(strings.Join(gaps, " → "), "not measured yet")
}

// Verification is what steer has seen of a loop's work.
func Verification(id string, l *loop.Loop) string {
	var p page
	p.head("Verification", id, l)
	p.section("Result")
	if r := l.Course.Latest(); r == nil {
		p.Line("not_run")
	} else {
		p.field("Result", fmt.Sprintf("%s, gap %s, at %s", r.Result, r.Measure(), when(r.At)))
		p.field("Cause", r.Cause)
		p.field("Failing", strings.Join(r.Failing, ", "))
		p.field("Edits of the verifier, which did not count", strings.Join(r.Ignored, ", "))
		p.field("Holds for", "the tree "+r.Tree+" and no other; any edit makes it stale")
		if r.Evidence != "" {
			p.field("Provenance", fmt.Sprintf("run by steer on a clean export (sandbox: %s); evidence %.16s", r.Sandbox, r.Evidence))
		}
		if r.Log != "" {
			p.field("Output", "`steer check --log "+r.Log+"`")
		}
	}
	p.field("Run it again", "`steer loop check "+id+"`")

	p.section("Criteria")
	for _, c := range l.Criteria(l.Course.Latest()) {
		p.Line("%d. %s: **%s** (%s: %s)", c.ID, c.Text, c.Result, c.Type, c.Method)
	}

	p.section("Verifier")
	p.field("Maker and checker", l.MakerChecker())
	for _, proof := range l.Proofs {
		p.field("Seen to fail", "`"+proof.Command+"` "+proof.How)
	}
	for _, command := range l.Unproven() {
		p.field("Never seen to fail", "`"+command+"`, so its pass does not count yet")
	}
	if l.Origin != nil {
		p.field("Pinned", l.Origin.Pins.String())
	}
	p.field("Not admissible", l.Unfit)
	p.field("Acceptance", l.Acceptance())

	if n := len(l.Course.Readings) - 1; n > 0 {
		p.section("Replaced evidence")
		p.WriteString("| When | Tree | Result | Gap |\n|---|---|---|---|\n")
		for _, r := range slices.Backward(l.Course.Readings[:n]) {
			p.Line("| %s | %.12s | %s | %s |", when(r.At), r.Tree, r.Result, r.Measure())
		}
		p.WriteString("\n`steer loop list --all --json` has every reading.\n")
	}
	return p.String()
}
