package task

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/text"
)

// Outline is what a person says of a task that they want. Only Title is needed.
type Outline struct {
	Title     string   `json:"title"`
	Module    string   `json:"module"`
	Class     string   `json:"class"`
	Priority  string   `json:"priority"`
	DependsOn []string `json:"depends_on"`
	Clauses   []string `json:"clauses"`  // Markdown, one line each
	Criteria  []string `json:"criteria"` // likewise, each with its test or manual check
}

const maxTitle = 500

var moduleName = text.Pattern(`^[\pL\pN][\pL\pN._-]{0,63}$`)

// tidy fills in defaults, and refuses what cannot be written.
func (o Outline) tidy() (Outline, error) {
	o.Title = rubric.Fold(o.Title)
	o.Module = cmp.Or(strings.ReplaceAll(rubric.Fold(o.Module), " ", "-"), DefaultModule)
	o.Class = cmp.Or(strings.ToLower(o.Class), Product)
	o.Priority = priorityOf(cmp.Or(o.Priority, "p2"))
	everything := strings.Join(slices.Concat(o.Clauses, o.Criteria, []string{o.Title}), "")
	switch {
	case o.Title == "":
		return o, fault.Input("a task needs a title")
	case utf8.RuneCountInString(o.Title) > maxTitle:
		return o, fault.Input("the title is longer than the limit of %d characters", maxTitle)
	case !utf8.ValidString(everything) || strings.Contains(everything, "\x00"):
		return o, fault.Input("the title, clauses and criteria must be UTF-8 text")
	case !moduleName().MatchString(o.Module) || hasID(o.Module) || isMarkdown(o.Module):
		return o, fault.Input("%q cannot name a module, which is a folder: use up to 64 letters, digits, - and _", o.Module)
	case o.Class != Product && o.Class != Improvement:
		return o, fault.Input("%q is not a class; use %s or %s", o.Class, Product, Improvement)
	case !slices.Contains([]string{"p0", "p1", "p2", "p3"}, o.Priority):
		return o, fault.Input("%q is not a priority; use p0 (most urgent) to p3", o.Priority)
	}
	return o, nil
}

// render writes the task's file. What the outline leaves out is a placeholder
// that shows the form, and that the audit refuses.
func (o Outline) render(id string, now time.Time) []byte {
	// Go's quoting of valid UTF-8 is also YAML's.
	out := fmt.Appendf(nil, "---\nid: %s\ntitle: %s\nstatus: %s\nclass: %s\nmodule: %s\npriority: %s\ndepends_on: [%s]\ncreated_at: %s\n---\n\n# %s: %s\n",
		id, strconv.Quote(o.Title), Draft, o.Class, strconv.Quote(o.Module), o.Priority, strings.Join(o.DependsOn, ", "),
		now.Format(time.RFC3339), id, rubric.Literal(o.Title))

	out = append(out, "\n## Requirements\n\n"...)
	if len(o.Clauses) == 0 {
		out = append(out, "<!-- What MUST, SHOULD or MAY be true afterwards: one testable thing to a clause, five at most.\n"+
			"     - 1.1 Add MUST return the sum of its arguments. -->\n\n"+
			"- 1.1 TODO: say what MUST be true\n"...)
	}
	for i, clause := range o.Clauses {
		if clause = rubric.Fold(clause); !clauseLabel().MatchString(clause) {
			clause = fmt.Sprintf("1.%d %s", i+1, clause)
		}
		out = fmt.Appendf(out, "- %s\n", clause)
	}

	out = append(out, "\n## Acceptance criteria\n\n"...)
	if len(o.Criteria) == 0 {
		out = append(out, "<!-- How to tell. Each names its clauses and a test (which need not exist yet) or a manual check.\n"+
			"     - [ ] AC 1 (traces_to: #1.1) - 2 + 3 gives 5 - test: `calc_test.go::TestAdd`\n"+
			"     - [ ] AC 2 (traces_to: #1.1) - the README shows Add - verify: read its first screen -->\n\n"+
			"- [ ] AC 1 (traces_to: #1.1) - TODO: say what is observed - test: `TODO`\n"...)
	}
	for i, criterion := range o.Criteria {
		if criterion = rubric.Fold(criterion); !criterionLabel().MatchString(criterion) {
			criterion = fmt.Sprintf("AC %d - %s", i+1, criterion)
		}
		out = fmt.Appendf(out, "- [ ] %s\n", criterion)
	}
	return append(out, "\n## Edge cases\n\n<!-- Optional: odd inputs and failures that the review must speak to, one to a bullet. -->\n"...)
}

