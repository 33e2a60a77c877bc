// Bench times steer beside its peers and the machine's floor, and says whether
// each target holds. Run it from the top of the repository:
//
//	go run ./bench [SUITE...]
//
// It installs the peers from npm into the user's cache folder.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
)

// suites maps a name to its measurements. Each file adds its own.
var suites = map[string]func(*bench){}

func main() {
	log.SetFlags(0)
	names := os.Args[1:]
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(suites))
	}
	for _, name := range names {
		if suites[name] == nil {
			log.Fatalf("no suite %q; there are %v", name, slices.Sorted(maps.Keys(suites)))
		}
	}
	if !runAll(names) {
		os.Exit(1)
	}
}

func runAll(names []string) bool {
	b := newBench()
	defer os.RemoveAll(b.root) // the first, which holds the others
	ok := true
	fmt.Println("| Work | steer | Beside | Ratio | Target | Holds |\n|---|---|---|---|---|---|")
	for _, name := range names {
		log.Printf("measuring %s", name)
		b = b.anew()
		suites[name](b)
		for _, r := range b.rows {
			target, holds := r.target, "yes"
			switch {
			case target == "":
				target, holds = "none", ""
			case !r.holds:
				holds, ok = "NO", false
			}
			fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", r.work, r.ours, r.beside, r.ratio, target, holds)
		}
		b.rows = nil
	}
	return ok
}
