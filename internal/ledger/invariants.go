package ledger

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/progress"
	"steersman/internal/text"
)

// Invariant is one of the named checks of CyberOS's doctor. A broken one
// freezes nothing by itself.
type Invariant struct {
	Name    string
	Holds   bool
	Warns   bool // breaking it is no error
	Message string
	Next    string
}

// Judge returns the invariant that holds, with that message, if there are no faults.
func (v Invariant) Judge(faults []string) Invariant {
	if v.Holds = len(faults) == 0; v.Holds {
		v.Next = ""
		return v
	}
	if v.Message = strings.Join(faults[:min(len(faults), 3)], "; "); len(faults) > 3 {
		v.Message += fmt.Sprintf("; and %d more", len(faults)-3)
	}
	return v
}

// Inspector is shown a store while it is checked, so that other checks need not
// read it again. What it is given is valid only during the call.
type Inspector interface {
	Row(Row)
	Body(sha256 [32]byte, body []byte)
}

var topFolders = []string{auditDir, "memories", "meta", "company", "module", "member", "client", "project", "persona", "conflicts", "exports", "index", "sessions", "dreams"}

func (s *Store) invariants(e *exam) []Invariant {
	said := func(check string, least Level) (faults []string) {
		for _, f := range e.found {
			if f.Check == check && f.Level >= least {
				faults = append(faults, f.Message)
			}
		}
		return faults
	}
	when := func(wrong bool, format string, args ...any) []string {
		if !wrong {
			return nil
		}
		return []string{fmt.Sprintf(format, args...)}
	}
	list, lost, repair := s.layoutInvariants(e), Finding{Level: Lost}.Next(), Finding{Level: Stale}.Next()
	link := Invariant{Name: "ledger-link-invariant", Message: "each row names the one before", Next: lost}
	hash := Invariant{Name: "ledger-hash-invariant", Message: "each row has the hash of its content", Next: lost}
	if faults := said(checkRows, Lost); e.bad != nil && len(faults) > 0 && !errors.Is(e.bad.why, errUnlinked) {
		return append(list, hash.Judge(faults)) // the others saw only part of the log
	} else if len(faults) > 0 {
		return append(list, link.Judge(faults))
	}
	tail, syncErr := e.log.size()-e.tip.LogEnd, syncs(s.path(headFile))
	return append(list, link.Judge(nil), hash.Judge(nil),
		Invariant{Name: "ledger-crc-tail", Warns: true, Message: "nothing follows the last row", Next: repair}.
			Judge(when(tail > 0, "%d bytes follow the last row", tail)),
		Invariant{Name: "ledger-mmr-cross-check", Message: "the peaks agree with the rows", Next: repair}.Judge(said(checkTree, Stale)),
		Invariant{Name: "ledger-append-only", Warns: true, Message: "no sealed month was written to after its last row", Next: "nothing, if the store was copied: the hashes hold"}.
			Judge(e.touchedLate()),
		Invariant{Name: "manifest-validates-against-schema", Message: manifestFile + " is valid", Next: repair}.Judge(said(checkManifest, Stale)),
		Invariant{Name: "export-determinism", Message: "two exports are the same bytes", Next: "stop what writes to the store's folder, and run it again"}.
			Judge(when(e.exportErr != nil, "%v", e.exportErr)),
		Invariant{Name: "crypto-crc-implementation", Warns: true, Message: "every row has a CRC-32C", Next: "install the CRC-32C library for the CyberOS that writes here"}.
			Judge(when(e.ieee > 0, "IEEE CRC-32 stands in for CRC-32C in %s", text.Count(e.ieee, "row"))),
		Invariant{Name: "durability-platform-correct", Message: "the file system takes the sync that a commit waits for", Next: "move the store to a local disk"}.
			Judge(when(syncErr != nil, "the store cannot be synced: %v", syncErr)))
}

// syncs tries what a commit does. Where nothing can be written, nothing needs it.
func syncs(name string) error {
	f, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return nil
	}
	return errors.Join(SyncData(f), f.Close())
}

func (e *exam) touchedLate() (faults []string) {
	for _, p := range e.log[:len(e.log)-1] {
		if last, ok := e.lastTimes[p.start+p.size]; ok && p.archive == nil && p.info != nil && p.info.ModTime().After(time.Unix(0, last).Add(time.Minute)) {
			faults = append(faults, fmt.Sprintf("%s has the time %s, which is after its last row", p.name, p.info.ModTime().UTC().Format(time.RFC3339)))
		}
	}
	return faults
}

