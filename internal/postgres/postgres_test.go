//go:build unix

package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/ledger/ledgertest"
	"steersman/internal/postgres/pgtest"
)

func TestMain(m *testing.M) {
	home := must(os.MkdirTemp("", "steer-postgres-"))
	defer os.RemoveAll(home)
	for _, name := range []string{"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		must(0, os.Setenv(name, home))
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, url string) *DB {
	db := must(Open(t.Context(), url))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func put(path, body string) ledger.Entry {
	return ledger.Entry{Actor: "an", Op: "put", Path: path, Body: []byte(body)}
}

// Each test is a tenant of one database, so each also shows that the others' rows stay out of its way.
func TestLedgerKeepsTheContract(t *testing.T) {
	t.Parallel()
	db := open(t, pgtest.URL(t))
	ledgertest.Run(t, func(t *testing.T) ledgertest.Opener {
		name := strings.ToLower(t.Name()[strings.IndexByte(t.Name(), '/')+1:])
		first := must(db.CreateTenant(t.Context(), name[:min(len(name), 40)]))
		return func() ledger.Ledger {
			l := db.ledger(first.tenant)
			l.id = first.id
			return l
		}
	})
}

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	server, database := pgtest.Fresh(t)
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() { must(open(t, server.URL("steer", database)).CreateTenant(t.Context(), "a")) })
	}
	all.Wait()
	must(0, server.Exec(database, "INSERT INTO steer_queue.migrations (name) VALUES ('999_later.sql')"))
	if _, err := Open(t.Context(), server.URL("steer", database)); !strings.Contains(fault.HintOf(err), "newer steer") {
		t.Errorf("a newer schema: %v", err)
	}
}

func TestOpenRefusesWhatWouldMixTenants(t *testing.T) {
	t.Parallel()
	server, database := pgtest.Fresh(t)
	refused := func(role, why string) {
		t.Helper()
		if _, err := Open(t.Context(), server.URL(role, database)); fault.KindOf(err) != fault.Refused || !strings.Contains(err.Error(), why) {
			t.Errorf("as %s: %v, want a refusal that says %q", role, err, why)
		}
	}
	must(0, server.Exec(database, "CREATE ROLE bypasser LOGIN BYPASSRLS; CREATE ROLE member LOGIN IN ROLE bypasser"))
	for _, role := range []string{"postgres", "bypasser", "member"} {
		refused(role, "can bypass row-level security")
	}
	open(t, server.URL("steer", database))
	must(0, server.Exec(database, "ALTER TABLE steer.bodies NO FORCE ROW LEVEL SECURITY; CREATE POLICY wide ON steer.live USING (true)"))
	refused("steer", "steer.bodies")
	refused("steer", "steer.live")

	for _, url := range []string{"", "postgres://steer:se/cret@127.0.0.1:x/steer", "host=127.0.0.1 password=secret port"} {
		if _, err := Open(t.Context(), url); fault.KindOf(err) != fault.Invalid || strings.Contains(err.Error(), "cret") {
			t.Errorf("%q: %v", url, err)
		}
	}
}

