package git

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file reads what git prints. A git that is interrupted stops in the middle
// of a record, so each reader takes any bytes, and refuses what is not whole.

func unexpected[T string | []byte](answer T) error {
	return fmt.Errorf("git gave an unexpected answer: %.80q", answer)
}

// records is fields, for output whose last field must have its NUL.
func records(out []byte) ([]string, error) {
	if rest := out[bytes.LastIndexByte(out, 0)+1:]; len(rest) > 0 {
		return nil, unexpected(rest)
	}
	return fields(out), nil
}

// parseChanges reads records of ":mode mode id id status", then one path or two.
func parseChanges(out []byte) (changes []Change, err error) {
	entry := func(mode, id string) Entry {
		if mode == "000000" {
			return Entry{}
		}
		return Entry{Mode: mode, ID: id}
	}
	rest, err := records(out)
	for len(rest) > 0 {
		meta, paths := strings.Fields(strings.TrimPrefix(rest[0], ":")), 1
		if len(meta) == 5 && meta[4][0] == 'R' {
			paths = 2
		}
		if len(meta) != 5 || len(rest) <= paths {
			return nil, unexpected(rest[0])
		}
		c := Change{Path: rest[paths], Old: entry(meta[0], meta[2]), New: entry(meta[1], meta[3])}
		if paths == 2 {
			c.From = rest[1]
		}
		changes, rest = append(changes, c), rest[paths+1:]
	}
	return changes, err
}

// parseEntries reads the records of ls-tree, "mode type id", or of ls-files,
// "mode id stage". Each ends in a tab and a path.
func parseEntries(out []byte) (map[string]Entry, error) {
	listed, err := records(out)
	files := make(map[string]Entry, len(listed))
	for _, record := range listed {
		meta, path, _ := strings.Cut(record, "\t")
		mode, rest, _ := strings.Cut(meta, " ")
		id, last, _ := strings.Cut(rest, " ")
		if len(last) > len(id) {
			id = last
		}
		if path == "" || len(mode) != len(ModeFile) || last == "" {
			return nil, unexpected(record)
		}
		files[path] = Entry{Mode: mode, ID: id}
	}
	return files, err
}

// parseHunks reads the lines "@@ -start,count +start,count @@" of a patch.
func parseHunks(out []byte) (hunks []Hunk, err error) {
	span := func(field string) (start, end int, ok bool) {
		first, length, counted := strings.Cut(field[1:], ",")
		if !counted {
			length = "1"
		}
		from, fromErr := strconv.ParseUint(first, 10, 30)
		count, countErr := strconv.ParseUint(length, 10, 30)
		start = int(from) - int(min(count, 1)) // an empty span names the line before it
		return start, start + int(count), fromErr == nil && countErr == nil && start >= 0
	}
	for line := range strings.Lines(string(out)) {
		if !strings.HasPrefix(line, "@@ ") {
			continue
		}
		var h Hunk
		var was, is bool
		if header := strings.Fields(line); len(header) > 3 && header[3] == "@@" {
			h.OldStart, h.OldEnd, was = span(header[1])
			h.NewStart, h.NewEnd, is = span(header[2])
		}
		if !was || !is {
			return nil, unexpected(line)
		}
		hunks = append(hunks, h)
	}
	return hunks, nil
}

// parseBlobs reads the answers of `cat-file --batch` to names. What is no blob is nil.
func parseBlobs(out []byte, names []string) ([][]byte, error) {
	blobs := make([][]byte, len(names))
	for i, name := range names {
		if rest, missing := bytes.CutPrefix(out, []byte(name+" missing\n")); missing {
			out = rest
			continue
		}
		line, rest, whole := bytes.Cut(out, []byte("\n"))
		header := strings.SplitN(string(line), " ", 3)
		if whole && len(header) == 2 && header[1] == "submodule" { // an older git says that its commit is missing
			out = rest
			continue
		}
		size, err := strconv.Atoi(header[len(header)-1])
		if err != nil || len(header) != 3 || size < 0 || size >= len(rest) {
			return nil, fmt.Errorf("reading %s: %w", name, unexpected(line))
		}
		if header[1] == "blob" {
			blobs[i] = rest[:size:size]
		}
		out = rest[size+1:]
	}
	return blobs, nil
}

// parseConfig reads pairs of a scope, and a key with its value on the next line.
func parseConfig(out []byte) config {
	c := config{map[string]string{}, map[string]string{}, map[string]string{}}
	for entry := range slices.Chunk(fields(out), 2) {
		key, value, ok := strings.Cut(entry[len(entry)-1], "\n")
		if !ok {
			value = "true"
		}
		if c.all[key] = value; entry[0] == "global" || entry[0] == "system" {
			c.own[key] = value
		} else if entry[0] == "local" {
			c.local[key] = value
		}
	}
	return c
}

// parseTips reads lines of a star or a space, an id, and a branch's full name.
func parseTips(out string) tips {
	t := tips{Branches: map[string]string{}}
	for line := range strings.SplitSeq(out, "\n") {
		if id, name, ok := strings.Cut(line[min(1, len(line)):], " refs/heads/"); ok && isID(id) {
			if t.Branches[name] = id; line[0] == '*' {
				t.Head = name
			}
		}
	}
	return t
}

// parsed reads the output of a git that has succeeded, and of no other.
func parsed[T any](parse func([]byte) (T, error), out []byte, err error) (none T, _ error) {
	if err != nil {
		return none, err
	}
	return parse(out)
}
