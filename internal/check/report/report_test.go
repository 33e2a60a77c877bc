package report

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func show(r Report) string {
	var lines []string
	for _, t := range r.Results {
		lines = append(lines, fmt.Sprintf("%s %s|%s|%s", t.Status, t.Suite, t.Name, t.Case))
	}
	if r.Cut != "" {
		lines = append(lines, "cut")
	}
	return strings.Join(lines, "; ")
}

func events(s string) Report {
	r, _ := Events([]byte(s))
	return r
}

var samples = []struct {
	name        string
	read        func(string) Report
	input, want string
}{
	{"TAP with directives and details", TAP, "TAP version 14\r\n1..4\r\nok 1 - a \\# b\r\nnot ok 2 c\r\n  ---\r\n  message: |\r\n    ok 9 - quoted\r\n  ...\r\nok 3 # SKIP no network\r\nnot ok 4 - d # todo later\r\n",
		"pass |a # b|; fail |c|; skip |test 3|; skip |d|"},
	{"TAP subtests", TAP, "# Subtest: p\n    ok 1 - x\n    not ok 2 - y\n    1..2\nnot ok 1 - p\n1..1\n", "pass |p| > x; fail |p| > y; fail |p|"},
	{"TAP with CR for line ends", TAP, "1..2\rok 1 - a\rnot ok 2 - b\r", "pass |a|; fail |b|"},
	{"TAP with no-break spaces", TAP, strings.ReplaceAll("1..2\n    ok 1 - x\nnot ok 1 - a b\nok 2 - c # SKIP later\n", " ", "\u00a0"), "pass |a b| > x; fail |a b|; skip |c|"},
	{"TAP streams in a row", TAP, "1..1\nok 1 - a\nokay then\n1..1\nok 1 - b\n", "pass |a|; pass |b|"},
	{"TAP short of its plan", TAP, "1..2\nok 1 - a\n", "pass |a|; cut"},
	{"TAP with no plan", TAP, "ok 1 - a\n", "pass |a|; cut"},
	{"TAP that bails out", TAP, "1..1\nok 1 - a\nBail out! no database\n", "pass |a|; cut"},
	{"JUnit", JUnit, `<?xml version="1.0"?><testsuites><testsuite name="s"><testsuite name="inner"><testcase name="n"/></testsuite>
		<testcase classname="a.B" name="adds(int)[1]"/><testcase classname="a.B" name="f()"><failure message="no"/></testcase>
		<testcase classname="a.B" name="e"><error/></testcase><testcase classname="a.B" name="with (spaces)"><skipped/></testcase><testcase name="off" status="notrun"/></testsuite></testsuites>`,
		"pass a.B|adds|(int)[1]; fail a.B|f|; fail a.B|e|; skip a.B|with (spaces)|; skip s|off|; pass inner|n|"},
	{"JUnit in Latin-1", JUnit, "<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><testsuite name=\"s\"><testcase name=\"caf\xe9\"/></testsuite>", "pass s|caf?|"},
	{"JUnit of Node, with cases in no suite", JUnit, `<testsuites><testcase classname="test" name="a"><failure/></testcase>
		<testcase classname="test" name="later"><skipped type="todo"/><failure/></testcase><testsuite name="s"><testcase name="b"/></testsuite></testsuites>`, "fail test|a|; skip test|later|; pass s|b|"},
	{"JUnit skipped after it failed", JUnit, `<testsuite name="s"><testcase name="a"><failure/><skipped/></testcase></testsuite>`, "fail s|a|"},
	{"JUnit with control characters", JUnit, "<testsuite name=\"s\"><testcase name=\"a ]]> b\"><system-out>\a\x00</system-out></testcase></testsuite>", "pass s|a ]]> b|"},
	{"JUnit documents in a row", JUnit, strings.Repeat("\n<?xml version=\"1.0\" encoding=\"UTF-16\"?><testsuite name=\"s\"><testcase name=\"a\"/></testsuite>", 2), "pass s|a|; pass s|a|"},
	{"JUnit cut off", JUnit, `<testsuite name="s"><testcase name="a"/><testc`, "cut"},
	{"Go test that never ends", events, `{"Action":"start","Package":"p"}` + "\n" + `{"Action":"run","Package":"p","Test":"TestA/x"}` + "\n" + `{"Action":"pass","Package":"p"}` + "\n", "run p|TestA|/x"},
	{"Go pass after a failure", events, `{"Action":"fail","Package":"p","Test":"TestA"}` + "\n" + `{"Action":"pass","Package":"p","Test":"TestA"}` + "\n", "fail p|TestA|; pass p|TestA|"},
	{"Cargo binary that exits early", Cargo, "     Running unittests src/lib.rs (target/debug/deps/calc-12ab)\n\nrunning 2 tests\ntest a::b - should panic ... ok\n" +
		"     Running tests/api.rs (target/debug/deps/api-34)\n\nrunning 1 test\ntest c ... ignored, slow\n\ntest result: ok. 0 passed\n",
		"pass calc/src/lib.rs|a::b|; run calc/src/lib.rs||; skip tests/api.rs|c|"},
}

