package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"steersman/internal/disk"
	"steersman/internal/git"
)

// maxSettings is far above any client's settings file.
const maxSettings = 64 << 20

// source returns the user's own folder of the client.
func (c *client) source() string {
	dir, _ := os.UserHomeDir() // without one there is nothing to copy
	moved := os.Getenv(c.moved)
	if moved == "" || c.name == "gemini" { // whose variable stands for the home
		return filepath.Join(cmp.Or(moved, dir, os.DevNull), c.folder)
	}
	return moved
}

// makeHome gives the agent a home with its client's settings and login, and
// none of the user's conversations. Nothing but a refreshed login comes back.
func (r *run) makeHome(ctx context.Context) error {
	if r.Unconfined {
		return nil
	}
	// A supervisor that was killed may have left a login that is newer than the user's.
	for _, c := range clients {
		if l := r.loginOf(c); disk.Exists(l.agreed) {
			_ = l.sync() // or else the user's own stands
		}
	}
	if !r.Keep {
		if err := git.RemoveAll(r.Folder); err != nil {
			return err
		}
		r.undo = append(r.undo, func() error {
			if r.Keep {
				return nil
			}
			return git.RemoveAll(r.Folder)
		})
	}
	if err := os.MkdirAll(r.box.Home, 0o700); err != nil {
		return err
	}
	return r.inHome(func(home *os.Root) error {
		for _, c := range r.clients {
			if err := cmp.Or(r.settleIn(home, c), r.shareLogin(ctx, c)); err != nil {
				return err
			}
		}
		return nil
	})
}

// inHome works on the agent's home, in which an earlier run may have left links.
func (r *run) inHome(do func(*os.Root) error) error {
	home, err := os.OpenRoot(r.box.Home)
	if err != nil {
		return err
	}
	defer home.Close()
	return do(home)
}

func link(home *os.Root, name, target string) error {
	return cmp.Or(home.MkdirAll(filepath.Dir(name), 0o700), home.RemoveAll(name), home.Symlink(target, name))
}

func (r *run) settleIn(home *os.Root, c *client) error {
	r.box.Grants.Env = append(append([]string{}, c.env...), r.box.Grants.Env...)
	r.box.Grants.Hosts = append(r.box.Grants.Hosts, c.hosts...)
	for _, entry := range os.Environ() {
		for _, pattern := range c.env {
			if passed, _ := filepath.Match(pattern, entry[:max(0, strings.IndexByte(entry, '='))]); passed {
				r.followSettings(entry)
			}
		}
	}
	files := r.settingsOf(c)
	if r.Furnish != nil && !r.hasHooks(c) {
		if err := r.Furnish(c.name, files); err != nil {
			return err
		}
	}
	for name, data := range files {
		if err := r.copyIn(home, name, data); err != nil {
			return err
		}
	}
	for _, name := range c.shelves {
		if shelf := filepath.Join(c.source(), name); disk.Exists(shelf) {
			r.box.Readable = append(r.box.Readable, shelf)
			if err := link(home, filepath.Join(c.folder, name), shelf); err != nil {
				return err
			}
		}
	}
	return home.MkdirAll(c.folder, 0o700)
}

// settingsOf reads the user's settings of a client, by their paths in a home.
func (r *run) settingsOf(c *client) map[string][]byte {
	files := map[string][]byte{}
	for _, pattern := range c.settings {
		names, _ := fs.Glob(os.DirFS(c.source()), pattern) // the patterns are sound
		for _, name := range names {
			data, err := os.ReadFile(filepath.Join(c.source(), name))
			if err != nil {
				continue // a broken link, which the client would pass over too
			}
			if files[c.folder+"/"+name] = data; filepath.Ext(name) != ".md" {
				r.followSettings(string(data))
			}
		}
	}
	if c.name == "claude" {
		files[claudeState] = readClaudeState(c, r.Checkout)
	}
	return files
}

// hasHooks reports whether the checkout itself tells the client of steer's hooks.
func (r *run) hasHooks(c *client) bool {
	root, err := os.OpenRoot(r.Checkout)
	if err != nil {
		return false
	}
	defer root.Close()
	data, _ := disk.ReadPlain(root, filepath.Join(c.folder, c.hooks), maxSettings)
	return bytes.Contains(data, []byte("steer hook"))
}

// copyIn copies one of the user's settings. A home that is kept gets it again only
// once the user's has changed, so that an answer given inside is not asked for anew.
func (r *run) copyIn(home *os.Root, name string, data []byte) error {
	memo := filepath.Join(r.Folder, "copied", name)
	last, _ := os.ReadFile(memo)
	if _, err := home.Lstat(name); data == nil || err == nil && (name == claudeState || bytes.Equal(last, digest(data))) {
		return nil
	}
	return cmp.Or(disk.WriteIn(home, name, data, 0o600), disk.WriteCache(memo, digest(data)))
}

// followSettings grants the model endpoints and key variables that the user's own settings name.
func (r *run) followSettings(settings string) {
	pattern := regexp.MustCompile(`(?im)^[^#\n]*?(?:base_url"?\s*[:=]\s*["']?(https?://[^\s"']+)|\benv_key\s*=\s*["'](\w+))`)
	for _, match := range pattern.FindAllStringSubmatch(strings.ReplaceAll(settings, ",", ",\n"), -1) {
		endpoint, err := url.Parse(match[1])
		if match[2] != "" || err != nil {
			r.box.Grants.Env = append(r.box.Grants.Env, strings.Fields(match[2])...)
			continue
		}
		host, port := endpoint.Hostname(), cmp.Or(endpoint.Port(), map[string]string{"http": "80", "https": "443"}[endpoint.Scheme])
		if host == "localhost" || net.ParseIP(host).IsLoopback() {
			r.box.Grants.Services = append(r.box.Grants.Services, port)
		} else {
			r.box.Grants.Hosts = append(r.box.Grants.Hosts, net.JoinHostPort(host, port))
		}
	}
}

// claudeState is where Claude Code keeps the account. It changes with every use.
const claudeState = ".claude.json"

// readClaudeState returns it without what it says of other projects, or nil.
func readClaudeState(c *client, checkout string) []byte {
	data, err := os.ReadFile(filepath.Join(cmp.Or(os.Getenv(c.moved), filepath.Dir(c.source())), claudeState))
	var state, projects map[string]json.RawMessage
	if err != nil || json.Unmarshal(data, &state) != nil {
		return nil
	}
	_ = json.Unmarshal(state["projects"], &projects) // there may be none
	delete(state, "projects")
	if own := projects[checkout]; own != nil {
		state["projects"], _ = json.Marshal(map[string]json.RawMessage{checkout: own})
	}
	data, _ = json.Marshal(state) // it came from JSON
	return data
}

// finishHome makes steer, and what the command line names by ~, easy to find from the new home.
func (r *run) finishHome(socket, search string) error {
	quoted, err := syntax.Quote(search, syntax.LangPOSIX)
	if err != nil {
		return err
	}
	users, _ := os.UserHomeDir()
	return r.inHome(func(home *os.Root) error {
		for _, path := range r.named {
			if name, err := filepath.Rel(users, path); err == nil && filepath.IsLocal(name) {
				if _, err := home.Lstat(name); err != nil {
					_ = link(home, name, path) // it fails below a folder that is linked already
				}
			}
		}
		// Clients run commands in login shells, where the system's profile resets PATH.
		profile := []byte("export PATH=" + quoted + "\n")
		return cmp.Or(link(home, socketLink, socket), home.RemoveAll(".profile"), home.WriteFile(".profile", profile, 0o600), link(home, ".zprofile", ".profile"))
	})
}
