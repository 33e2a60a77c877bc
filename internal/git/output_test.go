package git

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

const (
	oneID   = "1111111111111111111111111111111111111111"
	otherID = "2222222222222222222222222222222222222222"
)

// No bytes crash a reader, and what one accepts can be used.
func FuzzOutput(f *testing.F) {
	for _, seed := range []string{
		":100644 100644 " + oneID + " " + otherID + " R090\x00old\x00", "\x00\x00", "100644 blob " + oneID + "\ta\x00", "1006\x00",
		"@@ -1,2 +3 @@ func\n", "@@ -1", "@@ -0 +0 @@\n", oneID + " blob -2\n\n", "local\x00core.bare\x00global", "*" + oneID + " refs/heads/main\n\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, out []byte) {
		if changes, err := parseChanges(out); err != nil && changes != nil {
			t.Errorf("%v comes with %v", err, changes)
		}
		if files, _ := parseEntries(out); !files[""].Absent() {
			t.Errorf("a file has no name: %v", files)
		}
		hunks, _ := parseHunks(out)
		if slices.ContainsFunc(hunks, func(h Hunk) bool { return min(h.OldStart, h.NewStart, h.OldEnd-h.OldStart, h.NewEnd-h.NewStart) < 0 }) {
			t.Errorf("a hunk is outside every file: %v", hunks)
		}
		if blobs, err := parseBlobs(out, []string{"a", "b"}); err == nil && len(blobs[0])+len(blobs[1]) >= len(out) {
			t.Errorf("the blobs are %q", blobs)
		}
		c := parseConfig(out)
		settings, _ := c.filters()
		for _, setting := range settings {
			if key, value, _ := strings.Cut(setting, "="); value != c.own[key] {
				t.Errorf("%q is not the user's own", setting)
			}
		}
		if found := parseTips(string(out)); found.Head != "" && !isID(found.commit()) {
			t.Errorf("the head has no commit: %v", found)
		}
	})
}

// Any name and content come back as they were. Output that is cut short gives an error, or the first records.
func FuzzOutputOfAnyFile(f *testing.F) {
	f.Add("a b\tc\n", []byte("x missing\n"), uint16(100))
	f.Add(":R é", []byte{}, uint16(60))
	f.Fuzz(func(t *testing.T, name string, content []byte, keep uint16) {
		if name == "" || strings.Contains(name, "\x00") {
			t.Skip("no file has this name")
		}
		cut := func(out []byte) []byte { return out[:int(keep)%len(out)] }
		was, is := Entry{ModeFile, oneID}, Entry{ModeProgram, otherID}

		out := fmt.Appendf(nil, ":100644 100755 %s %s R050\x00%s\x00%[3]s2\x00:000000 100755 %040[4]d %[2]s A\x00%[3]s\x00", oneID, otherID, name, 0)
		want := []Change{{name + "2", name, was, is}, {name, "", Entry{}, is}}
		if got, err := parseChanges(out); err != nil || !slices.Equal(got, want) {
			t.Errorf("changes: %v, %v", got, err)
		}
		if got, _ := parseChanges(cut(out)); len(got) > 1 || !slices.Equal(got, want[:len(got)]) {
			t.Errorf("changes, cut short: %v", got)
		}

		out = fmt.Appendf(nil, "100644 blob %s\t%s\x00100755 %s 0\t%[2]s2\x00", oneID, name, otherID)
		if got, err := parseEntries(out); err != nil || !maps.Equal(got, map[string]Entry{name: was, name + "2": is}) {
			t.Errorf("entries: %v, %v", got, err)
		}
		if got, _ := parseEntries(cut(out)); len(got) > 0 && !maps.Equal(got, map[string]Entry{name: was}) {
			t.Errorf("entries, cut short: %v", got)
		}

		names := []string{"HEAD:" + name, "HEAD:module", "HEAD:" + name + "2"}
		out = fmt.Appendf(nil, "%s missing\n%s submodule\n%s blob %d\n%s\n", names[0], otherID, oneID, len(content), content)
		if got, err := parseBlobs(out, names); err != nil || got[0] != nil || got[1] != nil || got[2] == nil || !bytes.Equal(got[2], content) {
			t.Errorf("blobs: %q, %v", got, err)
		}
		if got, err := parseBlobs(cut(out), names); err == nil {
			t.Errorf("blobs, cut short: %q", got)
		}
	})
}

func TestHunksCountFromZero(t *testing.T) {
	got, err := parseHunks([]byte("--- a\n+++ b\n@@ -0,0 +1,2 @@\n+@@ a\n+b\n@@ -3 +4,0 @@ func f()\n-c\n"))
	if err != nil || !slices.Equal(got, []Hunk{{0, 0, 0, 2}, {2, 3, 4, 4}}) {
		t.Errorf("%v, %v", got, err)
	}
}