// exportsAlike exports every file twice, side by side. Deflating them, which
// depends on nothing but their bytes, would take several times as long.
func (s *Store) exportsAlike(ctx context.Context, e *exam) error {
	names, one, two := e.exported(), sha256.New(), sha256.New()
	other := make(chan error, 1)
	go func() { other <- s.writeZip(progress.To(ctx, io.Discard), two, e, names, zip.Store) }()
	err := cmp.Or(s.writeZip(ctx, one, e, names, zip.Store), <-other)
	if err == nil && !bytes.Equal(one.Sum(nil), two.Sum(nil)) {
		return errors.New("two exports differ")
	}
	return err
}

func (s *Store) layoutInvariants(e *exam) []Invariant {
	written := map[string]bool{}
	for name := range e.memories {
		top, _, _ := strings.Cut(name, "/")
		written[top] = true
	}
	var unknown, unusual, flat, conflicts, temporary []string
	for _, name := range e.top {
		switch loose := slices.Contains([]string{".md", ".json", ".yaml"}, path.Ext(name)); {
		case loose || name == headFile || name[0] == '.' || slices.Contains(topFolders, name) || leftOut(name):
		case written[name]:
			unusual = append(unusual, name+" holds memories, but is not a folder that CyberOS knows")
		default:
			unknown = append(unknown, name+" is no part of a store, and no row wrote it")
		}
	}
	root := Invariant{Name: "layout-root-canonical", Message: "the top folder holds only what a store has", Next: "move it out of " + s.dir}
	if len(unknown) == 0 && len(unusual) > 0 {
		root.Warns, root.Next, unknown = true, "only if CyberOS uses this store: `steer memory move` them under memories/", unusual
	}
	for _, name := range e.files {
		if strings.HasPrefix(name, "memories/") && strings.Count(name, "/") == 2 && path.Ext(name) == ".md" {
			flat = append(flat, name)
		}
		if e.memories[name].seq == 0 && !strings.HasPrefix(name, asideDir) && syncConflict(path.Base(name)) {
			conflicts = append(conflicts, name+" looks like a file-sync tool's conflict copy")
		}
	}
	if len(flat) > 0 {
		flat = []string{fmt.Sprintf("%s not in a shard folder, such as %s", text.Count(len(flat), "file"), flat[0])}
	}
	under := func(dir string) bool {
		return dir != "" && strings.HasPrefix(s.dir, disk.Resolve(filepath.Clean(dir))+string(filepath.Separator))
	}
	if dirs := []string{os.TempDir(), "/tmp", "/var/tmp", "/var/folders", "/dev/shm"}; slices.ContainsFunc(dirs, under) && !under(os.Getenv("CYBEROS_HOST_MOUNT_PREFIX")) {
		temporary = []string{s.dir + " is in a temporary folder, which the system may empty"}
	}
	return []Invariant{
		root.Judge(unknown),
		Invariant{Name: "layout-no-sandbox-path", Warns: true, Message: "the store is in no temporary folder", Next: "move it, or set CYBEROS_HOST_MOUNT_PREFIX to a folder above it"}.Judge(temporary),
		Invariant{Name: "layout-shard-uniformity", Warns: true, Message: "no file lies directly in a kind's folder", Next: "nothing, unless CyberOS uses this store"}.Judge(flat),
		Invariant{Name: "layout-no-sync-conflict-siblings", Warns: true, Message: "no conflict copies", Next: "keep the store out of synced folders; `steer memory put` what is worth keeping, and delete it"}.Judge(conflicts),
	}
}

// syncConflict knows the names that Dropbox, Nextcloud, Syncthing, iCloud and Drive give.
func syncConflict(name string) bool {
	stem := strings.TrimSuffix(strings.ToLower(name), strings.ToLower(path.Ext(name)))
	bare := strings.TrimRight(strings.TrimSuffix(stem, ")"), "0123456789")
	return strings.Contains(stem, "conflicted copy") || strings.Contains(stem, ".sync-conflict-") || strings.Contains(stem, "(conflict") ||
		bare != stem && (strings.HasSuffix(bare, " ") || strings.HasSuffix(bare, " ("))
}
