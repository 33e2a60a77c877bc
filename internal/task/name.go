package task

import (
	"path"
	"strconv"
	"strings"
)

// Where tasks live, from the root of a checkout.
const (
	Dir         = "docs/tasks"
	BacklogPath = "docs/tasks/BACKLOG.md"

	specName    = "spec.md" // the task's file in the folder form
	receiptName = "receipt.json"
)

// key identifies a task however its id is spelt: task-calc-1 is TASK-CALC-001.
type key struct {
	prefix string // "TASK-CALC"
	number int
}

// cutID splits a name such as TASK-CALC-001-add after its id, which ends with
// the first part that is a number.
func cutID(name string) (k key, rest string, ok bool) {
	const lead = "TASK-"
	if len(name) < len(lead) || !strings.EqualFold(name[:len(lead)], lead) {
		return key{}, "", false
	}
	for start := len(lead); ; {
		end, digits := start, true
		for ; end < len(name) && isAlnum(name[end]); end++ {
			digits = digits && name[end] <= '9'
		}
		if digits {
			n, err := strconv.Atoi(name[start:end])
			return key{strings.ToUpper(name[:start-1]), n}, name[end:], err == nil && end-start < 10
		}
		if end == len(name) || name[end] != '-' {
			return key{}, "", false
		}
		start = end + 1
	}
}

func isAlnum(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// keyOf reads a whole id.
func keyOf(id string) (key, bool) {
	k, rest, ok := cutID(id)
	return k, ok && rest == ""
}

// SameID reports whether two ids name one task, whatever their letter case and
// leading zeros.
func SameID(a, b string) bool {
	ka, okA := keyOf(a)
	kb, okB := keyOf(b)
	return okA && okB && ka == kb
}

func hasID(name string) bool {
	_, _, ok := cutID(name)
	return ok
}

// skipped reports whether a name under Dir holds no live task.
func skipped(name string) bool { return name == "" || name[0] == '_' || name[0] == '.' }

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// isSingleFile reports whether a name is a task's, and not that of a report beside one.
func isSingleFile(name string) bool {
	return isMarkdown(name) && hasID(name) && !strings.HasSuffix(name, ".audit.md") && !strings.HasSuffix(name, ".review.md")
}

// IsFile reports whether, by its place and name, a path from the root of the
// repository could be a live task file.
func IsFile(p string) bool {
	rest, ok := strings.CutPrefix(p, Dir+"/")
	for ok {
		name, below, isDir := strings.Cut(rest, "/")
		switch {
		case skipped(name):
			return false
		case !isDir:
			return isSingleFile(name)
		case hasID(name):
			return below == specName
		}
		rest = below
	}
	return false
}

// ReceiptPath returns where the receipt of the task at taskPath belongs.
func ReceiptPath(taskPath string) string {
	if path.Base(taskPath) == specName {
		return path.Join(path.Dir(taskPath), receiptName)
	}
	return strings.TrimSuffix(taskPath, path.Ext(taskPath)) + "." + receiptName
}

// place returns the folder that holds a task in either form, and the task's
// name there without an extension.
func place(taskPath string) (dir, stem string) {
	if path.Base(taskPath) == specName {
		return path.Dir(path.Dir(taskPath)), path.Base(path.Dir(taskPath))
	}
	return path.Dir(taskPath), strings.TrimSuffix(path.Base(taskPath), path.Ext(taskPath))
}

// slugOf returns what follows the id in a task's name, its hyphen included.
func slugOf(taskPath string) string {
	_, stem := place(taskPath)
	_, slug, _ := cutID(stem)
	return slug
}

// namedID returns the id in a task's name.
func namedID(taskPath string) string {
	_, stem := place(taskPath)
	return strings.TrimSuffix(stem, slugOf(taskPath))
}
