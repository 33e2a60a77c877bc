package helm

import (
	"path"
	"strings"
	"testing"
)

// Whatever a verifier's script, Makefile or package.json holds, the files that it names lie in the checkout.
func FuzzMentions(f *testing.F) {
	for _, seed := range []string{
		`cd a && env X=1 timeout 5 sh -ec './check.sh "b c"' | tee log`, "test:\n\t@python3 -m pytest ../x \\\n\t$(y)\n", `{"scripts": {"test": "make -C a -f"}}`,
		"cd /etc; sh check.sh", "npm --prefix", "bash -c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{"check.sh", "a b/Makefile", manifest} {
			for _, script := range scriptsIn(file, []byte(text)) {
				for _, m := range mentions(script) {
					if path.IsAbs(m.file) || strings.HasPrefix(m.file+"/", "../") || m.decides && !m.run {
						t.Fatalf("%s names %+v", file, m)
					}
				}
			}
		}
	})
}
