package perk

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
)

// The words by which a description is sorted. They give a first opinion, no more.
const (
	actions = "add apply archive audit back build check clean compile compress convert copy count create delete deploy download dump export " +
		"extract fetch find format generate import index install lint list load measure merge migrate move pack parse publish query read " +
		"release remove rename report restart restore rotate run scan search send sign sort start stop sync tag test update upload validate verify write"
	tastes = "aesthetic beautiful brand color colour creative design elegant feel font layout look mood palette pretty style taste theme tone typography visual voice"
)

func wordsOf(description string) []string {
	return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`\pL+`).FindAllString(strings.ToLower(description), -1))))
}

// signals returns the words of the vocabulary that the description uses, in any form.
func signals(description, vocabulary string) []string {
	used, found := wordsOf(description), []string{}
	for word := range strings.FieldsSeq(vocabulary) {
		stem, doubled := strings.TrimRight(word, "ey"), word+word[len(word)-1:]
		forms := []string{word, word + "s", word + "es", word + "ed", word + "ing", stem + "ed", stem + "ing", stem + "ies", stem + "ied", doubled + "ed", doubled + "ing"}
		if slices.ContainsFunc(forms, func(form string) bool { return slices.Contains(used, form) }) {
			found = append(found, word)
		}
	}
	return found
}

func evaluateSkill(_ context.Context, c *Call) error {
	does, looks := signals(c.Values["SKILL_DESC"], actions), signals(c.Values["SKILL_DESC"], tastes)
	verdict, advice := "unclear", "Say what the skill does, with a verb, its inputs and its outputs."
	switch {
	case len(does) > 0 && len(looks) > 0:
		verdict, advice = "transformable", "Scaffold the steps that always go the same way, and leave matters of taste out."
	case len(does) > 0:
		verdict, advice = "execution", "Scaffold it, with one perk for each job."
	case len(looks) > 0:
		verdict, advice = "design", "This is a matter of judgement, which a script cannot carry out."
	}
	maps.Copy(c.Report, map[string]any{
		"skill": c.Values["SKILL_NAME"], "verdict": verdict, "onboard": len(does) > 0,
		"execution_signals": does, "design_signals": looks, "recommendation": advice,
	})
	return c.Save(nil)
}

// workshop is a copy of the repository's chip as a commit holds it. A new branch
// is made from that, so the user's files, index and current branch stay as they are.
type workshop struct {
	*Call
	dir, base string
	own       *chip.Chip
}

func (c *Call) inWorkshop(ctx context.Context, work func(*workshop) error) error {
	repo, err := git.Find(cmp.Or(c.Values["REPO_DIR"], c.Record))
	if err != nil {
		return fault.Input("REPO_DIR must name the repository whose chip is to grow")
	}
	c.Values["REPO_DIR"] = repo.Root
	w := &workshop{Call: c, base: c.commitOf(ctx, cmp.Or(c.Values["BASE"], "HEAD"))}
	if w.base == "" {
		return fault.Input("the repository has no commit yet, or BASE names none")
	}
	if w.dir, err = os.MkdirTemp("", "steer-chip-"); err != nil {
		return err
	}
	defer os.RemoveAll(w.dir)
	if err = w.unpack(ctx); err == nil {
		w.own, err = chip.Scan(w.dir)
	}
	if err != nil {
		return err
	}
	return work(w)
}

func (w *workshop) unpack(ctx context.Context) error {
	if there, err := w.git(ctx, "ls-tree", w.base, chip.RepoDir); err != nil || there == "" {
		return err
	}
	packed, err := w.git(ctx, "-c", "core.autocrlf=false", "archive", "--format=tar", w.base+":"+chip.RepoDir)
	if err != nil {
		return err
	}
	files := chip.Files{}
	for r := tar.NewReader(strings.NewReader(packed)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files.Write(w.dir)
		}
		if err == nil && header.Typeflag == tar.TypeReg && filepath.IsLocal(header.Name) {
			files[header.Name], err = io.ReadAll(r)
		}
		if err != nil {
			return err
		}
	}
}

