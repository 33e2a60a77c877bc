package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// bench is a throw-away home with a copy of steer, and the results so far.
type bench struct {
	root  string
	steer string
	env   []string // nearly empty, since Node starts more slowly with some variables
	rows  []row
}

type row struct {
	work, ours, beside, ratio, target string
	holds                             bool
}

func newBench() *bench {
	root, err := os.MkdirTemp("", "steer-bench-")
	must(err)
	b := &bench{root: root}

	// The linker's own output file starts up to 1 ms more slowly than a copy.
	built := filepath.Join(root, "built")
	build := exec.Command("go", "build", "-o", built, "./cmd/steer")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	finish(build)
	program, err := os.ReadFile(built)
	must(err)
	b.steer = filepath.Join(b.folder("bin"), "steer")
	must(os.WriteFile(b.steer, program, 0o755))
	return b
}

// anew gives a suite folders and a home of its own.
func (b *bench) anew() *bench {
	root, err := os.MkdirTemp(filepath.Dir(filepath.Dir(b.steer)), "")
	must(err)
	b = &bench{root: root, steer: b.steer, rows: b.rows}
	b.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.folder("home")}
	b.write(filepath.Join(root, "home", ".gitconfig"),
		"[user]\nname = Bench\nemail = bench@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n")
	return b
}

// folder makes a folder that lasts for the run.
func (b *bench) folder(name string) string {
	dir := filepath.Join(b.root, name)
	must(os.MkdirAll(dir, 0o755))
	return dir
}

func (b *bench) write(path, content string) {
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(content), 0o644))
}

// npm installs a peer, given as name@version, and returns its node_modules.
func (b *bench) npm(spec string) string {
	cache, err := os.UserCacheDir()
	must(err)
	dir := filepath.Join(cache, "steer-bench", strings.ReplaceAll(spec, "/", "_"))
	modules := filepath.Join(dir, "node_modules")
	if _, err := os.Stat(filepath.Join(modules, ".package-lock.json")); err != nil {
		finish(exec.Command("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", dir, spec))
	}
	return modules
}

// command prepares a process in the throw-away home.
func (b *bench) command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = dir, slices.Clone(b.env)
	return cmd
}

// run runs a command that must succeed, and returns how long it took.
func (b *bench) run(dir, name string, args ...string) time.Duration {
	return finish(b.command(dir, name, args...))
}

func finish(cmd *exec.Cmd) time.Duration {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	start := time.Now()
	err := cmd.Run()
	took := time.Since(start)
	if err != nil {
		log.Panicf("%s: %v\n%s", cmd, err, &output)
	}
	return took
}

// medians times the rivals in turn, so that a drifting machine treats them
// alike. Round 0 warms up and is not counted.
func medians(rounds int, rivals ...func(round int) time.Duration) []time.Duration {
	times := make([][]time.Duration, len(rivals))
	for round := range rounds + 1 {
		for i, rival := range rivals {
			if took := rival(round); round > 0 {
				times[i] = append(times[i], took)
			}
		}
	}
	middle := make([]time.Duration, len(rivals))
	for i := range times {
		slices.Sort(times[i])
		middle[i] = times[i][rounds/2]
	}
	return middle
}

// faster records that ours should beat a peer by a factor.
func (b *bench) faster(work string, ours time.Duration, peer string, theirs time.Duration, factor float64) {
	ratio := float64(theirs) / float64(ours)
	b.rows = append(b.rows, row{work, ms(ours), peer + " " + ms(theirs),
		fmt.Sprintf("%.1f× faster", ratio), fmt.Sprintf("%g× faster", factor), ratio >= factor})
}

// within records that ours should take at most a multiple of a floor.
func (b *bench) within(work string, ours time.Duration, floor string, theirs time.Duration, factor float64) {
	ratio := float64(ours) / float64(theirs)
	b.rows = append(b.rows, row{work, ms(ours), floor + " " + ms(theirs),
		fmt.Sprintf("%.2f×", ratio), fmt.Sprintf("within %g×", factor), ratio <= factor})
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", float64(d)/float64(time.Millisecond)) }

// must panics rather than exits, so that the throw-away home is removed.
func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}
