// Replay checks each of a repository's last commits against its parent, to show
// how often `steer check` refuses real work:
//
//	go run ./bench/replay [-n 50] [-steer PROGRAM] [-policy FILE] [REPOSITORY]
//
// It works in a throw-away clone, prints a line for each commit with its
// refusals under it, and exits 1 if a commit did not pass. Dependency folders
// are not in a clone: a project that needs them needs a policy with a setup
// command, which -policy puts into every commit.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/evidence"
)

func main() {
	count := flag.Int("n", 50, "how many commits, along first parents")
	steer := flag.String("steer", "steer", "the program to run")
	policy := flag.String("policy", "", "a steer.yaml to check every commit by")
	flag.Parse()
	log.SetFlags(0)
	results, err := replay(*steer, append(flag.Args(), ".")[0], *policy, *count)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d pass, %d fail, %d inconclusive\n", results[evidence.Pass], results[evidence.Fail], results[evidence.Inconclusive])
	if results[evidence.Fail]+results[evidence.Inconclusive] > 0 {
		os.Exit(1)
	}
}

// clone is a folder to run git in. It remembers the first error.
type clone struct {
	dir string
	err error
}

func (c *clone) git(args ...string) string {
	out, err := exec.Command("git", append([]string{"-C", c.dir, "-c", "user.name=replay", "-c", "user.email=replay@example.com"}, args...)...).CombinedOutput()
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out))
}

func replay(steer, repository, policy string, count int) (map[evidence.Result]int, error) {
	temp, tempErr := os.MkdirTemp("", "steer-replay-")
	repository, pathErr := filepath.Abs(repository)
	if err := errors.Join(tempErr, pathErr); err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	c := &clone{dir: temp}
	c.git("clone", "-q", "--shared", repository, ".")
	// take puts a commit's files in place.
	take := func(commit string) {
		c.git("read-tree", "--reset", "-u", commit)
		if policy != "" {
			data, err := os.ReadFile(policy)
			c.err = errors.Join(c.err, err, os.WriteFile(filepath.Join(temp, "steer.yaml"), data, 0o644))
			c.git("add", "steer.yaml")
		}
	}
	commits := strings.Fields(c.git("rev-list", "--first-parent", "--min-parents=1", "--reverse", fmt.Sprint("-", count), "HEAD"))
	results := map[evidence.Result]int{}
	for _, commit := range commits {
		c.git("checkout", "-q", "--force", "--detach", commit+"^")
		take(commit + "^")
		c.git("commit", "-q", "--allow-empty", "-m", "The base")
		if take(commit); c.err != nil {
			return nil, c.err
		}
		start := time.Now()
		out, runErr := exec.Command(steer, "-C", temp, "check", "--json", "--base", "HEAD").Output()
		var e evidence.Evidence
		if err := json.Unmarshal(out, &e); err != nil || e.Result == "" {
			return nil, fmt.Errorf("%s: %w: %s", commit, errors.Join(runErr, err), out)
		}
		results[e.Result]++
		var flags []string
		for _, f := range e.Findings {
			if f.Action == evidence.Flag {
				flags = append(flags, f.ID)
			}
		}
		fmt.Printf("%-12s %4.0fs %s %v\n", e.Result, time.Since(start).Seconds(), c.git("log", "-1", "--format=%h %s", commit), slices.Compact(flags))
		if e.Result != evidence.Pass {
			fmt.Println("    " + strings.ReplaceAll(strings.TrimSpace(e.Summary()), "\n", "\n    "))
		}
	}
	return results, c.err
}
