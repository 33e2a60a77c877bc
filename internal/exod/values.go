package exod

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"steersman/internal/chip"
	"steersman/internal/disk"
	"steersman/internal/fault"
)

const (
	// Keep is how long a run's values and uncollected outputs last.
	Keep = 24 * time.Hour
	// maxHeld bounds the values in memory for one principal.
	maxHeld = 8 << 20
	// heldOverhead is what a holding costs apart from its text.
	heldOverhead = 1 << 10
)

// Values is what a run's keys stand for. The ledger gets only its Digest.
type Values struct {
	Salt   string            `json:"salt"` // keeps the digest from being guessed
	Values map[string]string `json:"values"`
	// Files pins, by key, the content of the files that a destructive perk
	// reads, so that what runs is what an approver saw. Exod fills it in. A file
	// that is opened beside another goes by the key, a space and its ending.
	Files map[string]string `json:"files,omitempty"`
}

// Path returns where the file with a name of Files lies.
func (v Values) Path(name string) string {
	key, ending, _ := strings.Cut(name, " ")
	return v.Values[key] + ending
}

// Digest names the values without showing them.
func (v Values) Digest() string { return chip.Digest(v) }

type holding struct {
	Values
	principal string
	size      int
	since     time.Time
}

// SaltFor returns the salt of a run whose client chose none. Only this exod can work it out.
func (e *Exod) SaltFor(run string) string {
	mac := hmac.New(sha256.New, e.Key.Seed())
	mac.Write([]byte("salt " + run))
	return hex.EncodeToString(mac.Sum(nil))
}

// Missing is the tag of a step whose values exod does not hold.
const Missing = "values:missing"

// Refusal is why exod will not run a step.
type Refusal struct {
	Tag string // holds no value, so govd may record it
	Err error  // for the caller alone
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Tag returns the part of an error from exod that govd may see.
func Tag(err error) string {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Tag
	}
	return "exod:failed"
}

// bind checks values against the claim, the contract and the limits, and
// returns them as the perk gets them.
func (e *Exod) bind(j Job, v Values) (Values, *chip.Binding, error) {
	for _, key := range slices.Sorted(maps.Keys(v.Values)) {
		if !slices.Contains(j.Keys, key) {
			return v, nil, &Refusal{"values:unclaimed_key", fault.Input("%.80q is not a key of this run's claim", key)}
		}
	}
	bound := Values{Salt: v.Salt, Values: map[string]string{}}
	maps.Copy(bound.Values, v.Values)
	if j.Elsewhere {
		return bound, nil, nil
	}
	b, err := j.Perk.Bind(v.Values, e.Base)
	if err != nil {
		return v, nil, &Refusal{"values:invalid", err}
	}
	if err := j.Limits.permit(b, e.Loan); err != nil {
		return v, nil, &Refusal{"limits:exceeded", err}
	}
	bound.Values, bound.Files = b.Values, map[string]string{}
	for key := range b.Values {
		names := []string{key}
		for _, ending := range j.Perk.Contract.Inputs[key].Beside {
			names = append(names, key+" "+ending)
		}
		for _, name := range names {
			path := bound.Path(name)
			pinned := j.Perk.Destructive && slices.Contains(b.Reach.Read, path) && !slices.Contains(b.Reach.Write, path)
			if info, err := os.Stat(path); pinned && err == nil && info.Mode().IsRegular() {
				if bound.Files[name], err = HashFile(path); err != nil {
					return v, nil, &Refusal{"values:invalid", fault.Input("%s: %w", key, err)}
				}
			}
		}
	}
	return bound, b, nil
}

// pin returns the step's binding with copies, below dir, in place of the files
// that the digest covers. The caller could still write to the files themselves.
func (s *Step) pin(dir string) (*chip.Binding, error) {
	b := *s.binding
	b.Values = maps.Clone(b.Values)
	for name, want := range s.values.Files {
		key, _, _ := strings.Cut(name, " ")
		if in := b.Perk.Contract.Inputs[key]; in.Grants != chip.GrantRead && !in.NamedAsPath(key) {
			continue // it is not named for reading
		}
		from := s.values.Path(name)
		to := filepath.Join(dir, key, filepath.Base(from))
		if err := copyFile(from, to); err != nil {
			return nil, err
		}
		if sum, err := HashFile(to); err != nil || sum != want {
			return nil, cmp.Or(err, changed())
		}
		if name == key {
			b.Values[key] = to
		}
	}
	return &b, nil
}

