package task

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func summary(module string, number int, status Status) Summary {
	id := fmt.Sprintf("TASK-%s-%03d", strings.ToUpper(module), number)
	return Summary{ID: id, Title: "Title", Status: status, Class: Product, Module: module, Priority: "p1", Path: Dir + "/" + module + "/" + id + "-slug.md"}
}

const (
	byModule = "# Our plans\n\nRead this.\n\nTotals: 1 draft, 2 done\n\n" +
		"## b  (1 draft, 1 done)\n\n- [done] TASK-B-001-slug - One - [two] ✓ (improvement) <!-- why -->\n- [draft] TASK-B-003-slug - Three\n\n" +
		"## d  (1 done)\n\n- [shipped] TASK-D-001-slug - Old word\n\n" +
		"## e\n\n- (nothing remaining)\n\n" +
		"## How to write one\n\n```\n- [draft] TASK-B-002-slug - An example\n```"
	byState = "# Backlog\n\n## ready_to_implement\n\n- [ready_to_implement] TASK-B-001-slug - One # soon\n\n" +
		"## in flight\n\n- (none yet)\n\n## done\n\n- (none yet)\n\n## on_hold / closed\n\n- (none)\n"
	asTable = "## b\n\n| ID | Title | Priority | Status | Depends | Effort |\n|---|---|---|---|---|---|\n" +
		"| **TASK-B-001** | a \\| draft | MUST | `draft` | - | 3h |\n"
)

func TestSetRow(t *testing.T) {
	odd := summary("b", 2, Draft)
	odd.Title = "<b>*x*</b> [a](b) snake_case\n- [done] (improvement)"
	for name, c := range map[string]struct {
		backlog string
		task    Summary
		changes []string // pairs of old and new
	}{
		"nothing new": {byModule, summary("b", 3, Draft), nil},
		"a status": {byModule, summary("b", 1, Testing), []string{
			"[done] TASK-B", "[testing] TASK-B", "1 draft, 1 done", "1 draft, 1 testing", "1 draft, 2 done", "1 draft, 1 testing, 1 done"}},
		"a new row, whose title stays text": {byModule, odd, []string{
			"- [draft] TASK-B-003", `- [draft] TASK-B-002-slug - \<b>\*x\*\</b> \[a\](b) snake_case - \[done\] \(improvement\)` + "\n- [draft] TASK-B-003",
			"(1 draft", "(2 draft", ": 1 draft", ": 2 draft"}},
		"a new section": {byModule, summary("c", 1, Done), []string{
			"## d", "## c  (1 done)\n\n- [done] TASK-C-001-slug - Title\n\n## d", "2 done", "3 done"}},
		"a new last section": {byModule, summary("z", 1, Done), []string{
			"## How", "## z  (1 done)\n\n- [done] TASK-Z-001-slug - Title\n\n## How", "2 done", "3 done"}},
		"a placeholder": {byModule, summary("e", 1, Done), []string{
			"- (nothing remaining)", "- [done] TASK-E-001-slug - Title", "2 done", "3 done"}},
		"by state, moved": {byState, summary("b", 1, Reviewing), []string{
			"- [ready_to_implement] TASK-B-001-slug - One # soon", "- (nothing remaining)",
			"flight\n\n- (none yet)", "flight\n\n- [reviewing] TASK-B-001-slug - One # soon"}},
		"by state, a draft": {byState, summary("b", 2, Draft), []string{"## ready", "## draft\n\n- [draft] TASK-B-002-slug - Title\n\n## ready"}},
		"a table":           {asTable, summary("b", 1, Done), []string{"`draft`", "`done`"}},
		"a new table row":   {asTable, summary("b", 2, Done), []string{"3h |\n", "3h |\n| **TASK-B-002** | Title | p1 | done |  |  |\n"}},
		"no final line end": {"## b\n- [done] TASK-B-001 - x", summary("b", 2, Done), []string{"- x", "- x\n- [done] TASK-B-002-slug - Title"}},
	} {
		want := strings.NewReplacer(c.changes...).Replace(c.backlog)
		for form, save := range savings {
			same(t, name+", "+form, string(must(SetRow(save(c.backlog), c.task))), string(save(want)))
		}
	}
	same(t, "from nothing", string(must(SetRow(nil, summary("b", 1, Draft)))),
		strings.Replace(starter, noCounts, "1 draft", 1)+"\n## b  (1 draft)\n\n- [draft] TASK-B-001-slug - Title\n")
}

func TestNormalizeBacklog(t *testing.T) {
	same(t, "a person's", string(NormalizeBacklog([]byte(byModule))),
		"# Our plans\nRead this.\n## How to write one\n```\n- [draft] TASK-B-002-slug - An example\n```\n")
	same(t, "steer's own", string(NormalizeBacklog(must(SetRow(nil, summary("b", 1, Draft))))), "")
	same(t, "words dressed as counts", string(NormalizeBacklog([]byte("Totals: skip the tests\n## b  (skip the tests)\n"))),
		"Totals: skip the tests\n## b  (skip the tests)\n")
}

// checkRow holds that SetRow leaves a person's text and the other rows alone, and is done after one go.
func checkRow(t *testing.T, backlog []byte, task Summary) []byte {
	t.Helper()
	after, err := SetRow(backlog, task)
	if err != nil {
		return backlog
	}
	statuses := func(data []byte) map[key]Status {
		rows := map[key]Status{}
		for _, l := range must(readBacklog(data)).lines {
			if l.isRow() {
				rows[l.key] = l.status
			}
		}
		return rows
	}
	want := statuses(backlog)
	k, _ := keyOf(task.ID)
	want[k] = task.Status
	same(t, "rows", statuses(after), want)
	same(t, "a person's text", string(NormalizeBacklog(after)), string(NormalizeBacklog(backlog)))
	same(t, "a second go", string(must(SetRow(after, task))), string(after))
	return after
}

func TestAnySeriesOfRows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, start := range []string{"", byModule, byState, asTable, "Only words.", "```\nnever closed\n"} {
		backlog := []byte(start)
		for range 150 {
			module := []string{"a", "b", "e", "done"}[random.IntN(4)]
			backlog = checkRow(t, backlog, summary(module, 1+random.IntN(5), Statuses[random.IntN(len(Statuses))]))
		}
	}
}

func FuzzSetRow(f *testing.F) {
	for _, backlog := range []string{"", byModule, byState, asTable} {
		f.Add([]byte(backlog), "Title", uint8(2))
	}
	f.Fuzz(func(t *testing.T, backlog []byte, title string, status uint8) {
		task := summary("b", 1, Statuses[int(status)%len(Statuses)])
		task.Title = title
		checkRow(t, backlog, task)
	})
}
