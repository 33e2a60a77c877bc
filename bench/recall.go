package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/recall/words"
)

func init() {
	suites["recall"] = func(b *bench) {
		b.recallQuality()
		b.recallSpeed()
	}
}

// note is a line for `memory ingest`.
type note struct {
	Path    string `json:"path"`
	Text    string `json:"text"`
	Actor   string `json:"actor"`
	Time    string `json:"time"`
	Channel string `json:"channel"`
}

// ingest makes a store of notes, and returns its folder.
func (b *bench) ingest(name string, notes []note) string {
	var lines strings.Builder
	for _, n := range notes {
		must(json.NewEncoder(&lines).Encode(n))
	}
	store := filepath.Join(b.root, "recall-"+name)
	b.write(store+".jsonl", lines.String())
	b.run(b.root, b.steer, "memory", "init", "--store", store)
	b.run(b.root, b.steer, "memory", "ingest", store+".jsonl", "--store", store)
	return store
}

// inventedNotes have 40 words each. A third are those of the engineering set, so
// that queries have many matches, and the rest come from the word table by Zipf's law.
func inventedNotes(n int, models []note) (notes []note) {
	random := rand.New(rand.NewPCG(1, 2))
	zipf, start := rand.NewZipf(random, 1.1, 20, words.Rows-1), time.Now().AddDate(-1, 0, 0)
	for i := range n {
		model := models[random.IntN(len(models))]
		text := strings.Fields(model.Text)
		for text = text[:min(len(text), 13)]; len(text) < 40; {
			text = append(text, words.Row(zipf.Uint64()*7919%words.Rows+1).Stem())
		}
		notes = append(notes, note{
			fmt.Sprintf("memories/facts/%03d/note-%d.md", i/1000, i), strings.Join(text, " "), model.Actor,
			start.Add(time.Duration(i) * 5 * time.Minute).Format(time.RFC3339), fmt.Sprint("channel-", i/25),
		})
	}
	return notes
}

func (b *bench) recallSpeed() {
	set := engineeringSet()
	small, large := b.ingest("small", inventedNotes(10_000, set.notes)), b.ingest("large", inventedNotes(100_000, set.notes))
	b.run(b.root, "sync")
	ask := func(store string, round int) []string {
		return []string{"recall", "--store", store, "--json", set.questions[round%len(set.questions)].text}
	}
	indexing := func(store string) func(int) time.Duration {
		return func(round int) time.Duration {
			indexes, err := filepath.Glob(filepath.Join(b.root, "home", ".cache", "steer", "ledgers", "*", "recall"))
			must(err)
			for _, index := range indexes {
				must(os.RemoveAll(index))
			}
			return b.run(b.root, b.steer, ask(store, round)...)
		}
	}
	t := medians(3, indexing(small), indexing(large))
	b.within("Indexing 100,000 memories", t[1], "10,000", t[0], 12)

	t = medians(100, func(round int) time.Duration { return b.run(b.root, b.steer, ask(large, round)...) },
		func(int) time.Duration { return b.run(b.root, "node", "-e", "") })
	b.within("`recall` over 100,000 memories", t[0], "empty Node", t[1], 3)

	warm := b.peakMB(ask(large, 0)...)
	indexing(small)(0)
	cold := b.peakMB(ask(large, 0)...)
	b.rows = append(b.rows, row{"`recall`, peak memory", fmt.Sprintf("%.0f MB (%.0f while it indexes)", warm, cold), "", "", "under 200 MB", max(warm, cold) < 200})
}
