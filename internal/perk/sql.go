package perk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/sandbox"
)

// literal spells sql as an expression of PostgreSQL's. In hex it can neither
// end its quotes nor be taken for a command of psql's.
func literal(sql string) string {
	return fmt.Sprintf("pg_catalog.convert_from(pg_catalog.decode('%x', 'hex'), 'UTF8')", sql)
}

func (c *Call) psql(ctx context.Context, script string) (sandbox.Command, error) {
	host, port, err := c.route(ctx, c.Values["PGHOST"], c.Values["PGPORT"])
	cmd := sandbox.Command{
		Args:  []string{"psql", "--no-psqlrc", "--no-password", "--quiet", "--csv", "--set=ON_ERROR_STOP=1", "--set=SHOW_CONTEXT=never"},
		Stdin: strings.NewReader(script), Unset: []string{"PGHOSTADDR", "PGSERVICE"},
		Env: []string{"PGPORT=" + port, "PGCLIENTENCODING=UTF8", "PGCONNECT_TIMEOUT=20", "PGAPPNAME=steer"},
	}
	if host != c.Values["PGHOST"] {
		cmd.Env = append(cmd.Env, "PGHOSTADDR="+host) // PGHOST stays the name that a certificate must have
	}
	if c.Values["PGPASSWORD_FILE"] != "" && err == nil {
		var password string
		password, err = c.text("PGPASSWORD_FILE")
		cmd.Env = append(cmd.Env, "PGPASSWORD="+strings.TrimRight(password, "\r\n"))
	}
	return cmd, err
}

// pgSelect has the server open the query as a cursor, which it does only for one
// statement that returns rows, in a transaction that is read-only and never committed.
func pgSelect(ctx context.Context, c *Call) error {
	limit := cmp.Or(c.Values["LIMIT"], "ALL")
	if limit == "0" || strings.HasPrefix(limit, "-") {
		return fault.Input("LIMIT must be 1 or more")
	}
	cmd, err := c.psql(ctx, fmt.Sprintf(`BEGIN READ ONLY;
DO $$ DECLARE c refcursor := 'steer'; BEGIN OPEN c NO SCROLL FOR EXECUTE %s; END $$;
FETCH FORWARD %s FROM steer;
ROLLBACK;
`, literal(c.Values["QUERY"]), limit))
	if err != nil {
		return err
	}
	return c.capture(ctx, cmd)
}

// pgMigrate runs the file inside a block, where the server refuses COMMIT.
func pgMigrate(ctx context.Context, c *Call) error {
	sql, err := c.text("MIGRATION")
	if err != nil {
		return err
	}
	const filler = `(?:\s|--[^\n]*|/\*.*?\*/)*`
	wrapped := regexp.MustCompile(`(?is)^` + filler + `(?:begin|start)(?:\s+(?:transaction|work))?\s*;(.*[;\n])\s*commit(?:\s+(?:transaction|work))?\s*;?` + filler + `$`)
	body := sql
	if inner := wrapped.FindStringSubmatch(sql); inner != nil {
		body = inner[1]
	}
	// A block may not end on SELECT INTO, so it ends on a plain SELECT.
	cmd, err := c.psql(ctx, fmt.Sprintf("DO $$ BEGIN EXECUTE %s; END $$;\n\\echo applied in one transaction: sha256 %s\n", literal(body+"\n;SELECT"), chip.Hash([]byte(sql))))
	if err != nil {
		return err
	}
	return c.log(ctx, cmd)
}

// sqlite is the shell with all that reaches beyond the database turned off.
func sqlite(path, options string, more ...string) sandbox.Command {
	uri := url.URL{Scheme: "file", Path: path, RawQuery: options}
	return sandbox.Command{Args: append([]string{"sqlite3", "-init", os.DevNull, "-safe", "-batch", "-bail", "-csv", "-header", "-cmd", ".timeout 10000", uri.String()}, more...)}
}

func sqliteQuery(ctx context.Context, c *Call) error {
	path, options := c.Values["DB_FILE"], "mode=ro"
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	// A database in WAL mode that nobody has open would need new files beside it.
	var header [19]byte
	_, _ = f.Read(header[:]) // sqlite3 reports a file that is no database
	before, statErr := f.Stat()
	_, err = os.Stat(path + "-wal")
	idle := header[18] == 2 && errors.Is(err, os.ErrNotExist) && statErr == nil
	if idle {
		options += "&immutable=1"
	}
	// After a comment, nothing is an option or a command of the shell's.
	err = c.capture(ctx, sqlite(path, options, "/**/ "+c.Values["QUERY"]))
	if after, _ := f.Stat(); err == nil && idle && after != nil && !after.ModTime().Equal(before.ModTime()) {
		return fault.Refuse("the database changed while it was read; run the query again")
	}
	return err
}

func sqliteExec(ctx context.Context, c *Call) error {
	sql, err := c.text("SQL_FILE")
	if err != nil {
		return err
	}
	// These fail, or do nothing, inside a transaction.
	own := regexp.MustCompile(`(?im)(?:^|;)\s*(?:begin(?:\s+(?:deferred|immediate|exclusive))?(?:\s+transaction)?\s*;|vacuum\b|pragma\s+(?:foreign_keys|journal_mode)\s*=)`).MatchString(sql)
	if c.Report["one_transaction"] = !own; !own {
		sql = "BEGIN IMMEDIATE;\n" + sql + "\n;COMMIT"
	}
	// BEGIN fails if the file has left a transaction open, and an open comment swallows the last word.
	const last = "steer: applied"
	cmd := sqlite(c.Values["DB_FILE"], "mode=rwc")
	cmd.Stdin = strings.NewReader(sql + "\n;\nBEGIN;\nCOMMIT;\n.print " + last + "\n")
	return c.Write(func(w io.Writer) error {
		said, err := c.answer(ctx, cmd)
		fmt.Fprintln(w, said)
		if err == nil && !strings.HasSuffix(said, last) {
			err = fault.Refuse("SQL_FILE was not run to its end: it stops inside a comment, or quits")
		}
		return err
	})
}
