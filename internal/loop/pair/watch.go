package pair

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/git"
	"steersman/internal/loop"
)

// Watch is all that a hook knows of an open loop without opening the store. It
// only says when to look: a refusal rests on the ledger.
type Watch struct {
	ID       string
	Checkout string
	Owner    loop.Owner
	Scope    []string `json:",omitempty"`
	Held     bool     `json:",omitempty"` // edits may have to be refused
	Waiting  bool     `json:",omitempty"`
}

func watchFile(repo *git.Repo, id string) string { return repo.Private("hooks", "loops", id+".json") }
func trailFile(repo *git.Repo, id string) string { return repo.Private("hooks", "trails", id) }

func publishWatch(checkout *git.Repo, id string, l *loop.Loop) error {
	if !l.Open() {
		return errors.Join(os.RemoveAll(watchFile(checkout, id)), os.RemoveAll(trailFile(checkout, id)))
	}
	if l.Owner.Conversation == "" && l.Owner.Former == "" {
		return nil
	}
	data, _ := json.Marshal(Watch{ // plain values
		ID: id, Checkout: checkout.Root, Owner: l.Owner, Scope: l.Contract.Scope, Waiting: l.Waiting(),
		Held: l.Frozen() != "" || l.Paused(time.Now()) != "" || l.Contract.Budget.Time+l.Contract.Horizon > 0,
	})
	return disk.WriteCache(watchFile(checkout, id), data)
}

// Watches returns those of the loops that a conversation leads, or has led.
func Watches(repo *git.Repo, conversation string) (watches []Watch) {
	dir := filepath.Dir(watchFile(repo, "any"))
	entries, _ := os.ReadDir(dir) // there may be none
	for _, entry := range entries {
		var w Watch
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		if conversation != "" && strings.HasSuffix(entry.Name(), ".json") && json.Unmarshal(data, &w) == nil &&
			(w.Owner.Conversation == conversation || w.Owner.Former == conversation) {
			watches = append(watches, w)
		}
	}
	return watches
}

// Walk has change update a loop's trail. Calls that run side by side take turns.
func Walk(repo *git.Repo, id string, change func(*loop.Trail)) error {
	unlock, err := disk.Lock(trailFile(repo, ".lock"))
	if err != nil {
		return err
	}
	defer unlock()
	// It is written in place: a rename would cost each call of a tool more than all the rest.
	f, err := os.OpenFile(trailFile(repo, id), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	var t loop.Trail
	data, _ := io.ReadAll(f)
	was := len(data)
	_ = json.Unmarshal(data, &t) // a trail that is lost starts again
	change(&t)
	data, _ = json.Marshal(t) // plain values
	_, err = f.WriteAt(append(data, bytes.Repeat([]byte(" "), max(was-len(data), 0))...), 0)
	return errors.Join(err, f.Close())
}
