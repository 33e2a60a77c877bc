package app

import (
	"cmp"
	"context"
	"fmt"
	"unicode/utf8"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/progress"
	"steersman/internal/text"
)

// The operations on memories and on the log that holds them.
var (
	MemoryInit    = define("memory init", Anyone, memoryInit)
	MemoryPut     = offer(anyAgent, define("memory put", Anyone, memoryPut))
	MemoryMove    = offer(anyAgent, define("memory move", Anyone, memoryMove))
	MemoryDelete  = offer(anyAgent, define("memory delete", Anyone, memoryDelete))
	MemoryView    = offer(anyAgent, define("memory view", Anyone, memoryView))
	MemoryList    = offer(anyAgent, define("memory list", Anyone, memoryList))
	MemoryHistory = offer(anyAgent, define("memory history", Anyone, memoryHistory))
	MemoryLog     = offer(anyAgent, define("memory log", Anyone, memoryLog))
	MemoryVerify  = offer(anyAgent, define("memory verify", Anyone, memoryVerify))
)

// MemoryInitIn asks for a store.
type MemoryInitIn struct {
	Anew bool `json:"anew"` // also where one has gone missing
}

// MemoryStore says where a store is and how far it has come.
type MemoryStore struct {
	Store   string `json:"store"`
	Created bool   `json:"created"`
	ledger.Head
}

func memoryInit(ctx context.Context, s *Session, in MemoryInitIn) (out MemoryStore, err error) {
	store, err := s.store(func(dir string) (*ledger.Store, error) {
		_, err := ledger.Open(dir) // holds nothing open yet
		if out.Created = err != nil; in.Anew {
			return ledger.CreateAnew(dir, s.Actor)
		}
		return ledger.Create(dir)
	})
	if err != nil {
		return out, err
	}
	out.Store = store.Dir()
	out.Head, err = store.Head(ctx, ledger.Latest)
	return out, err
}

// MemoryPutIn is a new version of a memory.
type MemoryPutIn struct {
	Path  string `json:"path"`
	Body  []byte `json:"body_b64"`
	Kind  string `json:"kind"`
	Actor string `json:"actor"`

	Time    string `json:"time"` // when it happened, if not now
	Channel string `json:"channel"`
	Subject string `json:"subject"`
	Task    string `json:"task"`
	If      string `json:"if"` // the SHA-256 that the memory must have now, or "absent"
}

// writer is the caller under the name that they chose, which one whom a server
// has authenticated cannot do.
func (s *Session) writer(actor string) memory.Reader {
	by := s.Reader()
	if s.Caller == nil {
		by.Name = cmp.Or(actor, by.Name)
	}
	return by
}

func memoryPut(ctx context.Context, s *Session, in MemoryPutIn) (ledger.Row, error) {
	l, err := s.Ledger()
	if err != nil {
		return ledger.Row{}, err
	}
	by := s.writer(in.Actor)
	about := memory.About{Actor: by.Name, Tenant: by.Tenant, Kind: in.Kind, Channel: in.Channel, Subject: in.Subject, Task: in.Task}
	if in.Time != "" {
		if about.Time, err = memory.ParseTime(in.Time); err != nil {
			return ledger.Row{}, err
		}
	}
	return memory.Write(ctx, l, memory.Draft{Path: in.Path, Body: in.Body, About: about, If: in.If})
}

// MemoryMoveIn names a memory and its new path.
type MemoryMoveIn struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Actor string `json:"actor"`
}

func memoryMove(ctx context.Context, s *Session, in MemoryMoveIn) (ledger.Row, error) {
	l, err := s.Ledger()
	if err != nil {
		return ledger.Row{}, err
	}
	return memory.Move(ctx, l, s.writer(in.Actor), in.From, in.To)
}

// MemoryDeleteIn names a memory that no longer holds.
type MemoryDeleteIn struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	Actor  string `json:"actor"`
}

func memoryDelete(ctx context.Context, s *Session, in MemoryDeleteIn) (ledger.Row, error) {
	l, err := s.Ledger()
	if err != nil {
		return ledger.Row{}, err
	}
	return memory.Delete(ctx, l, s.writer(in.Actor), in.Path, in.Reason)
}

// MemoryReadIn names what to read: one path or, for a list, the start of many.
type MemoryReadIn struct {
	Path    string `json:"path"`
	Salvage bool   `json:"salvage"` // read what is sound of a damaged store
}

// scope returns the ledger, and what the caller may read of it.
func (s *Session) scope(ctx context.Context, in MemoryReadIn) (ledger.Ledger, memory.Scope, error) {
	l, err := s.Ledger()
	if err != nil {
		return nil, memory.Scope{}, err
	}
	if store, ok := l.(*ledger.Store); ok && in.Salvage {
		if damage := store.Salvage(ctx); damage != nil {
			fmt.Fprintf(s.Remarks, "this may be incomplete or out of date, because %v\n", damage)
		}
	}
	scope, err := memory.As(ctx, l, s.Reader())
	return l, scope, err
}

