//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/postgres"
	"steersman/internal/postgres/pgtest"
	"steersman/internal/recall"
	"steersman/internal/team"
)

func init() { suites["recall-team"] = recallTeamSuite }

const perTenant = 10_000

// recallTeamSuite asks a node about memories in PostgreSQL. Each labelled set lies
// in one tenant, among invented notes, and is also searched with the index on files.
func recallTeamSuite(b *bench) {
	tenants, err := strconv.Atoi(cmp.Or(os.Getenv("RECALL_TENANTS"), "100"))
	if err != nil || tenants < 1 {
		log.Panic("RECALL_TENANTS must be a count of at least 1")
	}
	// No figure here waits for a write, and the load need not survive a crash.
	server, err := pgtest.New("shared_buffers=1GB", "fsync=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0", "max_wal_size=4GB", "autovacuum=off")
	must(err)
	defer server.Close()
	database, err := server.Database()
	must(err)
	ctx, url := context.Background(), server.URL("steer", database)
	must(os.Setenv("XDG_CACHE_HOME", b.folder("recall-team-cache")))
	db, err := postgres.Open(ctx, url)
	must(err)
	defer db.Close()

	sets := append([]labelledSet{engineeringSet()}, locomo()...)
	filler, unlike := inventedNotes(perTenant, sets[0].notes), inventedNotes(perTenant, []note{{Actor: "importer"}})
	sets = sets[:min(len(sets), tenants)]
	ledgers, began := make([]*postgres.Ledger, tenants), time.Now()
	var all errgroup.Group
	all.SetLimit(runtime.NumCPU() + 1)
	for i := range ledgers {
		ledgers[i], err = db.CreateTenant(ctx, fmt.Sprint("t", i))
		must(err)
		notes := filler
		if i < len(sets) {
			notes = slices.Concat(sets[i].notes, unlike)[:perTenant]
		}
		all.Go(func() error { return fillTenant(ctx, ledgers[i], notes) })
	}
	must(all.Wait())
	what := fmt.Sprintf("%d memories over %d tenants", tenants*perTenant, tenants)
	b.rows = append(b.rows, row{"Storing, indexing and summarising " + what + ", without fsync", fmt.Sprintf("%.0f s", time.Since(began).Seconds()), "", "", "", true})

	dir := b.folder("recall-team")
	tokens := make([]string, tenants)
	for i, l := range ledgers {
		out, err := b.command(dir, b.steer, "principal", "add", "reader", "--team", "member", "--rate", "0", "--tenant", l.Tenant(), "--database", url).Output()
		must(err)
		tokens[i] = strings.TrimSpace(string(out))
	}
	address, _, stop := b.serve(dir, "--database", url)
	defer stop()
	var times []time.Duration
	for i := range max(tenants, 100) {
		began := time.Now()
		askNode(address, tokens[i%tenants], sets[0].questions[i%len(sets[0].questions)].text)
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	b.rows = append(b.rows, row{"`POST /v1/memory/recall` on PostgreSQL, " + what, fmt.Sprintf("%s (p95 %s)", ms(times[len(times)/2]), ms(times[len(times)*95/100])), "", "", "", true})

	var questions, ours, embedded float64
	for i, set := range sets {
		onFiles := recall.Searcher{Ledger: ledgers[i], Open: recall.OpenFiles, Now: time.Now(), Settings: recall.Usual()}
		for _, q := range set.questions {
			var there recall.Answer
			all.Go(func() (err error) { there, err = onFiles.Recall(ctx, recall.Request{Query: q.text}); return err })
			ours += q.share(askNode(address, tokens[i], q.text))
			must(all.Wait())
			questions, embedded = questions+1, embedded+q.share(there)
		}
	}
	ours, embedded = ours/questions, embedded/questions
	b.rows = append(b.rows, row{fmt.Sprintf("Recall@10 there, among invented notes (%.0f questions)", questions), fmt.Sprintf("%.3f", ours),
		fmt.Sprintf("the index on files %.3f", embedded), "", "within 0.02", ours > 0 && math.Abs(ours-embedded) <= 0.02})
}

func fillTenant(ctx context.Context, l *postgres.Ledger, notes []note) error {
	for batch := range slices.Chunk(notes, 2500) {
		var entries []ledger.Entry
		for _, n := range batch {
			when, err := memory.ParseTime(n.Time)
			if err != nil {
				return err
			}
			about := memory.About{Kind: "unknown", Time: when, Channel: n.Channel}
			entries = append(entries, ledger.Entry{Actor: n.Actor, Op: "put", Path: n.Path, Body: []byte(n.Text), Extra: about})
		}
		if _, err := l.Append(ctx, nil, entries...); err != nil {
			return err
		}
	}
	return cmp.Or(recall.Prepare(ctx, l, recall.Usual()), recall.Summarise(ctx, l, team.Withholds("member")))
}

func askNode(address, token, query string) (answer recall.Answer) {
	body, err := json.Marshal(recall.Request{Query: query})
	must(err)
	request, err := http.NewRequest(http.MethodPost, "http://"+address+"/v1/memory/recall", bytes.NewReader(body))
	must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply, err := http.DefaultClient.Do(request)
	must(err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		log.Panicf("recall: %s", reply.Status)
	}
	must(json.NewDecoder(reply.Body).Decode(&answer))
	return answer
}

// share is how much of q's evidence an answer has.
func (q labelled) share(answer recall.Answer) (share float64) {
	for _, hit := range answer.Items {
		share += q.worth(hit.Path)
	}
	return share
}
