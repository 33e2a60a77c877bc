package chip_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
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
		{"deadlock", "say", "MESSAGE", "structural deadlock_tlc"},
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
	planned := p.Plan.Snippets["plain_fail.sh"]
	if chip.Hash(must(os.ReadFile(script))) == planned {
		t.Error("the edited script passes for the plan's")
	}
	w := chip.In(t.TempDir())
	if err := p.Stage(w); err != nil {
		t.Fatal(err)
	}
	staged := map[string]string{}
	for _, entry := range must(os.ReadDir(w.Snip)) {
		if name := entry.Name(); name != "contracts.json" {
			staged[name] = chip.Hash(must(os.ReadFile(filepath.Join(w.Snip, name))))
		}
	}
	if planned == "" || !maps.Equal(staged, p.Plan.Snippets) {
		t.Errorf("staged %v, and claimed %v", staged, p.Plan.Snippets)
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

// The digests are worked out here by hand, as the format defines them.
func TestHashesAreTheFormats(t *testing.T) {
	files := chip.Files{"a<é.sh": []byte("a"), "x/index.json": nil, "x/__pycache__/b": nil, "c.pyc": nil}
	files.Seal("s")
	want := chip.Hash([]byte(`{"a<é.sh":"` + chip.Hash([]byte("a")) + `"}`))
	if !strings.Contains(string(files["index.json"]), `"skill_sha": "`+want) {
		t.Errorf("the index lacks %s:\n%s", want, files["index.json"])
	}
	plan := chip.Plan{Skill: "s", Perk: "p", Sequence: []string{"t"}, Wrapper: "&", Snippets: map[string]string{}, SkillSHA: "h", Credentials: []string{"c"}}
	if plan.SHA() != chip.Hash([]byte(`{"perk":"p","sequence":["t"],"skill":"s","skill_sha":"h","snippet_shas":{},"wrapper":"&"}`)) {
		t.Error("plan_sha differs")
	}
}

func TestAccess(t *testing.T) {
	for _, tc := range [][3]string{
		{`{"remote": true}`, "", ""},
		{`{"remote": false}`, "core", "skill_remote_closed"},
		{`{"remote": true, "principals": "ada"}`, "core", "skill_remote_closed"},
		{`{"remote": true, "principals": ["bo"]}`, "core", "skill_principal_denied"},
		{`{"remote": true, "principals": ["ada"], "min_tier": "verified"}`, "verified", ""},
		{`{"remote": true, "min_tier": "verified"}`, "gold", "skill_tier_below_floor"},
		{`{"remote": true, "min_tier": "gold"}`, "verified", "skill_tier_below_floor"},
	} {
		dir, files := t.TempDir(), chiptest.Skill("flat")
		files["access.json"] = []byte(tc[0])
		write(t, filepath.Join(dir, "flat"), files)
		s, _ := must(chip.Open(dir)).Find("flat")
		if got := s.Admit("ada", tc[1], false); (got == nil) != (tc[2] == "") || got != nil && got.ID != tc[2] {
			t.Errorf("%q: %v", tc, got)
		}
	}
}

func TestSubsetIsWithinItsParentUntilItChanges(t *testing.T) {
	dir := t.TempDir()
	if err := must(chip.Builtin().Subset([]string{"fs", "sys"})).Export(dir); err != nil {
		t.Fatal(err)
	}
	if child := must(chip.Open(dir)); len(child.IDs()) != 2 || child.Beyond(chip.Builtin()) != nil {
		t.Errorf("%v, of which beyond: %v", child.IDs(), child.Beyond(chip.Builtin()))
	}
	write(t, dir, chip.Files{"general/fs/more.sh": nil})
	must(chip.Index(dir))
	if got := must(chip.Open(dir)).Beyond(chip.Builtin()); len(got) != 1 || got[0] != "general:fs" {
		t.Errorf("beyond: %v", got)
	}
}

func TestValuesOpenOnlyWhatTheirKeysGrant(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	write(t, dir, chip.Files{"up.sql": nil})
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "secret"), nil, 0o600), os.Symlink("up.sql", filepath.Join(dir, "link"))); err != nil {
		t.Fatal(err)
	}
	_, p, _ := chip.Builtin().Resolve("pg_ops", "migrate")
	good := map[string]string{"PGHOST": "DB.example", "PGUSER": "/", "PGDATABASE": "d", "MIGRATION": "link", "PGPASSWORD_FILE": "secret"}
	want := chip.Reach{Read: []string{dir + "/up.sql"}, Secrets: []string{dir + "/secret"}, Hosts: []string{"db.example:5432"}}
	if got := must(p.Bind(good, dir)).Reach; !reflect.DeepEqual(got, want) {
		t.Errorf("%+v", got)
	}
	for _, bad := range [][2]string{
		{"PGHOST", "*.planted"}, {"PGHOST", "a,planted"}, {"PGPORT", "planted"}, {"PGUSER", ""}, {"PGUSER", "planted\x00"},
		{"MIGRATION", "."}, {"MIGRATION", "planted"}, {"PGPASSWORD_FILE", "up.sql"}, {"PGOPTIONS", "planted"},
	} {
		values := maps.Clone(good)
		values[bad[0]] = bad[1]
		if _, err := p.Bind(values, dir); err == nil || !strings.Contains(err.Error(), bad[0]) || strings.Contains(err.Error(), "planted") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestReachTellsWhereAGitLinkLeads(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	write(t, dir, chip.Files{"apart.git/HEAD": nil, "other/.git/HEAD": nil, "mine/a": nil, "planted/a": nil})
	for link, target := range map[string]string{"mine/.git": "../apart.git", "planted/.git": "../other/.git"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	_, p, _ := chip.Builtin().Resolve("release", "tag")
	got := must(p.Bind(map[string]string{"REPO_DIR": "mine", "VERSION": "v1"}, dir)).Reach.Write
	if !reflect.DeepEqual(got, []string{dir + "/mine", dir + "/apart.git"}) {
		t.Errorf("it writes %v", got)
	}
	if _, err := p.Bind(map[string]string{"REPO_DIR": "planted", "VERSION": "v1"}, dir); err == nil || !strings.Contains(err.Error(), "another checkout") {
		t.Errorf("a link to another checkout's .git: %v", err)
	}
}

func TestAContractWithoutGrantsImpliesThem(t *testing.T) {
	dir, files := must(filepath.EvalSymlinks(t.TempDir())), chiptest.Skill("old")
	files["perks/say/src/contracts.json"] = []byte(`{"outputs": {"o": {"path": "${OUT}/a"}}, "inputs": {"OUT": {"type": "dir"},
		"SEARCH_DIR": {"type": "string", "required": true}, "SRC_DIR": {"type": "string"}, "RECORD_STORE": {"required": true}}}`)
	write(t, filepath.Join(dir, "old"), files)
	_, p, _ := must(chip.Open(dir)).Resolve("old", "say")
	b := must(p.Bind(map[string]string{"OUT": "new", "SEARCH_DIR": "old/perks", "SRC_DIR": "old"}, dir))
	if want := (chip.Reach{Read: []string{dir + "/old/perks"}, Write: []string{dir + "/new"}}); !reflect.DeepEqual(b.Reach, want) || b.Values["SRC_DIR"] != "old" {
		t.Errorf("%+v", b)
	}
}
