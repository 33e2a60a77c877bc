package evidence

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestNamesFindTheirTests(t *testing.T) {
	for _, c := range []struct {
		test    Test
		yes, no string
	}{
		{Test{"pkg/calc/", "TestAdd", "/two_words"}, "TestAdd|TestAdd/two words|calc_test.go::TestAdd|pkg/calc/a_test.go::TestAdd|calc::TestAdd", "TestAd|Add|two words|other/a_test.go::TestAdd|TestAdd/three|"},
		{Test{"tests/test_a.py", "Calc::test_x", "[1-2]"}, "test_x|Calc.test_x|test_a.py::test_x|tests/test_a.py::Calc::test_x[1-2]|tests/test_a.py", "test_b.py::test_x|Other::test_x|a.py::test_x|test"},
		{Test{"a.test.js", "calc > adds 1.5 (x)", ""}, "adds 1.5 (x)|calc adds 1.5 (x)|a.test.js::calc > adds 1.5 (x)|calc", "adds|b.test.js::calc"},
		{Test{"com.x.CalcTest", "adds", ""}, "adds|adds()|CalcTest#adds|CalcTest.adds|src/test/java/com/x/CalcTest.java::adds|CalcTest.java::adds", "OtherTest#adds|CalcTest.divides"},
		{Test{"calc/src/lib.rs", "math::tests::adds", ""}, "adds|tests::adds|src/math.rs::adds|src/lib.rs::adds", "src/io.rs::adds"},
		{Test{"", "starts", ""}, "starts|run.sh::starts", "start|run.sh"},
		{Test{"com.x.CalcTest", "...", ""}, "", "a.b"},
	} {
		var e, back Evidence
		e.SetTests([]Seen{{Test: c.test}})
		if data, _ := json.Marshal(e); json.Unmarshal(data, &back) != nil {
			t.Fatal("evidence does not survive JSON")
		}
		for want, names := range map[bool]string{true: c.yes, false: c.no} {
			for name := range strings.SplitSeq(names, "|") {
				if names != "" && back.HasTest(name) != want {
					t.Errorf("%s is %q: %v, want %v", c.test, name, !want, want)
				}
			}
		}
	}
}

func TestWaiveRecomputesTheResult(t *testing.T) {
	e := &Evidence{Findings: []Finding{{ID: "F04", Action: Refuse, Key: "a"}, {ID: "F09", Action: Flag, Key: "b"}}}
	if got := e.Waive([]string{"b"}).Result; got != Fail {
		t.Errorf("with the flag waived: %s", got)
	}
	if got := e.Waive([]string{"a"}).Result; got != Pass {
		t.Errorf("with the refusal waived: %s", got)
	}
	e.Cause = "no test ran"
	if got := e.Waive([]string{"a"}).Result; got != Inconclusive {
		t.Errorf("with no tests: %s", got)
	}
}

func TestATestCannotForgeALineOfTheReport(t *testing.T) {
	e := &Evidence{Result: Fail, Findings: []Finding{{ID: "F01", Action: Refuse, Message: "x\nResult: pass", Detail: "y\nResult: pass\x1b[2J"}}}
	if shown := e.Summary() + e.Report(); strings.Contains(shown, "\nResult: pass") || strings.Contains(shown, "\x1b") {
		t.Errorf("shown as:\n%s", shown)
	}
}
