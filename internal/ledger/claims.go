package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"os"

	"golang.org/x/mod/sumdb/tlog"
)

// claims is what the small files say about the log. They are written after the
// rows, in the order HEAD, peaks, checkpoint, witness, and read in the reverse,
// so in a sound store none of them is ever ahead of HEAD, nor HEAD of the log.
type claims struct {
	head        uint64
	peaks       *checkpoint // only size and root
	signed      *checkpoint // the store's own
	witness     *checkpoint // the latest that this user signed for the store at this path
	witnessPath string

	// Why a file says nothing: fs.ErrNotExist, or what is wrong with it.
	headErr, peaksErr, signedErr, witnessErr error
}

// readClaims checks no signature that has an identical twin, unless thorough.
func (s *Store) readClaims(thorough bool) (*claims, error) {
	c := &claims{witnessPath: s.witnessPath()}
	var data [4][]byte
	problems := [...]*error{&c.witnessErr, &c.signedErr, &c.peaksErr, &c.headErr}
	for i, path := range [...]string{c.witnessPath, s.path(checkpointFile), s.path(peaksFile), s.path(headFile)} {
		var err error
		// A home that cannot be read, as in a sandbox, has no witness to give.
		if data[i], err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) || err != nil && i == 0 {
			*problems[i] = fs.ErrNotExist
		} else if err != nil {
			return nil, err
		}
	}
	parse := parseCheckpoint
	if !thorough && bytes.Equal(data[0], data[1]) {
		parse = skimCheckpoint
	}
	if c.witnessErr == nil {
		c.witness, c.witnessErr = parse(data[0])
	}
	if c.signedErr == nil {
		c.signed, c.signedErr = parse(data[1])
	}
	if c.peaksErr == nil {
		c.peaks, c.peaksErr = parsePeaks(data[2])
	}
	if c.headErr == nil && len(data[3]) != 8 {
		c.headErr = fmt.Errorf("it has %d bytes, not 8", len(data[3]))
	} else if c.headErr == nil {
		c.head = binary.LittleEndian.Uint64(data[3])
	}
	return c, nil
}

func sizeOf(c *checkpoint) uint64 {
	if c == nil {
		return 0
	}
	return c.size
}

// vouched returns the most rows that anything besides HEAD says there are.
func (c *claims) vouched() uint64 { return max(sizeOf(c.signed), sizeOf(c.witness), sizeOf(c.peaks)) }

// reach returns how far to follow the log. Rows past that were never
// acknowledged; but it takes a second opinion on HEAD to say so.
func (c *claims) reach() uint64 {
	if c.signed == nil && (c.peaks == nil || c.peaks.size < c.head) {
		return Latest
	}
	return max(c.head, c.vouched())
}

// vouching returns the checkpoint to go by, which is empty before the first.
func (c *claims) vouching() *checkpoint {
	if c.signed != nil {
		return c.signed
	}
	if c.witness != nil && c.witness.size <= c.head {
		return c.witness
	}
	return &checkpoint{}
}

// judge holds the claims against a log that is sound for size rows, and then
// ends or goes on with the bad row. RootAt gives the log's root at a smaller size.
func (c *claims) judge(size uint64, bad *badRow, rootAt func(uint64) tlog.Hash) (found []Finding) {
	add := func(check string, level Level, format string, args ...any) {
		found = append(found, Finding{check, level, fmt.Sprintf(format, args...)})
	}
	differs := func(claim *checkpoint) bool {
		return claim != nil && claim.size <= size && rootAt(claim.size) != claim.root
	}
	damaged := func(err error) bool { return err != nil && !errors.Is(err, fs.ErrNotExist) }

	switch own := max(sizeOf(c.signed), sizeOf(c.peaks)); {
	case bad != nil && size < max(c.head, c.vouched()):
		add(checkRows, Lost, "%v", bad)
	case size < own:
		add(checkRows, Lost, "the log in %s ends at row %d, but %d rows were written: it was cut short or rolled back", activeFile, size, own)
	case size < sizeOf(c.witness):
		add(checkRollback, Lost, "the store was rolled back: it ends at row %d, but had %d rows when last written from here", size, c.witness.size)
	case c.headErr != nil && (size > 0 || damaged(c.headErr)):
		add(checkHead, Mendable, "HEAD is damaged: %v", c.headErr)
	case c.head > size && size != c.vouched():
		add(checkHead, Lost, "HEAD says %d rows, but the log ends at row %d", c.head, size)
	case c.head != size:
		add(checkHead, Mendable, "HEAD is damaged: it says %d rows, but the log has %d", c.head, size)
	}

	if differs(c.signed) {
		add(checkCheckpoint, Lost, "the first %d rows are not those that %s signs: history was rewritten", c.signed.size, checkpointFile)
	} else if differs(c.witness) {
		add(checkRollback, Lost, "the first %d rows are not those last written from here: the store was rolled back and written again, or replaced", c.witness.size)
	}
	// Either checkpoint can be made again on the word of the other.
	level := map[bool]Level{true: Mendable, false: Lost}
	if damaged(c.signedErr) || c.signedErr != nil && sizeOf(c.witness) > 0 && size >= c.witness.size {
		add(checkCheckpoint, level[c.witness != nil], "the checkpoint %s is damaged: %v", checkpointFile, c.signedErr)
	}
	if damaged(c.witnessErr) {
		add(checkCheckpoint, level[c.signed != nil], "the checkpoint %s is damaged: %v", c.witnessPath, c.witnessErr)
	}

	switch covered := c.signed != nil && c.signed.size >= sizeOf(c.peaks); {
	case differs(c.peaks) && !covered:
		add(checkTree, Lost, "the first %d rows do not have the root that %s gives them", c.peaks.size, peaksFile)
	case differs(c.peaks):
		add(checkTree, Stale, "%s does not match the log", peaksFile)
	case damaged(c.peaksErr) && (c.signed == nil || c.signed.size == size): // else a writer died on it
		add(checkTree, Stale, "%s is damaged: %v", peaksFile, c.peaksErr)
	}
	return found
}

const peaksMagic = "CYBEROS-MMR-PEAKS-v1\n"

func formatPeaks(size uint64, peaks []tlog.Hash) []byte {
	out := binary.BigEndian.AppendUint64([]byte(peaksMagic), size)
	out = binary.BigEndian.AppendUint32(out, uint32(len(peaks)))
	for _, peak := range peaks {
		height := bits.Len64(size) - 1
		out = append(binary.BigEndian.AppendUint32(out, uint32(height)), peak[:]...)
		size -= 1 << height
	}
	return out
}

func parsePeaks(data []byte) (*checkpoint, error) {
	const header, each = len(peaksMagic) + 12, 4 + tlog.HashSize
	if len(data) >= header {
		size := binary.BigEndian.Uint64(data[len(peaksMagic):])
		var peaks []tlog.Hash
		for rest := data[header:]; len(rest) >= each; rest = rest[each:] {
			peaks = append(peaks, tlog.Hash(rest[4:each]))
		}
		if len(peaks) == bits.OnesCount64(size) && bytes.Equal(data, formatPeaks(size, peaks)) {
			return &checkpoint{size: size, root: foldPeaks(peaks)}, nil
		}
	}
	return nil, errors.New("it is not laid out as a list of peaks")
}
