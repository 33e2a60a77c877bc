package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"steersman/internal/batch"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/home"
)

// UsualDir is where a repository keeps its store.
const UsualDir = ".cyberos/memory/store"

// ErrGone means that there is no store at a place where this user wrote one.
var ErrGone = errors.New("the store is gone")

var errClosed = errors.New("the store is closed")

// Store is a ledger in a folder, in the format of CyberOS's Layer 1.
type Store struct {
	dir   string // absolute, with no symbolic link
	name  string
	state string // the user's folders
	cache string
	now   func() time.Time
	key   func() (*nodeKey, error)

	view      atomic.Pointer[view]
	loading   sync.Mutex  // held to replace view; taken after the store's lock, never before
	writing   atomic.Bool // this Store holds the lock, and keeps view current
	salvaging atomic.Bool
	noCache   atomic.Bool
	closed    atomic.Bool
	closing   chan struct{}
	stamp     atomic.Pointer[digest] // the files as this Store last left them

	queue  batch.Queue[*request]
	rested time.Time // when the last tenure ended; only the committer uses it

	mu         sync.Mutex // guards the rest
	copying    bool
	copyAgain  bool
	lateErr    error // of work that followed an acknowledgement
	background sync.WaitGroup
}

var _ Mirror = (*Store)(nil)

func newStore(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fault.Input("%s is a file, and a store is a folder", dir)
	}
	s := &Store{dir: disk.Resolve(dir), state: home.State(), now: time.Now, closing: make(chan struct{}), key: sync.OnceValues(loadNodeKey)}
	// A store is known by its place, so that its copies can go their own ways.
	sum := sha256.Sum256([]byte(s.dir))
	s.name = hex.EncodeToString(sum[:12])
	s.cache, s.queue.Serve = CacheDir(s), s.serve
	return s, nil
}

// CacheDir returns the folder for all that is cached of a ledger.
func CacheDir(l Ledger) string { return filepath.Join(home.Cache(), "ledgers", l.Name()) }

// Name implements Ledger.
func (s *Store) Name() string { return s.name }

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }
func (s *Store) witnessPath() string     { return filepath.Join(s.state, "checkpoints", s.name) }
func (s *Store) indexDir() string        { return filepath.Join(s.cache, "index") }
func (s *Store) dropIndex()              { _ = os.RemoveAll(s.indexDir()) } // what stays is checked before use

// exists fails with ErrNoStore or ErrGone unless there is a store, sound or not.
func (s *Store) exists() error {
	// A store's first witness is written last, so this order holds while one is being made.
	_, witnessErr := os.Stat(s.witnessPath())
	for _, name := range []string{headFile, activeFile, checkpointFile} {
		if _, err := os.Stat(s.path(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if m, _ := s.readManifest(); m.Version > 0 && m.Fingerprint != "" {
		return nil
	}
	if witnessErr == nil {
		return fault.Break("%w: there was one at %s", ErrGone, s.dir).
			Next("put it back, or restore it from a backup; to start an empty one in its place, `steer memory init --anew`")
	}
	return fault.Input("%w at %s", ErrNoStore, s.dir).Next("steer install, or for the store alone, steer memory init")
}

// Open opens the store in dir, and reads nothing yet: damage is reported by the
// first call that meets it. The error wraps ErrNoStore or ErrGone if there is none.
func Open(dir string) (*Store, error) {
	s, err := newStore(dir)
	if err == nil {
		err = s.exists()
	}
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(s.path("../.git")); err == nil {
		_ = s.guard() // `git clean` takes the ignore file; reading goes on without it
	}
	return s, nil
}

// Create is Open, but makes the store first if there never was one.
func Create(dir string) (*Store, error) {
	s, err := newStore(dir)
	if err != nil {
		return nil, err
	}
	if err = s.exists(); err == nil {
		err = s.guard()
	} else if errors.Is(err, ErrNoStore) {
		err = s.create(nil)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// CreateAnew is Create, but also goes on where a store is gone. The first row
// of the new one then says how many rows the old one had.
func CreateAnew(dir, actor string) (*Store, error) {
	s, err := newStore(dir)
	if err != nil {
		return nil, err
	}
	if !errors.Is(s.exists(), ErrGone) {
		return Create(dir)
	}
	c, err := s.readClaims(true)
	if err != nil {
		return nil, err
	}
	first := Entry{Actor: actor, Op: "store.made_anew", Path: storeStream, Extra: map[string]any{"loss": newLoss(c, &tip{}, nil)}}
	if err := s.create(&first); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) create(first *Entry) error {
	entries, _ := os.ReadDir(s.dir) // mostly it is not there yet
	for _, e := range entries {
		if e.Name()[0] != '.' && e.Name() != headFile && !slices.Contains(topFolders, e.Name()) && s.exists() != nil {
			return fault.Input("%s is not a store, and holds other things, such as %s", s.dir, e.Name()).Next("name a new or empty folder")
		}
	}
	if _, err := s.key(); err != nil {
		return err
	}
	ctx := context.Background()
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if s.exists() == nil { // another process was first
		return nil
	}
	if err := s.guard(); err != nil {
		return err
	}
	if err := s.newManifest(); err != nil {
		return err
	}
	e, err := s.examine(ctx, toBodies, nil)
	if err != nil {
		return err
	}
	if first != nil {
		return s.goOn(ctx, e, *first)
	}
	return s.mend(e, true)
}

// guard keeps `git clean -xfd` away from a store in the usual place. Git spares
// a folder that holds a repository, so the store's parent gets an empty one;
// and is ignored, or `git add` would stumble over that.
func (s *Store) guard() error {
	if !strings.HasSuffix(filepath.ToSlash(s.dir), "/"+UsualDir) {
		return nil
	}
	for _, file := range [][2]string{
		{"../../.gitignore", "/.gitignore\n/memory/\n"},
		{"../.git/objects/README", "This empty repository keeps `git clean -xfd` from deleting the store.\n"},
		{"../.git/refs/heads/.keep", ""},
		{"../.git/HEAD", "ref: refs/heads/main\n"},
	} {
		if _, err := os.Lstat(s.path(file[0])); errors.Is(err, fs.ErrNotExist) {
			if err := disk.Write(s.path(file[0]), []byte(file[1]), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// Salvage lets reads go on in a damaged store, over the rows before the damage.
// It returns the damage that they would otherwise fail with, if any.
func (s *Store) Salvage(ctx context.Context) error {
	s.salvaging.Store(true)
	v, err := s.current(ctx)
	if err != nil {
		return err
	}
	return damage(v.found, Mendable)
}

// Close implements Ledger.
func (s *Store) Close() error {
	was := s.closed.Swap(true)
	if !was {
		close(s.closing)
	}
	s.queue.Close(errClosed)
	s.background.Wait()
	if v := s.view.Load(); v != nil && !was {
		if last := *v; damage(v.found, Mendable) == nil && s.saveIndex(&last, tailAtRest) != nil {
			s.dropIndex()
		} else {
			last.close()
		}
		v.close()
	}
	return s.lateErr
}

func (s *Store) failedLate(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lateErr == nil && err != nil {
		s.lateErr = fault.Break("the rows are stored, but %w", err).Next("steer doctor --repair")
	}
}
