// Manual writes steer's man pages and shell completions into a folder, for the release's packages:
//
//	go run ./packaging/manual DIR
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"steersman/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	root := cli.Commands()
	root.DisableAutoGenTag = true
	if err := errors.Join(
		os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Steersman", Manual: "Steersman"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "steer.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_steer")),
		root.GenFishCompletionFile(filepath.Join(completions, "steer.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "steer.ps1")),
	); err != nil {
		log.Fatal(err)
	}
}
