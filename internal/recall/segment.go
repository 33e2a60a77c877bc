package recall

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"iter"
	"maps"
	"slices"
	"sort"
	"unsafe"

	"steersman/internal/memory"
	"steersman/internal/recall/words"
)

// format changes with the layout below, and with anything that Analyse returns.
// The latter also takes a migration that empties the index in PostgreSQL.
const format = 3

// A segment indexes a range of rows. Its file is used where it is mapped:
//
//	entries  entrySize bytes for each record, in the order of the log
//	vectors  words.Dims bytes for each
//	labels   strings, each after its length as a u16
//	terms    sorted pairs of a term's hash (u64) and the end of its postings (u32)
//	postings for each term, varints: the step to the next record, then the count
//	keys     sorted pairs of a key's hash (u64) and its last record (u32), or none
//	ends     pairs of the row (u64) that ended a record (u32), which may be in an earlier segment
//	header   JSON, then its length (u32) and the CRC-32C of all before (u32)
//
// Records are numbered through all segments, from 0. Integers are little-endian.
type segment struct {
	header
	entries, vectors, labels, postings []byte
	terms, keys, ends                  pairs
	release                            func()
}

type header struct {
	Format       int
	From, To     uint64 // it has the rows after From, up to To
	After, Chain string // the chain hashes of those two
	First        int    // the number of its first record
	Knew         uint64 // how long the log was when it was made
	Purge        uint64 // its last purge
	Unread       []uint64
	Sizes        [7]int
}

// Where an entry has its fields.
const (
	atSeq, atTime, atDigest                               = 0, 8, 16
	atLength, atThread, atTraits                          = 32, 36, 40
	atPath, atActor, atKind, atChannel, atTask, atSubject = 44, 48, 52, 56, 60, 64
	atTenant, entrySize                                   = 68, 72
	pairSize, digestSize, maxLabel                        = 12, 16, 1 << 10
	none                                                  = 1<<32 - 1
)

var le = binary.LittleEndian

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// hash names a term or a key, so that the index holds no word of any text.
func hash(s string) uint64 {
	sum := sha256.Sum256([]byte(s))
	return le.Uint64(sum[:])
}

// parseSegment returns nil unless data is a whole segment of this format.
func parseSegment(data []byte) *segment {
	end := len(data) - 8
	if end < 0 || le.Uint32(data[end+4:]) != checksum(data[:end+4]) {
		return nil
	}
	s, start := &segment{release: func() {}}, end-int(le.Uint32(data[end:]))
	if start < 0 || json.Unmarshal(data[start:end], &s.header) != nil || s.Format != format {
		return nil
	}
	data = data[:start]
	for i, part := range []*[]byte{&s.entries, &s.vectors, &s.labels, (*[]byte)(&s.terms), &s.postings, (*[]byte)(&s.keys), (*[]byte)(&s.ends)} {
		if s.Sizes[i] < 0 || s.Sizes[i] > len(data) {
			return nil
		}
		*part, data = data[:s.Sizes[i]], data[s.Sizes[i]:]
	}
	return s
}

func (s *segment) size() int { return len(s.entries) / entrySize }

// entry is a record's place in a segment.
type entry struct {
	s *segment
	i int
}

func (e entry) u32(at int) uint32 { return le.Uint32(e.s.entries[e.i*entrySize+at:]) }
func (e entry) u64(at int) uint64 { return le.Uint64(e.s.entries[e.i*entrySize+at:]) }
func (e entry) vector() []byte    { return e.s.vectors[e.i*words.Dims:][:words.Dims] }

func (e entry) digest() digest { return digest(e.s.entries[e.i*entrySize+atDigest:]) }

// label returns a string that lasts only as long as the segment is mapped.
func (e entry) label(at int) string {
	data := e.s.labels[e.u32(at):]
	data = data[2:][:le.Uint16(data)]
	return unsafe.String(unsafe.SliceData(data), len(data))
}

func (e entry) about() memory.About {
	return memory.About{
		Actor: e.label(atActor), Kind: e.label(atKind), Time: int64(e.u64(atTime)),
		Channel: e.label(atChannel), Task: e.label(atTask), Subject: e.label(atSubject), Tenant: e.label(atTenant),
	}
}

