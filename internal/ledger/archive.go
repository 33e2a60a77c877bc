package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sort"
	"sync"

	"github.com/klauspost/compress/zstd"

	"steersman/internal/disk"
	"steersman/internal/progress"
)

// An archive is in Zstandard's seekable format: small frames, then a table of
// their sizes in a frame that decoders skip. Reading a row takes one frame.
const (
	archiveSuffix = ".zst"
	archiveFrame  = 128 << 10
	maxArchive    = 4 << 30 // once expanded
	tableMagic    = 0x184D2A5E
	seekableMagic = 0x8F92EAB1
	tableFooter   = 9
)

var frameDecoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(4*archiveFrame)) // the options are valid
	return d
})

type archive struct {
	data          io.ReaderAt
	packed, plain []int64 // where each frame starts, and the last one ends

	mu     sync.Mutex
	recent [8]struct {
		frame int
		bytes []byte
	}
}

// openArchive reads a compressed segment. One with no table, as CyberOS makes
// them, is compressed anew into the folder cache or, if that is "", into memory.
func openArchive(p part, cache string) (*archive, error) {
	if a := readTable(p.file, p.size); a != nil {
		return a, nil
	}
	kept := filepath.Join(cache, fmt.Sprintf("%s-%d-%d", filepath.Base(p.name), p.size, p.info.ModTime().UnixNano()))
	if cache != "" {
		if f, err := os.Open(kept); err == nil {
			size, _ := f.Seek(0, io.SeekEnd) // else there is no table
			if a := readTable(f, size); a != nil {
				return a, nil
			}
			_ = f.Close()
		}
	}
	whole, err := zstd.NewReader(io.NewSectionReader(p.file, 0, p.size), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return nil, err
	}
	defer whole.Close()
	var again bytes.Buffer
	_ = writeArchive(&again, io.LimitReader(whole, maxArchive), nil) // damage ends it early, which its rows then show
	if cache != "" {
		_ = disk.WriteCache(kept, again.Bytes()) // only speed depends on it
	}
	return readTable(bytes.NewReader(again.Bytes()), int64(again.Len())), nil
}

// readTable returns nil unless data ends in a table that accounts for all of it.
func readTable(data io.ReaderAt, size int64) *archive {
	le, footer := binary.LittleEndian, make([]byte, tableFooter)
	if _, err := data.ReadAt(footer, size-tableFooter); err != nil || le.Uint32(footer[5:]) != seekableMagic || footer[4] != 0 {
		return nil
	}
	frames := int64(le.Uint32(footer))
	start := size - tableFooter - 8*frames - 8
	if start < 0 {
		return nil
	}
	table := make([]byte, 8+8*frames)
	if _, err := data.ReadAt(table, start); err != nil || le.Uint32(table) != tableMagic || int64(le.Uint32(table[4:])) != 8*frames+tableFooter {
		return nil
	}
	a := &archive{data: data, packed: make([]int64, frames+1), plain: make([]int64, frames+1)}
	for i := range frames {
		packed, plain := int64(le.Uint32(table[8+8*i:])), int64(le.Uint32(table[12+8*i:]))
		if plain > archiveFrame {
			return nil
		}
		a.packed[i+1], a.plain[i+1] = a.packed[i]+packed, a.plain[i]+plain
	}
	if a.packed[frames] != start {
		return nil
	}
	return a
}

// writeArchive leaves a whole archive of what it could read, even if it fails to read on.
func writeArchive(w io.Writer, r io.Reader, meter *progress.Meter) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(archiveFrame))
	if err != nil {
		return err
	}
	le, plain := binary.LittleEndian, bytes.Buffer{}
	var packed, table []byte
	for err == nil {
		plain.Reset()
		if _, err = io.CopyN(&plain, r, archiveFrame); plain.Len() == 0 {
			break
		}
		packed = encoder.EncodeAll(plain.Bytes(), packed[:0])
		if _, err := w.Write(packed); err != nil {
			return err
		}
		table = le.AppendUint32(le.AppendUint32(table, uint32(len(packed))), uint32(plain.Len()))
		meter.Add(plain.Len())
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	end := append(le.AppendUint32(le.AppendUint32(nil, tableMagic), uint32(len(table)+tableFooter)), table...)
	_, writeErr := w.Write(le.AppendUint32(append(le.AppendUint32(end, uint32(len(table)/8)), 0), seekableMagic))
	return errors.Join(err, writeErr)
}

func (a *archive) size() int64 { return a.plain[len(a.plain)-1] }

// ReadAt takes a damaged frame for the end, so that its first row reads as cut short.
func (a *archive) ReadAt(buf []byte, at int64) (n int, err error) {
	for n < len(buf) {
		if at >= a.size() {
			return n, io.EOF
		}
		i := sort.Search(len(a.plain), func(i int) bool { return a.plain[i] > at }) - 1
		plain, err := a.frame(i)
		if err != nil {
			return n, err
		}
		more := copy(buf[n:], plain[at-a.plain[i]:])
		n, at = n+more, at+int64(more)
	}
	return n, nil
}

func (a *archive) frame(i int) ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	slot := &a.recent[i%len(a.recent)]
	if slot.bytes != nil && slot.frame == i {
		return slot.bytes, nil
	}
	packed, size := make([]byte, a.packed[i+1]-a.packed[i]), a.plain[i+1]-a.plain[i]
	if _, err := a.data.ReadAt(packed, a.packed[i]); err != nil {
		return nil, err
	}
	plain, err := frameDecoder().DecodeAll(packed, make([]byte, 0, size+16))
	if err != nil || int64(len(plain)) != size {
		return nil, io.EOF
	}
	slot.frame, slot.bytes = i, plain
	return plain, nil
}

// compress puts an archive in the place of a sealed file, once that reads back
// the same. While both are there, the plain one counts.
func (s *Store) compress(ctx context.Context, p part) (size int64, err error) {
	want := sha256.New()
	err = writeLarge(s.path(p.name+archiveSuffix), func(w io.Writer) error {
		return writeArchive(w, io.TeeReader(io.NewSectionReader(p, 0, p.size), want), progress.Start(ctx, "compressing "+p.name, p.size))
	})
	if err != nil {
		return 0, err
	}
	made, err := openPart(s.dir, p.name+archiveSuffix, "")
	if err != nil {
		return 0, err
	}
	got := sha256.New()
	_, err = io.Copy(got, io.NewSectionReader(made, 0, made.size))
	if err = errors.Join(err, made.file.Close()); err != nil || !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
		return 0, errors.Join(fmt.Errorf("%s does not read back as it was written, so %s stays", made.name, p.name), err, os.Remove(s.path(made.name)))
	}
	return made.info.Size(), os.Remove(s.path(p.name))
}
