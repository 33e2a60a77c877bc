package helm

import (
	"fmt"
	"slices"
	"testing"
)

func TestTheNumberIsFoundAsToolsPrintIt(t *testing.T) {
	for _, c := range [][3]string{
		{"took 12 ms\np95: 1,204.5\n", "", "1204.5"},
		{"p95_ms=250 p99_ms=900", "p95_ms", "250"},
		{`{"errors": 3, "warnings": 9}`, "errors", "3"},
		{"Found 17 errors in 4 files", "errors", "17"},
		{"3 errors 12 warnings", "errors", "3"},
		{"errors 3 warnings 12", "warnings", "12"},
		{"BenchmarkX-2  1000  1234 ns/op  56 B/op", "ns/op", "1234"},
		{"ok  calc 0.01s  coverage: 71.4% of statements", "Coverage", "71.4"},
		{"delta -0.5e-2", "delta", "-0.005"},
		{"x86_64 v1.2", "", "none"},
		{"mirrors: 3", "errors", "none"},
	} {
		got := "none"
		if x := number(c[0], c[1]); x != nil {
			got = fmt.Sprint(*x)
		}
		if got != c[2] {
			t.Errorf("%q in %q is %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestOnlyWhatDecidesIsTakenForTheVerifier(t *testing.T) {
	for command, want := range map[string][]string{
		"./verify":                           {"verify"},
		"cd 'web' && npm test":               {"web/package.json"},
		"CI=1 timeout 60 bash -e run.sh x":   {"run.sh"},
		"make -j4 all && python3 tools/t.py": {"GNUmakefile", "makefile", "Makefile", "tools/t.py"},
		"make -C lib -f ci.mk test":          {"lib/ci.mk"},
		"npm --prefix web test":              {"web/package.json"},
		"bash -lc 'cd a && ./run'":           {"a/run"},
		"bash -c ./app | grep -q ok":         nil,
		"bash -euo pipefail run.sh":          {"run.sh"},
		"uv run gate.py && npx tsx gate.ts":  {"gate.py", "gate.ts"},
		"uv run pytest && npx jest":          nil,
		"sh greet.sh | grep -q hello":        nil,
		`test "$(python3 add.py 1 2)" = 3`:   nil,
		"node app.js >out && diff out want":  nil,
		"python3 -m pytest tests":            nil,
		"sh -c 'exit 1'":                     nil,
		"grep -q done notes.txt":             nil,
	} {
		var got []string
		for _, m := range mentions(command) {
			if m.decides && !slices.Contains(got, m.file) {
				got = append(got, m.file)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: %v, want %v", command, got, want)
		}
	}
}