// find prefers the repository's skill to a built-in one.
func (w *workshop) find(id string) (*chip.Skill, *chip.Problem) {
	s, problem := w.own.Find(id)
	if problem != nil && problem.ID == "unknown_skill_perk" {
		return chip.Builtin().Find(id)
	}
	return s, problem
}

// commit puts a skill's files on a new branch.
func (w *workshop) commit(ctx context.Context, branch, id, message string, files chip.Files) error {
	if w.commitOf(ctx, "refs/heads/"+branch) != "" {
		return fault.Refuse("the branch %s exists already", branch)
	}
	changes, before := chip.Files{}, chip.Files{}
	if s, _ := w.own.Find(id); s != nil {
		before = s.Files()
	}
	for name, data := range files {
		if old, ok := before[name]; !ok || !bytes.Equal(old, data) {
			changes[path.Join(chip.Path(id), name)] = data
		}
	}
	if list := filepath.Join(w.dir, "index.json"); disk.Exists(list) {
		err := changes.Write(w.dir)
		if err == nil {
			_, err = chip.Index(w.dir, id)
		}
		if err == nil {
			changes["index.json"], err = os.ReadFile(list)
		}
		if err != nil {
			return err
		}
	}
	author, err := w.git(ctx, "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return err
	}
	var stream strings.Builder
	fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter %s\ndata %d\n%s\nfrom %s\n", branch, author, len(message), message, w.base)
	for name, data := range changes {
		fmt.Fprintf(&stream, "M %o inline %s/%s\ndata %d\n%s\n", 0o100000|chip.Mode(data)&0o755, chip.RepoDir, name, len(data), data)
	}
	if err := w.run(ctx, w.gitCommand(stream.String(), "fast-import", "--quiet")); err != nil {
		return err
	}
	maps.Copy(w.Report, map[string]any{
		"skill": id, "branch": branch, "commit": w.commitOf(ctx, "refs/heads/"+branch), "folder": path.Join(chip.RepoDir, chip.Path(id)),
		"next": "on that branch, write the scripts, contracts and tests; run `steer chip index` and `steer chip test`; commit; " +
			"then ask an approver to run `steer chip propose " + branch + "`",
	})
	return w.Save(nil)
}

