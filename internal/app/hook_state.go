package app

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/install"
	"steersman/internal/ship"
)

// hookState is the little that hooks keep outside the ledger, where it can be
// read without opening the store. All of it may be lost.
type hookState struct{ repo *git.Repo }

func (h hookState) path(names ...string) string {
	return h.repo.Private(append([]string{"hooks"}, names...)...)
}

// fired notes, at most once a minute, that a client has really called its hook.
func (h hookState) fired(client string) {
	if time.Since(h.lastFired(client)) > time.Minute && slices.Contains(install.Names(install.Clients), client) {
		_ = disk.WriteCache(h.path("fired", client), nil) // only doctor reads it
	}
}

func (h hookState) lastFired(client string) time.Time {
	info, err := os.Stat(h.path("fired", client))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// maxSteps bounds what is kept of one conversation.
const maxSteps = 32

func (h hookState) stepsFile(conversation string) string {
	return h.path("steps", fmt.Sprintf("%.12x", sha256.Sum256([]byte(conversation))))
}

// expect keeps commands that are about to run, until take can see what came of them.
func (h hookState) expect(conversation string, steps []ship.Step) error {
	all := h.take(conversation)
	for _, step := range steps {
		step.Time = time.Now()
		all = append(all, step)
	}
	data, err := json.Marshal(all[max(0, len(all)-maxSteps):])
	if err != nil {
		return err
	}
	return disk.WriteCache(h.stepsFile(conversation), data)
}

func (h hookState) take(conversation string) (steps []ship.Step) {
	if data, err := os.ReadFile(h.stepsFile(conversation)); err == nil {
		_ = json.Unmarshal(data, &steps) // a file cut short holds none
		_ = os.Remove(h.stepsFile(conversation))
	}
	return steps
}

// pausedUntil returns the zero time unless the hooks are paused now.
func (h hookState) pausedUntil() time.Time {
	data, _ := os.ReadFile(h.path("paused"))
	if until, err := time.Parse(time.RFC3339, strings.TrimSpace(string(data))); err == nil && time.Now().Before(until) {
		return until.Local()
	}
	return time.Time{}
}

// PauseInput says for how long.
type PauseInput struct {
	For time.Duration `json:"for"`
}

// Paused says whether the hooks are.
type Paused struct {
	Paused bool      `json:"paused"`
	Until  time.Time `json:"until,omitzero"`
}

// HookPause makes the hooks refuse nothing for a while, in all of the repository's worktrees.
var HookPause = define("hook pause", Human, func(_ context.Context, s *Session, in PauseInput) (Paused, error) {
	repo, err := s.home()
	if err != nil {
		return Paused{}, err
	}
	if in.For < time.Second {
		return Paused{}, fault.Input("--for %s is no time at all", in.For).Next("steer hook pause --for 30m")
	}
	until := time.Now().Add(in.For).Truncate(time.Second)
	return Paused{true, until}, disk.Write(hookState{repo}.path("paused"), []byte(until.Format(time.RFC3339)+"\n"), 0o666)
})

// HookResume ends a pause.
var HookResume = define("hook resume", Anyone, func(_ context.Context, s *Session, _ None) (Paused, error) {
	repo, err := s.home()
	if err != nil {
		return Paused{}, err
	}
	return Paused{}, os.RemoveAll(hookState{repo}.path("paused"))
})
