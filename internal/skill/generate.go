package skill

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/rubric"
)

const verification = "\n## Verification\n"

// Generated returns the two SKILL.md files as they should be: the author's with
// its last section, and the auditor's, all of which follows from the rubric.
func (a *Auditor) Generated() (map[string]string, error) {
	guide, err := a.Guide()
	if err != nil {
		return nil, err
	}
	craft, rest, _ := strings.Cut(guide, verification)
	if _, later, ok := strings.Cut(rest, "\n## "); ok {
		craft += "\n## " + later
	}
	guide = fmt.Sprintf("%s\n%s\nFollow [the example](references/example%s). Run `steer skill audit %s FILE`, mend what fails, and leave\n"+
		"`needs_human` to a separate reviewer using `%[4]s-audit`.\n", strings.TrimRight(craft, "\n"), verification, a.Extension(), a.Name)
	return map[string]string{a.guideFile(): guide, a.Name + auditor + "/SKILL.md": a.auditGuide()}, nil
}

func (a *Auditor) auditGuide() string {
	var b strings.Builder
	card := a.Card()
	fmt.Fprintf(&b, "---\nname: %s-audit\ndescription: %q\n", a.Name, "Audit the "+a.Rubric.Name+" by its rubric. Use when asked to check one.")
	if card.license != "" {
		fmt.Fprintf(&b, "license: %q\n", card.license)
	}
	fmt.Fprintf(&b, `compatibility: Needs the steer program (Steersman) on PATH.
metadata:
  version: %q
  pack: %q
---
<!-- Generated from rubric.yaml by steer skill lint --fix. -->

## Inputs

The %s, which you did not write, and %s

## Verification

Run `+"`steer skill audit %s FILE`"+`, which applies [these rules](rubric.yaml):

`, card.Version, card.Pack, a.Rubric.Name, sentence(a.Rubric.Against), a.Name)
	for _, rule := range a.Rubric.Rules {
		mark := map[rubric.Severity]string{rubric.Judgment: " (yours to judge)", rubric.Warning: " (warning)"}[rule.Severity]
		fmt.Fprintf(&b, "- `%s`%s: %s\n", rule.ID, mark, sentence(rule.Says))
	}
	b.WriteString("\n## Output\n\nThe verdict and issues as printed, then your own findings. Edit nothing. Without `steer`, say that no audit ran.\n")
	return b.String()
}

func sentence(s string) string {
	if s = rubric.Fold(s); strings.HasSuffix(s, ".") || strings.HasSuffix(s, "?") {
		return s
	}
	return s + "."
}

// Generate writes what Generated returns, where it differs.
func (a *Auditor) Generate() error {
	files, err := a.Generated()
	if err != nil {
		return err
	}
	for file, want := range files {
		if have, _ := a.Shelf.read(file); have == want {
			delete(files, file)
		}
	}
	return a.Shelf.write(files)
}

func (sh Shelf) write(files map[string]string) (err error) {
	if len(files) == 0 {
		return nil
	}
	root, err := os.OpenRoot(sh.Dir)
	if err != nil {
		return err
	}
	for file, text := range files {
		err = errors.Join(err, root.MkdirAll(path.Dir(file), 0o777), disk.WriteIn(root, file, []byte(text), 0o644))
	}
	return errors.Join(err, root.Close())
}

// New starts a pair on a shelf, as a copy of another.
func New(sh Shelf, name string, from *Auditor) (Skill, error) {
	s := Skill{name, true, sh}
	if !validName(name+author) || Stem(name) != name {
		return s, fault.Input("%q cannot name a skill: use up to %d lower-case letters, digits and single hyphens, without -author or -audit", name, maxName-len(author))
	}
	if from.Rubric.Program != "" {
		return s, fault.Input("%s is audited by a program, so it is no model for another skill", from.Name).Next("steer skill list")
	}
	for _, folder := range append(s.Folders(), name) {
		if sh.has(folder) {
			return s, fault.Refuse("%s is there already", sh.where(folder)).Next("choose another name")
		}
	}
	guide, err := from.Guide()
	example, exampleErr := from.Example()
	rules, rulesErr := from.text(from.rubricFile())
	if err := errors.Join(err, exampleErr, rulesErr, os.MkdirAll(sh.Dir, 0o777)); err != nil {
		return s, err
	}
	_, body, _ := strings.Cut(guide, "\n---\n")
	front := fmt.Sprintf("---\nname: %s-author\ndescription: %q\nmetadata:\n  version: \"1\"\n---\n", name, from.Card().Description)
	if err := sh.write(map[string]string{s.guideFile(): front + body, name + author + "/references/example" + from.Extension(): example, s.rubricFile(): rules}); err != nil {
		return s, err
	}
	a, err := s.Auditor()
	if err != nil {
		return s, err
	}
	return s, a.Generate()
}
