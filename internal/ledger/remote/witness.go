package remote

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
)

// witness remembers how far the log has come, in a file that all of the user's processes share.
type witness struct {
	file  string
	cache string // cleared when the node says that it holds too much

	mu      sync.Mutex
	known   Checkpoint
	saved   uint64 // the size in the file, as far as this process knows
	checked time.Time
}

// Recall returns the checkpoint in a file, which is the empty log's if there is no file.
func Recall(file string) (c Checkpoint, err error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err != nil {
		return c, fault.Break("the checkpoint %s: %w", file, err).Next("restore it, or delete it to take the team's history as it is now")
	}
	return c, nil
}

func (w *witness) latest() Checkpoint {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.known
}

// due spares the node a proof for each of the many reads of one command.
func (w *witness) due() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.checked) > time.Second
}

func (w *witness) rewritten(known Checkpoint) error {
	return fault.Break("%w: its log no longer starts with the %d rows, under the root %s, that this machine has seen", ErrRewritten, known.Size, known.Root).
		Next("ask the node's operator; if it was restored from a backup, `steer team accept-restore` records the loss and goes on")
}

// advance takes the log's new state, if the answer proves that it grew from the known one.
func (w *witness) advance(from Checkpoint, a *answer, save bool) error {
	g := a.Growth
	switch {
	case g == nil && from.Size == 0:
		return nil
	case g == nil || g.Check() != nil || from.Size > 0 && (Checkpoint{g.OldSize, g.OldRoot}) != from:
		return w.rewritten(from)
	}
	if a.Forget {
		if err := os.RemoveAll(w.cache); err != nil {
			return err
		}
	}
	w.mu.Lock()
	known := w.known
	if w.checked = time.Now(); g.Size > known.Size {
		w.known = Checkpoint{g.Size, g.Root}
	}
	w.mu.Unlock()
	if g.Size == known.Size && g.Root != known.Root {
		return w.rewritten(known)
	}
	if save {
		_ = w.save() // the rows are stored, whatever becomes of this; Close reports it
	}
	return nil
}

// save writes the checkpoint down, unless another process has seen more.
func (w *witness) save() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.known.Size <= w.saved {
		return nil
	}
	unlock, err := disk.Lock(w.file + ".lock")
	if err != nil {
		return err
	}
	defer unlock()
	other, err := Recall(w.file)
	if err == nil && other.Size < w.known.Size {
		data, _ := json.Marshal(w.known) // a number and a string
		err = disk.Write(w.file, data, 0o600)
	}
	if err == nil {
		w.saved = w.known.Size
	}
	return err
}
