package git

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/text"
)

// Shadow is a git directory that stands in for the user's while an agent works in
// their checkout. Whoever can write the real one can make git run programs, so the
// agent writes this one, and only checked objects and branch names cross over.
// It serves one call at a time.
type Shadow struct {
	Dir  string // the git directory
	Say  func(format string, args ...any)
	o    *Objects
	git  invocation
	memo string // holds seen, so that a killed session's commits can be brought over later
	seen struct{ User, Agent tips }
}

// ShadowObjects is where, in a Shadow that covers the real git directory, the real objects must be shown.
const ShadowObjects = "objects/lent"

// tips is where a git directory's branches stand.
type tips struct {
	Head     string            // the current branch; "" if detached
	Branches map[string]string // name → commit
}

func (t tips) commit() string { return t.Branches[t.Head] }

func readTips(ctx context.Context, in invocation) (tips, error) {
	out, err := in.line(ctx, "for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/heads")
	return parseTips(out), err
}

func isID(s string) bool { return len(s) >= 40 && text.IsHex(s) }

// Shadow makes a new one in the folder dir, after bringing over what an earlier one left there.
func (o *Objects) Shadow(ctx context.Context, dir string, fence Fence, say func(string, ...any)) (*Shadow, error) {
	s := &Shadow{Dir: filepath.Join(dir, "git"), Say: say, o: o, memo: filepath.Join(dir, "git.json")}
	s.git = invocation{dir: s.Dir, env: []string{"GIT_DIR=" + s.Dir}, fence: fence, readable: []string{filepath.Join(o.repo.Common, "objects")}}
	if data, err := os.ReadFile(s.memo); err == nil && json.Unmarshal(data, &s.seen) == nil {
		if err := s.Close(ctx); err != nil {
			return nil, fmt.Errorf("bringing over the commits in %s (delete %s to give them up): %w", s.Dir, s.memo, err)
		}
	}
	files, err := o.shadowFiles(ctx)
	if err != nil {
		return nil, err
	}
	if s.seen.User, err = readTips(ctx, o.repo.user()); err != nil {
		return nil, err
	}
	s.seen.Agent = s.seen.User
	if err := RemoveAll(s.Dir); err != nil {
		return nil, err
	}
	return s, cmp.Or(writeFiles(s.Dir, files), s.remember())
}

func (o *Objects) shadowFiles(ctx context.Context) (map[string]string, error) {
	r := o.repo
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	if branch, _ := r.Branch(ctx); branch != "" {
		head = "ref: refs/heads/" + branch
	}
	files := o.gitDirFiles(head + "\n")
	refs, err := r.user().run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
	files["packed-refs"], files["hooks/"], files[ShadowObjects+"/"] = string(refs), "", ""
	files["objects/info/alternates"] = filepath.Base(ShadowObjects) + "\n" + filepath.Join(r.Common, "objects") + "\n"
	for name, sources := range map[string][]string{
		"index": {filepath.Join(r.Dir, "index")}, "info/exclude": {o.excludesFile(), filepath.Join(r.Common, "info", "exclude")},
	} {
		for i, source := range sources {
			if data, err := os.ReadFile(source); err == nil {
				files[name] += strings.Repeat("\n", i) + string(data)
			}
		}
	}
	files["config"] += "[core]\nlogAllRefUpdates = true\n[gc]\nauto = 0\n"
	settings := maps.Clone(o.settings)
	settings["core.hookspath"] = o.config.local["core.hookspath"] // steer's own git runs with none
	for _, key := range []string{"user.name", "user.email", "core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.hookspath"} {
		if section, name, _ := strings.Cut(key, "."); settings[key] != "" {
			files["config"] += "[" + section + "]\n" + name + " = " + strconv.Quote(settings[key]) + "\n"
		}
	}
	// With no command, a required filter stops the commit of a file that it would have encrypted or moved to LFS.
	for key := range settings {
		if name, ok := strings.CutPrefix(key, "filter."); ok && strings.Contains(name, ".") {
			files["config"] += "[filter " + strconv.Quote(name[:strings.LastIndexByte(name, '.')]) + "]\nrequired = true\n"
		}
	}
	return files, err
}

func (s *Shadow) remember() error {
	data, _ := json.Marshal(s.seen) // it is only strings
	return disk.Write(s.memo, data, 0o600)
}

