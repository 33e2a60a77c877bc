package recall_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"steersman/internal/memory"
	"steersman/internal/recall"
)

// However a file of the index is overwritten, cut short, or mixed up with another, the answer is that of a new index.
func FuzzDamagedIndex(f *testing.F) {
	s := newShelf(f)
	for _, padded := range []bool{true, false} {
		for i := range 8 {
			s.put(fmt.Sprint("n", i%6), fmt.Sprint("the refund queue, take ", i, padded), memory.About{Channel: "team"})
		}
		if padded {
			s.pad()
		}
	}
	r := recall.Request{Query: "refund take 7", Explain: true}
	want := s.ask(r)
	files, _ := filepath.Glob(filepath.Join(s.indexDir(), "*"))
	if len(files) != 2 || len(want.Items) == 0 {
		f.Fatalf("the index is %v, and finds %v", files, want.Items)
	}
	var sound [2][]byte
	for i, file := range files {
		var err error
		sound[i], err = os.ReadFile(file)
		s.must(err)
	}
	const whole = math.MaxUint16
	f.Add(false, false, uint16(0), []byte{9}, uint16(whole))
	f.Add(true, false, uint16(44), []byte{255, 255, 255, 255}, uint16(whole))
	f.Add(false, true, uint16(0), []byte{}, uint16(whole))
	f.Add(true, false, uint16(0), []byte{}, uint16(0))
	f.Add(false, false, uint16(0), make([]byte, 8), uint16(8))
	f.Fuzz(func(t *testing.T, second, swapped bool, at uint16, junk []byte, keep uint16) {
		s := *s
		s.t = t
		index := map[bool]int{true: 1}
		content := sound
		data := slices.Clone(sound[index[second != swapped]])
		over := copy(data[int(at)%len(data):], junk)
		data = append(data, junk[over:]...)
		content[index[second]] = data[:min(len(data), int(keep))]
		for i, file := range files {
			s.write(file, string(content[i]))
		}
		if got := s.ask(r); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %+v\nwant %+v", got, want)
		}
		for i, file := range files {
			if now, err := os.ReadFile(file); err != nil || !slices.Equal(now, sound[i]) {
				t.Fatalf("%s was not rebuilt: %v", file, err)
			}
		}
	})
}
