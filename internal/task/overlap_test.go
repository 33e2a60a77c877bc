package task

import (
	"strings"
	"testing"
)

func TestOverlap(t *testing.T) {
	for pair, want := range map[string]bool{
		"a.go ./a.go": true, "a.go b.go": false, "src/ src/a.go": true, "src src2/a.go": false, ". a.go": true,
		"*.txt a.txt": true, "*.txt docs/a": false, "src/** src/x/y": true, "src/** lib/x": false,
		"a*.go *b.go": true, "src/{a,b}/x src/a/x": true, "app/[id]/page.ts app/[id]/page.ts": true,
	} {
		files := strings.Fields(pair)
		if Overlap(files[:1], files[1:]) != want || Overlap(files[1:], files[:1]) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}
