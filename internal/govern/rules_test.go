package govern

import (
	"strings"
	"testing"
	"time"

	"steersman/internal/chip"
	"steersman/internal/chip/chiptest"
)

func TestClaimPolicy(t *testing.T) {
	dir := t.TempDir()
	for id, access := range map[string]string{"a:open": "", "a:named": `{"remote": true, "principals": ["other"]}`, "a:floor": `{"remote": true, "min_tier": "verified"}`} {
		files := chiptest.Skill(id)
		if access != "" {
			files["access.json"] = []byte(access)
		}
		files.Seal(chip.Name(id))
		if err := files.Write(dir + "/" + chip.Path(id)); err != nil {
			t.Fatal(err)
		}
	}
	c, err := chip.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	now, all := time.Unix(1000, 0), []string{"*"}
	with := func(a ACL) Principal { return Principal{ACL: &a} }
	for _, test := range []struct {
		want, perk string
		p          Principal
		s          Settings
		c          Claim
	}{
		{want: "allow"},
		{want: "allow", p: with(ACL{Skills: []string{"a:*"}, ExpiresAt: 1001, MaxTier: "community", Cargo: "rw"}), c: Claim{Cargo: "ro"}},
		{want: "allow", p: with(ACL{Skills: []string{"open"}})},
		{want: "push_back", perk: "open/wipe", c: Claim{Approve: []string{"say"}}},
		{want: "allow", perk: "open/wipe", c: Claim{Approve: []string{"destructive"}}, p: with(ACL{Perks: map[string][]string{"a:open": {"wipe"}}})},
		{want: "reject acl_unscoped", s: Settings{StrictACL: true}},
		{want: "reject acl_malformed", p: with(ACL{Skills: []string{"*", "open"}})},
		{want: "reject acl_revoked", p: Principal{Revoked: true}},
		{want: "reject acl_expired", p: with(ACL{Skills: all, ExpiresAt: 1000})},
		{want: "reject acl_skill_denied", p: with(ACL{Skills: []string{"b:*", "b:open"}})},
		{want: "reject acl_skill_denied", p: with(ACL{})},
		{want: "reject acl_perk_denied", p: with(ACL{Skills: all, Perks: map[string][]string{"open": {"twice"}}})},
		{want: "reject acl_destructive_unlisted", perk: "open/wipe", p: with(ACL{Skills: all}), c: Claim{Approve: []string{"wipe"}}},
		{want: "reject acl_tier_denied", p: with(ACL{Skills: all, MaxTier: "verified"})},
		{want: "reject acl_params_denied", p: with(ACL{Skills: all}), c: Claim{Binds: &dropped{}}},
		{want: "reject acl_cargo_malformed", c: Claim{Cargo: "all"}},
		{want: "reject acl_cargo_denied", p: with(ACL{Skills: all}), c: Claim{Cargo: "ro"}},
		{want: "reject acl_cargo_rw_denied", p: with(ACL{Skills: all, Cargo: "ro"}), c: Claim{Cargo: "rw"}},
		{want: "reject skill_remote_closed", s: Settings{EnforceAccess: true}},
		{want: "reject skill_principal_denied", perk: "named/say"},
		{want: "allow", perk: "named/say", p: Principal{LocalDev: true}},
		{want: "reject skill_tier_below_floor", perk: "floor/say"},
		{want: "allow", perk: "floor/say", p: Principal{Tier: "core"}},
		{want: "reject budget_unmetered", s: Settings{EnforceBudget: true}},
		{want: "reject plaintext_secret_key acl_revoked skill_tier_below_floor", perk: "floor/say", p: Principal{Revoked: true}, c: Claim{Keys: []string{"API_KEY"}}},
	} {
		if test.perk == "" {
			test.perk = "open/say"
		}
		id, name, _ := strings.Cut(test.perk, "/")
		skill, perk, _ := c.Resolve(id, name)
		test.c.Keys = append(test.c.Keys, "MESSAGE")
		decision, problems := test.s.decide(&test.p, test.c, skill, perk, now)
		got := string(decision)
		for _, p := range problems {
			got += " " + p.ID
		}
		if got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAmounts(t *testing.T) {
	for text, want := range map[string]string{
		"1": "1.0000", " 0.25 ": "0.2500", ".5": "0.5000", "7.": "7.0000", "0.00010": "0.0001", "1000000000000": "1000000000000.0000",
		"": "", ".": "", "-1": "", "+1": "", "1e3": "", "0.00001": "", "1,5": "", "1.2.3": "", "1.0000x": "", "1000000000001": "", "99999999999999999999": "",
	} {
		if got, err := ParseAmount(text); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	prices := Prices{"a:s/p": 1, "s/q": 2, "s": 3, "b": 4, "_default": 5}
	for want, of := range map[Amount][3]string{1: {"a:s", "p", "9"}, 2: {"a:s", "q"}, 3: {"a:s", "r"}, 4: {"b:t", "p"}, 5: {"c:t", "p"}, 90_000: {"c:t", "p", "9"}} {
		if got, err := prices.of(of[0], of[1], of[2]); got != want || err != nil {
			t.Errorf("%v costs %d, %v", of, got, err)
		}
	}
}

func TestARunExpires(t *testing.T) {
	r := &Run{began: time.Unix(0, 0)}
	if early, late := r.mayStart(1, r.began.Add(Lifetime)), r.mayStart(1, r.began.Add(Lifetime+1)); early != "" || !strings.Contains(late, "expired") {
		t.Errorf("got %q and %q", early, late)
	}
}