func plainName(key string, names ...string) error {
	for _, name := range names {
		if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_+-]{0,63}$`).MatchString(name) {
			return fault.Input("%s: a name is up to 64 letters, digits, _ and -", key)
		}
	}
	return nil
}

// blank drafts a perk that fails, as does its test, until somebody writes it.
func blank(id, summary, tool, program string) chip.PerkDraft {
	p := chip.PerkDraft{ID: id, Summary: summary, Steps: []string{tool}, Outputs: []string{tool + ".json"}, Script: `#!/usr/bin/env bash
# Each key in contracts.json arrives as a variable: quote it, and put -- before it.
# Write the outputs below "$RECORD_STORE", and print one line of JSON.
set -euo pipefail

echo '{"tool":"` + tool + `","status":"error","error":"this step is not written yet"}'
exit 1
`}
	if p.Test.Expect.Nonempty = p.Outputs; program != "" {
		p.Requires = []string{program}
	}
	return p
}

func scaffold(ctx context.Context, c *Call) error {
	id := c.Values["NEW_SKILL"]
	if strings.HasPrefix(id, "cws-") && chip.Name(id) == id {
		id = "cws:" + id
	} else if chip.Name(id) == id {
		id = "general:" + id
	}
	if err := plainName("NEW_SKILL", chip.Namespace(id), chip.Name(id)); err != nil {
		return err
	}
	d := chip.Draft{ID: id, Title: c.Values["NEW_NAME"], Summary: c.Values["NEW_NAME"]}
	for entry := range strings.FieldsSeq(c.Values["PERKS"]) {
		parts := strings.Split(entry, ":")
		if len(parts) > 3 || plainName("PERKS", parts...) != nil || slices.ContainsFunc(d.Perks, func(p chip.PerkDraft) bool { return p.ID == parts[0] }) {
			return fault.Input("PERKS lists each perk once, as ID, ID:TOOL or ID:TOOL:PROGRAM, with spaces between them")
		}
		parts = append(parts, "", "")
		d.Perks = append(d.Perks, blank(parts[0], parts[0], cmp.Or(parts[1], parts[0]), parts[2]))
	}
	if len(d.Perks) == 0 {
		return fault.Input("PERKS lists no perk")
	}
	return c.inWorkshop(ctx, func(w *workshop) error {
		if s, _ := w.find(id); s != nil {
			return fault.Refuse("the skill %s exists already; cws-addperk adds to it", id)
		}
		return w.commit(ctx, "skill/"+chip.Name(id), id, "Add the skill "+id+"\n", d.Files())
	})
}

func evaluatePerk(ctx context.Context, c *Call) error {
	return c.inWorkshop(ctx, func(w *workshop) error {
		s, problem := w.find(c.Values["SKILL"])
		verbs, shared := signals(c.Values["PERK_DESC"], actions), []string{}
		if problem == nil {
			about := s.Blueprint.Name + " " + s.Blueprint.Description
			for _, p := range s.Perks {
				about += " " + p.ID + " " + p.Summary
			}
			known, common := wordsOf(about), strings.Fields("that with from into what which each their them this")
			shared = slices.DeleteFunc(wordsOf(c.Values["PERK_DESC"]), func(word string) bool {
				return len(word) < 4 || slices.Contains(common, word) || !slices.Contains(known, word)
			})
		}
		verdict, advice := "ok", "Apply it."
		switch {
		case problem != nil:
			verdict, advice = "no_such_skill", problem.Reason
		case s.Perk(c.Values["PERK"]) != nil:
			verdict, advice = "exists", "The skill has that perk already."
		case len(verbs) == 0:
			verdict, advice = "unclear", "Say what the perk does, with a verb."
		case len(shared) == 0:
			verdict, advice = "ok_confirm_scope", "It shares no word with the skill, so make sure that it belongs there."
		}
		proceed := strings.HasPrefix(verdict, "ok")
		maps.Copy(c.Report, map[string]any{
			"skill": c.Values["SKILL"], "perk": c.Values["PERK"], "exists": verdict == "exists", "belongs": len(shared) > 0, "shared_terms": shared,
			"generalizable": len(verbs) > 0, "verbs": verbs, "verdict": verdict, "proceed": proceed, "recommendation": advice,
		})
		if !proceed {
			return c.Save(fault.Input("%s: %s", verdict, advice))
		}
		return c.Save(nil)
	})
}

func addPerk(ctx context.Context, c *Call) error {
	id, tool, program := c.Values["PERK"], c.Values["TOOL"], c.Values["BINARY"]
	if err := errors.Join(plainName("PERK", id), plainName("TOOL", tool), plainName("BINARY", cmp.Or(program, "bash"))); err != nil {
		return err
	}
	return c.inWorkshop(ctx, func(w *workshop) error {
		s, problem := w.find(c.Values["SKILL"])
		switch {
		case problem != nil:
			return problem.Err()
		case s.Perk(id) != nil:
			return fault.Refuse("%s has the perk %s already", s.ID, id)
		case !s.Verified(): // or the new index would bless the difference unseen
			return fault.Refuse("%s differs from its index: %s", s.ID, strings.Join(s.Drift, ", "))
		}
		files, err := s.With(blank(id, strings.Join(strings.Fields(c.Values["PERK_DESC"]), " "), tool, program))
		if err = cmp.Or(err, plainName("SKILL", strings.Split(s.ID, ":")...)); err != nil {
			return err
		}
		return w.commit(ctx, "perk/"+chip.Name(s.ID)+"-"+id, s.ID, "Add the perk "+id+" to "+s.ID+"\n", files)
	})
}
