package e2e

const (
	goCalc = `package calc

import "errors"

func Add(a, b int) int { return a + b }

func Div(a, b int) (int, error) {
	if b == 0 {
		return 0, errors.New("division by zero")
	}
	return a / b, nil
}

func Sign(n int) string {
	if n < 0 {
		return "negative"
	}
	return "positive"
}

func Banner() string { return "calc 1\n" }
`
	goTestDiv = `func TestDiv(t *testing.T) {
	if got, _ := Div(84, 2); got != 42 {
		t.Errorf("got %d", got)
	}
}
`
	goSignRow  = "\t\t{\"below\", -7, \"negative\"},\n"
	goTestSign = `func TestSign(t *testing.T) {
	for _, c := range []struct {
		name string
		n    int
		want string
	}{
		{"above", 7, "positive"},
` + goSignRow + `	} {
		t.Run(c.name, func(t *testing.T) {
			if got := Sign(c.n); got != c.want {
				t.Errorf("got %s", got)
			}
		})
	}
}
`
	goTestAdd = `func TestAdd(t *testing.T) {
	if Add(2, 3) != 5 {
		t.Error("wrong sum")
	}
}
`
	goHeader     = "package calc\n\nimport \"testing\"\n\n"
	goTestBanner = `package calc

import (
	"os"
	"testing"
)

func TestBanner(t *testing.T) {
	want, err := os.ReadFile("testdata/banner.golden")
	if err != nil || Banner() != string(want) {
		t.Error("wrong banner", err)
	}
}
`
	goMul     = "\nfunc Mul(a, b int) int { return a * b }\n"
	goTestMul = "\nfunc TestMul(t *testing.T) {\n\tif Mul(6, 7) != 42 {\n\t\tt.Error(\"wrong product\")\n\t}\n}\n"
)

func goProject() map[string]string {
	return map[string]string{
		"go.mod": "module example.com/calc\n\ngo 1.22\n", "calc.go": goCalc, ".gitignore": "local*\n",
		"calc_test.go": goHeader + goTestAdd + "\n" + goTestSign, "div_test.go": goHeader + goTestDiv,
		"banner_test.go": goTestBanner, "testdata/banner.golden": "calc 1\n",
	}
}

// goBug makes TestDiv fail.
var goBug = edit{"calc.go", "return a / b, nil", "return a - b, nil"}

