//go:build linux

package main

import (
	"cmp"
	"fmt"
	"log"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"steersman/internal/postgres/pgtest"
)

func init() { suites["team"] = teamSuite }

// teamSuite times durable claims on PostgreSQL beside pgbench, on one server with
// its usual durability. All claims are of one tenant, and so in one chain.
func teamSuite(b *bench) {
	server, err := pgtest.New("max_connections=400")
	must(err)
	defer server.Close()
	database, err := server.Database()
	must(err)
	pgbench, err := pgtest.Program("pgbench")
	must(err)
	dir, url := b.folder("team"), server.URL("steer", database)
	// An insert as plain as can be, of about the size of a claim's row.
	must(server.Exec(database, "CREATE TABLE plain (id bigserial PRIMARY KEY, payload text); ALTER TABLE plain OWNER TO steer"))
	script := filepath.Join(dir, "insert.sql")
	b.write(script, "INSERT INTO plain (payload) VALUES ('"+strings.Repeat("x", 600)+"');\n")

	out, err := b.command(dir, b.steer, "principal", "add", "load", "--rate", "0", "--tenant", "bench", "--database", url).Output()
	must(err)
	token := strings.TrimSpace(string(out))
	var addresses []string
	for range 3 {
		address, _, stop := b.serve(dir, "--database", url)
		defer stop()
		addresses = append(addresses, address)
	}
	const round = 15_360
	for _, clients := range []int{16, 64, 256} {
		rivals := []func(int) time.Duration{func(int) time.Duration {
			out, err := b.command(dir, pgbench, "-n", "-M", "prepared", "-f", script, "-j", "2", "-c", strconv.Itoa(clients), "-t", strconv.Itoa(round/clients), url).CombinedOutput()
			var rate float64
			_, after, _ := strings.Cut(string(out), "tps = ")
			if _, scanErr := fmt.Sscan(after, &rate); cmp.Or(err, scanErr) != nil {
				log.Panicf("pgbench: %v\n%s", err, out)
			}
			return time.Duration(round / rate * float64(time.Second))
		}}
		for nodes := 1; nodes <= len(addresses); nodes++ {
			rivals = append(rivals, func(int) time.Duration {
				var all sync.WaitGroup
				start := time.Now()
				for i, address := range addresses[:nodes] {
					share := (clients + i) / nodes
					all.Go(func() { load(address, claimRequest(address, token), round*share/clients, share) })
				}
				all.Wait()
				return time.Since(start)
			})
		}
		took := medians(9, rivals...)
		for nodes := 1; nodes < len(took); nodes++ {
			share := float64(took[0]) / float64(took[nodes])
			r := row{fmt.Sprintf("`POST /govern` on PostgreSQL, %d connections, nodes: %d", clients, nodes), fmt.Sprintf("%.0f/s", round/took[nodes].Seconds()),
				fmt.Sprintf("`pgbench` inserts %.0f/s", round/took[0].Seconds()), fmt.Sprintf("%.2f of it", share), "", true}
			if nodes == 1 {
				r.target, r.holds = "all of it", share >= 1
			}
			b.rows = append(b.rows, r)
		}
	}
}
