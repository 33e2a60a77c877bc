package ledger

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// The store's files, relative to its folder.
const (
	headFile       = "HEAD"
	lockFile       = ".lock"
	manifestFile   = "manifest.json"
	auditDir       = "audit"
	activeFile     = "audit/current.binlog"
	peaksFile      = "audit/mmr/peaks.bin"
	treeHeadDir    = "audit/sth"
	packFile       = "audit/steer/bodies.pack"
	checkpointFile = "audit/steer/checkpoint"
	copiedFile     = "audit/steer/copied"
	erasedFile     = "audit/steer/erased"
	asideDir       = "audit/steer/aside"
)

// part is one file of the log, or the pack. One that does not exist is empty.
type part struct {
	name  string
	start int64 // the place in the log of its first byte
	size  int64 // when it was opened
	info  fs.FileInfo
	file  *os.File

	archive *archive // nil unless it is compressed; size is then that of its rows
}

// openPart shares the open file with the part of old that is the same file.
// Files that fall out of use are left to the garbage collector, because a
// reader may still hold them.
func openPart(dir, name, cache string, old ...part) (part, error) {
	p := part{name: name}
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return p, err
	}
	p.info, p.size = info, info.Size()
	for _, o := range old {
		if o.file != nil && os.SameFile(o.info, info) {
			if p.file, p.archive = o.file, o.archive; p.archive != nil {
				p.size = o.size
			}
			return p, nil
		}
	}
	if p.file, err = os.Open(path); errors.Is(err, fs.ErrNotExist) { // sealed this instant
		return part{name: name}, nil
	}
	if err == nil && strings.HasSuffix(name, archiveSuffix) {
		if p.archive, err = openArchive(p, cache); err == nil {
			p.size = p.archive.size()
		}
	}
	return p, err
}

func (p part) ReadAt(buf []byte, at int64) (int, error) {
	if p.file == nil {
		return 0, io.EOF
	}
	if p.archive != nil {
		return p.archive.ReadAt(buf, at)
	}
	return p.file.ReadAt(buf, at)
}

// segments is the log: the sealed files by name, then the active one, read as
// if they were one file. Sealing therefore moves no row.
type segments []part

// openSegments may keep what makes an archive quick to read in the folder cache.
func openSegments(dir, cache string, old segments) (log segments, err error) {
	entries, err := os.ReadDir(filepath.Join(dir, auditDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		name := auditDir + "/" + e.Name()
		plain := strings.TrimSuffix(name, archiveSuffix)
		if strings.HasSuffix(plain, ".binlog") && plain != activeFile && e.Name()[0] != '.' && !slices.Contains(names, plain) {
			names = append(names, name)
		}
	}
	for _, name := range append(names, activeFile) {
		p, err := openPart(dir, name, cache, old...)
		if err != nil {
			return nil, err
		}
		p.start = log.size()
		log = append(log, p)
	}
	return log, nil
}

func (log segments) size() int64 {
	if len(log) == 0 {
		return 0
	}
	return log.active().start + log.active().size
}

func (log segments) active() part { return log[len(log)-1] }

func (log segments) holding(at int64) part {
	for _, p := range log {
		if at < p.start+p.size {
			return p
		}
	}
	return log.active()
}

func (log segments) ReadAt(buf []byte, at int64) (n int, err error) {
	for n < len(buf) {
		p := log.holding(at + int64(n))
		more, err := p.ReadAt(buf[n:], at+int64(n)-p.start)
		if n += more; err != nil && (!errors.Is(err, io.EOF) || more == 0 || p.name == activeFile) {
			return n, err
		}
	}
	return n, nil
}

// badRow says that the bytes in a row's place are not that row.
type badRow struct {
	seq  uint64
	file string
	at   int64
	why  error
}

func (b *badRow) Error() string {
	return fmt.Sprintf("row %d, at byte %d of %s, is damaged: %v", b.seq, b.at, b.file, b.why)
}

func (log segments) bad(seq uint64, at int64, why error) *badRow {
	p := log.holding(at)
	return &badRow{seq, p.name, at - p.start, why}
}

var errCutShort = errors.New("it is cut short, or its length is wrong")

// read returns the checked row seq, which starts at the given place.
func (log segments) read(seq uint64, at int64) (*frame, error) {
	c := chunk{buf: make([]byte, 1024)}
	if c.fill(log, at, seq, seq); len(c.frames) == 0 && c.err == nil {
		return nil, log.bad(seq, at, errCutShort)
	}
	if c.check(log, seq); c.err != nil {
		return nil, c.err
	}
	return &c.frames[0], nil
}

// chunk is a piece of the log that one goroutine checks.
type chunk struct {
	buf     []byte
	frames  []frame
	err     error // what stands after frames
	checked chan struct{}
}

// fill reads whole frames from the given place on: rows seq to upTo at most.
// It leaves neither frame nor error only at the end of the log.
func (c *chunk) fill(log segments, at int64, seq, upTo uint64) {
	c.frames, c.err = c.frames[:0], nil
	n, err := log.ReadAt(c.buf, at)
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
		return
	}
	for data := c.buf[:n]; len(data) > 0 && seq <= upTo; seq++ {
		size := frameHeader
		if len(data) >= frameHeader {
			size += int(binary.BigEndian.Uint32(data))
		}
		switch {
		case size <= len(data):
			c.frames = append(c.frames, frame{seq: seq, at: at, raw: data[:size]})
			data, at = data[size:], at+int64(size)
			continue
		case n < len(c.buf) || size > maxPayload:
			c.err = log.bad(seq, at, errCutShort)
		case len(c.frames) == 0:
			c.buf = make([]byte, size)
			c.fill(log, at, seq, upTo)
		}
		return
	}
}

