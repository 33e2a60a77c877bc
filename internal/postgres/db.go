// Package postgres keeps a team's ledgers, one for each tenant, and its queue
// of work in PostgreSQL.
//
// No statement here names its tenant. Each runs in a transaction that has set
// one, and forced row-level security does the rest: with none set, every table
// is empty.
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"steersman/internal/fault"
)

// ErrNoTenant means that the database has no tenant of that name.
var ErrNoTenant = errors.New("no tenant")

// ErrDatabase marks a failure of the server or of the way to it, which says nothing of what it holds.
var ErrDatabase = errors.New("the database")

// patience bounds a read or a commit, since a server that has vanished never says so.
const patience = 20 * time.Second

// DB is one database. It is safe for concurrent use.
type DB struct {
	pool     *pgxpool.Pool
	instance string // tells this process's connections from all others

	ledgers sync.Map // of tenant to *Ledger
	Stats   Stats
}

// sessionSettings hold on every connection.
const sessionSettings = `SELECT
	set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false),
	-- A node that freezes or vanishes must not keep a log's lock, or pass for alive.
	set_config('idle_in_transaction_session_timeout', '10s', false), set_config('tcp_keepalives_idle', '10', false),
	set_config('tcp_keepalives_interval', '5', false), set_config('tcp_keepalives_count', '2', false),
	-- A plan that was made while a table was small is kept when it has grown.
	set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false),
	-- Whatever the URL, the role or the database sets.
	set_config('default_transaction_isolation', 'read committed', false),
	set_config('steer.tenant', '', false), set_config('steer.queue', $1, false),
	current_user, EXISTS (SELECT FROM pg_roles WHERE (rolsuper OR rolbypassrls) AND pg_has_role(session_user, oid, 'MEMBER'))`

// prepare readies a new connection. Only the queue's own see the queue's tables.
func prepare(queue string) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		var role string
		var bypasses bool
		if err := conn.QueryRow(ctx, sessionSettings, queue).Scan(append(make([]any, 10), &role, &bypasses)...); err != nil || !bypasses {
			return err
		}
		return fault.Refuse("the role %s can bypass row-level security, so tenants would not be kept apart", role).
			Next("connect as a plain role that owns the database: CREATE ROLE steer LOGIN PASSWORD '…'; CREATE DATABASE steer OWNER steer")
	}
}

// Open connects, and brings the schema up to date. Of several hosts in the URL,
// each new connection takes the one that is primary then.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || strings.TrimSpace(url) == "" { // the error could quote a password
		return nil, fault.Input("the database's address is not one such as postgres://steer@db.example.com/steer").
			Next("check --database or STEER_DATABASE_URL, and the files that it names; write @ : / ? # in a password as %%40 %%3A %%2F %%3F %%23")
	}
	db := &DB{instance: "steer-" + strings.ToLower(rand.Text()[:16])}
	c := config.ConnConfig
	c.ConnectTimeout, c.ValidateConnect = cmp.Or(c.ConnectTimeout, 5*time.Second), pgconn.ValidateConnectTargetSessionAttrsReadWrite
	c.RuntimeParams["application_name"], config.AfterConnect = db.instance, prepare("off")
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 16
	}
	if db.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, failed(err)
	}
	if err := db.migrate(ctx); err != nil {
		db.pool.Close()
		return nil, failed(err)
	}
	return db, nil
}

// failed words an error of the database.
func failed(err error) error {
	if _, worded := errors.AsType[*fault.Error](err); err == nil || worded || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.Break("%w: %w", ErrDatabase, err).Next("check that PostgreSQL runs, and that the role in the URL owns its database")
}

// Ping reports whether the database takes writes now.
func (db *DB) Ping(ctx context.Context) error {
	var standby bool
	if err := db.pool.QueryRow(ctx, "SELECT pg_is_in_recovery()").Scan(&standby); err != nil || !standby {
		return failed(err)
	}
	return fault.Break("the database is a standby")
}

