// Generate makes the table of word vectors from spaCy's en_core_web_lg:
//
//	go run ./internal/recall/words/generate VOCAB-FOLDER > table.new
//
// ../README.md says where to get that, and what the table holds.
package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"steersman/internal/recall/words"
)

const (
	width = 300 // of the source's vectors
	// The first principal components say how common a word is, not what it means.
	dropped = 2
	// A stem at this place in the order of frequency counts half in a text's vector.
	halfWeight = 200
)

type stem struct {
	text   string
	rank   int
	vector []float64
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate VOCAB-FOLDER > table.new")
	}
	stems, err := read(os.Args[1])
	if err == nil {
		project(stems)
		_, err = os.Stdout.Write(encode(stems))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// read returns the commonest stems, each with the mean of its forms' vectors.
func read(dir string) ([]*stem, error) {
	names, err1 := os.ReadFile(filepath.Join(dir, "strings.json"))
	keys, err2 := os.ReadFile(filepath.Join(dir, "key2row"))
	npy, err3 := os.ReadFile(filepath.Join(dir, "vectors"))
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	header, matrix, _ := bytes.Cut(npy, []byte("\n"))
	if !bytes.Contains(header, []byte("'<f4'")) || !bytes.Contains(header, fmt.Appendf(nil, ", %d)", width)) {
		return nil, fmt.Errorf("the vectors are not rows of %d float32", width)
	}
	places, err := readKeys(keys)
	if err != nil {
		return nil, err
	}
	var forms []string
	if err := json.Unmarshal(names, &forms); err != nil {
		return nil, err
	}
	plain := regexp.MustCompile(`^[A-Za-z]{2,}$`)
	forms = slices.DeleteFunc(forms, func(form string) bool {
		_, ok := places[murmur(form)]
		return !ok || !plain.MatchString(form) || words.IsStop(strings.ToLower(form))
	})
	slices.SortFunc(forms, func(a, b string) int { return places[murmur(a)].rank - places[murmur(b)].rank })

	var stems []*stem
	known := map[string]*stem{}
	for _, form := range forms {
		text, at := words.Stem(strings.ToLower(form)), places[murmur(form)]
		if known[text] == nil && len(stems) < words.Rows {
			known[text] = &stem{text, len(stems) + 1, make([]float64, width)}
			stems = append(stems, known[text])
		}
		if s := known[text]; s != nil {
			v := make([]float64, width)
			for i := range v {
				v[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(matrix[(at.row*width+i)*4:])))
			}
			add(s.vector, unit(v), 1/float64(at.rank+100))
		}
	}
	if len(stems) < words.Rows {
		return nil, fmt.Errorf("the source has only %d stems", len(stems))
	}
	return stems, nil
}

// place is where a word's vector is, and how many words are commoner.
type place struct{ row, rank int }

// readKeys reads the MessagePack map from a word's hash to its row, which lists the commonest first.
func readKeys(data []byte) (map[uint64]place, error) {
	places := map[uint64]place{}
	n, data, err := msgp.ReadMapHeaderBytes(data)
	for ; n > 0 && err == nil; n-- {
		var key uint64
		at := place{rank: len(places)}
		if key, data, err = msgp.ReadUint64Bytes(data); err == nil {
			at.row, data, err = msgp.ReadIntBytes(data)
			places[key] = at
		}
	}
	return places, err
}

// murmur is MurmurHash64A with the seed 1, by which spaCy names a word.
func murmur(word string) uint64 {
	const m, r = 0xc6a4a7935bd1e995, 47
	data := []byte(word)
	h := 1 ^ uint64(len(data))*m
	for ; len(data) >= 8; data = data[8:] {
		k := binary.LittleEndian.Uint64(data) * m
		h = (h ^ (k^k>>r)*m) * m
	}
	if len(data) > 0 {
		h = (h ^ binary.LittleEndian.Uint64(append(data, make([]byte, 8)...))) * m
	}
	h = (h ^ h>>r) * m
	return h ^ h>>r
}

func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func add(to, v []float64, times float64) {
	for i, x := range v {
		to[i] += times * x
	}
}

func unit(v []float64) []float64 {
	if length := math.Sqrt(dot(v, v)); length > 0 {
		add(v, v, 1/length-1)
	}
	return v
}

// project centres the vectors and keeps their principal components.
func project(stems []*stem) {
	mean := make([]float64, width)
	for _, s := range stems {
		add(mean, unit(s.vector), 1/float64(len(stems)))
	}
	var spread [width][width]float64
	for _, s := range stems {
		add(s.vector, mean, -1)
		for i, x := range s.vector {
			add(spread[i][:], s.vector, x)
		}
	}
	var axes [][]float64
	for len(axes) < dropped+words.Dims { // by power iteration, each at right angles to those before
		axis := slices.Clone(stems[len(axes)].vector)
		for range 100 {
			next := make([]float64, width)
			for i := range next {
				next[i] = dot(spread[i][:], axis)
			}
			for _, earlier := range axes {
				add(next, earlier, -dot(next, earlier))
			}
			axis = unit(next)
		}
		axes = append(axes, axis)
	}
	for _, s := range stems {
		short := make([]float64, words.Dims)
		for i := range short {
			short[i] = dot(s.vector, axes[dropped+i])
		}
		s.vector = short
	}
}

func encode(stems []*stem) []byte {
	slices.SortFunc(stems, func(a, b *stem) int { return strings.Compare(a.text, b.text) })
	var vectors, signs, weights, texts []byte
	ends := make([]byte, 4)
	for _, s := range stems {
		packed := words.Pack(s.vector)
		var negative [words.Dims / 8]byte
		for i, x := range packed {
			negative[i/8] |= x >> 7 << (i % 8)
		}
		vectors, signs = append(vectors, packed...), append(signs, negative[:]...)
		weights = append(weights, byte(255*(s.rank+halfWeight/4)/(s.rank+halfWeight*3/2)))
		texts = append(texts, s.text...)
		ends = binary.LittleEndian.AppendUint32(ends, uint32(len(texts)))
	}
	return slices.Concat(vectors, signs, weights, ends, texts)
}