type pairs []byte

func (p pairs) len() int { return len(p) / pairSize }

func (p pairs) at(i int) (uint64, uint32) {
	return le.Uint64(p[i*pairSize:]), le.Uint32(p[i*pairSize+8:])
}

func (p pairs) with(key uint64, value uint32) pairs {
	return le.AppendUint32(le.AppendUint64(p, key), value)
}

func (p pairs) find(key uint64) (i int, value uint32, ok bool) {
	if i = sort.Search(p.len(), func(i int) bool { return le.Uint64(p[i*pairSize:]) >= key }); i == p.len() {
		return 0, 0, false
	}
	found, value := p.at(i)
	return i, value, found == key
}

// having yields the records that have a term, with its count in each.
func (s *segment) having(term uint64) iter.Seq2[int, uint16] {
	return func(yield func(int, uint16) bool) {
		i, end, ok := s.terms.find(term)
		if !ok {
			return
		}
		var start uint32
		if i > 0 {
			_, start = s.terms.at(i - 1)
		}
		for data, record := s.postings[start:end], s.First; len(data) > 0; {
			step, n := binary.Uvarint(data)
			count, m := binary.Uvarint(data[n:])
			if data, record = data[n+m:], record+int(step); !yield(record, uint16(count)) {
				return
			}
		}
	}
}

// digest names a text, for the vectors of an endpoint.
type digest [digestSize]byte

// draft is a segment in the making.
type draft struct {
	segment
	labelAt map[string]uint32
	lists   map[string]*postingList
	last    map[uint64]uint32 // becomes keys
}

type postingList struct {
	data []byte
	last int
}

func newDraft(h header) *draft {
	return &draft{segment{header: h, labels: []byte{0, 0}}, map[string]uint32{"": 0}, map[string]*postingList{}, map[uint64]uint32{}}
}

func (d *draft) add(r *Record, a Analysis, thread uint32) {
	for term, count := range a.Terms {
		list := d.lists[term]
		if list == nil {
			list = &postingList{}
			d.lists[string([]byte(term))] = list // a copy, or it would hold the whole text
		}
		list.data = binary.AppendUvarint(binary.AppendUvarint(list.data, uint64(d.size()-list.last)), uint64(min(count, 1<<16-1)))
		list.last = d.size()
	}
	var sum digest
	if text := r.embedded(); text != "" {
		whole := sha256.Sum256([]byte(text))
		sum = digest(whole[:])
	}
	e := append(le.AppendUint64(le.AppendUint64(d.entries, r.Row.Seq), uint64(r.Time)), sum[:]...)
	e = le.AppendUint32(le.AppendUint32(le.AppendUint32(e, uint32(a.Length)), thread), uint32(a.Traits))
	for _, label := range []string{r.Path, r.Actor, r.Kind, r.Channel, r.Task, r.Subject, r.Tenant} {
		label = label[:min(len(label), maxLabel)]
		at, ok := d.labelAt[label]
		if !ok {
			at = uint32(len(d.labels))
			d.labelAt[label], d.labels = at, append(le.AppendUint16(d.labels, uint16(len(label))), label...)
		}
		e = le.AppendUint32(e, at)
	}
	d.entries, d.vectors = e, append(d.vectors, a.Vector...)
}

func (d *draft) encode() []byte {
	lists := make(map[uint64]*postingList, len(d.lists))
	for term, list := range d.lists {
		lists[hash(term)] = list
	}
	for _, term := range slices.Sorted(maps.Keys(lists)) {
		d.postings = append(d.postings, lists[term].data...)
		d.terms = d.terms.with(term, uint32(len(d.postings)))
	}
	for _, key := range slices.Sorted(maps.Keys(d.last)) {
		d.keys = d.keys.with(key, d.last[key])
	}
	parts := [][]byte{d.entries, d.vectors, d.labels, d.terms, d.postings, d.keys, d.ends}
	for i, part := range parts {
		d.Sizes[i] = len(part)
	}
	head, _ := json.Marshal(d.header) // of numbers and strings
	data := le.AppendUint32(slices.Concat(append(parts, head)...), uint32(len(head)))
	return le.AppendUint32(data, checksum(data))
}