// Close waits for the appends under way, and disconnects.
func (db *DB) Close() error {
	for _, l := range db.ledgers.Range {
		l.(*Ledger).queue.Close(failed(errors.New("it is closed")))
	}
	db.pool.Close()
	return nil
}

// CheckTenant refuses what cannot name a tenant.
func CheckTenant(name string) error {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyz0123456789"
	if name == "" || len(name) > 40 || strings.Trim(name[:1], alphanumeric) != "" || strings.Trim(name, alphanumeric+"_-") != "" {
		return fault.Input("%.80q cannot name a tenant: use up to 40 lower-case letters, digits, _ and -, and start with a letter or digit", name)
	}
	return nil
}

func (db *DB) ledger(tenant string) *Ledger {
	l := &Ledger{db: db, tenant: tenant}
	l.queue.Serve = l.serve
	return l
}

// Tenant returns a tenant's ledger, or ErrNoTenant. Its callers share one, and so their commits.
func (db *DB) Tenant(ctx context.Context, name string) (*Ledger, error) {
	if l, ok := db.ledgers.Load(name); ok {
		return l.(*Ledger), nil
	}
	l := db.ledger(name)
	err := pgx.ErrNoRows
	if CheckTenant(name) == nil {
		err = l.one(ctx, "SELECT replace(id::text, '-', '') FROM steer.logs", nil, &l.id)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fault.Input("%w is named %.80q", ErrNoTenant, name).Next("`steer principal add NAME --tenant TENANT` makes one")
	} else if err != nil {
		return nil, err
	}
	shared, _ := db.ledgers.LoadOrStore(name, l)
	return shared.(*Ledger), nil
}

// CreateTenant is Tenant, but starts an empty log if there is none.
func (db *DB) CreateTenant(ctx context.Context, name string) (*Ledger, error) {
	if err := CheckTenant(name); err != nil {
		return nil, err
	}
	err := db.ledger(name).Send(ctx, func(b *pgx.Batch) {
		b.Queue("INSERT INTO steer.logs DEFAULT VALUES ON CONFLICT DO NOTHING")
		b.Queue(asQueue)
		b.Queue("INSERT INTO steer_queue.tenants VALUES (steer.tenant()) ON CONFLICT DO NOTHING")
	})
	if err != nil {
		return nil, err
	}
	return db.Tenant(ctx, name)
}

// Tenants returns their names, in order. It is for the operator alone.
func (db *DB) Tenants(ctx context.Context) (names []string, err error) {
	err = db.ledger("").Send(ctx, func(b *pgx.Batch) {
		b.Queue(asQueue)
		b.Queue("SELECT array(SELECT name FROM steer_queue.tenants ORDER BY name)").QueryRow(func(row pgx.Row) error { return row.Scan(&names) })
	})
	return names, err
}

// Both end with their transaction.
const (
	setTenant = "SELECT set_config('steer.tenant', $1, true)"
	asQueue   = "SELECT set_config('steer.queue', 'on', true)"
)

// Send runs the statements that fill queues as this tenant, in one transaction
// and one round trip. The tenant ends with the transaction, so no pooled
// connection has one.
func (l *Ledger) Send(ctx context.Context, fill func(*pgx.Batch)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	b := new(pgx.Batch)
	b.Queue(setTenant, l.tenant)
	fill(b)
	return failed(l.db.pool.SendBatch(ctx, b).Close())
}

// EachRow has each row of a query read into some values, and then calls each.
func EachRow(q *pgx.QueuedQuery, each func(), into ...any) {
	q.Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, into, func() error { each(); return nil })
		return err
	})
}

// one reads one row. The error wraps pgx.ErrNoRows if there is none.
func (l *Ledger) one(ctx context.Context, sql string, args []any, into ...any) (err error) {
	// An error inside a batch would cost the connection its prepared statements.
	return cmp.Or(l.Send(ctx, func(b *pgx.Batch) {
		b.Queue(sql, args...).QueryRow(func(row pgx.Row) error {
			err = row.Scan(into...)
			return nil
		})
	}), failed(err))
}
