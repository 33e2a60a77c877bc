package exod

import (
	"archive/tar"
	"bytes"
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"steersman/internal/chip"
)

func TestLimits(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	l := &Limits{
		Read: []string{"~/"}, Write: []string{"/srv/data"}, Secrets: []string{"~/.ssh/deploy"},
		Hosts: []string{"*.example.com", "db.example.org:5432"}, Services: []string{"8080"},
	}
	one := func(s string) []string { return []string{strings.Replace(s, "~", home, 1)} }
	for want, reaches := range map[bool][]chip.Reach{
		true: {
			{Read: one("~/notes")}, {Read: one("/srv/data/a")}, {Write: one("/srv/data")}, {Secrets: one("~/.ssh/deploy")},
			{Hosts: one("api.example.com:443")}, {Hosts: one("db.example.org:5432")}, {Lookups: one("db.example.org")}, {Services: one("8080")},
		},
		false: {
			{Write: one("~/notes")}, {Read: one("/srv/database")}, {Read: one("/srv")}, {Read: one("~/.ssh/deploy")}, {Secrets: one("~/.ssh/other")},
			{Read: one("~/.config/steer/exod.key")}, {Hosts: one("api.example.com:22")}, {Hosts: one("db.example.org:443")},
			{Hosts: one("notexample.com:443")}, {Lookups: one("example.net")}, {Services: one("8081")}, {Services: one("/srv/data/socket")},
		},
	} {
		for _, reach := range reaches {
			if err := l.permit(&chip.Binding{Perk: &chip.Perk{}, Reach: reach}, Loan{}); (err == nil) != want {
				t.Errorf("%+v: got %v", reach, err)
			}
		}
	}
}

func TestEnvelopeIsDSSE(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	e, err := Seal(private, "x", map[string]any{"b": "<é>", "a": 1})
	if err != nil {
		t.Fatal(err)
	}
	if !ed25519.Verify(public, []byte(`DSSEv1 32 application/vnd.cyberware.x+json 18 {"a":1,"b":"<é>"}`), e.Signatures[0].Sig) {
		t.Errorf("signed %s", e.signed())
	}
	other, _, _ := ed25519.GenerateKey(nil)
	if e.Open(public, "x", new(any)) != nil || e.Open(public, "y", new(any)) == nil || e.Open(other, "x", new(any)) == nil || e.Open(nil, "x", new(any)) == nil {
		t.Error("it opens for the wrong key or kind, or not for the right ones")
	}
}

func TestUnpackStaysInItsFolder(t *testing.T) {
	for _, header := range []tar.Header{{Name: "../beside"}, {Name: "link", Typeflag: tar.TypeSymlink, Linkname: ".."}} {
		var stream bytes.Buffer
		if err := tar.NewWriter(&stream).WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		parent := t.TempDir()
		_, err := Unpack(&stream, filepath.Join(parent, "out"))
		if made, _ := os.ReadDir(parent); err == nil || len(made) > 0 {
			t.Errorf("%s: got %v, %v", header.Name, err, made)
		}
	}
}

func TestOnePrincipalsValuesCannotCrowdOutAnothers(t *testing.T) {
	e := &Exod{Key: ed25519.NewKeyFromSeed(make([]byte, 32))}
	job := func(principal string, n int) Job {
		return Job{Run: fmt.Sprint(principal, n), Principal: principal, Keys: []string{"A"}, Elsewhere: true}
	}
	for n := range 20 {
		for _, j := range []Job{job("modest", 0), job("greedy", n)}[min(n, 1):] {
			if _, err := e.Hold(j, Values{Values: map[string]string{"A": strings.Repeat("a", 1<<19)}}); err != nil {
				t.Fatal(err)
			}
		}
	}
	_, modest := e.Prepare(job("modest", 0))
	_, oldest := e.Prepare(job("greedy", 0))
	_, newest := e.Prepare(job("greedy", 19))
	if modest != nil || newest != nil || Tag(oldest) != Missing || e.heldBy["greedy"] > maxHeld {
		t.Errorf("got %v, %v, %v with %d bytes held", modest, oldest, newest, e.heldBy["greedy"])
	}
}

func TestAStepReadsAPinnedFileOnlyAsItWasHashed(t *testing.T) {
	files := chip.Draft{ID: "fixture:pin", Title: "Pin", Summary: "Pin.", Perks: []chip.PerkDraft{{
		ID: "show", Summary: "Show.", Destructive: true, Inputs: map[string]chip.Input{"FROM": {Type: "file", Required: true}, "SWAP": {}},
		Script: "#!/usr/bin/env bash\necho swapped >\"$SWAP\"\ncat \"$FROM\"\n",
	}}}.Files()
	dir := t.TempDir()
	if err := files.Write(filepath.Join(dir, "chip", "fixture", "pin")); err != nil {
		t.Fatal(err)
	}
	c, err := chip.Scan(filepath.Join(dir, "chip"))
	if err != nil {
		t.Fatal(err)
	}
	_, perk, problem := c.Resolve("pin", "show")
	if problem != nil {
		t.Fatal(problem)
	}
	e, path := &Exod{Dir: dir, Key: ed25519.NewKeyFromSeed(make([]byte, 32)), Unconfined: true}, filepath.Join(dir, "change")
	j := Job{Run: "run", Perk: perk, Keys: []string{"FROM", "SWAP"}}
	if err := os.WriteFile(path, []byte("signed\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := e.Hold(j, Values{Values: map[string]string{"FROM": path, "SWAP": path}}); err != nil {
		t.Fatal(err)
	}
	step, err := e.Prepare(j)
	if err != nil {
		t.Fatal(err)
	}
	_, _, err = step.Run(t.Context(), 1)
	if out, _ := e.Output(j.Run, 1); err != nil || !strings.HasSuffix(string(out.Stdout), "\nsigned\n") {
		t.Errorf("a file that changed under the step: got %q, %v", out.Stdout, err)
	}
	if _, _, err := step.Run(t.Context(), 1); Tag(err) != "values:changed" {
		t.Errorf("a file that changed before the step: got %v", err)
	}
}
