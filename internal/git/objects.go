package git

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Objects is steer's own git directory. It reads the repository's objects and
// writes new ones apart from them, under a config that is made afresh for each
// process, so nothing that an agent wrote can change what it hashes or shows.
// It is safe for concurrent use.
type Objects struct {
	repo     *Repo
	scratch  string
	git      invocation
	config   config
	settings map[string]string
	fence    Fence // nil unless an agent is at work on the files
}

// attributes overrides the .gitattributes lines that could hide an edit from a
// diff. Those that decide what a commit holds stay: what is hashed is what is
// shown, checked and landed, so they hide nothing.
const attributes = "* !diff !merge\n"

// Objects opens steer's own git directory. Close it after use.
func (r *Repo) Objects(ctx context.Context) (*Objects, error) {
	config, err := r.config(ctx)
	if err != nil {
		return nil, err
	}
	filters, err := config.filters()
	if err != nil {
		return nil, err
	}
	settings := config.all
	scratch, err := os.MkdirTemp("", "steer-git-")
	if err != nil {
		return nil, err
	}
	o := &Objects{repo: r, scratch: scratch, config: config, settings: settings}
	o.git = invocation{
		dir: scratch,
		env: []string{
			"GIT_DIR=" + scratch, "GIT_OBJECT_DIRECTORY=" + r.Private("objects"),
			"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strconv.Quote(filepath.Join(r.Common, "objects")),
			"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		},
		config: []string{"core.quotePath=false", "core.attributesFile=" + os.DevNull, "merge.directoryRenames=false"},
	}
	o.git.config = append(append(o.git.config, filters...), "lfs.storage="+o.lfsDir(), "lfs.skipDownloadErrors=true")
	for _, key := range []string{"autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode", "excludesfile"} {
		if value, ok := settings["core."+key]; ok {
			o.git.config = append(o.git.config, "core."+key+"="+value)
		}
	}
	excludes, _ := os.ReadFile(filepath.Join(r.Common, "info", "exclude")) // most repositories have none
	err = errors.Join(
		os.MkdirAll(r.Private("objects"), 0o777),
		writeFiles(scratch, o.gitDirFiles("ref: refs/heads/main\n")),
		writeFiles(scratch, map[string]string{"info/attributes": attributes, "info/exclude": string(excludes) + "\n/.cyberos/\n"}),
	)
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

// gitDirFiles is the least that makes a git directory over the repository's objects.
func (o *Objects) gitDirFiles(head string) map[string]string {
	files := map[string]string{
		"HEAD":        head,
		"refs/heads/": "",
		"config":      "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = " + o.format() + "\n",
	}
	if shallow, err := os.ReadFile(filepath.Join(o.repo.Common, "shallow")); err == nil {
		files["shallow"] = string(shallow)
	}
	return files
}

// writeFiles fills a new folder. A name that ends in a slash is a folder.
func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		folder, file := filepath.Split(name)
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			return err
		}
		if file == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// Close removes the directory. The objects stay.
func (o *Objects) Close() error { return os.RemoveAll(o.scratch) }

// Repo returns the checkout that o was opened from.
func (o *Objects) Repo() *Repo { return o.repo }

func (o *Objects) format() string {
	if o.settings["extensions.objectformat"] == "sha256" {
		return "sha256"
	}
	return "sha1"
}

func (o *Objects) hash(kind string, data []byte) string {
	h := sha1.New()
	if o.format() == "sha256" {
		h = sha256.New()
	}
	fmt.Fprintf(h, "%s %d\x00", kind, len(data))
	h.Write(data)
	return fmt.Sprintf("%x", h.Sum(nil))
}

// BlobID returns the id that data has as a blob, without storing it.
func (o *Objects) BlobID(data []byte) string { return o.hash("blob", data) }

// EmptyTree returns the id of the tree that holds nothing.
func (o *Objects) EmptyTree() string { return o.hash("tree", nil) }

// Write stores data as a blob.
func (o *Objects) Write(ctx context.Context, data []byte) (string, error) {
	return o.git.reading(data).line(ctx, "hash-object", "-w", "--no-filters", "--stdin")
}

// Read returns the blobs with these names, each an id or "tree:path". One that
// does not exist is nil; one that is empty is not.
func (o *Objects) Read(ctx context.Context, names ...string) ([][]byte, error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := o.git.reading([]byte(strings.Join(names, "\x00")+"\x00")).run(ctx, "cat-file", "--batch", "-z")
	if err != nil {
		return nil, err
	}
	return parseBlobs(out, names)
}

// File returns the content of path in tree, or nil if it has none.
func (o *Objects) File(ctx context.Context, tree, path string) ([]byte, error) {
	blobs, err := o.Read(ctx, tree+":"+path)
	if err != nil {
		return nil, err
	}
	return blobs[0], nil
}

// Has reports whether an object is at hand.
func (o *Objects) Has(ctx context.Context, id string) bool {
	return o.git.do(ctx, "cat-file", "-e", "--end-of-options", id) == nil
}

// Tree returns the tree of a commit.
func (o *Objects) Tree(ctx context.Context, commit string) (string, error) {
	return o.git.line(ctx, "rev-parse", "--verify", "--end-of-options", commit+"^{tree}")
}

// Commit stores a commit in the user's name. No ref points to it.
func (o *Objects) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	in := o.git.reading([]byte(message))
	in.config = append([]string{
		"user.name=" + cmp.Or(o.settings["user.name"], "steer"),
		"user.email=" + cmp.Or(o.settings["user.email"], "steer@localhost"),
	}, in.config...)
	args := []string{"commit-tree"}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return in.line(ctx, append(args, tree)...)
}

// Publish copies into the repository what commit adds to parent.
func (o *Objects) Publish(ctx context.Context, commit, parent string) error {
	pack, err := o.git.reading([]byte(commit+"\n^"+parent+"\n")).run(ctx, "pack-objects", "--revs", "--stdout", "--quiet")
	if err != nil {
		return err
	}
	return o.repo.user().reading(pack).do(ctx, "unpack-objects", "-q")
}
