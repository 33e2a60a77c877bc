// Package install sets a repository up for steer and for agents' clients. It
// merges and never replaces, is safe to repeat, and can take its own part out again.
package install

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/task"
	"steersman/internal/text"
)

// Version is the release of steer that .cyberos/VERSION names.
const Version = "0.1.0"

// Report says what was changed or, for a check, would be.
type Report struct {
	Changes []Change `json:"changes"`
	Clients []string `json:"clients"` // all that the repository is set up for
	Notes   []string `json:"notes"`
	Check   bool     `json:"check"`
}

// Change is one file, link or folder.
type Change struct {
	Path   string `json:"path"`
	What   string `json:"what"`
	Action Action `json:"action"`
}

// Action is what happens to it.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Remove Action = "remove"
)

// Outcome refuses a checked install that is not as it should be.
func (r *Report) Outcome() error {
	if r.Check && len(r.Changes) > 0 {
		return fault.Refuse("the install is missing, outdated or altered").Next("steer install")
	}
	return nil
}

// Brief returns the changes, with those to the skills in one folder as one.
func (r *Report) Brief() (brief []Change) {
	counts, at := map[Change]int{}, map[Change]int{}
	for _, c := range r.Changes {
		if key := (Change{Path: path.Dir(c.Path) + "/", Action: c.Action}); inSkillFolder(c.Path) {
			if counts[key]++; counts[key] > 1 {
				brief[at[key]] = Change{key.Path, text.Count(counts[key], "skill"), c.Action}
				continue
			}
			at[key] = len(brief)
		}
		brief = append(brief, c)
	}
	return brief
}

