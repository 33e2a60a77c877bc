package recall

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"steersman/internal/ledger"
	"steersman/internal/progress"
)

// An endpoint's vectors are appended to one file, each as: the digest of its
// text, its bytes, and the CRC-32C of both. The file is named after all that
// would make them useless or unwelcome: the space, their size, and the last purge.
const vectorsPrefix = "vectors-"

// Embed implements Index.
func (x *files) Embed(ctx context.Context, e *Endpoint, size int) error {
	var purge uint64
	for _, s := range x.segments {
		purge = max(purge, s.Purge)
	}
	name := fmt.Sprintf("%s%s-%d-%d", vectorsPrefix, e.Space(), size, purge)
	model, missing, _ := x.readVectors(name, size)
	if len(missing) == 0 {
		x.model = model
		return nil
	}
	var file *os.File
	if x.root != nil {
		unlock, err := x.lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		x.tidy(func(other string) bool { return strings.HasPrefix(other, vectorsPrefix) && other != name })
		var end int64
		model, missing, end = x.readVectors(name, size) // another process may have fetched them
		if file, err = x.root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
			defer file.Close()
			_, _ = file.Seek(end, 0) // over what a crash has torn; a misplaced vector fails its checksum
		}
	}
	meter := progress.Start(ctx, "embedding", len(missing))
	for batch := range slices.Chunk(missing, e.Batch) {
		data, err := x.fetchVectors(ctx, e, batch, size)
		if err != nil {
			return err
		}
		if takeVectors(model, data, size); file != nil {
			_, _ = file.Write(data) // only speed depends on it
		}
		meter.Add(len(batch))
	}
	x.model = model
	return nil
}

// readVectors returns the saved vectors, the live records that have none, and where the next one belongs.
func (x *files) readVectors(name string, size int) (model map[digest][]byte, missing []entry, end int64) {
	model = make(map[digest][]byte, x.count)
	if x.root != nil {
		if x.releaseModel != nil {
			x.releaseModel()
		}
		var data []byte
		data, x.releaseModel = mapFile(x.root, name)
		end = takeVectors(model, data, size)
	}
	for record, e := range x.entries() {
		if _, ok := model[e.digest()]; !ok && x.live[record] && e.digest() != (digest{}) {
			model[e.digest()], missing = nil, append(missing, e)
		}
	}
	return model, missing, end
}

// takeVectors adds the sound vectors of data to model, and returns where the last whole one ends.
func takeVectors(model map[digest][]byte, data []byte, size int) (end int64) {
	for n := digestSize + size; len(data) >= n+4; data, end = data[n+4:], end+int64(n+4) {
		if le.Uint32(data[n:]) == checksum(data[:n]) {
			model[digest(data)] = data[digestSize:n]
		}
	}
	return end
}

func (x *files) fetchVectors(ctx context.Context, e *Endpoint, batch []entry, size int) (data []byte, err error) {
	seqs := make([]uint64, len(batch))
	for i, at := range batch {
		seqs[i] = at.u64(atSeq)
	}
	vectors, err := e.vectorsOf(ctx, x.ledger, seqs, size)
	for i, vector := range vectors {
		if sum := batch[i].digest(); vector != nil {
			item := slices.Concat(sum[:], vector)
			data = le.AppendUint32(append(data, item...), checksum(item))
		}
	}
	return data, err
}

// vectorsOf returns a vector for the record of each row, or nil where it has no
// text that can be read. Their size is the one given, unless that is 0.
func (e *Endpoint) vectorsOf(ctx context.Context, l ledger.Ledger, seqs []uint64, size int) ([][]byte, error) {
	l, err := readAhead(ctx, l, seqs)
	if err != nil {
		return nil, err
	}
	var texts []string
	var places []int
	for i, seq := range seqs {
		r, err := readRecord(ctx, l, seq)
		if err != nil && !errors.Is(err, errUnread) {
			return nil, err
		}
		if err == nil && r.embedded() != "" {
			texts, places = append(texts, r.embedded()), append(places, i)
		}
	}
	if len(texts) == 0 {
		return nil, nil
	}
	found, err := e.Vectors(ctx, texts)
	vectors := make([][]byte, len(seqs))
	for i, vector := range found {
		if vectors[places[i]] = vector; size != 0 && len(vector) != size {
			return nil, fmt.Errorf("%w: its vectors have %d dimensions and then %d", ErrEndpoint, size, len(vector))
		}
	}
	return vectors, err
}
