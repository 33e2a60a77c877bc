package e2e

import "testing"

func TestFaultsInAPurge(t *testing.T) {
	t.Parallel()
	long(t)
	w := newApprovedStore(t)
	const path, word = "memories/facts/a.md", "quokkaberry"
	w.remember(path, word+" one").exits(0)
	w.write(usualStore+path, word+" edited")
	w.remember(path, word+" two").exits(0)
	w.remember("memories/facts/b.md", "kept").exits(0)
	id := w.asksPurge(path)
	w.endure(ordeal{args: []string{"approve", id}, signs: true, after: func(w *world, struck result) {
		w.steer("doctor").exits(0)
		if struck.code != 0 {
			if again := w.steer("memory", "purge", path, "--reason", "a customer asked"); again.code == 3 {
				w.recalls(word+" two", path)
				w.sign("approve", id).exits(0)
			} else {
				again.exits(0)
			}
		}
		w.holdsNowhere(word)
		w.recalls("kept", "memories/facts/b.md")
		w.steer("doctor").exits(0)
	}})
}
