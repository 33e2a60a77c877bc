//go:build linux

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"steersman/internal/chip"
)

func init() { suites["govern"] = governSuite }

const connections = 16

// governSuite times `steer run` and a node under load. BENCH_CLAIMS shortens the long part.
func governSuite(b *bench) {
	dir := b.folder("govern")
	b.run(dir, "git", "init", "-q")
	b.run(dir, b.steer, "install")
	trivial := b.folder("trivial-chip")
	must(chip.Draft{ID: "bench:nothing", Title: "Nothing", Summary: "Does nothing.", Perks: []chip.PerkDraft{
		{ID: "do", Summary: "Succeed.", Script: "#!/usr/bin/env bash\ntrue\n"},
	}}.Files().Write(filepath.Join(trivial, "bench", "nothing")))
	rival := func(args ...string) func(int) time.Duration {
		return func(int) time.Duration {
			time.Sleep(50 * time.Millisecond) // the kernel is still taking the last one's namespaces apart
			return b.run(dir, b.steer, args...)
		}
	}
	took := medians(41, rival("sandbox", "--", "true"), rival("run", "nothing", "do", "--chip", trivial), rival("run", "sys", "stat"))
	for i, work := range []string{"`run` of a perk that does nothing", "`run sys stat`"} {
		b.within(work, took[i+1], "2× `sandbox -- true` + 5 ms", 2*took[0]+5*time.Millisecond, 1)
	}

	token := func(flags ...string) string {
		out, err := b.command(dir, b.steer, append([]string{"principal", "add", "--rate", "0"}, flags...)...).Output()
		must(err)
		return strings.TrimSpace(string(out))
	}
	free, metered := token("free"), token("metered", "--credits", "1000000000")
	address, process, stop := b.serve(dir)
	defer stop()
	claim := func(token string) string { return claimRequest(address, token) }
	const round = 20_000
	loaded := func(request string) func(int) time.Duration {
		return func(int) time.Duration { return load(address, request, round, connections) }
	}
	took = medians(5, loaded("GET /health HTTP/1.1\r\nHost: "+address+"\r\n\r\n"), loaded(claim(free)), loaded(claim(metered)))
	perSecond := func(d time.Duration) string { return fmt.Sprintf("%.0f/s", round/d.Seconds()) }
	for i, work := range []string{"`POST /govern`, durable, 16 connections", "the same, with a debit each"} {
		share := float64(took[0]) / float64(took[i+1])
		b.rows = append(b.rows, row{work, perSecond(took[i+1]), "`GET /health` " + perSecond(took[0]), fmt.Sprintf("%.2f of it", share), "0.2 of it", share >= 0.2})
	}

	claims, err := strconv.Atoi(cmp.Or(os.Getenv("BENCH_CLAIMS"), "1000000"))
	must(err)
	load(address, claim(free), claims, connections)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process))
	must(err)
	var peak int
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(after, &peak)
	must(err)
	b.rows = append(b.rows, row{fmt.Sprintf("the node's peak memory after %d more claims", claims), fmt.Sprintf("%d MB", peak>>10), "", "", "under 100 MB", peak < 100<<10})
}

// serve starts a node.
func (b *bench) serve(dir string, flags ...string) (address string, process int, stop func()) {
	node := b.command(dir, b.steer, append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, flags...)...)
	out, err := node.StdoutPipe()
	must(err)
	must(node.Start())
	var at struct{ URL string }
	must(json.NewDecoder(out).Decode(&at))
	return strings.TrimPrefix(at.URL, "http://"), node.Process.Pid, func() { must(cmp.Or(node.Process.Signal(syscall.SIGTERM), node.Wait())) }
}

const claimBody = `{"skill":"general:fs","perk":"find_large","var_keys":["SEARCH_DIR","MIN_SIZE"]}`

func claimRequest(address, token string) string {
	return fmt.Sprintf("POST /govern HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", address, token, len(claimBody), claimBody)
}

// load sends a request n times in all, and returns how long it took. Each reply must be a 200.
func load(address, request string, n, connections int) time.Duration {
	var sent atomic.Int64
	var all sync.WaitGroup
	failed := make(chan error, connections)
	start := time.Now()
	for range connections {
		all.Go(func() {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				failed <- err
				return
			}
			defer conn.Close()
			for replies := bufio.NewReader(conn); err == nil && sent.Add(1) <= int64(n); {
				err = exchange(conn, replies, request)
			}
			if err != nil {
				failed <- err
			}
		})
	}
	if all.Wait(); len(failed) > 0 {
		log.Panic(<-failed)
	}
	return time.Since(start)
}

func exchange(conn net.Conn, replies *bufio.Reader, request string) error {
	if _, err := io.WriteString(conn, request); err != nil {
		return err
	}
	reply, err := http.ReadResponse(replies, nil)
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("the node answered %s", reply.Status)
	}
	return reply.Body.Close() // it reads the rest
}
