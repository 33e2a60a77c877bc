package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() { suites["console"] = (*bench).console }

// console times each page on a small project and on a large one.
func (b *bench) console() {
	const task = "TASK-GATE-001"
	small, stopSmall := b.serveConsole(b.watched(task, 20, 1000))
	defer stopSmall()
	large, stopLarge := b.serveConsole(b.watched(task, 10_000, 1_000_000))
	defer stopLarge()
	for _, page := range []string{
		"", "review/" + task, "board", "tasks/" + task, "loops", "loops/" + task, "runs", "catalog", "credits", "fleet",
		"memory", "memory?q=ninety+50", "memory/view?path=" + memoryPath(50), "memory/proof/50", "figures", "approvers",
	} {
		t := medians(31, large(page), small(page))
		b.within("`/ui/"+page+"`, 10,000 tasks and 1,000,000 rows", t[0], "20 tasks and 1,000 rows", t[1], 3)
	}
	const long = "TASK-LONG-001"
	get, stop := b.serveConsole(b.atGate(b.steerTasks(0), long, 5000))
	defer stop()
	took := medians(5, get("review/"+long))[0]
	b.rows = append(b.rows, row{"`/ui/review`, a diff of 5,000 lines", ms(took), "", "", "under 200 ms", took < 200*time.Millisecond})
}

// watched makes a project with that many tasks and rows, and one more task at gate 1.
func (b *bench) watched(task string, tasks, rows int) string {
	defer b.atHome()()
	filled := make(chan string)
	go func() { filled <- b.fillStore(fmt.Sprint("watched-", rows), rows, 50) }()
	dir := b.steerTasks(tasks)
	store := filepath.Join(dir, ".cyberos", "memory", "store")
	must(os.RemoveAll(store))
	must(os.Rename(<-filled, store))
	return b.atGate(dir, task, 20)
}

// checkWith makes a script that speaks TAP the project's test.
func (b *bench) checkWith(dir, script string) {
	file := filepath.Join(dir, "steer.yaml")
	policy, err := os.ReadFile(file)
	must(err)
	b.write(file, string(policy)+"\nchecks:\n  test: sh test.sh\n  report: tap\n")
	b.write(filepath.Join(dir, "test.sh"), script+"\n")
}

// atGate takes a new task to gate 1, with a change of that many lines.
func (b *bench) atGate(dir, task string, lines int) string {
	b.checkWith(dir, "echo 1..1; echo ok - holds")
	b.write(filepath.Join(dir, "docs", "tasks", "gate", task+"-wait.md"), "---\nid: "+task+"\ntitle: Wait at a gate\nstatus: ready_to_implement\n---\n\n- 1.1 It MUST wait.\n")
	b.run(dir, b.steer, "task", "sync")
	b.commitTasks(dir)
	b.run(dir, b.steer, "task", "start", task)
	b.write(filepath.Join(dir, "sum.c"), strings.Repeat("\tif ((total += price(\"item\", 3)) > limit) return 1; // too much\n", lines))
	submit := b.command(dir, b.steer, "task", "submit", task)
	if out, _ := submit.CombinedOutput(); submit.ProcessState.ExitCode() != 3 {
		log.Panicf("%s did not reach its gate:\n%s", task, out)
	}
	return dir
}

// serveConsole starts one, and returns what times a page of it.
func (b *bench) serveConsole(dir string) (get func(page string) func(int) time.Duration, stop func()) {
	cmd := b.command(dir, b.steer, "ui", "--json", "--port", "0")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	var at struct{ URL string }
	line, _ := bufio.NewReader(out).ReadBytes('\n')
	must(json.Unmarshal(line, &at))
	jar, err := cookiejar.New(nil)
	must(err)
	var root string // where the token leads
	client := &http.Client{Jar: jar, CheckRedirect: func(r *http.Request, _ []*http.Request) error { root = r.URL.String(); return nil }}
	fetch := func(url string) time.Duration {
		start := time.Now()
		reply, err := client.Get(url)
		must(err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		if must(err); reply.StatusCode != http.StatusOK {
			log.Panicf("%s: %s\n%s", url, reply.Status, body)
		}
		return time.Since(start)
	}
	log.Printf("the first page of %s took %s", filepath.Base(dir), ms(fetch(at.URL)))
	return func(page string) func(int) time.Duration {
			return func(int) time.Duration { return fetch(root + page) }
		}, func() {
			must(cmd.Process.Signal(os.Interrupt))
			must(cmd.Wait())
		}
}
