package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"strings"
	"testing"
)

func (w *world) flipByte(name string, at int) {
	w.t.Helper()
	data := []byte(w.read(name))
	data[at] ^= 1
	w.write(name, string(data))
}

func (w *world) copyFolder(from, to string) {
	w.t.Helper()
	must(w.t, os.RemoveAll(w.path(to)))
	must(w.t, os.CopyFS(w.path(to), os.DirFS(w.path(from))))
}

type sampleStore struct {
	Head       uint64
	Tip        string `json:"chain_tip"`
	Root       string `json:"mmr_root"`
	Live       map[string]string
	Tombstoned map[string]string
	Purged     map[string]string `json:"purged_original_sha256"`
	Key        string            `json:"sth_public_key_hex"`
	Proof      map[string]any    `json:"inclusion_proof"`
}

// unpackSample puts a store that CyberOS wrote in the folder "store".
func unpackSample(t *testing.T) (w *world, want sampleStore) {
	t.Helper()
	needs(t, "tar")
	w = newWorld(t).with("CYBEROS_STORE=store")
	w.run(w.command("tar", "xzf", outsideData(t, "cyberos-store.tar.gz"))).exits(0)
	must(t, json.Unmarshal([]byte(w.read(outsideData(t, "cyberos-store.expected.json"))), &want))
	return w, want
}

func TestStoreOfCyberOSOpensInPlace(t *testing.T) {
	t.Parallel()
	w, want := unpackSample(t)
	w.copyFolder("store", "twin")
	log := w.read("store/audit/current.binlog")

	var verified struct {
		OK   bool
		Head uint64
		Tip  string `json:"chain_tip"`
		Root string
	}
	w.steer("memory", "verify", "--json").exits(0).decode(&verified)
	if !verified.OK || verified.Head != want.Head || verified.Tip != want.Tip || verified.Root != want.Root {
		t.Errorf("got %+v", verified)
	}
	var proof map[string]any
	w.steer("memory", "prove", fmt.Sprint(want.Proof["audit_seq"])).exits(0).decode(&proof)
	for key, value := range want.Proof {
		if key != "sth_path" && !reflect.DeepEqual(proof[key], value) {
			t.Errorf("the proof's %s is %v, want %v", key, proof[key], value)
		}
	}
	var list struct{ Memories []struct{ Path string } }
	w.steer("memory", "list", "--json").exits(0).decode(&list)
	live := map[string]string{}
	for _, m := range list.Memories {
		live[m.Path] = fmt.Sprintf("%x", sha256.Sum256([]byte(w.steer("memory", "view", m.Path).exits(0).stdout)))
	}
	if !maps.Equal(live, want.Live) {
		t.Errorf("live memories: %v", live)
	}
	for path := range want.Tombstoned {
		w.steer("memory", "view", path).exits(1).says("deleted")
	}
	for path := range want.Purged {
		w.steer("memory", "view", path).exits(1).says("purged")
	}
	w.steer("memory", "view", "memories/drift/40/dc/harbour-004.md", "--at", "8").exits(1).says("purged")
	w.steer("doctor").exits(0)

	path := list.Memories[0].Path
	original := w.read("store/" + path)
	w.remember(path, "ours").exits(0).says("seq=42")
	w.recalls(original, path, "--at", "41")
	w.steer("doctor").exits(0).says("42 rows")
	if sealed, _ := os.ReadFile(w.path("store/audit/2027-01.binlog")); !strings.HasPrefix(string(sealed)+w.read("store/audit/current.binlog"), log) {
		t.Error("CyberOS's rows were changed")
	}
	w.remember(path, "another way", "--store", "twin").exits(0).says("seq=42")
	w.steer("doctor", "--store", "twin").exits(0)
}

func TestStoreOfCyberOSNamesItsDamage(t *testing.T) {
	t.Parallel()
	w, want := unpackSample(t)
	key, err := hex.DecodeString(want.Key)
	must(t, err)
	w.write(w.home+"/.config/cyberos/sth_signing_key.pub", string(key))
	w.steer("doctor").exits(0).neverSays("not checked")

	const body = "memories/facts/75/2c/harbour-022.md"
	treeHead := want.Proof["sth_path"].(string)
	for _, c := range []struct {
		file  string
		at    int
		named string
	}{
		{"audit/current.binlog", 2000, "row 5,"},
		{"audit/current.binlog", 20, "row 1,"},
		{"HEAD", 0, "HEAD"},
		{"audit/mmr/peaks.bin", 50, "peaks.bin"},
		{treeHead, strings.Index(w.read("store/"+treeHead), `"signature"`) + 20, treeHead},
		{body, 100, body},
	} {
		w.flipByte("store/"+c.file, c.at)
		log := w.read("store/audit/current.binlog")
		w.steer("doctor").exits(4).says(c.named)
		w.remember("memories/new.md", "new").exits(4).says("frozen", c.named)
		if w.read("store/audit/current.binlog") != log {
			t.Fatalf("damage to %s changed the log", c.file)
		}
		w.flipByte("store/"+c.file, c.at)
	}
	w.remember("memories/new.md", "new").exits(0).says("seq=42")
}

