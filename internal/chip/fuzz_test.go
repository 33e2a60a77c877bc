package chip

import (
	"bytes"
	"maps"
	"slices"
	"testing"
)

// With any of its files replaced, a skill can be listed and claimed without a crash, and is not verified.
func FuzzSkill(f *testing.F) {
	sound := Draft{ID: "fixture:probe", Title: "Probe", Summary: "Copies.", Perks: []PerkDraft{{
		ID: "cat", Summary: "Copy a file.", Outputs: []string{"out.txt"}, Script: "#!/bin/sh\n", Inputs: map[string]Input{"COUNT": {Type: "integer", Required: true}},
	}}}.Files()
	sound[accessFile] = encode(Access{})
	sound.Seal("probe")
	if s := parse("fixture:probe", "", sound); !s.Verified() || s.Err != nil {
		f.Fatal(s.Faults())
	}
	names := slices.Sorted(maps.Keys(sound))
	for i, name := range names {
		f.Add(uint8(i), sound[name])
		f.Add(uint8(i), []byte("null"))
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		name, files := names[int(which)%len(names)], maps.Clone(sound)
		files[name] = content
		s := parse("fixture:probe", "", files)
		if s.Verified() && !unhashed(name) && !bytes.Equal(content, sound[name]) {
			t.Fatalf("it is verified with another %s", name)
		}
		s.Entry()
		s.Faults()
		for _, p := range s.Perks {
			if problems := s.Check(p, []string{"COUNT"}); len(problems) == 0 && !s.Verified() {
				t.Fatalf("%s can be claimed", p.Name())
			}
		}
	})
}
