package ledger

import (
	"bytes"
	"testing"
)

// The end of a log, as a database keeps it, is refused or read exactly.
func FuzzTip(f *testing.F) {
	f.Add(uint64(5), bytes.Repeat([]byte{7}, 96))
	f.Add(uint64(1<<64-1), make([]byte, 65*32))
	f.Fuzz(func(t *testing.T, size uint64, data []byte) {
		if tip, err := ParseTip(size, data); err == nil && size > 0 && !bytes.Equal(tip.Bytes(), data) {
			t.Fatalf("it comes back as %x", tip.Bytes())
		}
	})
}
