package app

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/progress"
)

// The operations on many memories at once.
var (
	MemoryIngest  = define("memory ingest", Anyone, memoryIngest)
	MemoryExport  = define("memory export", Anyone, memoryExport)
	MemoryImport  = define("memory import", Anyone, memoryImport)
	MemoryCompact = define("memory compact", Anyone, memoryCompact)
)

// MemoryIngestIn is JSON Lines, and what a line has unless it says otherwise.
type MemoryIngestIn struct {
	Lines   []byte `json:"lines_b64"`
	Actor   string `json:"actor"`
	Kind    string `json:"kind"`
	Channel string `json:"channel"`
}

func memoryIngest(ctx context.Context, s *Session, in MemoryIngestIn) (memory.Ingested, error) {
	l, err := s.Ledger()
	if err != nil {
		return memory.Ingested{}, err
	}
	by := s.writer(in.Actor)
	ctx = progress.To(ctx, s.Remarks)
	defer writeCopies(ctx, l)
	return memory.Ingest(ctx, l, memory.About{Actor: by.Name, Tenant: by.Tenant, Kind: in.Kind, Channel: in.Channel}, in.Lines)
}

// writeCopies does, with progress, what closing the store would wait for in silence.
func writeCopies(ctx context.Context, l ledger.Ledger) {
	if store, ok := l.(*ledger.Store); ok {
		store.WriteCopies(ctx)
	}
}

// ownFiles returns the ledger for an operation that names a file of this machine.
func (s *Session) ownFiles() (ledger.Ledger, error) {
	if s.Caller != nil {
		return nil, fault.Refuse("a server reads and writes no file that a caller names").Next("run the command on your own machine")
	}
	return s.Ledger()
}

// MemoryExportIn names the zip to write.
type MemoryExportIn struct {
	Out string `json:"out"`
}

// Exported describes a zip of the store.
type Exported struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Files  int    `json:"files"`
	ledger.Head
}

func memoryExport(ctx context.Context, s *Session, in MemoryExportIn) (out Exported, err error) {
	l, err := s.ownFiles()
	if err != nil {
		return out, err
	}
	if tenant := s.Reader().Tenant; tenant != "" {
		return out, fault.Refuse("an export holds the whole log, and tenant %s may read only its own part", tenant).Next("ask the store's owner")
	}
	if out.Path = s.Path(in.Out); in.Out == "-" || !replaceable(out.Path) {
		return out, fault.Input("%s is neither a new file nor a zip", in.Out).Next("name one, such as memory.zip")
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(out.Path))
	if err != nil {
		return out, fault.Input("%w", err).Next("name a file in a folder that exists")
	}
	if store, ok := l.(*ledger.Store); ok && strings.HasPrefix(folder+string(filepath.Separator), store.Dir()+string(filepath.Separator)) {
		return out, fault.Input("%s is inside the store, where it would outlive a purge", in.Out).Next("name a file elsewhere")
	}
	temp, err := os.CreateTemp(folder, ".steer-export-*.tmp")
	if err != nil {
		return out, fault.Input("%w", err).Next("name a file in a folder that you can write")
	}
	defer os.Remove(temp.Name())
	hash := sha256.New()
	w := bufio.NewWriterSize(io.MultiWriter(temp, hash), 256<<10)
	out.Files, out.Head, err = ledger.Export(progress.To(ctx, s.Remarks), l, w)
	if err := errors.Join(err, w.Flush(), temp.Sync(), temp.Close()); err != nil {
		return out, err
	}
	out.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return out, os.Rename(temp.Name(), out.Path)
}

// replaceable reports whether path holds nothing, or an earlier zip.
func replaceable(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err != nil || info.Mode().IsRegular()
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var magic [2]byte
	_, err = f.Read(magic[:])
	return err == nil && string(magic[:]) == "PK"
}

// MemoryImportIn names a store's folder, or an export.
type MemoryImportIn struct {
	Source   string `json:"source"`
	Actor    string `json:"actor"`
	Verbatim bool   `json:"verbatim"` // every row as it is, in place of the memories alone
	memory.ImportOptions
}

func memoryImport(ctx context.Context, s *Session, in MemoryImportIn) (out memory.Imported, err error) {
	if err := in.Check(); err != nil {
		return out, err
	}
	l, err := s.ownFiles()
	if err != nil {
		return out, err
	}
	ctx = progress.To(ctx, s.Remarks)
	source, err := ledger.OpenSource(ctx, s.Path(in.Source), l)
	if err != nil {
		return out, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	defer writeCopies(ctx, l)
	if !in.Verbatim {
		if in.Approve, err = s.consentApproval(ctx, l, in.Source); err != nil {
			return out, err
		}
		return memory.Import(ctx, l, source, s.writer(in.Actor), in.ImportOptions)
	}
	mirror, ok := l.(ledger.Mirror)
	if !ok {
		return out, fault.Refuse("this ledger takes no rows verbatim").Next("leave --verbatim out")
	}
	head, err := l.Head(ctx, ledger.Latest)
	if err != nil {
		return out, err
	}
	if head.Size > 0 && !s.Reader().Owner { // the rows that follow may purge
		return out, fault.Wait("only a person at a terminal adds rows verbatim to a store that has some").Next("use an empty store, or leave --verbatim out")
	}
	added, err := ledger.Copy(ctx, mirror, source)
	return memory.Imported{Rows: int(added), Known: int(head.Size), Remarks: []string{}}, err
}

// MemoryCompactIn says how long a month must be over.
type MemoryCompactIn struct {
	Days uint16 `json:"days"`
}

// Compaction lists the months that were compressed.
type Compaction struct {
	Months []ledger.Compacted `json:"months"`
}

func memoryCompact(ctx context.Context, s *Session, in MemoryCompactIn) (Compaction, error) {
	store, err := s.store(ledger.Open)
	if err != nil {
		return Compaction{}, err
	}
	done, err := store.Compact(progress.To(ctx, s.Remarks), time.Now().AddDate(0, 0, -int(in.Days)))
	return Compaction{append([]ledger.Compacted{}, done...)}, err
}