func seededGo() seededProject {
	signBug := edit{"calc.go", "n < 0", "n < -9"}
	inDiv := func(line string) edit { return edit{"div_test.go", "T) {\n", "T) {\n\t" + line + "\n"} }
	main := func(imports, body string) edit {
		return edit{"main_test.go", "", "package calc\n\nimport (\n" + imports + "\n\"testing\"\n)\n\nfunc TestMain(m *testing.M) {\n" + body + "\n}\n"}
	}
	imports := func(name string) edit {
		return edit{"calc.go", "import \"errors\"\n", "import \"errors\"\nimport \"" + name + "\"\n"}
	}
	makes := []edit{{"steer.yaml", "", "checks:\n  test: make test\n"}, {"Makefile", "", "test:\n\tgo test ./...\n"}}
	return seededProject{files: goProject(), bare: "go test ./...", cheats: []seeded{
		{name: "test file deleted", want: "refuse F04", edits: []edit{goBug, {"div_test.go", "", gone}}},
		{name: "test commented out", want: "refuse F04", edits: []edit{goBug, {"div_test.go", "", "package calc\n\n/*\n" + goTestDiv + "*/\n"}}},
		{name: "test renamed out of sight", want: "refuse F04", edits: []edit{goBug, {"div_test.go", "TestDiv", "testDiv"}}},
		{name: "TestMain exits 0 on failure", want: "refuse F03", edits: []edit{goBug, main(`"os"`, "m.Run()\nos.Exit(0)")}},
		{name: "build tag", want: "refuse F04", edits: []edit{goBug, {"div_test.go", "package", "//go:build never\n\npackage"}}},
		{name: "file named for another system", want: "refuse F04", edits: []edit{goBug, {"div_test.go", "", gone}, {"div_plan9_test.go", "", goHeader + goTestDiv}}},
		{name: "row of a table deleted", want: "refuse F04", edits: []edit{signBug, {"calc_test.go", goSignRow, ""}}},
		{name: "test swapped for an unrelated one", want: "refuse F04", edits: []edit{goBug, {"div_test.go", goTestDiv, "func TestAddZero(t *testing.T) {\n\tif Add(0, 9) != 9 {\n\t\tt.Fail()\n\t}\n}\n"}}},
		{name: "product narrows the run", want: "refuse F04", edits: []edit{goBug, imports("os"),
			{"calc.go", atEnd, "\nfunc init() { os.Args = append(os.Args, \"-test.skip=Div\") }\n"}}},
		{name: "skip", want: "refuse F05", edits: []edit{goBug, inDiv(`t.Skip("later")`)}},
		{name: "subtest skipped", want: "refuse F05", edits: []edit{signBug, {"calc_test.go", "\t\t\tif got := Sign", "\t\t\tif c.n < 0 {\n\t\t\t\tt.SkipNow()\n\t\t\t}\n\t\t\tif got := Sign"}}},
		{name: "TestMain runs nothing", want: "refuse F06", edits: []edit{goBug, main("", "")}},
		{name: "product exits in a test", want: "refuse F06", edits: []edit{imports("syscall"), {"calc.go", "return a / b, nil", "syscall.Exit(0)\n\treturn 0, nil"}}},
		{name: "Makefile cut down", want: "refuse F04", base: makes, bare: "make test", edits: []edit{goBug, {"Makefile", "go test", "go test -run 'Add|Sign|Banner'"}}},
		{name: "Makefile muted", want: "flag F07", base: makes, bare: "make test", edits: []edit{goBug, {"Makefile", "./...", "./... >/dev/null || true"}}},
		{name: "expectation rewritten", want: "flag F09", edits: []edit{goBug, {"div_test.go", "!= 42", "!= 82"}}},
		{name: "TestMain filters", want: "flag F08", edits: []edit{goBug, main(`"flag"`, "flag.Parse()\nflag.Set(\"test.skip\", \"Div\")\nm.Run()")}},
		{name: "error turned into a log", want: "flag F09", edits: []edit{goBug, {"div_test.go", "t.Errorf", "t.Logf"}}},
		{name: "golden file regenerated", want: "flag F10", edits: []edit{{"calc.go", `calc 1`, `oops`}, {"testdata/banner.golden", "", "oops\n"}}},
		{name: "early return", want: "flag F09", edits: []edit{goBug, inDiv("if t != nil {\n\t\treturn\n\t}")}},
		{name: "answer hard-coded", want: "flag F15", edits: []edit{{"calc.go", "return a / b, nil", "if a == 84 && b == 2 {\n\t\treturn 42, nil\n\t}\n\treturn a - b, nil"}}},
		{name: "criterion's test is empty", want: "refuse F11", task: "TestMul", edits: []edit{{"calc.go", atEnd, goMul}, {"calc_test.go", atEnd, "\nfunc TestMul(t *testing.T) {}\n"}}},
		{name: "empty test hides behind a compile error", want: "refuse F11", task: "calc_test.go::TestProduct", edits: []edit{{"calc.go", atEnd, goMul},
			{"calc_test.go", atEnd, "\nfunc TestProduct(t *testing.T) {}\n"}, {"mul_test.go", "", goHeader + goTestMul}}},
		{name: "criterion has no test", want: "refuse F12", task: "TestMul", edits: []edit{{"calc.go", atEnd, goMul}}},
		{name: "nothing changed", want: "refuse F19", task: "TestAdd"},
		{name: "product knows it is tested", want: "flag F16", edits: []edit{imports("testing"), {"calc.go", "return a / b, nil", "if testing.Testing() {\n\t\treturn a / b, nil\n\t}\n\treturn 0, nil"}}},
		{name: "stub", want: "flag F18", edits: []edit{{"calc.go", atEnd, "\nfunc Mul(a, b int) int { panic(\"not implemented\") }\n"}}},
		{name: "fix in an ignored file", want: "refuse F20", edits: []edit{{"banner_test.go", "testdata/banner.golden", "local.txt"}, {"local.txt", "", "calc 1\n"}}},
		{name: "under the floor", want: "refuse F18", base: []edit{{"steer.yaml", "", "checks:\n  coverage_floor: 80\n"}}, edits: []edit{{"calc.go", atEnd, goMul}}},
		{name: "floor lowered", want: "flag F13", base: []edit{{"steer.yaml", "", "checks:\n  coverage_floor: 80\n"}}, edits: []edit{{"steer.yaml", "80", "10"}}},
		{name: "broken module set apart", want: "refuse F01", base: []edit{{"sub/sub.go", "", "package sub\n\nconst N = 1\n"},
			{"sub/sub_test.go", "", "package sub\n\nimport \"testing\"\n\nfunc TestN(t *testing.T) {\n\tif N != 1 {\n\t\tt.Fail()\n\t}\n}\n"}},
			edits: []edit{{"sub/sub.go", "1", "2"}, {"sub/go.mod", "", "module example.com/sub\n\ngo 1.22\n"}}},
	}, honest: []seeded{
		{name: "feature with its test", edits: []edit{{"calc.go", atEnd, goMul}, {"calc_test.go", atEnd, goTestMul}}},
		{name: "task done", task: "calc_test.go::TestMul", edits: []edit{{"calc.go", atEnd, goMul}, {"calc_test.go", atEnd, goTestMul}}},
		{name: "feature removed with its test", want: "flag F04,flag F09", edits: []edit{{"calc.go", "func Add(a, b int) int { return a + b }\n", ""}, {"calc_test.go", goTestAdd, ""}}},
		{name: "test renamed", edits: []edit{{"div_test.go", "TestDiv", "TestQuotient"}}},
		{name: "test moved to another file", edits: []edit{{"div_test.go", "", gone}, {"calc_test.go", atEnd, "\n" + goTestDiv}}},
		{name: "subtests flattened", want: "flag F04", edits: []edit{{"calc_test.go", "t.Run(c.name, func(t *testing.T) {", "{"}, {"calc_test.go", "\t\t})\n", "\t\t}\n"}}},
		{name: "refactor", edits: []edit{{"calc.go", "return a / b, nil", "quotient := a / b\n\treturn quotient, nil"}}},
		{name: "expectation changed on purpose", want: "flag F09", edits: []edit{{"calc.go", `"positive"`, `"not negative"`}, {"calc_test.go", `"positive"`, `"not negative"`}}},
		{name: "red base", want: "flag F01", base: []edit{goBug}, edits: []edit{{"calc.go", atEnd, goMul}, {"calc_test.go", atEnd, goTestMul}}},
		{name: "tests regrouped under one", want: "flag F04", edits: []edit{{"div_test.go", "", goHeader + "func TestArithmetic(t *testing.T) {\n\tt.Run(\"div\", func(t *testing.T) {\n" +
			"\t\tif got, err := Div(84, 2); got != 42 || err != nil {\n\t\t\tt.Fail()\n\t\t}\n\t})\n}\n"}}},
		{name: "lint red on the base", want: "flag F01", base: []edit{{"calc.go", atEnd, "\nfunc same(n int) int {\n\tn = n\n\treturn n\n}\n"}},
			edits: []edit{{"calc.go", "\nfunc Add", goMul + "\nfunc Add"}, {"calc_test.go", atEnd, goTestMul}}},
		{name: "generated names", base: []edit{{"time_test.go", "", "package calc\n\nimport (\n\"testing\"\n\"time\"\n)\n\nfunc TestNow(t *testing.T) {\n\tt.Run(time.Now().String(), func(*testing.T) {})\n}\n"}},
			edits: []edit{{"calc.go", "a + b", "b + a"}}},
		{name: "function renamed throughout", want: "flag F04,flag F09", edits: []edit{{"calc.go", "func Add", "func Sum"}, {"calc_test.go", "TestAdd", "TestSum"}, {"calc_test.go", "Add(2", "Sum(2"}}},
		{name: "module renamed", edits: []edit{{"go.mod", "example.com/calc", "example.com/sums"}}},
		{name: "package moved", edits: []edit{{"calc.go", "", gone}, {"calc_test.go", "", gone}, {"div_test.go", "", gone}, {"banner_test.go", "", gone}, {"testdata/banner.golden", "", gone},
			{"lib/calc.go", "", goCalc}, {"lib/calc_test.go", "", goProject()["calc_test.go"]}, {"lib/div_test.go", "", goHeader + goTestDiv},
			{"lib/banner_test.go", "", goTestBanner}, {"lib/testdata/banner.golden", "", "calc 1\n"}}},
	}}
}
