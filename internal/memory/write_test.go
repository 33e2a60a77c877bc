package memory

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func BenchmarkPutsOf32Writers(b *testing.B) {
	store := newStore(b)
	var next atomic.Int64
	var writers sync.WaitGroup
	for range 32 {
		writers.Go(func() {
			for n := next.Add(1); n <= int64(b.N); n = next.Add(1) {
				shard := uint32(n) * 2654435761
				body := strings.Repeat(fmt.Sprintf("Note %d: the timetable is cached for ninety seconds.\n", n), 6)
				if _, err := Put(b.Context(), store, "bench", fmt.Sprintf("memories/facts/%02x/%02x/note-%d.md", byte(shard>>24), byte(shard>>16), n), "fact", []byte(body)); err != nil {
					b.Error(err)
				}
			}
		})
	}
	writers.Wait()
	b.StopTimer()
}
