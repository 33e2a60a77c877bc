//go:build unix

package recall_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/postgres"
	"steersman/internal/postgres/pgtest"
	"steersman/internal/recall"
	"steersman/internal/verdict"
)

// tenantShelf is a shelf whose ledger is a tenant of a database.
type tenantShelf struct {
	*shelf
	tenant *postgres.Ledger
	server *pgtest.Server
	name   string // of the database
}

// Each part is a tenant of one database, so each also shows that the others' records stay out of its answers.
func TestOnPostgreSQL(t *testing.T) {
	server, database := pgtest.Fresh(t)
	db, err := postgres.Open(t.Context(), server.URL("steer", database))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for name, part := range map[string]func(*tenantShelf){
		"like-files": answersLikeFiles, "hidden": hidesWhatItMust, "purge": purgeLeavesNothing, "racing-purge": purgeOvertakesAnIndexer,
		"together": indexesTogether, "job": jobEmbedsAhead, "endpoint": func(s *tenantShelf) { checkEndpoint(s.shelf) }, "outage": outageIsNoDamage,
		"runs": withholdsRuns, "summaries": jobSummarisesAhead, "summaries-narrow": summariesNarrowAtOnce,
	} {
		t.Run(name, func(t *testing.T) {
			s := &tenantShelf{shelf: newShelf(t), server: server, name: database}
			s.tenant, err = db.CreateTenant(t.Context(), name)
			s.must(err)
			s.Ledger, s.Open = s.tenant, recall.Open
			part(s)
		})
	}
}

func (s *tenantShelf) count(from string) (n int) {
	s.t.Helper()
	s.must(s.tenant.Send(s.t.Context(), func(b *pgx.Batch) {
		b.Queue("SELECT count(*) FROM " + from).QueryRow(func(row pgx.Row) error { return row.Scan(&n) })
	}))
	return n
}

// fill puts n memories in one append, on names that repeat.
func (s *tenantShelf) fill(random *rand.Rand, n int) {
	vocabulary := strings.Fields("seat refund queue invoice venue retry cursor car doctor parseHeader 退款 hóa")
	pick := func() string { return vocabulary[random.IntN(len(vocabulary))] }
	var entries []ledger.Entry
	for range n {
		about := memory.About{Kind: "fact", Channel: pick(), Time: s.Now.Add(-time.Duration(random.IntN(600)) * time.Minute).UnixNano()}
		text := fmt.Sprintf("ticket %s %s %s, take %d", pick(), pick(), pick(), random.Int())
		entries = append(entries, ledger.Entry{Actor: pick(), Op: "put", Path: pathOf(fmt.Sprint("n", random.IntN(700))), Body: []byte(text), Extra: about})
	}
	s.append(entries...)
}

func (s *tenantShelf) matchesFiles(requests ...recall.Request) {
	s.t.Helper()
	for _, r := range requests {
		r.Explain = true
		files := s.Searcher
		files.Open = recall.OpenFiles
		want, err := files.Recall(s.t.Context(), r)
		s.must(err)
		if got := s.ask(r); len(want.Items) == 0 || !reflect.DeepEqual(got, want) {
			s.t.Fatalf("%+v:\nthe database %+v\nfiles        %+v", r, got, want)
		}
	}
}

func answersLikeFiles(s *tenantShelf) {
	random := rand.New(rand.NewPCG(3, 4))
	for step, n := range []int{30, 1, 224, 1, 1, 300, 7} { // across the ends of pages, and onto one
		s.fill(random, n)
		name := fmt.Sprint("own", step)
		s.put(name, "an automobile for the ticket, "+name, memory.About{Channel: "seat"})
		s.matchesFiles(recall.Request{Query: "automobile " + name})
		switch step % 3 {
		case 0:
			_, err := memory.Move(s.t.Context(), s.Ledger, s.Reader, pathOf(name), pathOf(name+"-moved"))
			s.must(err)
		case 1:
			_, err := memory.Delete(s.t.Context(), s.Ledger, s.Reader, pathOf(name), "")
			s.must(err)
		}
		s.matchesFiles(recall.Request{Query: "which physician wrote parse_header 退款"}, recall.Request{Query: "refund", Channels: []string{"SEAT", "venue"}, Since: "5h"})
	}
	var long strings.Builder // more terms than one tsvector holds
	for i := range 90_000 {
		fmt.Fprintf(&long, "%d ", 1_000_000+i)
	}
	s.put("long", long.String(), memory.About{})
	s.matchesFiles(recall.Request{Query: "1089999 1000000 1045000"}, recall.Request{Summary: "channel:venue"}, recall.Request{Actors: []string{"car"}})
}