// Stamp changes whenever the head moves on either side. It starts no process.
func (s *Shadow) Stamp() (stamp string) {
	for _, dir := range []string{s.Dir, s.o.repo.Dir} {
		for _, name := range []string{"HEAD", "logs/HEAD"} {
			if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				stamp += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return stamp
}

// Sync brings each side's new commits, branches and choice of branch to the other.
// Where both have moved a branch the user's stands, and the agent's gets another
// name. No branch of the user's is deleted, and no file of the checkout is touched.
func (s *Shadow) Sync(ctx context.Context) error {
	own, err := s.o.repo.files(ctx)
	if err != nil {
		return err
	}
	user, userErr := readTips(ctx, own)
	agent, agentErr := readTips(ctx, s.git)
	if err := cmp.Or(userErr, agentErr); err != nil {
		return err
	}
	userWas, agentWas := user.commit(), agent.commit()
	for _, name := range slices.Sorted(maps.Keys(agent.Branches)) {
		if tip := agent.Branches[name]; tip != s.seen.Agent.Branches[name] && tip != user.Branches[name] {
			if err := s.bring(ctx, name, tip, user); err != nil {
				return err
			}
		}
	}
	for name, tip := range user.Branches {
		if theirs, has := agent.Branches[name]; tip != theirs && (has || tip != s.seen.User.Branches[name]) {
			if err := s.git.do(ctx, "update-ref", "refs/heads/"+name, tip, theirs); err != nil {
				return err
			}
			agent.Branches[name] = tip
		}
	}
	switch {
	case user.Head == agent.Head:
	case user.Head != s.seen.User.Head && user.Head != "":
		agent.Head, err = user.Head, s.git.do(ctx, "symbolic-ref", "HEAD", "refs/heads/"+user.Head)
	case agent.Head != s.seen.Agent.Head && agent.Head != "" && user.Branches[agent.Head] != "":
		if why := s.obstacle(ctx, agent.Head, userWas, agent.commit()); why != "" {
			s.Say("the agent switched to %s, and your checkout's head did not follow: %s", agent.Head, why)
		} else {
			user.Head, err = agent.Head, own.do(ctx, "symbolic-ref", "-m", "steer agent", "HEAD", "refs/heads/"+agent.Head)
		}
	}
	if err != nil {
		return err
	}
	s.follow(ctx, own, userWas, user.commit())
	s.follow(ctx, s.git, agentWas, agent.commit())
	s.seen.User, s.seen.Agent = user, agent
	return s.remember()
}

// follow moves an index along with its head, and keeps what was staged in it.
func (s *Shadow) follow(ctx context.Context, in invocation, from, to string) {
	if from == to || to == "" {
		return
	}
	if err := in.do(ctx, "read-tree", "-i", "-m", cmp.Or(from, "HEAD"), to); err != nil {
		s.Say("an index could not follow commit %.12s, and `git reset` mends that: %v", to, err)
	}
}

// bring moves the user's branch to the agent's tip, or else keeps that tip on a new one.
func (s *Shadow) bring(ctx context.Context, name, tip string, user tips) error {
	if err := s.fetch(ctx, tip, user); err != nil {
		return err
	}
	old := user.Branches[name]
	why := s.obstacle(ctx, name, cmp.Or(old, user.commit()), tip)
	if old != s.seen.User.Branches[name] {
		why = "you have moved it too"
	}
	if why == "" && s.o.repo.MoveBranch(ctx, name, tip, old, "steer agent") == nil {
		user.Branches[name] = tip
		return nil
	}
	return s.keep(ctx, tip, "on "+name+" ("+cmp.Or(why, "git would not move it")+")")
}

// obstacle says why the user's branch or head may not go from one commit to another, or is "".
func (s *Shadow) obstacle(ctx context.Context, branch, from, to string) string {
	r := s.o.repo
	if busy := r.Busy(); busy != "" {
		return "you are in the middle of a " + busy
	}
	if holder, err := r.CheckedOut(ctx, branch); err != nil || holder != nil && holder.Root != r.Root {
		return "another worktree has it checked out"
	}
	changes, err := s.o.Changes(ctx, cmp.Or(from, s.o.EmptyTree()), to)
	if err != nil || slices.ContainsFunc(changes, func(c Change) bool { return c.New.Mode == ModeModule && (c.Old.Mode != ModeModule || c.From != "") }) {
		return "it adds a submodule, whose config your own `git status` would obey"
	}
	return ""
}

func (s *Shadow) keep(ctx context.Context, tip, where string) error {
	name := fmt.Sprintf("steer-agent/%.12s", tip)
	s.Say("what the agent committed %s is on the branch %s", where, name)
	return s.o.repo.user().do(ctx, "update-ref", "-m", "steer agent", "refs/heads/"+name, tip)
}

// fetch copies a commit with its history into the repository, as from a stranger.
func (s *Shadow) fetch(ctx context.Context, tip string, user tips) error {
	revisions := tip + "\n"
	for _, known := range user.Branches {
		revisions += "^" + known + "\n"
	}
	pack, err := s.git.reading([]byte(revisions)).run(ctx, "pack-objects", "--revs", "--stdout", "--quiet")
	if err != nil {
		return err
	}
	own := s.o.repo.user()
	return cmp.Or(own.reading(pack).do(ctx, "unpack-objects", "-q", "--strict"), own.do(ctx, "rev-list", "--quiet", "--objects", tip, "--not", "--all"))
}

// Close is the last Sync. It also brings over what lies on no branch: stashes,
// and commits on a detached head.
func (s *Shadow) Close(ctx context.Context) error {
	if err := s.Sync(ctx); err != nil {
		return err
	}
	own := s.o.repo.user()
	if tip, _ := s.git.line(ctx, "rev-parse", "--verify", "HEAD"); s.seen.Agent.Head == "" && isID(tip) && !s.o.Has(ctx, tip) {
		if err := s.fetch(ctx, tip, s.seen.User); err != nil {
			return err
		}
		if err := s.keep(ctx, tip, "on a detached head"); err != nil {
			return err
		}
	}
	stashes, _ := s.git.line(ctx, "log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--") // it fails if there are none
	for _, line := range slices.Backward(strings.Split(stashes, "\n")) {
		if id, message, _ := strings.Cut(line, " "); isID(id) {
			if err := s.fetch(ctx, id, s.seen.User); err != nil {
				return err
			}
			if err := own.do(ctx, "update-ref", "--create-reflog", "-m", "agent: "+message, "refs/stash", id); err != nil {
				return err
			}
		}
	}
	return errors.Join(os.Remove(s.memo), RemoveAll(s.Dir))
}
