package words

import (
	"cmp"
	_ "embed" // the table
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sort"
)

// table is written by ./generate; README.md has its source and its layout.
//
//go:embed table.bin
var table string

// The shape of the table.
const (
	Rows  = 32000
	Dims  = 128
	Scale = 256 // the length of every vector

	signsAt   = Rows * Dims
	weightsAt = signsAt + Rows*Dims/8
	endsAt    = weightsAt + Rows
	stemsAt   = endsAt + (Rows+1)*4
)

// Row is a stem's place in the table, from 1. Zero means that it has no vector.
type Row int32

// Find returns the row of a stem.
func Find(stem string) Row {
	i, found := sort.Find(Rows, func(i int) int { return cmp.Compare(stem, Row(i+1).Stem()) })
	if !found {
		return 0
	}
	return Row(i + 1)
}

// Stem returns the term that r is the vector of.
func (r Row) Stem() string {
	ends := []byte(table[endsAt+4*(r-1):][:8])
	return table[stemsAt:][binary.LittleEndian.Uint32(ends):binary.LittleEndian.Uint32(ends[4:])]
}

// Weight says, from 0 to 1, how rare r's word is in ordinary English.
func (r Row) Weight() float64 { return float64(table[weightsAt+r-1]) / 255 }

func (r Row) vector() string { return table[(r-1)*Dims:][:Dims] }

func (r Row) signs() (low, high uint64) {
	signs := []byte(table[signsAt+(r-1)*Dims/8:][:Dims/8])
	return binary.LittleEndian.Uint64(signs), binary.LittleEndian.Uint64(signs[8:])
}

// Neighbour is a word whose meaning is near another's.
type Neighbour struct {
	Row    Row
	Cosine float64
}

// Near returns the n words that are nearest to r, if their cosine reaches least.
func (r Row) Near(n int, least float64) (near []Neighbour) {
	// Unrelated vectors differ in 64 signs, give or take 6, so this spares most of the sums.
	const mostUnlike = 52
	low, high := r.signs()
	own := []byte(r.vector())
	for other := Row(1); other <= Rows; other++ {
		if l, h := other.signs(); other != r && bits.OnesCount64(l^low)+bits.OnesCount64(h^high) <= mostUnlike {
			if cosine := Cosine(own, []byte(other.vector())); cosine >= least {
				near = append(near, Neighbour{other, cosine})
			}
		}
	}
	slices.SortStableFunc(near, func(a, b Neighbour) int { return cmp.Compare(b.Cosine, a.Cosine) })
	return near[:min(len(near), n)]
}

// Sum adds up the words of a text.
type Sum [Dims]int32

// Add counts a word in, the more the rarer it is.
func (s *Sum) Add(r Row) {
	if r == 0 {
		return
	}
	weight, v := int32(table[weightsAt+r-1])>>3, r.vector() // a memory's worth of words cannot overflow
	for i := range s {
		s[i] += weight * int32(int8(v[i]))
	}
}

// Pack returns v at the length Scale, as signed bytes. A zero vector stays zero.
func Pack[T int32 | float64](v []T) []byte {
	var square float64
	for _, x := range v {
		square += float64(x) * float64(x)
	}
	packed := make([]byte, len(v))
	if square == 0 {
		return packed
	}
	stretch := Scale / math.Sqrt(square)
	for i, x := range v {
		packed[i] = byte(int8(max(-127, min(127, math.Round(float64(x)*stretch)))))
	}
	return packed
}

// Cosine compares two packed vectors of one length.
func Cosine(a, b []byte) float64 {
	var even, odd int
	for ; len(a) >= 8 && len(b) >= 8; a, b = a[8:], b[8:] {
		even += int(int8(a[0]))*int(int8(b[0])) + int(int8(a[2]))*int(int8(b[2])) + int(int8(a[4]))*int(int8(b[4])) + int(int8(a[6]))*int(int8(b[6]))
		odd += int(int8(a[1]))*int(int8(b[1])) + int(int8(a[3]))*int(int8(b[3])) + int(int8(a[5]))*int(int8(b[5])) + int(int8(a[7]))*int(int8(b[7]))
	}
	for i, x := range a {
		odd += int(int8(x)) * int(int8(b[i]))
	}
	return float64(even+odd) / (Scale * Scale)
}