func hidesWhatItMust(s *tenantShelf) {
	const text = "prefers marzipan"
	consent, grant := memory.Permit{Subject: "finance lead", Given: true}, memory.Permit{Subject: "finance lead", Reader: "agent", Given: true}
	shown := func(when string, want bool) {
		s.t.Helper()
		if got := s.shows(text); !slices.Equal(got, []bool{want}) {
			s.t.Errorf("%s it is shown: %v", when, got)
		}
		if !want { // nor is its neighbour found through it
			s.finds(recall.Request{Query: "marzipan"})
		}
	}
	s.permit(consent)
	s.put("it", "The lead "+text+".", memory.About{Subject: "Finance lead", Channel: "team"})
	s.put("next", "Standup is at nine.", memory.About{Channel: "team"})
	shown("with no grant", false)
	s.permit(grant)
	shown("with a grant", true)
	s.permit(memory.Permit{Subject: consent.Subject})
	shown("with consent withdrawn", false)
	s.permit(consent)
	alter := func(from, to string) {
		s.must(s.server.Exec(s.name, fmt.Sprintf("UPDATE steer.bodies SET body = 'The lead %s%s' WHERE body = 'The lead %[1]s%[3]s'", text, to, from)))
	}
	alter(".", "!")
	shown("once altered", false)
	alter("!", ".")
	shown("once mended", true)
}

func purgeLeavesNothing(s *tenantShelf) {
	_, use := s.withEndpoint()
	use("small")
	s.put("gone", "a zebra likes marzipan", memory.About{})
	s.findsFirst("blorp", "gone")
	s.put("gone", "a zebra likes nougat", memory.About{})
	s.put("kept", "a queue", memory.About{})
	s.findsFirst("blorp", "gone")
	s.must(s.server.Exec(s.name, "ANALYZE steer.bodies, steer.recall_records, steer.recall_terms, steer.recall_vectors"))
	left := func() string {
		return fmt.Sprint(s.count("steer.recall_records"), s.count("steer.recall_terms"), s.count("steer.recall_vectors"))
	}
	before := left()
	if s.purge("gone"); before != "3 2 3" || left() != "0 0 1" {
		s.t.Errorf("records, terms and vectors went from %s to %s", before, left())
	}
	s.must(s.server.Exec(s.name, `DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM pg_stats WHERE schemaname = 'steer' AND attname IN ('body', 'terms', 'vector', 'labels')); END $$`))
	s.Embeddings = nil
	s.finds(recall.Request{Query: "marzipan nougat"})
	s.findsFirst("queue", "kept")
}

// The purge commits after a recall has read the text, and before it stores the vector.
func purgeOvertakesAnIndexer(s *tenantShelf) {
	model, use := s.withEndpoint()
	use("small")
	s.put("gone", "a zebra", memory.About{})
	model.meanwhile = func(texts []string) {
		if slices.Contains(texts, "a zebra") {
			s.purge("gone")
		}
	}
	s.finds(recall.Request{Query: "blorp"})
	if vectors := s.count("steer.recall_vectors"); vectors != 0 || !slices.Contains(model.texts, "a zebra") {
		s.t.Errorf("%d vectors are left, after %q were sent", vectors, model.texts)
	}
}

func indexesTogether(s *tenantShelf) {
	var all sync.WaitGroup
	s.fill(rand.New(rand.NewPCG(5, 6)), 240)
	for i := range 4 {
		all.Go(func() {
			for j := range 6 {
				name := fmt.Sprintf("writer%dnote%d", i, j)
				s.put(name, name, memory.About{})
				s.findsFirst(name, name)
			}
		})
	}
	all.Wait()
	s.matchesFiles(recall.Request{Query: "refund writer2note3", Limit: new(100)})
}

func jobEmbedsAhead(s *tenantShelf) {
	model, use := s.withEndpoint()
	use("small")
	for _, subject := range []string{"finance lead", "support lead"} {
		s.permit(memory.Permit{Subject: subject, Given: true})
		s.put(subject[:3], "pay of the "+subject, memory.About{Subject: subject})
	}
	s.permit(memory.Permit{Subject: "support lead"})
	s.put("it", "a zebra", memory.About{})
	for range 2 {
		s.must(recall.Prepare(s.t.Context(), s.tenant, s.Settings))
	}
	s.findsFirst("blorp", "it")
	if want := []string{"pay of the finance lead", "a zebra", "blorp"}; !slices.Equal(model.texts, want) {
		s.t.Errorf("the endpoint was sent %q, want %q", model.texts, want)
	}
}

