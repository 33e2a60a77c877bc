package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"
)

const (
	frameHeader = 24
	maxPayload  = 64 << 20
	hexDigest   = 2 * sha256.Size
)

type digest = [sha256.Size]byte

func parseDigest[T string | []byte](text T) (d digest, ok bool) {
	if len(text) != hexDigest {
		return d, false
	}
	_, err := hex.Decode(d[:], []byte(text))
	return d, err == nil
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// frame is one row in its stored form. Its slices point into raw, and its
// strings are still JSON, without their quotes.
type frame struct {
	seq                             uint64
	at                              int64 // where raw starts in the log
	raw                             []byte
	actor, content, extra, op, path []byte
	prev, chain                     digest
	time                            int64
	leaf                            tlog.Hash
	ieee                            bool // its checksum is not CRC-32C
}

func (f *frame) payload() []byte { return f.raw[frameHeader:] }

// check reads raw as row seq, and holds it to its checksum and its own chain
// hash. Scratch is working space, reused between calls.
func (f *frame) check(scratch *[]byte) error {
	payload := f.payload()
	sum := binary.BigEndian.Uint32(f.raw[4:])
	if f.ieee = sum != checksum(payload); f.ieee && sum != crc32.ChecksumIEEE(payload) {
		return errors.New("its bytes do not match their checksum")
	}
	if err := f.parse(payload, scratch); err != nil {
		return err
	}
	// No checksum covers these two, but both are known from elsewhere.
	if seq := binary.BigEndian.Uint64(f.raw[8:]); seq != f.seq {
		return fmt.Errorf("its header says that it is row %d: the header was altered, or rows before it are missing", seq)
	}
	if int64(binary.BigEndian.Uint64(f.raw[16:])) != f.time {
		return errors.New("its header has another time")
	}
	return nil
}

// parse needs no JSON decoder: the keys stand in a fixed order, `,"` cannot
// occur inside a string, and only extra nests, so the other fields are found
// from the two ends.
func (f *frame) parse(payload []byte, scratch *[]byte) error {
	rest, ok := bytes.CutPrefix(payload, []byte(`{"actor":"`))
	front := func(next string) (field []byte) {
		var found bool
		field, rest, found = bytes.Cut(rest, []byte(next))
		ok = ok && found
		return field
	}
	back := func(key, end string) []byte {
		i := len(rest)
		for i >= 0 && !bytes.HasPrefix(rest[i:], []byte(key)) {
			i = bytes.LastIndexByte(rest[:i], ',')
		}
		if i < 0 {
			ok = false
			return nil
		}
		field, found := bytes.CutSuffix(rest[i+len(key):], []byte(end))
		rest, ok = rest[:i], ok && found
		return field
	}
	f.actor = front(`","chain":"`)
	chainAt := len(payload) - len(rest)
	chain := front(`","content_sha256":"`)
	f.content = front(`","extra":`)
	time, err := strconv.ParseInt(string(back(`,"ts_ns":`, `}`)), 10, 64)
	prev, prevOK := parseDigest(back(`,"prev_chain":"`, `"`))
	f.path, f.op = back(`,"path":"`, `"`), back(`,"op":"`, `"`)
	if !ok || err != nil || !prevOK || len(chain) != hexDigest {
		return errors.New("it is not laid out as a row")
	}
	f.extra, f.time, f.prev = rest, time, prev

	buf := append(append((*scratch)[:0], payload[:chainAt]...), payload[chainAt+hexDigest:]...)
	buf = append(buf, prev[:]...)
	f.chain = sha256.Sum256(buf)
	if buf = hex.AppendEncode(buf[:0], f.chain[:]); !bytes.Equal(buf, chain) {
		return errors.New("its chain hash is not the hash of its content")
	}
	*scratch = append(append(buf[:0], 0), payload...)
	f.leaf = sha256.Sum256(*scratch) // tlog.RecordHash, without its allocations
	return nil
}

func (f *frame) row() Row {
	return f.placed(Row{
		Actor: unquote(f.actor), Op: unquote(f.op), Path: unquote(f.path),
		ContentSHA256: string(f.content), Extra: bytes.Clone(f.extra),
	})
}

// placed returns r with f's place in the log.
func (f *frame) placed(r Row) Row {
	var digits [2 * hexDigest]byte
	chains := string(hex.AppendEncode(hex.AppendEncode(digits[:0], f.prev[:]), f.chain[:]))
	r.Seq, r.Time, r.PrevChain, r.Chain = f.seq, f.time, chains[:hexDigest], chains[hexDigest:]
	return r
}

func unquote(field []byte) string {
	if bytes.IndexByte(field, '\\') >= 0 {
		var s string
		if json.Unmarshal([]byte(`"`+string(field)+`"`), &s) == nil {
			return s
		}
	}
	return string(field)
}

func (f *frame) writeHeader() {
	binary.BigEndian.PutUint32(f.raw, uint32(len(f.payload())))
	binary.BigEndian.PutUint32(f.raw[4:], checksum(f.payload()))
	binary.BigEndian.PutUint64(f.raw[8:], f.seq)
	binary.BigEndian.PutUint64(f.raw[16:], uint64(f.time))
}