// Committed returns the changed paths that belong in git.
func (r *Report) Committed() (paths []string) {
	for _, c := range r.Changes {
		if !strings.HasPrefix(c.Path, ".cyberos/") {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// Install plans what makes the checkout's files as they should be. Agents adds
// to the clients that it is set up for; the first time, those that are found
// stand in for an empty list.
func Install(repo *git.Repo, inForce *policy.InForce, agents []string) (*Plan, error) {
	p := newPlan(repo)
	clients, label, err := p.chooseClients(agents)
	if err != nil {
		return nil, err
	}
	p.Clients, p.first = Names(clients), []step{p.saveOriginals}
	tasks := task.Open(repo.Root, repo.Private("tasks.lock"))
	parts := []part{ignorePart(), ifAbsent(policy.File, "the policy", func() (string, error) { return p.firstPolicy(tasks, inForce) })}
	if len(inForce.Chain) > 0 {
		parts = append(parts, ifAbsent(policy.SignedFile, "the signed policy", func() (string, error) { return string(inForce.Chain.Marshal()), nil }))
	}
	if err := p.put(slices.Concat(parts, []part{instructionsPart(label)}, p.clientParts(clients), p.vendored())...); err != nil {
		return nil, err
	}
	for _, name := range p.linked() {
		if err := p.putSkill(name, clients); err != nil {
			return nil, err
		}
	}
	if !disk.Exists(p.abs(task.BacklogPath)) {
		p.change(task.BacklogPath, "the index of tasks", Create)
		p.last = append(p.last, func(*os.Root) error { return startBacklog(tasks) })
	}
	return p, nil
}

// chooseClients also returns the list that AGENTS.md should carry.
func (p *Plan) chooseClients(agents []string) (clients []*Client, label []string, err error) {
	chosen := append(p.recorded(), agents...)
	found := those(func(c *Client) bool {
		return c.Present() || disk.Exists(p.abs(c.folder)) || c.pointer != "" && disk.Exists(p.abs(c.pointer))
	})
	if len(chosen) == 0 {
		if len(found) == 0 {
			p.note("No agent's client was found. `steer install --agents claude,codex,gemini` sets them up by name.")
		}
		return found, Names(found), nil
	}
	if clients, err = named(chosen); err != nil {
		return nil, nil, err
	}
	if left := slices.DeleteFunc(found, func(c *Client) bool { return slices.Contains(clients, c) }); len(left) > 0 && len(agents) == 0 {
		p.note("Found, and not set up here: `steer install --agents %s`.", strings.Join(Names(left), ","))
	}
	if len(clients) == 0 {
		return nil, []string{none}, nil
	}
	return clients, Names(clients), nil
}

func (p *Plan) recorded() []string {
	data, _ := p.read(agentsFile) // the edit of the file reports what is wrong with it
	source, _ := text.Decode(data)
	return recordedClients(source)
}

func (p *Plan) clientParts(clients []*Client) (parts []part) {
	for _, c := range clients {
		if c.pointer != "" && p.real(c.pointer) != p.real(agentsFile) {
			parts = append(parts, pointerPart(c))
		}
		if c.hooks != nil {
			parts = append(parts, c.hooks.part(c.Title), c.server.part(c.Title))
		}
	}
	return parts
}

// vendored is what goes in .cyberos/, which only the main checkout has.
func (p *Plan) vendored() []part {
	if p.repo.Main() != p.repo.Root {
		return nil
	}
	return append(skillParts(vendoredSkills, ".", "the vendored skills"),
		// The pointer files that CyberOS wrote for each client lead here.
		wholeFile(".cyberos/AGENT-ENTRY.md", "instructions for agents", instructions),
		wholeFile(".cyberos/VERSION", "version "+Version, Version+"\n")) // last, since Heal looks no further
}

// Heal brings back what install vendors, after git clean has taken it. When all
// is well it costs one stat.
func Heal(repo *git.Repo) error {
	if repo.Main() != repo.Root || disk.Exists(repo.Root+"/.cyberos/VERSION") || !Governs(repo.Root) {
		return nil
	}
	p := newPlan(repo)
	if data, _ := p.read(agentsFile); !bytes.Contains(data, []byte(markdownBlock.start)) {
		return nil // it was uninstalled
	}
	if err := p.put(p.vendored()...); err != nil {
		return err
	}
	return p.Apply()
}

// Governs reports whether steer has been set up in the checkout at root.
func Governs(root string) bool {
	return disk.Exists(root+"/"+policy.File) || disk.Exists(root+"/"+policy.SignedFile) || disk.Exists(root+"/.cyberos/VERSION")
}

func ifAbsent(path, what string, content func() (string, error)) part {
	return part{path: path, what: what, add: func(source string) (string, error) {
		if source != "" {
			return source, nil
		}
		return content()
	}}
}

// startBacklog writes the index, with a row for each task that there is already.
func startBacklog(tasks *task.Folder) error {
	if _, err := tasks.Init(); err != nil {
		return err
	}
	// A sync also renumbers tasks that share an id, which is not install's to do.
	all, problems, err := tasks.List()
	if err == nil && len(all) > 0 && len(problems) == 0 {
		_, err = tasks.Sync(true, nil)
	}
	return err
}

// firstPolicy counts the tasks that are past a gate now as history.
func (p *Plan) firstPolicy(tasks *task.Folder, inForce *policy.InForce) (string, error) {
	if len(inForce.Chain) > 0 {
		return inForce.Chain.Last().Text, nil
	}
	all, _, err := tasks.List()
	if err != nil {
		return "", err
	}
	var history []string
	for _, t := range all {
		if t.Status.PastGate() {
			history = append(history, t.ID)
		}
	}
	source, err := policy.Starter(history)
	if err != nil {
		return "", err
	}
	checks, err := p.takeOver()
	return source + checks, err
}

// Uninstall plans the removal of what Install adds. The store, the tasks and
// the policy that their receipts rest on stay.
func Uninstall(repo *git.Repo) (*Plan, error) {
	p := newPlan(repo)
	if err := p.take(append([]part{ignorePart(), instructionsPart(nil)}, p.clientParts(Clients)...)...); err != nil {
		return nil, err
	}
	// With no entry of ours, the folder is CyberOS's own.
	if entry, _ := p.read(".cyberos/AGENT-ENTRY.md"); bytes.Contains(entry, []byte("Steersman")) {
		if err := p.take(p.vendored()...); err != nil {
			return nil, err
		}
	}
	for _, name := range p.linked() {
		if err := p.takeSkill(name); err != nil {
			return nil, err
		}
	}
	for _, f := range p.files {
		if before, untouched := p.saved.of(f); untouched && !bytes.Equal(f.want, f.now) {
			f.want = before
		}
		if i := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Path == f.path }); i >= 0 && f.want == nil {
			p.Changes[i].Action = Remove
		}
	}
	p.last = append(p.last, func(*os.Root) error { return os.RemoveAll(originalsPath(repo)) })
	return p, nil
}

// Standing is how one client is set up in a checkout.
type Standing struct {
	*Client
	Stale    []string  // files that lack steer's part, or hold another version of it
	Edited   time.Time // when its hooks file last changed
	Disabled string    // a file that turns the client's hooks off
}

// Survey looks at each client that the checkout is set up for.
func Survey(repo *git.Repo) []Standing {
	clients, _ := named(newPlan(repo).recorded()) // holds known names only
	var all []Standing
	for _, c := range clients {
		p, s := newPlan(repo), Standing{Client: c}
		for _, part := range p.clientParts([]*Client{c}) {
			if seen := len(p.Changes); p.put(part) != nil || len(p.Changes) > seen {
				s.Stale = append(s.Stale, part.path)
			}
		}
		if c.hooks != nil {
			if info, err := os.Stat(p.abs(c.hooks.path)); err == nil {
				s.Edited = info.ModTime()
			}
		}
		s.Disabled = c.disabledBy(repo.Root)
		all = append(all, s)
	}
	return all
}

// disabledBy returns the settings file that turns all of the client's hooks off, or "".
func (c *Client) disabledBy(root string) string {
	home, _ := os.UserHomeDir()
	for _, file := range []string{root + "/" + c.folder + "/settings.local.json", root + "/" + c.folder + "/settings.json", home + "/" + c.folder + "/settings.json"} {
		data, _ := os.ReadFile(file) // most are absent
		setting := ""
		_, _ = editText(data, editJSON(func(d *document) error {
			setting = stringAt(&d.root, "/disableAllHooks") + map[string]string{"false": "true", "true": "false"}[stringAt(&d.root, "/hooksConfig/enabled")]
			return nil
		}))
		switch setting {
		case "true":
			return file
		case "false":
			return ""
		}
	}
	return ""
}
