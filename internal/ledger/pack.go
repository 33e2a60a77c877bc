package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
)

const (
	recordMagic  = "BDY"
	recordHeader = 52
)

// holding says what a record of the pack has of its body.
type holding byte

const (
	kept    holding = 'K'
	notKept holding = 'N' // the record is only a header
	erased  holding = 'E' // a purge zeroed the body where it lay
)

// record is the header of one body in the pack.
type record struct {
	at      int64
	holding holding
	size    int64
	seq     uint64 // a row that names the body
	sum     digest
}

func (r record) end() int64 { return r.at + recordHeader + r.size }

func appendRecord(out []byte, h holding, seq uint64, sum digest, body []byte) []byte {
	start := len(out)
	out = append(append(out, recordMagic...), byte(h))
	out = binary.BigEndian.AppendUint32(out, uint32(len(body)))
	out = append(binary.BigEndian.AppendUint64(out, seq), sum[:]...)
	return append(binary.BigEndian.AppendUint32(out, checksum(out[start:])), body...)
}

var errBadRecord = errors.New("a record of the pack is damaged")

// packReader reads the pack through a window, so that a walk over small bodies
// costs few system calls. What it returns is valid until its next call.
type packReader struct {
	pack   part
	ahead  int64 // the least that one read asks for
	window []byte
	start  int64
}

func (p *packReader) bytes(at, size int64) ([]byte, error) {
	if at < p.start || at+size > p.start+int64(len(p.window)) {
		want := max(size, p.ahead)
		if int64(cap(p.window)) < want {
			p.window = make([]byte, want)
		}
		n, err := p.pack.ReadAt(p.window[:want], at)
		if p.window, p.start = p.window[:n], at; err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if int64(n) < size {
			return nil, errBadRecord
		}
	}
	return p.window[at-p.start:][:size], nil
}

func (p *packReader) header(at int64) (record, error) {
	h, err := p.bytes(at, recordHeader)
	if err != nil {
		return record{}, err
	}
	r := record{at, holding(h[3]), int64(binary.BigEndian.Uint32(h[4:])), binary.BigEndian.Uint64(h[8:]), digest(h[16:48])}
	if string(h[:3]) != recordMagic || binary.BigEndian.Uint32(h[48:]) != checksum(h[:48]) || r.size > MaxBody {
		return record{}, errBadRecord
	}
	return r, nil
}

// record returns the record at a place with its body, both checked.
func (p *packReader) record(at int64) (record, []byte, error) {
	r, err := p.header(at)
	if err != nil {
		return r, nil, err
	}
	body, err := p.bytes(at+recordHeader, r.size)
	if err == nil && r.holding == kept && sha256.Sum256(body) != r.sum {
		err = errBadRecord
	}
	return r, body, err
}

// walk shows visit every sound record from a place on, and returns where the
// last one ends. Before signed, where all records were acknowledged, it skips
// damage and returns where each stretch of it starts. From there on it stops at
// the first record that is torn, or that belongs to a row past rows.
func (p *packReader) walk(at, signed int64, rows uint64, visit func(record, []byte) error) (end int64, damaged []int64, err error) {
	for sound := true; at < max(p.pack.size, signed); {
		r, body, err := p.record(at)
		switch {
		case err != nil && !errors.Is(err, errBadRecord):
			return at, damaged, err
		case at >= signed && (err != nil || r.seq > rows):
			return at, damaged, nil
		case err == nil:
			if err := visit(r, body); err != nil {
				return at, damaged, err
			}
			at, sound = r.end(), true
			continue
		case sound:
			damaged, sound = append(damaged, at), false
		}
		at = p.nextMagic(at+1, signed)
	}
	return at, damaged, nil
}

// nextMagic returns the next place at which a record might start, or limit.
func (p *packReader) nextMagic(at, limit int64) int64 {
	for end := min(limit, p.pack.size); at+recordHeader <= end; {
		data, err := p.bytes(at, min(4096, end-at))
		if err != nil {
			break
		}
		if i := bytes.Index(data, []byte(recordMagic)); i >= 0 {
			return at + int64(i)
		}
		at += int64(len(data) - len(recordMagic))
	}
	return limit
}
