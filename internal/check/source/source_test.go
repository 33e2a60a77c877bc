package source

import (
	"fmt"
	"go/format"
	"strings"
	"testing"
)

var samples = map[string][2]string{
	"a_test.go":       {"package a\n\n// func TestNo() {}\nvar s = `\nfunc TestNor() {`\n\nfunc TestA(t *testing.T) {\n\t_ = '}'\n}\nfunc (s suite) TestM() {}\nfunc ExampleB() {}\n", "TestA 7-9, ExampleB 11-11"},
	"test_a.py":       {"class TestA:\n    @mark(\n1)\n    async def test_x(self):\n        '''\ndef test_no(): pass\n'''\n        pass\n\n    def helper(self): pass\ndef test_y(): pass\n", "TestA::test_x 2-8, test_y 11-11"},
	"a.test.ts":       {"describe.each([1])('d', () => {\n  it.only('x', () => { /[)']/.test('a'); });\n});\ntest(\"y\", () => `${1})`);\n", "d > x 2-2, y 4-4"},
	"lib.rs":          {"fn f<'a>(x: &'a str) {}\n#[derive(Debug)]\nstruct S;\n#[tokio::test]\n#[should_panic(expected = \"x\")]\nasync fn t() {\n}\n", "t 4-7"},
	"src/test/A.java": {"class A {\n@Override public void no() {}\n@ParameterizedTest\n@ValueSource(ints = {1})\nvoid t(int n) throws E {\n}\n}\n", "t 3-6"},
}

func TestParseFindsTests(t *testing.T) {
	for name, s := range samples {
		var found []string
		for _, test := range Parse(name, s[0]).Tests {
			found = append(found, fmt.Sprintf("%s %d-%d", test.Name, test.First, test.Last))
		}
		if got := strings.Join(found, ", "); got != s[1] {
			t.Errorf("%s: got %s, want %s", name, got, s[1])
		}
	}
}

func TestWithoutKeepsImportsLegal(t *testing.T) {
	f := Parse("a_test.go", "package a\n\nimport (\n\t\"os\"\n\tstr \"strings\"\n\t\"testing\"\n)\n\nfunc TestA(*testing.T) {}\nfunc TestB(*testing.T) { os.Exit(str.Count()) }\n")
	got, err := format.Source([]byte(f.Without(f.Tests[1:])))
	if want := "package a\n\nimport (\n\t_ \"os\"\n\t_ \"strings\"\n\t\"testing\"\n)\n\nfunc TestA(*testing.T) {}\n"; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

// A change need not compile.
func FuzzParse(f *testing.F) {
	for _, s := range samples {
		f.Add(s[0])
	}
	f.Fuzz(func(_ *testing.T, code string) {
		for name := range samples {
			file := Parse(name, code)
			file.Declared()
			file.Without(file.Tests)
			InlineTests(code)
		}
	})
}
