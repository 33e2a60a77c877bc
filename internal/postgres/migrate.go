package postgres

import (
	"context"
	"embed"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"steersman/internal/fault"
)

// migrations run in order of name, each once. To change the schema, add a file:
// every table that it makes in the schema steer needs a column tenant, and is then guarded.
//
//go:embed migrations/*.sql
var migrations embed.FS

const (
	queueSchema   = "steer_queue"
	migrationLock = 0x7374656572 // "steer"
)

// guardTables gives each table that lacks a policy its schema's own.
const guardTables = `DO $$
DECLARE t record;
BEGIN
	FOR t IN SELECT oid::regclass AS name, relnamespace = 'steer'::regnamespace AS of_tenants FROM pg_class c
		WHERE relnamespace IN ('steer'::regnamespace, 'steer_queue'::regnamespace) AND relkind IN ('r', 'p')
		AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = c.oid)
	LOOP
		EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', t.name);
		EXECUTE format('CREATE POLICY own ON %s USING (%s)', t.name,
			CASE WHEN t.of_tenants THEN 'tenant = (SELECT steer.tenant())' ELSE $p$current_setting('steer.queue', true) = 'on'$p$ END);
	END LOOP;
END $$`

// unguarded lists the tables whose security is off, or that a second policy opens wider.
const unguarded = `SELECT coalesce(array_agg(relnamespace::regnamespace || '.' || relname), '{}') FROM pg_class c
	WHERE relnamespace IN ('steer'::regnamespace, 'steer_queue'::regnamespace) AND relkind IN ('r', 'p')
	AND NOT (relrowsecurity AND relforcerowsecurity AND (SELECT count(*) FROM pg_policy WHERE polrelid = c.oid AND polpermissive) = 1)`

// migrate is safe when nodes start together, and when one dies in it: they take
// turns by a lock that ends with its connection, and each step is a transaction.
func (db *DB) migrate(ctx context.Context) error {
	config := db.pool.Config().ConnConfig
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if err := prepare("on")(ctx, conn); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock($1)", migrationLock); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, `CREATE SCHEMA IF NOT EXISTS steer; CREATE SCHEMA IF NOT EXISTS steer_queue;
		CREATE TABLE IF NOT EXISTS steer_queue.migrations (name text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now())`)
	if err != nil {
		return err
	}
	var done int
	if err := conn.QueryRow(ctx, "SELECT count(*) FROM steer_queue.migrations").Scan(&done); err != nil {
		return err
	}
	files, _ := migrations.ReadDir("migrations") // they are built in
	if done > len(files) {
		return fault.Refuse("the database has version %d of the schema, and this steer knows only %d", done, len(files)).Next("install a newer steer")
	}
	if err := db.migrateQueue(ctx); err != nil {
		return err
	}
	for _, file := range files[done:] {
		sql, _ := migrations.ReadFile("migrations/" + file.Name())
		err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, string(sql)+";"+guardTables); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, "INSERT INTO steer_queue.migrations (name) VALUES ($1)", file.Name())
			return err
		})
		if err != nil {
			return err
		}
	}
	if _, err := conn.Exec(ctx, guardTables); err != nil { // a new River may have new tables
		return err
	}
	var open []string
	if err := conn.QueryRow(ctx, unguarded).Scan(&open); err != nil || len(open) == 0 {
		return err
	}
	return fault.Refuse("row-level security is off or widened on %s, so tenants would not be kept apart", strings.Join(open, ", ")).
		Next("ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; and drop each policy but `own`", open[0])
}

func (db *DB) migrateQueue(ctx context.Context) error {
	pool, err := db.queuePool(ctx, "")
	if err != nil {
		return err
	}
	defer pool.Close()
	m, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: queueSchema, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = m.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}
