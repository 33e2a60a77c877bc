package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// holders lists the files in the checkout and the home that have the text in them.
func (w *world) holders(text string) (found []string) {
	w.t.Helper()
	must(w.t, filepath.WalkDir(filepath.Dir(w.home), func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(text)) {
			found = append(found, path)
		}
		return err
	}))
	return found
}

func (w *world) holdsNowhere(text string) {
	w.t.Helper()
	if found := w.holders(text); len(found) > 0 {
		w.t.Fatalf("%q is still in %v", text, found)
	}
}

func newApprovedStore(t *testing.T) *world {
	t.Helper()
	w := newRepo(t, nil).withOwnCache()
	w.steer("install").exits(0)
	w.atTerminal(enrols, "approver", "add", "mai").exits(0)
	return w
}

func (w *world) asksPurge(path string) string {
	w.t.Helper()
	var asked struct{ Matter string }
	w.steer("memory", "purge", path, "--reason", "a customer asked", "--json").exits(3).decode(&asked)
	return asked.Matter
}

func TestAPurgeNeedsAVerdictAndLeavesTheBytesNowhere(t *testing.T) {
	t.Parallel()
	w := newApprovedStore(t)
	const old, path, word = "memories/facts/old.md", "memories/facts/new.md", "quokkaberry"
	var first struct{ Seq json.Number }
	w.remember(old, word+" one", "--json").exits(0).decode(&first)
	w.write(usualStore+old, word+" edited by hand")
	w.remember(old, word+" two").exits(0) // which sets the edit aside
	w.steer("memory", "move", old, path).exits(0)
	w.remember("memories/facts/kept.md", "kept").exits(0)
	w.write(usualStore+"memories/facts/.steer-1-AAAAAAAAAA.tmp", word+" tw") // as a killed writer leaves it
	pack := usualStore + "audit/steer/bodies.pack"
	w.write(pack, w.read(pack)+"BDYK"+word+" never acknowledged")
	w.write("proof.json", w.steer("memory", "prove", first.Seq.String()).exits(0).stdout)

	w.steer("memory", "purge", path).exits(2).says("reason")
	w.steer("memory", "purge", "memories/facts/none.md", "--reason", "r").exits(2).says("no memory")
	id := w.asksPurge(path)
	w.steer("review", id).exits(0).says("2 versions", old+" --at", "a customer asked").neverSays(word)
	w.sign("reject", id, "--reason", "not yet").exits(0)
	w.steer("memory", "purge", path, "--reason", "a customer asked").exits(1).says("not yet")
	w.remember(path, word+" three").exits(0)
	w.atTerminal(nil, "approve", id).exits(1).says("changed since")
	w.recalls(word+" three", path)
	if aside := strings.Join(w.holders(word), " "); strings.Count(aside, "/aside/") != 2 {
		t.Fatalf("the edit and the pack's tail must be aside, to be erased: %s", aside)
	}

	w.sign("approve", w.asksPurge(path)).exits(0).says("purged 3 versions")
	w.holdsNowhere(word)
	w.holds(usualStore+path, "<<<CYBEROS:PURGED ")
	w.steer("memory", "history", path, "--json").exits(0).says(fmt.Sprintf(`"purge_marker_size":%d,`, len(w.read(usualStore+path))))
	w.steer("memory", "view", path).exits(1).says("purged")
	w.steer("memory", "view", old, "--at", first.Seq.String()).exits(1).says("purged")
	w.steer("memory", "verify-proof", "proof.json").exits(0).says("this store's")
	w.steer("memory", "prove", first.Seq.String()).exits(0)
	w.steer("memory", "purge", path, "--reason", "again").exits(0).says("purged by row")
	w.steer("doctor").exits(0).neverSays("still holds")
	w.recalls("kept", "memories/facts/kept.md")

	// The approval is spent: another memory at that path needs its own.
	w.remember(path, "twin").exits(0)
	w.remember("memories/facts/twin.md", "twin").exits(0)
	w.steer("memory", "delete", path).exits(0)
	w.sign("approve", w.asksPurge(path)).exits(0).says("also held by memories/facts/twin.md")
	w.recalls("twin", "memories/facts/twin.md")
}
