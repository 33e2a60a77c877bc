package chip_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"steersman/internal/chip"
	"steersman/internal/chip/chiptest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, dir string, files chip.Files) {
	t.Helper()
	if err := files.Write(dir); err != nil {
		t.Fatal(err)
	}
}

func fixture(t *testing.T) (*chip.Chip, string) {
	t.Helper()
	dir := t.TempDir()
	if err := chiptest.Write(dir); err != nil {
		t.Fatal(err)
	}
	return must(chip.Open(dir)), dir
}

func problems(c *chip.Chip, skill, perk string, keys ...string) string {
	s, p, terminal := c.Resolve(skill, perk)
	if terminal != nil {
		return terminal.ID
	}
	var ids []string
	for _, problem := range s.Check(p, keys) {
		ids = append(ids, problem.ID)
	}
	return strings.Join(ids, " ")
}

func TestClaims(t *testing.T) {
	c, _ := fixture(t)
	for _, tc := range [][4]string{
		{"plain", "say", "MESSAGE", ""},
		{"one:twin", "say", "MESSAGE", ""},
		{"fs", "find_large", "SEARCH_DIR MIN_SIZE", ""},
		{"", "say", "", "missing_skill_or_perk"},
		{"twin", "say", "MESSAGE", "ambiguous_skill_id"},
		{"../plain", "say", "MESSAGE", "ambiguous_skill_id"},
		{"plain", "./say", "MESSAGE", "noncanonical_name"},
		{"plain", "shout", "", "unknown_skill_perk"},
		{"absent:plain", "say", "", "unknown_skill_perk"},
		{"drifted", "say", "MESSAGE", "registry_drift"},
		{"deadlock", "say", "MESSAGE", "structural"},
		{"cycle", "say", "MESSAGE", "structural"},
		{"plain", "say", "MESSAGE BASH_ENV", "unknown_var_key"},
		{"plain", "say", "MESSAGE\n PGPASSWORD my_api_key A_TOKEN_FILE", "bad_var_key plaintext_secret_key unknown_var_key missing_input"},
	} {
		keys := strings.FieldsFunc(tc[2], func(r rune) bool { return r == ' ' })
		if got := problems(c, tc[0], tc[1], keys...); got != tc[3] {
			t.Errorf("%q: got %q", tc, got)
		}
	}
}

func TestDriftIsSeenAtOnceAndNeverStaged(t *testing.T) {
	c, dir := fixture(t)
	_, p, _ := c.Resolve("plain", "fail")
	script := filepath.Join(dir, "fixture/plain/perks/fail/src/plain_fail.sh")
	before := must(os.Stat(script))
	write(t, filepath.Dir(script), chip.Files{"plain_fail.sh": []byte("#!/usr/bin/env bash\nexit 0\n")})
	if err := os.Chtimes(script, before.ModTime(), before.ModTime()); err != nil {
		t.Fatal(err)
	}
	if got := problems(c, "plain", "fail"); got != "registry_drift" {
		t.Errorf("after an edit: %q", got)
	}
	if p.Plan.Verify(filepath.Dir(script)) == nil {
		t.Error("the edited folder passes for the plan")
	}
	w := chip.In(t.TempDir())
	if err := p.Stage(w); err != nil {
		t.Fatal(err)
	}
	if err := p.Plan.Verify(w.Snip); err != nil {
		t.Errorf("what was staged is not what was claimed: %v", err)
	}
	if got := must(chip.Index(dir, "plain")); len(got) != 1 || problems(c, "plain", "fail") != "" {
		t.Errorf("indexing resealed %v", got)
	}
}

func TestBuiltInSkillsAreWhole(t *testing.T) {
	for _, s := range chip.Builtin().Skills() {
		if faults := s.Faults(); !s.Verified() || len(faults) > 0 {
			t.Errorf("%s: %v %v", s.ID, s.Drift, faults)
		}
	}
}