// MemoryViewIn names one version of a memory.
type MemoryViewIn struct {
	MemoryReadIn
	At *uint64 `json:"at"` // the seq to look from; the latest if nil
}

// Memory is one version of a memory.
type Memory struct {
	memory.Item
	Actor string  `json:"actor"`
	Time  int64   `json:"ts_ns"`
	Text  *string `json:"text"` // null unless the body is UTF-8
	Body  []byte  `json:"body_b64"`
}

func memoryView(ctx context.Context, s *Session, in MemoryViewIn) (Memory, error) {
	l, scope, err := s.scope(ctx, in.MemoryReadIn)
	if err != nil {
		return Memory{}, err
	}
	row, body, err := scope.View(ctx, in.Path, *cmp.Or(in.At, new(uint64(ledger.Latest))))
	if err != nil {
		return Memory{}, err
	}
	if store, ok := l.(*ledger.Store); ok {
		if err := store.RestoreCopy(in.Path); err != nil {
			fmt.Fprintf(s.Remarks, "the file for %s is missing from the store, and could not be written again: %v\n", in.Path, err)
		}
	}
	out := Memory{Item: memory.Item{Path: in.Path, Seq: row.Seq, SHA256: row.ContentSHA256}, Actor: row.Actor, Time: row.Time, Body: body}
	if utf8.Valid(body) {
		out.Text = new(string(body))
	}
	return out, nil
}

// Memories lists live memories.
type Memories struct {
	Memories []memory.Item `json:"memories"`
}

func memoryList(ctx context.Context, s *Session, in MemoryReadIn) (Memories, error) {
	_, scope, err := s.scope(ctx, in)
	if err != nil {
		return Memories{}, err
	}
	items, unasked, err := scope.Live(ctx, in.Path)
	if unasked > 0 {
		fmt.Fprintf(s.Remarks, "this leaves out %s about people whose consent is not on record; `steer doctor` gives the steps\n", text.Count(unasked, "file"))
	}
	return Memories{items}, err
}

// LogRows lists rows, oldest first.
type LogRows struct {
	Rows []ledger.Row `json:"rows"`
	More bool         `json:"more"` // the limit left some out
}

func memoryHistory(ctx context.Context, s *Session, in MemoryReadIn) (LogRows, error) {
	_, scope, err := s.scope(ctx, in)
	if err != nil {
		return LogRows{}, err
	}
	rows, err := scope.History(ctx, in.Path)
	return LogRows{Rows: rows}, err
}

// MemoryLogIn picks rows of the log: the last Limit or, given After, the next Limit.
type MemoryLogIn struct {
	MemoryReadIn
	After *uint64 `json:"after"`
	Limit uint64  `json:"limit"` // 0 for no limit
}

func memoryLog(ctx context.Context, s *Session, in MemoryLogIn) (LogRows, error) {
	out := LogRows{Rows: []ledger.Row{}}
	l, scope, err := s.scope(ctx, in.MemoryReadIn)
	if err != nil {
		return out, err
	}
	head, err := l.Head(ctx, ledger.Latest)
	if err != nil {
		return out, err
	}
	var after uint64
	if in.After != nil {
		after = *in.After
	} else if in.Path == "" && in.Limit > 0 && head.Size > in.Limit {
		after, out.More = head.Size-in.Limit, true
	}
	for row, err := range l.Scan(ctx, in.Path, after) {
		if err != nil {
			return out, err
		}
		if seen, err := scope.Sees(ctx, row); err != nil {
			return out, err
		} else if !seen {
			continue
		}
		if in.Limit > 0 && uint64(len(out.Rows)) == in.Limit {
			if out.More = true; in.After != nil {
				break
			}
			out.Rows = out.Rows[1:]
		}
		out.Rows = append(out.Rows, row)
	}
	return out, nil
}

// VerifiedLog is the outcome of checking every row.
type VerifiedLog struct {
	OK bool `json:"ok"`
	ledger.Head
	Findings []Diagnosis `json:"findings"`
	damage   error
}

// Outcome implements Outcome.
func (v VerifiedLog) Outcome() error { return v.damage }

func memoryVerify(ctx context.Context, s *Session, _ None) (VerifiedLog, error) {
	l, err := s.Ledger()
	if err != nil {
		return VerifiedLog{}, err
	}
	store, ok := l.(interface {
		Verify(context.Context) (ledger.Report, error)
	})
	if !ok {
		return VerifiedLog{}, fault.Refuse("this ledger is verified by those who read it").Next("run `steer memory verify` in a clone that is logged in")
	}
	report, err := store.Verify(progress.To(ctx, s.Remarks))
	return VerifiedLog{report.Err() == nil, report.Head, diagnoses(report.Findings), report.Err()}, err
}
