package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"steersman/internal/disk"
)

func TestCyberOSMayWriteBetweenOurRuns(t *testing.T) {
	f := newFixture(t)
	f.append(put("memories/a.md", "ours"))
	f.cyberosPut("memories/a.md", "theirs, overwritten")
	f.cyberosPut("memories/a.md", "theirs")
	f.sound(3)
	if must(f.body(3)) != "theirs" {
		t.Error("a body that is only in its copy must be readable")
	}
	f.append(put("memories/a.md", "ours again"))
	f.sound(4)
	if _, err := f.body(2); !errors.Is(err, ErrNotKept) || must(f.body(1)) != "ours" || must(f.body(3)) != "theirs" || f.aside() != nil {
		t.Errorf("every body that we ever saw must be kept; row 2 gave %v", err)
	}
}

func TestAnAlteredOnlyCopyFreezesAllButItsMending(t *testing.T) {
	f := newFixture(t)
	f.cyberosPut("memories/a.md", "a")
	f.cyberosPut("memories/b.md", "b")
	f.write("memories/a.md", "a, edited by hand")
	f.write("memories/b.md", "b, rotten")
	f.finds(Unheld, "memories/a.md")
	f.repair()
	f.frozen()
	f.append(put("memories/a.md", "a, edited by hand"))
	f.finds(Unheld, "memories/b.md")
	f.frozen()
	f.write("memories/b.md", "b")
	f.append(put("memories/b.md", "b, anew"))
	if f.sound(4); must(f.body(2)) != "b" {
		t.Error("the file that was put back was not kept")
	}
}

func TestCopiesDestroyNothingAndFollowNoLink(t *testing.T) {
	f := newFixture(t)
	f.append(put("memories/a.md", "a"))
	f.write("memories/a.md", "edited")
	f.write("memories/b/unlogged.md", "unlogged")
	check(os.Symlink("../audit", f.path("memories/link")))
	f.append(put("memories/a.md", "a2"), put("memories/b", "b"), put("memories/link/current.binlog", "c"))
	links := must(os.ReadDir(f.path(asideDir)))
	for _, link := range slices.DeleteFunc(links, func(e os.DirEntry) bool { return e.Type().IsRegular() }) {
		check(os.Remove(f.path(asideDir + "/" + link.Name())))
	}
	if f.sound(4); fmt.Sprint(slices.Sorted(slices.Values(f.aside()))) != "[edited unlogged]" {
		t.Errorf("set aside: %q", f.aside())
	}
}

func TestBothOfCyberOSsLocksAreObeyed(t *testing.T) {
	f := newFixture(t)
	waits := func() (waited bool) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		f.with(func(s *Store) {
			_, err := s.Append(ctx, nil, steps(1)...)
			waited = errors.Is(err, context.DeadlineExceeded)
		})
		return waited
	}
	unlock := must(disk.Lock(f.path(lockFile)))
	if f.sound(0); !waits() {
		t.Error("wrote past the flock")
	}
	unlock()
	if monotonic() != 0 {
		lease := `{"expiry_ns":%d,"host":"h","monotonic_ns":0,"pid":%d,"version":1}`
		if f.write(lockFile, fmt.Sprintf(lease, monotonic()+leaseTime, os.Getpid())); !waits() {
			t.Error("wrote past the lease")
		}
		f.write(lockFile, fmt.Sprintf(lease, monotonic(), os.Getpid()))
	}
	f.append(steps(1)...)
	if f.sound(1); f.read(lockFile) != "" {
		t.Error("a free lock must be empty")
	}
}