// A text that could not be fetched must not be filed as damaged for good.
func outageIsNoDamage(s *tenantShelf) {
	s.put("it", "a zebra", memory.About{})
	s.findsFirst("zebra", "it")
	s.must(s.server.Exec(s.name, "REVOKE SELECT ON steer.bodies FROM steer"))
	_, err := s.Recall(s.t.Context(), recall.Request{Query: "zebra"})
	s.must(s.server.Exec(s.name, "GRANT SELECT ON steer.bodies TO steer"))
	if !errors.Is(err, postgres.ErrDatabase) {
		s.t.Errorf("with its bodies out of reach: %v", err)
	}
}

func withholdsRuns(s *tenantShelf) {
	const run = "audit/govern/run-1"
	claim := ledger.Entry{Actor: "ci", Op: "govern.claim", Path: run}
	s.append(claim, ledger.Entry{Actor: "lead", Op: verdict.Op, Path: run, Extra: verdict.Record{Reason: "the backup is too old"}}, claim)
	s.put("it", "a backup is nightly", memory.About{})
	s.append(claim)
	s.finds(recall.Request{Query: "backup"}, run, "it")
	s.Withholds = func(path string) bool { return path == run }
	s.finds(recall.Request{Query: "backup"}, "it")
	s.finds(recall.Request{Since: "1d"}, "it")
}

func jobSummarisesAhead(s *tenantShelf) {
	s.fill(rand.New(rand.NewPCG(7, 8)), 120)
	s.must(recall.Summarise(s.t.Context(), s.tenant, nil))
	s.matchesFiles(recall.Request{Summary: "channel", Limit: new(100), Prove: true}, recall.Request{Summary: "week"}, recall.Request{Summary: "channel:venue", Version: 1})
	stored := s.count("steer.recall_summaries")
	s.put("new", "a zebra", memory.About{Channel: "venue", Time: s.ask(recall.Request{Summary: "week"}).Items[0].Time})
	s.matchesFiles(recall.Request{Summary: "channel:venue"})
	s.must(recall.Summarise(s.t.Context(), s.tenant, nil))
	if now := s.count("steer.recall_summaries"); stored < 13 || now != stored {
		s.t.Errorf("%d summaries were stored, and %d after two were superseded", stored, now)
	}
	s.must(s.server.Exec(s.name, `UPDATE steer.recall_summaries SET gist = convert_to(jsonb_set(convert_from(gist, 'UTF8')::jsonb, '{Contributors}', '["the job"]')::text, 'UTF8')
		WHERE tenant = '`+s.tenant.Tenant()+"'"))
	if got := s.ask(recall.Request{Summary: "channel:venue"}).Items[0].Snippet; !strings.Contains(got, "mostly by the job") {
		s.t.Errorf("what the job stored is not what is served: %s", got)
	}
}

// No job runs between a change and the request that must show it.
func summariesNarrowAtOnce(s *tenantShelf) {
	consent, grant := memory.Permit{Subject: "finance lead", Given: true}, memory.Permit{Subject: "finance lead", Reader: "agent", Given: true}
	s.permit(consent)
	s.put("pay", "The lead prefers marzipan.", memory.About{Subject: consent.Subject, Channel: "team", Actor: "payroll"})
	s.put("standup", "Standup is at nine.", memory.About{Channel: "team"})
	s.put("vault", "The vault is in Lyon.", memory.About{Channel: "team"})
	after := func(what string, change func(), events int, gone ...string) {
		s.t.Helper()
		s.must(recall.Summarise(s.t.Context(), s.tenant, nil))
		change()
		got := s.ask(recall.Request{Summary: "channel:team"}).Items[0]
		if len(got.Provenance.Rows) != events || slices.ContainsFunc(gone, func(word string) bool { return strings.Contains(got.Snippet, word) }) {
			s.t.Errorf("after %s: %s", what, got.Snippet)
		}
	}
	after("the job", func() {}, 2, "marzipan", "payroll")
	after("a grant", func() { s.permit(grant) }, 3)
	after("its withdrawal", func() { s.permit(memory.Permit{Subject: grant.Subject, Reader: grant.Reader}) }, 2, "marzipan", "payroll")
	s.Reader.Owner = true
	after("nothing, for the owner", func() {}, 3)
	after("consent is withdrawn", func() { s.permit(memory.Permit{Subject: consent.Subject}) }, 2, "marzipan", "payroll")
	after("a purge", func() {
		before := s.count("steer.recall_summaries")
		if s.purge("vault"); before == 0 || s.count("steer.recall_summaries") != 0 {
			s.t.Errorf("a purge left %d of %d summaries", s.count("steer.recall_summaries"), before)
		}
	}, 1, "Lyon")
}
