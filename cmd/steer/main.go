// Steer governs coding agents. See README.md, or run steer --help.
package main

import (
	"os"

	"steersman/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
