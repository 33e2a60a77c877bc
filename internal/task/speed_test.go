package task

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// BenchmarkFolder profiles the parts of the commands that bench/ times whole.
func BenchmarkFolder(b *testing.B) {
	files := map[string]string{}
	body := "## Requirements\n" + strings.Repeat("1. Add **MUST** "+strings.Repeat("return the `sum` ", 15)+"\n", 20) +
		"## Acceptance criteria\n" + strings.Repeat("1. **Sums** — "+strings.Repeat("2 and 3 give `5`, ", 8)+"(traces_to: #1) - test: `TestAdd`\n", 20)
	for i := range 1000 {
		id := fmt.Sprintf("M%d-%03d", i%10, i/10+1)
		files[fmt.Sprintf("m%d/TASK-%s-a-slug-of-a-few-words/spec.md", i%10, id)] = source(id) + body
	}
	c := newCheckout(b, files)
	time.Sleep(50 * time.Millisecond)
	must(c.Sync(true, nil))
	b.Run("List", func(b *testing.B) {
		for b.Loop() {
			all, _, err := Open(c.root, c.lockPath).List()
			must(all, err)
		}
	})
	b.Run("Load", func(b *testing.B) {
		for b.Loop() {
			must(Open(c.root, c.lockPath).Load("m5-50"))
		}
	})
	b.Run("Update", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(0, Open(c.root, c.lockPath).Update("m5-50", Update{Status: Statuses[i%2]}))
		}
	})
}