func TestStoreDamageAsAUserMeetsIt(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	w.remember("memories/a.md", "first").exits(0)
	w.copyFolder(usualStore, "../backup")
	w.remember("memories/a.md", "second").exits(0)

	must(t, os.Remove(w.path(usualStore+"memories/a.md")))
	w.steer("doctor").exits(4).says("memories/a.md is missing")
	w.recalls("second", "memories/a.md")
	w.steer("doctor").exits(0)

	for file, at := range map[string]int{"memories/a.md": 0, "HEAD": 0, "audit/steer/checkpoint": 30, "audit/steer/bodies.pack": 110} {
		w.flipByte(usualStore+file, at)
		w.steer("doctor").exits(4).says(file, "--repair")
		w.steer("doctor", "--repair").exits(0).says("repaired")
		w.recalls("second", "memories/a.md")
	}

	w.flipByte(usualStore+"audit/current.binlog", len(w.read(usualStore+"audit/current.binlog"))-5)
	w.steer("memory", "verify", "--json").exits(4).says(`"ok":false`, "row 2,")
	w.steer("doctor", "--repair").exits(4).says("row 2,", "backup")
	w.steer("memory", "view", "memories/a.md").exits(4)
	w.recalls("first", "memories/a.md", "--salvage")

	w.copyFolder("../backup", usualStore)
	w.steer("memory", "verify").exits(4).says("rolled back", "--accept-restore")
	w.remember("memories/b.md", "b").exits(4)
}

// P09, P21
func TestStoreOutlivesCachesAndGitClean(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	w = w.with("XDG_CACHE_HOME=" + w.home + "/cache")
	w.remember("memories/a.md", "kept").exits(0)
	must(t, os.RemoveAll(w.home+"/cache"))
	w.git("clean", "-xfd")
	w.recalls("kept", "memories/a.md")
	if status := w.git("status", "--porcelain"); status != "" {
		t.Errorf("git sees the store: %s", status)
	}
	w.in(usualStore+"memories").recalls("kept", "memories/a.md")
	w.git("worktree", "add", "-q", "../other")
	w.in("../other").remember("memories/b.md", "shared").exits(0).says("seq=2")

	w.git("clean", "-xffd")
	w.steer("memory", "init").exits(4).says("gone", "--anew")
	w.remember("memories/a.md", "x").exits(4)
	w.steer("doctor").exits(4).says("gone")
	w.steer("memory", "init", "--anew").exits(0)
	w.steer("memory", "log", "--json").exits(0).says(`"had_rows":2`)
}

func TestStoreTravels(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.steer("memory", "init").exits(0)
	w.write("deep/down/file", "")
	w.in("deep/down").remember("memories/a.md", "one").exits(0)

	elsewhere := newWorld(t).in(w.dir) // the same folder, under another home
	elsewhere.remember("memories/a.md", "two").exits(0)
	w.remember("memories/a.md", "three").exits(0)
	elsewhere.steer("doctor").exits(0)

	must(t, os.Rename(w.path(usualStore), w.path("moved")))
	w.remember("memories/a.md", "four", "--store", "moved").exits(0).says("seq=4")
	w.recalls("two", "memories/a.md", "--at", "2", "--store", "moved")
	w.steer("doctor", "--store", "moved").exits(0)
}

func TestStoreGoesOnOnceAnApproverAcceptsItsLoss(t *testing.T) {
	t.Parallel()
	const phrase = "correct horse battery"
	w := newRepo(t, nil)
	w.steer("install").exits(0)
	w.atTerminal([]string{"New passphrase", phrase, "again", phrase}, "approver", "add", "mai").exits(0)
	w.remember("memories/a.md", "backed up").exits(0)
	w.copyFolder(usualStore, "../backup")
	w.remember("memories/a.md", "lost").exits(0)
	w.copyFolder("../backup", usualStore)

	w.steer("doctor", "--accept-restore").exits(3)
	w.remember("memories/b.md", "b").exits(4)
	w.atTerminal([]string{"passphrase", phrase}, "doctor", "--accept-restore").exits(0).says("rolled back")
	w.recalls("backed up", "memories/a.md")
	w.remember("memories/b.md", "b").exits(0)
	w.steer("memory", "log").exits(0).says("store.loss_accepted")
	w.steer("memory", "verify").exits(0)
}