// check drops the frames before row first, and ends the chunk at its first bad one.
func (c *chunk) check(log segments, first uint64) {
	c.frames = slices.DeleteFunc(c.frames, func(f frame) bool { return f.seq < first })
	var scratch []byte
	for i := range c.frames {
		f := &c.frames[i]
		if err := f.check(&scratch); err != nil {
			c.frames, c.err = c.frames[:i], log.bad(f.seq, f.at, err)
			return
		}
	}
}

// frames yields rows first to upTo, each checked in itself, given that row seq
// starts at the given place. It ends early, with no error, where the log does.
// A frame is valid until the next is asked for. Hashing runs ahead of the
// caller, on all cores.
func (log segments) frames(ctx context.Context, at int64, seq, first, upTo uint64) iter.Seq2[*frame, error] {
	return func(yield func(*frame, error) bool) {
		var ahead []*chunk
		spare, size, more := new(chunk), 32<<10, seq <= upTo
		for more || len(ahead) > 0 {
			for more && len(ahead) <= min(runtime.GOMAXPROCS(0), 8) {
				c := spare
				if spare = new(chunk); len(c.buf) < size {
					c.buf = make([]byte, size)
				}
				size = min(2*size, 512<<10)
				c.fill(log, at, seq, upTo)
				if n := len(c.frames); n > 0 {
					at, seq = c.frames[n-1].at+int64(len(c.frames[n-1].raw)), seq+uint64(n)
				}
				more = len(c.frames) > 0 && c.err == nil && seq <= upTo
				c.checked = make(chan struct{})
				go func() {
					c.check(log, first)
					close(c.checked)
				}()
				ahead = append(ahead, c)
			}
			c := ahead[0]
			<-c.checked
			for i := range c.frames {
				if !yield(&c.frames[i], nil) {
					return
				}
			}
			if err := errors.Join(c.err, ctx.Err()); err != nil {
				yield(nil, err)
				return
			}
			ahead, spare = ahead[1:], c
		}
	}
}

// follow moves t along the log, to row upTo at most, and shows each row to
// visit once t has passed it. It returns the damaged row that stopped it, if any.
func (log segments) follow(ctx context.Context, t *tip, upTo uint64, visit func(f *frame, span digest) error) (*badRow, error) {
	for f, err := range log.frames(ctx, t.LogEnd, t.Size+1, 0, upTo) {
		if err != nil {
			if bad, ok := errors.AsType[*badRow](err); ok {
				return bad, nil
			}
			return nil, err
		}
		span, err := t.add(f)
		if err != nil {
			return log.bad(f.seq, f.at, err), nil
		}
		if err := visit(f, span); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
