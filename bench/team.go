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
	claim := filepath.Join(dir, "claim.lua")
	b.write(claim, "wrk.method, wrk.body = 'POST', '"+claimBody+"'\n")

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
	// rated runs a program that prints its rate after a label, and gives the time of a round at that rate.
	rated := func(label, program string, args ...string) func(int) time.Duration {
		return func(int) time.Duration {
			data, err := b.command(dir, program, args...).CombinedOutput()
			out, rate := string(data), 0.0
			_, after, _ := strings.Cut(out, label)
			if _, scanErr := fmt.Sscan(after, &rate); cmp.Or(err, scanErr) != nil || strings.Contains(out, "Non-2xx") || strings.Contains(out, "Socket errors") {
				log.Panicf("%s: %v\n%s", program, err, out)
			}
			return time.Duration(round / rate * float64(time.Second))
		}
	}
	for _, clients := range []int{16, 64, 256} {
		rivals := []func(int) time.Duration{
			rated("tps = ", pgbench, "-n", "-M", "prepared", "-f", script, "-j", "2", "-c", strconv.Itoa(clients), "-t", strconv.Itoa(round/clients), url),
			rated("Requests/sec:", "wrk", "-t", "2", "-c", strconv.Itoa(clients), "-d", "1s", "-s", claim,
				"-H", "Authorization: Bearer "+token, "-H", "Content-Type: application/json", "http://"+addresses[0]+"/govern"),
		}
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
		for i, how := range []string{"1 node, from `wrk`", "1 node", "2 nodes", "3 nodes"} {
			share := float64(took[0]) / float64(took[i+1])
			r := row{fmt.Sprintf("`POST /govern`, %d connections, %s", clients, how), fmt.Sprintf("%.0f/s", round/took[i+1].Seconds()),
				fmt.Sprintf("`pgbench` inserts %.0f/s", round/took[0].Seconds()), fmt.Sprintf("%.2f of it", share), "", true}
			if strings.HasPrefix(how, "1 node") {
				r.target, r.holds = "all of it", share >= 1
			}
			b.rows = append(b.rows, r)
		}
	}
}
