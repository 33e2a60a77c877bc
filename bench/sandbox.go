//go:build linux

package main

import (
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

func init() { suites["sandbox"] = sandboxSuite }

// sandboxSuite times a sandbox around nothing. Its peers need bwrap, socat and
// rg on PATH.
func sandboxSuite(b *bench) {
	srt := filepath.Join(b.npm("@anthropic-ai/sandbox-runtime@0.0.78"), ".bin", "srt")
	// The native program, without the Node script that npm starts it by.
	codex, _ := filepath.Glob(filepath.Join(b.npm("@openai/codex@0.177.4"), "@openai", "codex-linux-*", "vendor", "*", "bin", "codex"))
	if len(codex) != 1 {
		log.Panicf("found %d native Codex programs, not one", len(codex))
	}
	defer goOffline()()

	for _, files := range []int{10, 50_000} {
		dir := b.folder(fmt.Sprint("sandbox-", files))
		for i := range files {
			b.write(filepath.Join(dir, fmt.Sprintf("part%d/package%d/file%d.txt", i/2000, i/50, i)), fmt.Sprintln(i))
		}
		b.run(dir, "sh", "-c", "git init -q && git add -A && git commit -qm Start && sync -f .")
		rival := func(name string, args ...string) func(int) time.Duration {
			return func(int) time.Duration {
				time.Sleep(50 * time.Millisecond) // the kernel is still taking the last one's namespaces apart
				return b.run(dir, name, args...)
			}
		}
		took := medians(15,
			rival(b.steer, "sandbox", "--", "true"), rival(srt, "true"), rival(codex[0], "sandbox", "--", "true"),
			rival("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--bind", dir, dir, "--proc", "/proc", "--dev", "/dev", "true"))
		work := fmt.Sprintf("`sandbox -- true`, %d files", files)
		b.faster(work, took[0], "srt", took[1], 20)
		b.faster(work, took[0], "Codex", took[2], 2.5)
		b.rows = append(b.rows, row{work, ms(took[0]), "bwrap " + ms(took[3]), fmt.Sprintf("%.2f×", float64(took[0])/float64(took[3])), "", true})
	}
}

// goOffline leaves the programs that this goroutine starts only loopback, if
// the user may do that, until the function that it returns is called.
func goOffline() (back func()) {
	runtime.LockOSThread()
	network, err := unix.Open("/proc/thread-self/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	must(err)
	if unix.Unshare(unix.CLONE_NEWNET) != nil {
		return func() { must(unix.Close(network)) }
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(err)
	lo, err := unix.NewIfreq("lo")
	must(err)
	lo.SetUint16(unix.IFF_UP)
	must(errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo), unix.Close(socket)))
	return func() { must(errors.Join(unix.Setns(network, unix.CLONE_NEWNET), unix.Close(network))) }
}
