package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"steersman/internal/ledger"
	"steersman/internal/memory"
)

func init() { suites["store"] = storeSuite }

// atHome makes the stores that this process fills belong to the throw-away home too.
func (b *bench) atHome() (leave func()) {
	before := map[string]string{}
	for variable, folder := range map[string]string{"XDG_CONFIG_HOME": ".config", "XDG_STATE_HOME": ".local/state", "XDG_CACHE_HOME": ".cache"} {
		before[variable] = os.Getenv(variable)
		must(os.Setenv(variable, filepath.Join(b.root, "home", folder)))
	}
	return func() {
		for variable, value := range before {
			must(os.Setenv(variable, value))
		}
	}
}

func storeSuite(b *bench) {
	defer b.atHome()()
	b.durablePuts()

	empty, memories, large := b.fillStore("empty", 0, 0), b.fillStore("memories", 10_000, 1), b.fillStore("large", 1_000_000, 50)
	body := filepath.Join(b.root, "memory.md")
	b.write(body, string(memoryBody(0)))
	put := func(store string) func(int) time.Duration {
		return func(round int) time.Duration {
			return b.run(b.root, b.steer, "memory", "put", fmt.Sprintf("memories/decisions/new-%d.md", round), body, "--store", store)
		}
	}
	timed := func(name string, args ...string) func(int) time.Duration {
		return func(int) time.Duration { return b.run(b.root, name, args...) }
	}
	t := medians(101, put(empty), put(large), timed("node", "-e", ""))
	b.faster("`memory put`", t[0], "empty Node", t[2], 2)
	b.within("`memory put` at 1,000,000 rows", t[1], "a new store", t[0], 1.3)

	verify := []string{"memory", "verify", "--store", large}
	t = medians(5, timed(b.steer, verify...), timed("openssl", "dgst", "-sha256", filepath.Join(large, "audit", "current.binlog")))
	b.within("`memory verify`, 1,000,000 rows", t[0], "`openssl dgst -sha256`", t[1], 6)
	peak := b.peakMB(verify...)
	b.rows = append(b.rows, row{"`memory verify`, peak memory", fmt.Sprintf("%.0f MB", peak), "", "", "under 100 MB", peak < 100})

	t = medians(5, timed(b.steer, "doctor", "--store", memories), timed("find", memories, "-type", "f", "-exec", "sha256sum", "{}", "+"))
	b.within("`doctor`, 10,000 memories", t[0], "`sha256sum` of every file", t[1], 3)
}

// memoryPath shards as CyberOS does, which makes a new folder for most memories.
func memoryPath(n int) string {
	shard := uint32(n) * 2654435761
	return fmt.Sprintf("memories/facts/%02x/%02x/note-%d.md", byte(shard>>24), byte(shard>>16), n)
}

func memoryBody(n int) []byte {
	return []byte(strings.Repeat(fmt.Sprintf("Note %d: the timetable is cached for ninety seconds.\n", n), 6))
}

// fillStore makes a store in which every row has a stream and a body of its
// own. One row in every is a memory, with its file; the rest are records of work.
func (b *bench) fillStore(name string, rows, every int) string {
	dir := b.folder("store-" + name)
	store, err := ledger.Create(dir)
	must(err)
	b.fill(store, rows, every)
	return dir
}

// fill adds such rows to a store, and closes it.
func (b *bench) fill(store *ledger.Store, rows, every int) {
	var batch []ledger.Entry
	for n := range rows {
		entry := ledger.Entry{Actor: "bench", Op: "put", Path: memoryPath(n), Extra: map[string]string{"kind": "fact"}, Body: memoryBody(n)}
		if n%every != 0 {
			entry.Op, entry.Path = "run.step", fmt.Sprintf("meta/runs/%08x.json", uint32(n)*2654435761)
		}
		if batch = append(batch, entry); len(batch) == 1000 || n == rows-1 {
			_, err := store.Append(context.Background(), nil, batch...)
			must(err)
			batch = batch[:0]
		}
	}
	must(store.Close())
	b.run(b.root, "sync")
}

// durablePuts times a burst of puts to their acknowledgements. The copies follow
// such a burst, so the rate that includes them is given too.
func (b *bench) durablePuts() {
	const writers, each, bare = 32, 250, 2000
	var withCopies []time.Duration
	t := medians(5, func(round int) time.Duration {
		store, err := ledger.Create(b.folder(fmt.Sprint("store-busy-", round)))
		must(err)
		start := time.Now()
		var all sync.WaitGroup
		for w := range writers {
			all.Go(func() {
				for n := w * each; n < (w+1)*each; n++ {
					_, err := memory.Put(context.Background(), store, "bench", memoryPath(n), "fact", memoryBody(n))
					must(err)
				}
			})
		}
		all.Wait()
		took := time.Since(start)
		must(store.Close())
		withCopies = append(withCopies, time.Since(start)/(writers*each))
		b.run(b.root, "sync")
		return took / (writers * each)
	}, func(round int) time.Duration {
		f, err := os.OpenFile(filepath.Join(b.root, fmt.Sprint("bare-", round)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		must(err)
		defer f.Close()
		start := time.Now()
		for n := range bare {
			_, err := f.Write(memoryBody(n))
			must(err)
			must(ledger.SyncData(f))
		}
		return time.Since(start) / bare
	})
	slices.Sort(withCopies[1:]) // the first round warms up
	rate := func(each time.Duration) string { return fmt.Sprintf("%.0f/s", 1/each.Seconds()) }
	ratio := float64(t[1]) / float64(t[0])
	b.rows = append(b.rows, row{"Durable puts, 32 writers", fmt.Sprintf("%s (%s with the copies)", rate(t[0]), rate(withCopies[3])),
		"write and `fdatasync` " + rate(t[1]), fmt.Sprintf("%.1f×", ratio), "2.5×", ratio >= 2.5})
}

// peakMB watches steer's high-water mark. The figure that wait(2) gives would
// start from this process's own.
func (b *bench) peakMB(args ...string) (peak float64) {
	cmd := b.command(b.root, b.steer, args...)
	must(cmd.Start())
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		_, rest, running := strings.Cut(string(status), "VmHWM:")
		if !running {
			break
		}
		kB, err := strconv.Atoi(strings.Fields(rest)[0])
		must(err)
		peak = float64(kB) / 1000
		time.Sleep(2 * time.Millisecond)
	}
	must(cmd.Wait())
	if peak == 0 {
		log.Panic("peak memory can only be measured on Linux")
	}
	return peak
}
