package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/home"
)

// login keeps an agent's copy of a client's login in step with the user's own.
// A refresh token works once, so a new one must reach the user's file, and from
// there every other agent.
type login struct {
	*client
	home   string // the agent's
	agreed string // a file with the digest of the tokens that both last had
}

func (r *run) loginOf(c *client) login {
	return login{c, r.box.Home, filepath.Join(r.Folder, c.name+".login")}
}

// shareLogin copies the login in, and follows it until the run ends.
func (r *run) shareLogin(ctx context.Context, c *client) error {
	l := r.loginOf(c)
	if err := l.sync(); err != nil {
		return err
	}
	stop := every(ctx, time.Second/2, func() { _ = l.sync() }) // the last one reports
	r.undo = append(r.undo, func() error {
		stop()
		if err := l.sync(); err != nil {
			r.Keep = true // so that the next run can try again
			return fmt.Errorf("keeping the login that %s refreshed in %s: %w", c.name, r.box.Home, err)
		}
		return nil
	})
	return nil
}

// every calls do at intervals until stop is called, which waits for a call under way.
func every(ctx context.Context, interval time.Duration, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
				do()
			}
		}
	}()
	return func() { cancel(); <-done }
}

func (l login) sync() error {
	file, err := filepath.EvalSymlinks(filepath.Join(l.source(), l.login))
	if errors.Is(err, os.ErrNotExist) {
		return nil // the user has no login in a file, and an agent does not give them one
	}
	unlock, lockErr := disk.Lock(filepath.Join(home.State(), "login.lock"))
	if lockErr != nil {
		return lockErr
	}
	defer unlock()
	users, readErr := os.ReadFile(file)
	root, openErr := os.OpenRoot(l.home)
	if err := cmp.Or(err, readErr, openErr); err != nil {
		return err
	}
	defer root.Close()
	name := filepath.Join(l.folder, l.login)
	agents, missing := disk.ReadPlain(root, name, maxSettings)
	agreed, _ := os.ReadFile(l.agreed) // none before the first copy

	if !bytes.Equal(agreed, digest(users)) || errors.Is(missing, os.ErrNotExist) {
		if !json.Valid(users) {
			return nil // the user's client is in the middle of writing it
		}
		err = disk.WriteIn(root, name, users, 0o600)
	} else if merged := refreshed(users, agents, l.tokens); merged != nil {
		users, err = merged, disk.Write(file, merged, 0o600)
	} else {
		return nil
	}
	if err != nil {
		return err
	}
	return disk.Write(l.agreed, digest(users), 0o600)
}

func digest(data []byte) []byte { return fmt.Appendf(nil, "%x", sha256.Sum256(data)) }

// refreshed returns the user's login with the agent's new tokens, or nil if there
// are none. Only a token that the user's has can change, and only into a plain
// value of the same type, so an agent can plant no key, setting or command there.
func refreshed(users, agents []byte, tokens []string) []byte {
	parse := func(data []byte) (doc map[string]any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		_ = decoder.Decode(&doc) // what is not JSON holds no token
		return doc
	}
	ours, theirs, changed := parse(users), parse(agents), false
	for _, path := range tokens {
		to, from, name := ours, theirs, path
		if section, rest, nested := strings.Cut(path, "."); nested {
			to, _ = ours[section].(map[string]any)
			from, _ = theirs[section].(map[string]any)
			name = rest
		}
		switch fresh := from[name].(type) {
		case string, json.Number:
			if reflect.TypeOf(to[name]) == reflect.TypeOf(fresh) && fresh != "" && fresh != to[name] {
				to[name], changed = fresh, true
			}
		}
	}
	if !changed {
		return nil
	}
	data, _ := json.MarshalIndent(ours, "", "  ") // it came from JSON
	return append(data, '\n')
}
