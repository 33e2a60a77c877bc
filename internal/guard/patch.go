package guard

import "strings"

// PatchStart opens a patch for the apply_patch tool, which is also a command in Codex's shell.
const PatchStart = "*** Begin Patch"

// Patch returns what such a patch does.
func Patch(source string) (c Call) {
	var old, added strings.Builder
	whole := false
	flush := func() {
		if n := len(c.Writes); n > 0 && added.Len() > 0 {
			c.Writes[n-1].Edits = append(c.Writes[n-1].Edits, Edit{Old: old.String(), New: added.String(), Whole: whole})
		}
		old.Reset()
		added.Reset()
	}
	for line := range strings.Lines(source) {
		header, path, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch n := len(c.Writes); {
		case header == "*** Add File" || header == "*** Update File":
			flush()
			c.Writes, whole = append(c.Writes, Write{Path: path}), header == "*** Add File"
		case header == "*** Delete File":
			c.Deletes = append(c.Deletes, path)
		case header == "*** Move to" && n > 0:
			c.Writes, c.Deletes = append(c.Writes, Write{Path: path}), append(c.Deletes, c.Writes[n-1].Path)
		case line[0] == '@':
			flush()
		case line[0] == '-':
			old.WriteString(line[1:])
		case line[0] == '+':
			added.WriteString(line[1:])
		case line[0] == ' ':
			old.WriteString(line[1:])
			added.WriteString(line[1:])
		}
	}
	flush()
	return c
}
