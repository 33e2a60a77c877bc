// Package memory keeps files that people and agents want remembered, with every
// version of each, as rows of a ledger. The rows are those of CyberOS.
package memory

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/secret"
	"steersman/internal/text"
)

// MaxSize is the most bytes that a memory may have.
const MaxSize = 1 << 20

// Kinds are what a memory can be filed as.
var Kinds = []string{"decision", "fact", "person", "project", "preference", "drift", "refinement", "episode", "unknown"}

// CheckPath refuses a path that is not free for a memory: one of the store's own
// files, or a stream in which steer records its work.
func CheckPath(path string) error {
	if err := ledger.CheckMemoryPath(path); err != nil {
		return err
	}
	names := strings.Split(strings.ToLower(path), "/")
	if names[0] != "meta" {
		return nil
	}
	// Every stream of steer's is a .json under meta/; the folders are kept clear too.
	folders := []string{"workflow", "tasks", "loops", "checks", "waivers", "verdicts", "steer"}
	if len(names) == 1 || slices.Contains(folders, names[1]) || slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".json") }) {
		return fault.Input("%s cannot be a memory: steer keeps its own records there", path).Next("use a path under memories/")
	}
	return nil
}

// checkTarget is CheckPath for a path that is to be written.
func checkTarget(path string) error {
	if strings.HasPrefix(strings.ToLower(path)+"/", consentFolder) {
		return fault.Input("%s cannot be written: consents are kept there", path).Next("steer memory consent --help")
	}
	if err := CheckPath(path); err != nil {
		return err
	}
	return checkRemark("path", path)
}

// checkBody refuses what is too large, or looks like a secret. It never quotes the text.
func checkBody(body []byte) error {
	if len(body) > MaxSize {
		return fault.Input("a memory holds at most 1 MiB, and this is larger").Next("split it, or remember a summary and where to find the rest")
	}
	saved := string(body)
	if strings.HasPrefix(saved, "\xff\xfe") || strings.HasPrefix(saved, "\xfe\xff") {
		saved, _ = text.Decode(body) // what cannot be decoded is replaced
	}
	if found := secret.Scan(saved); len(found) > 0 {
		return fault.Refuse("line %d of the text looks like a secret (%s)", found[0].Line, found[0].Rule).
			Next("take it out; if it is no secret, add %s to that line", secret.Allow)
	}
	return checkEcho(saved)
}

// checkRemark is for text that stands in a row, where no purge can reach it.
func checkRemark(what, remark string) error {
	if remark == "" {
		return nil
	}
	if found := secret.Scan(remark); len(found) > 0 {
		return fault.Refuse("line %d of the %s looks like a secret (%s)", found[0].Line, what, found[0].Rule).Next("take it out")
	}
	return nil
}

func checkLabel(what, label string) error {
	if len(label) > ledger.MaxName || !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl) {
		return fault.Input("the %s must be one line of text, of at most %d bytes", what, ledger.MaxName)
	}
	return checkRemark(what, label)
}