// words returns the runs of ASCII letters and digits in s, without accents.
func words(s string) []string {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\'' {
			return -1
		}
		return r
	}, norm.NFD.String(strings.ToLower(s)))
	return strings.FieldsFunc(plain, func(r rune) bool { return r >= utf8.RuneSelf || !isAlnum(byte(r)) })
}

// slugFor returns what follows the id in the name of a task with a title.
func slugFor(title string) (slug string) {
	for _, word := range words(title) {
		if len(slug)+len(word) >= 48 {
			break
		}
		slug += "-" + word
	}
	return slug
}

// nameLike returns the module's folder, the prefix of ids and the form of file
// that a new task shares with its neighbours.
func (c *catalog) nameLike(module string) (dir, prefix string, folderForm bool) {
	dir, prefix = Dir+"/"+module, strings.ToUpper(strings.Join(words(module), ""))
	if strings.Trim(prefix, "0123456789") == "" {
		prefix = "M" + prefix // a number there would end the id
	}
	prefix = "TASK-" + prefix
	uses, folders := map[string]int{}, 0
	for i := range c.files {
		e := &c.files[i]
		if e.ID == "" {
			continue
		}
		if path.Base(e.Path) == specName {
			folders++
		}
		if at, _ := place(e.Path); strings.EqualFold(at, dir) {
			k := e.key()
			if uses[k.prefix]++; uses[k.prefix] > uses[prefix] {
				prefix = k.prefix
			}
			dir = at
		}
	}
	return dir, prefix, 2*folders > len(c.first)
}

// highest returns the highest number that ids with each prefix have in a
// checkout: by the names of its files, archived ones too, and by its backlog.
func highest(root *os.Root, into map[string]int) {
	note := func(k key) { into[k.prefix] = max(into[k.prefix], k.number) }
	_ = fs.WalkDir(root.FS(), Dir, func(_ string, entry fs.DirEntry, err error) error { // what cannot be read holds no id
		if err != nil {
			return nil
		}
		k, _, ok := cutID(entry.Name())
		if note(k); ok && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	order, _ := rowOrder(root)
	for _, k := range order {
		note(k)
	}
}

// minter hands out ids. Use it under the lock.
type minter struct {
	counters string // a folder beside the lock: it remembers ids that are now on other branches
	highest  map[string]int
}

func (f *Folder) minter(root *os.Root, c *catalog, siblings []string) *minter {
	m := &minter{counters: filepath.Join(filepath.Dir(f.lockPath), "task-ids"), highest: map[string]int{}}
	for k := range c.first {
		m.highest[k.prefix] = max(m.highest[k.prefix], k.number)
	}
	highest(root, m.highest)
	for _, sibling := range siblings {
		if other, err := os.OpenRoot(sibling); err == nil { // a worktree may have been deleted
			highest(other, m.highest)
			_ = other.Close()
		}
	}
	return m
}

// next returns an id that is free. If keep is set, no later call returns it again.
func (m *minter) next(prefix string, keep bool) (string, error) {
	counter := filepath.Join(m.counters, prefix)
	data, err := os.ReadFile(counter)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	given, _ := strconv.Atoi(string(data))
	m.highest[prefix] = max(m.highest[prefix], given) + 1
	id := fmt.Sprintf("%s-%03d", prefix, m.highest[prefix])
	if !keep {
		return id, nil
	}
	return id, disk.WriteCache(counter, strconv.AppendInt(nil, int64(m.highest[prefix]), 10))
}

// New writes a draft and its backlog row. Its id is one that this clone has
// never given, and that neither this checkout nor any of siblings (the roots of
// the repository's other worktrees) uses.
func (f *Folder) New(o Outline, siblings []string) (t *Task, err error) {
	if o, err = o.tidy(); err != nil {
		return nil, err
	}
	err = f.locked(func(root *os.Root) error {
		c, err := f.catalog(root)
		if err != nil {
			return err
		}
		var needed []string
		for _, name := range o.DependsOn {
			e, err := c.find(name)
			if err != nil {
				return fmt.Errorf("depends on: %w", err)
			}
			needed = append(needed, e.ID)
		}
		o.DependsOn = distinct(needed)

		dir, prefix, folderForm := c.nameLike(o.Module)
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return fault.Input("%s is a file or a link, so it cannot hold a module's tasks", dir)
		}
		o.Module = path.Base(dir)
		id, err := f.minter(root, c, siblings).next(prefix, true)
		if err != nil {
			return err
		}
		name := dir + "/" + id + slugFor(o.Title) + ".md"
		if folderForm {
			name = strings.TrimSuffix(name, ".md") + "/" + specName
		}
		data := o.render(id, time.Now())
		if t, err = Parse(name, data); err != nil {
			return err
		}
		return writeWithRow(root, t.Summary, nil, data)
	})
	return t, err
}
