package e2e

import (
	"regexp"
	"testing"
)

func TestWhatWasPastedIsReadOrItsFaultNamed(t *testing.T) {
	long(t)
	t.Parallel()
	w := newRepo(t, map[string]string{"calc.py": "a = 1\n"})
	w.steer("install").exits(0)
	for source, cause := range map[string]string{"checks:\n\u00a0\u00a0test: make\n": "no-break space", "```yaml\nchecks: {}\n```\n": "Markdown fence"} {
		w.write("steer.yaml", source)
		w.steer("status").exits(2).says("steer.yaml", cause)
	}
	w.write("steer.yaml", "checks: {test: sh\u00a0test.sh}\n")
	w.commit("Paste a command")
	w.steer("check").exits(1).says("no-break space")
	w.steer("loop", "start", "a goal", "--verify", "sh\u00a0test.sh").says("no-break space")

	ingest := func(line string) result {
		w.write("../in.jsonl", line)
		return w.steer("memory", "ingest", "../in.jsonl")
	}
	ingest("").exits(0).says("is empty")
	ingest(`{"path": "a.md", "text": "padded\u0000"}`).exits(2).says("line 1", "NUL")
	ingest(`{"path": "a.md", "text": "a", "time": "03/04/2024"}`).exits(2).says("one way only")
	ingest(`{"path": "a.md", "text": "a", "time": "16/03/2024"}`).exits(0)
	w.steer("memory", "log", "--json").says(`"event_ts_ns":1710547200000000000`)

	w.write("../a.yaml", regexp.MustCompile(`until: .*`).ReplaceAllString(w.steer("automation", "template").stdout, "until: 25 March 2199"))
	w.steer("automation", "add", "../a.yaml", "--json").exits(3).says("2199-03-25")
}

func TestACoverageReportThatCannotBeReadIsFlagged(t *testing.T) {
	long(t)
	t.Parallel()
	w := newRepo(t, map[string]string{"calc.py": "a = 1\n", "steer.yaml": "checks:\n  test: printf '1..1\\rok 1\\r'; echo 87% >$STEER_COVERAGE\n"})
	w.write("calc.py", "a = 2\n")
	w.steer("check").exits(0).says("1 passed", "flag F18", "the coverage report cannot be read")
}