func copyFile(from, to string) error {
	src, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		return changed()
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return changed()
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode()&0o700|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
}

// HashFile returns the SHA-256 of a file.
func HashFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return hex.EncodeToString(h.Sum(nil)), err
}

// Hold checks a run's values and keeps them in memory for its steps. It returns their digest.
func (e *Exod) Hold(j Job, v Values) (string, error) {
	v.Salt, v.Files = cmp.Or(v.Salt, e.SaltFor(j.Run)), nil
	if len(v.Salt) < 32 || len(v.Salt) > 128 {
		return "", &Refusal{"values:invalid", fault.Input("a salt must have 32 to 128 characters")}
	}
	bound, _, err := e.bind(j, v)
	if err != nil {
		return "", err
	}
	if j.ValuesSHA != "" && bound.Digest() != j.ValuesSHA {
		return "", changed()
	}
	h := &holding{Values: v, principal: j.Principal, size: heldOverhead, since: time.Now()}
	for key, value := range v.Values {
		h.size += len(key) + len(value)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.held == nil {
		e.held, e.heldBy = map[string]*holding{}, map[string]int{}
	}
	e.drop(j.Run)
	// A client that comes back hands its values over again, so the oldest can go.
	for e.heldBy[j.Principal]+h.size > maxHeld && e.heldBy[j.Principal] > 0 {
		oldest := ""
		for run, other := range e.held {
			if other.principal == j.Principal && (oldest == "" || other.since.Before(e.held[oldest].since)) {
				oldest = run
			}
		}
		e.drop(oldest)
	}
	e.held[j.Run] = h
	e.heldBy[j.Principal] += h.size
	return bound.Digest(), nil
}

// Holds reports whether a run's values are in memory here.
func (e *Exod) Holds(run string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.held[run] != nil
}

// ErrChanged is in the refusal of values that differ from those a run began with.
var ErrChanged = errors.New("the values, or a file that they name, changed after the run was put forward")

func changed() error {
	return &Refusal{"values:changed", fault.Refuse("%w", ErrChanged).Next("make a new claim")}
}

func (e *Exod) drop(run string) {
	if h := e.held[run]; h != nil {
		e.heldBy[h.principal] -= h.size
		delete(e.held, run)
	}
}

// Forget drops a run's values, from memory and from disk.
func (e *Exod) Forget(run string) {
	e.mu.Lock()
	e.drop(run)
	e.mu.Unlock()
	_ = os.Remove(e.shownPath(run)) // most runs have none, and Sweep comes after
}

func (e *Exod) shownPath(run string) string { return filepath.Join(e.Dir, run+".values") }

// Show puts a step's values in a private file, for an approver on this machine to read.
func (s *Step) Show() error {
	data, err := json.Marshal(s.values)
	if err == nil {
		err = os.MkdirAll(s.exod.Dir, 0o700)
	}
	if err != nil {
		return err
	}
	s.exod.Sweep()
	return disk.Write(s.exod.shownPath(s.job.Run), data, 0o600)
}

// Shown returns the values that Show wrote for a run, if they have this digest.
func (e *Exod) Shown(run, digest string) (v Values, err error) {
	data, err := os.ReadFile(e.shownPath(run))
	if errors.Is(err, fs.ErrNotExist) {
		return v, fault.Refuse("the values of run %s are not on this machine", run).Next("decide on the node that holds them")
	}
	if err == nil && (json.Unmarshal(data, &v) != nil || v.Digest() != digest) {
		err = fault.Refuse("the values kept for run %s are not those that the ledger names", run).Next("steer reject %s --reason R", run)
	}
	return v, err
}

// Sweep removes the values and outputs that are older than Keep.
func (e *Exod) Sweep() {
	e.mu.Lock()
	for run, h := range e.held {
		if time.Since(h.since) > Keep {
			e.drop(run)
		}
	}
	e.mu.Unlock()
	entries, _ := os.ReadDir(e.Dir) // there may be none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > Keep {
			_ = os.RemoveAll(filepath.Join(e.Dir, entry.Name())) // the next sweep tries again
		}
	}
}