func TestReports(t *testing.T) {
	for _, s := range samples {
		if got := show(s.read(s.input)); got != s.want {
			t.Errorf("%s:\n got %s\nwant %s", s.name, got, s.want)
		}
	}
}

func TestCoverage(t *testing.T) {
	for _, input := range []string{
		"mode: set\np/A.x:1.5,1.9 1 1\np/A.x:3.1,3.9 1 0\np/A.x:1.9,1.12 1 0\n",
		"\ufeffmode: set\r\np/A.x:1.5,1.9 1 1\r\n\r\nmode: set\r\np/A.x:3.1,3.9 1 0\r\n",
		"SF:p/A.x\rDA:1,2\rDA:3,0\r",
		"mode: set\rp/A.x:1.5,1.9 1 1\rp/A.x:3.1,3.9 1 0\r",
		"\ufeffSF:p/A.x\n  DA:1,2\n  DA:3,0\n",
		`<?xml version="1.0" encoding="ISO-8859-1"?><report><package name="p"><sourcefile name="A.x"><line nr="1" ci="3"/><line nr="3" ci="0"/></sourcefile></package></report>`,
		"TN:\r\nSF:p/A.x\r\nDA:1,2,checksum\r\nDA:3,0\r\nend_of_record\r\n",
		`<?xml version="1.0" ?><coverage><packages><package><classes><class filename="p/A.x"><lines><line number="1" hits="2"/><line number="3" hits="0"/></lines></class></classes></package></packages></coverage>`,
		`<?xml version="1.0" encoding="UTF-8" standalone="yes"?><!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"><report name="r"><package name="p"><sourcefile name="A.x"><line nr="1" mi="1" ci="3"/><line nr="3" mi="2" ci="0"/></sourcefile></package></report>`,
	} {
		if lines, err := Coverage([]byte(input)); err != nil || fmt.Sprint(lines) != "map[p/A.x:map[1:true 3:false]]" {
			t.Errorf("%.30q gives %v, %v", input, lines, err)
		}
	}
	if _, err := Coverage([]byte("87%")); err == nil {
		t.Error("a bare percentage was taken for a report")
	}
}

// Tests write these reports, so no input may crash a reader, or give a result with no status.
func FuzzReaders(f *testing.F) {
	for _, s := range samples {
		f.Add(s.input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, read := range []func(string) Report{TAP, Cargo, events, JUnit} {
			for _, r := range read(input).Results {
				if !r.Ran() && !r.Red() && r.Status != Skipped {
					t.Fatalf("%+v", r)
				}
			}
		}
		Jest([]byte(input))
		plain, err := Coverage([]byte(input))
		if windows, _ := Coverage([]byte(strings.ReplaceAll(input, "\n", "\r\n"))); err == nil && !strings.Contains(input, "\r") && utf8.ValidString(input) && !reflect.DeepEqual(plain, windows) {
			t.Fatalf("%v, and with CRLF %v", plain, windows)
		}
		_, _ = V8([]byte(input), func(string) string { return input })
	})
}
