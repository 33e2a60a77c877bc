package main

import (
	"cmp"
	_ "embed" // the engineering set
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// labelledSet is some memories, and questions about them.
type labelledSet struct {
	name      string
	notes     []note
	questions []labelled
}

type labelled struct {
	text     string
	evidence []string // paths
}

//go:embed testdata/engineering.txt
var engineering string

func engineeringSet() (set labelledSet) {
	set.name = "engineering"
	for line := range strings.SplitSeq(engineering, "\n") {
		if question, ok := strings.CutPrefix(line, "? "); ok {
			set.questions = append(set.questions, labelled{question, []string{set.notes[len(set.notes)-1].Path}})
		} else if f := strings.SplitN(line, " | ", 4); len(f) == 4 && line[0] != '#' {
			set.notes = append(set.notes, note{fmt.Sprintf("memories/facts/%d.md", len(set.notes)), f[3], f[1], f[0], f[2]})
		}
	}
	return set
}

// locomo returns LoCoMo's conversations, if there is a copy.
func locomo() []labelledSet {
	data, err := os.ReadFile(cmp.Or(os.Getenv("LOCOMO"), "../shared/data/locomo-first-five.json"))
	if err != nil {
		log.Printf("LoCoMo is left out (%v); set LOCOMO to a copy of its JSON", err)
		return nil
	}
	return locomoSets(data)
}

// locomoSets reads conversations in the form of LoCoMo (Maharana et al., 2024), with
// the questions of categories 1 to 4 that cite evidence. A turn's text is all of its memory.
func locomoSets(data []byte) (sets []labelledSet) {
	var samples []struct {
		ID           string `json:"sample_id"`
		Conversation map[string]json.RawMessage
		QA           []struct {
			Question string
			Evidence []string
			Category int
		}
	}
	must(json.Unmarshal(data, &samples))
	turnID := regexp.MustCompile(`D\d+:\d+`)
	pathOf := func(id string) string { return "memories/facts/" + strings.Replace(id, ":", "-", 1) + ".md" }
	for _, sample := range samples {
		set := labelledSet{name: sample.ID}
		for n := 1; sample.Conversation[fmt.Sprint("session_", n)] != nil; n++ {
			session := fmt.Sprint("session_", n)
			var when string
			var turns []struct {
				Speaker, Text string
				ID            string `json:"dia_id"`
			}
			must(cmp.Or(json.Unmarshal(sample.Conversation[session], &turns), json.Unmarshal(sample.Conversation[session+"_date_time"], &when)))
			for _, turn := range turns {
				set.notes = append(set.notes, note{pathOf(turn.ID), turn.Text, turn.Speaker, when, session})
			}
		}
		for _, qa := range sample.QA {
			q := labelled{text: qa.Question}
			for _, id := range turnID.FindAllString(strings.Join(qa.Evidence, " "), -1) {
				q.evidence = append(q.evidence, pathOf(id))
			}
			if slices.Sort(q.evidence); qa.Category <= 4 && len(q.evidence) > 0 {
				q.evidence = slices.Compact(q.evidence)
				set.questions = append(set.questions, q)
			}
		}
		sets = append(sets, set)
	}
	return sets
}

// tally adds up, over questions, the share of each one's evidence that is in the first ten hits.
type tally struct {
	questions  int
	ours, bm25 float64
}

func (t tally) plus(u tally) tally {
	return tally{t.questions + u.questions, t.ours + u.ours, t.bm25 + u.bm25}
}

func (b *bench) measure(set labelledSet) (t tally) {
	store, plain := b.ingest(set.name, set.notes), plainBM25(set.notes)
	for _, q := range set.questions {
		out, err := b.command(b.root, b.steer, "recall", "--store", store, "--json", "--limit", "10", "--", q.text).Output()
		must(err)
		var answer struct{ Items []struct{ Path string } }
		must(json.Unmarshal(out, &answer))
		for _, hit := range answer.Items {
			t.ours += q.worth(hit.Path)
		}
		for _, path := range plain(q.text) {
			t.bm25 += q.worth(path)
		}
		t.questions++
	}
	return t
}

func (q labelled) worth(path string) float64 {
	if !slices.Contains(q.evidence, path) {
		return 0
	}
	return 1 / float64(len(q.evidence))
}

// tunedOn are the conversations that the ranking's weights were fitted to.
var tunedOn = []string{"conv-26", "conv-30", "conv-41"}

func (b *bench) recallQuality() {
	report := func(what string, t tally, least float64) {
		if t.questions == 0 {
			return
		}
		ours, target := t.ours/float64(t.questions), ""
		if least > 0 {
			target = fmt.Sprintf("%.2f", least)
		}
		b.rows = append(b.rows, row{fmt.Sprintf("Recall@10, %s (%d questions)", what, t.questions), fmt.Sprintf("%.3f", ours),
			fmt.Sprintf("BM25 %.3f", t.bm25/float64(t.questions)), "", target, ours >= least})
	}
	var seen, unseen tally
	for _, set := range locomo() {
		if t := b.measure(set); slices.Contains(tunedOn, set.name) {
			seen = seen.plus(t)
		} else {
			unseen = unseen.plus(t)
		}
	}
	if seen.questions > 0 {
		report("LoCoMo", seen.plus(unseen), 0.80)
	}
	report("LoCoMo's conversations tuned on", seen, 0)
	report("LoCoMo's conversations held out", unseen, 0.77)
	report("engineering, model-labelled", b.measure(engineeringSet()), 0)
}

// plainBM25 returns a search for the ten best paths, by the texts' words in lower case.
func plainBM25(notes []note) func(query string) []string {
	const k1, b = 1.2, 0.75
	split := func(s string) []string {
		return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	counts, lengths, mean := map[string]map[int]float64{}, make([]float64, len(notes)), 0.0
	for i, n := range notes {
		for _, word := range split(n.Text) {
			if counts[word] == nil {
				counts[word] = map[int]float64{}
			}
			counts[word][i]++
			lengths[i]++
		}
		mean += lengths[i] / float64(len(notes))
	}
	return func(query string) (paths []string) {
		scores := make([]float64, len(notes))
		for _, word := range split(query) {
			found := float64(len(counts[word]))
			for i, count := range counts[word] {
				scores[i] += math.Log(1+(float64(len(notes))-found+0.5)/(found+0.5)) * count / (count + k1*(1-b+b*lengths[i]/mean))
			}
		}
		for best := slices.Max(scores); best > 0 && len(paths) < 10; best = slices.Max(scores) {
			i := slices.Index(scores, best)
			paths, scores[i] = append(paths, notes[i].Path), 0
		}
		return paths
	}
}