// The tables come from the catalogue, so a new one is tested too. All goes over one pooled connection.
func TestEveryTableKeepsTenantsApart(t *testing.T) {
	t.Parallel()
	server, database := pgtest.Fresh(t)
	must(0, server.Exec(database, "ALTER DATABASE "+database+" SET steer.tenant = 'a'; ALTER DATABASE "+database+" SET steer.queue = 'on'"))
	ctx, db := t.Context(), open(t, server.URL("steer", database)+"&pool_max_conns=1")
	a := must(db.CreateTenant(ctx, "a"))
	row := must(a.Append(ctx, nil, put("memories/plan.md", "the plan of a")))[0]
	must(0, a.Send(ctx, func(b *pgx.Batch) {
		for _, into := range []string{
			"recall (upto) VALUES (1)", "recall_ends (seq, n) VALUES (2, 0)", "recall_terms (page, terms) VALUES (0, 'plan:1')",
			"recall_vectors (source, space, size, vector) VALUES ('', '', 1, '[1]')", "recall_summaries (covers, gist) VALUES ('', '')",
			"recall_records VALUES (DEFAULT, 0, 1, 0, 0, 0, 0, 0, '', '', array_fill(1, '{128}'))",
		} {
			b.Queue("INSERT INTO steer." + into)
		}
	}))
	q := startQueue(t, db, "aa", nil)
	must(0, q.Add(ctx, Job{Name: "later", Tenant: "a"}, 1e12))
	b := db.ledger("b")

	whole := must(pgx.Connect(ctx, server.URL("postgres", database)))
	defer whole.Close(context.WithoutCancel(ctx))
	var tables []string
	must(0, whole.QueryRow(ctx, `SELECT array_agg(format('%I.%I', schemaname, tablename)) FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')`).Scan(&tables))
	filled := 0
	for _, table := range tables {
		var sample *string
		var unset, others, deleted int
		must(0, whole.QueryRow(ctx, "SELECT (SELECT t::text FROM "+table+" t LIMIT 1)").Scan(&sample))
		must(a.Head(ctx, ledger.Latest)) // the connection has just served a
		must(0, db.pool.QueryRow(ctx, "SELECT count(*) FROM "+table).Scan(&unset))
		must(0, b.one(ctx, "SELECT count(*) FROM "+table, nil, &others))
		must(0, b.one(ctx, "WITH gone AS (DELETE FROM "+table+" RETURNING 1) SELECT count(*) FROM gone", nil, &deleted))
		if unset+others+deleted > 0 {
			t.Errorf("%s: %d rows with no tenant; b counts %d and deletes %d", table, unset, others, deleted)
		}
		if sample == nil {
			continue
		}
		filled++
		for _, l := range []*Ledger{b, db.ledger("")} {
			err := l.Send(ctx, func(batch *pgx.Batch) {
				batch.Queue(fmt.Sprintf("INSERT INTO %s SELECT ($1::text::%[1]s).*", table), *sample)
			})
			if err == nil || !strings.Contains(err.Error(), "violates row-level security") {
				t.Errorf("%s: %q writes a row of a: %v", table, l.tenant, err)
			}
		}
	}
	if filled < 15 {
		t.Errorf("only %d of %v had rows to protect", filled, tables)
	}
	b = must(db.CreateTenant(ctx, "b"))
	if _, err := b.Body(ctx, row); !errors.Is(err, ledger.ErrNotKept) {
		t.Errorf("b reads a's body by its hash: %v", err)
	}
	if _, err := b.Append(ctx, nil, ledger.Entry{Actor: "an", Op: "put", Path: "x", SameBody: row.ContentSHA256}); fault.KindOf(err) != fault.Invalid {
		t.Errorf("b names a's body: %v", err)
	}
	if body := must(a.Body(ctx, row)); string(body) != "the plan of a" {
		t.Errorf("a's body is now %q", body)
	}
}

func TestDamageInTheDatabaseIsNoticed(t *testing.T) {
	t.Parallel()
	server, database := pgtest.Fresh(t)
	ctx := t.Context()
	l := must(open(t, server.URL("steer", database)).CreateTenant(ctx, "a"))
	rows := must(l.Append(ctx, nil, put("a", "one"), put("b", "two"), put("c", "three"), put("d", "four")))
	must(0, server.Exec(database, `UPDATE steer.bodies SET body = 'uno' WHERE body = 'one'; DELETE FROM steer.rows WHERE seq = 3;
		UPDATE steer.rows SET payload = overlay(payload PLACING 'on' FROM 11) WHERE seq = 2`))
	_, bodyErr := l.Body(ctx, rows[0])
	_, rowErr := l.Last(ctx, "b", ledger.Latest)
	_, proofErr := l.Prove(ctx, 4)
	var gapErr error
	for _, gapErr = range l.Scan(ctx, "", 2) { //nolint:revive // only its end matters
	}
	for want, err := range map[string]error{"body of row 1": bodyErr, "row 2 is damaged": rowErr, "hashes of row 3": proofErr, "row 3 is missing": gapErr} {
		if fault.KindOf(err) != fault.Broken || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

// Past 4,096 rows a scan goes by another index.
func TestScanOfALongLog(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l := must(open(t, pgtest.URL(t)).CreateTenant(ctx, "a"))
	first := must(l.Append(ctx, nil, put("in/a", "x"), put("out", "x")))[0]
	entries := []ledger.Entry{{Actor: "an", Op: "move", Path: "out", SameBody: first.ContentSHA256, Extra: map[string]string{"to": "in/b"}}}
	for i := range 4200 {
		entries = append(entries, ledger.Entry{Actor: "an", Op: "step", Path: []string{"in/c", "in0", "im"}[i%3]})
	}
	must(l.Append(ctx, nil, entries...))
	for after, want := range map[uint64]int{0: 1401, 4: 1399, 4000: 67} {
		got, last := 0, after
		for row, err := range l.Scan(ctx, "in/", after) {
			if got++; must(row, err).Seq <= last || !strings.HasPrefix(row.Path, "in/") {
				t.Fatalf("after row %d comes %d, for %s", last, row.Seq, row.Path)
			}
			last = row.Seq
		}
		if got != want {
			t.Errorf("%d rows after %d, want %d", got, after, want)
		}
	}
}
