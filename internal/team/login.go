package team

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/govern/client"
	"steersman/internal/home"
	"steersman/internal/ledger"
	"steersman/internal/ledger/remote"
)

const (
	// markFile stands in a store's folder whose ledger is a team's. It only keeps a
	// second history from starting there: where the token goes, the login alone says.
	markFile = "TEAM"
	// asideDir, beside it, is the store that the clone had before.
	asideDir = "before-login"
)

// ErrLoggedOut means that a store's ledger is a team's, and this user has no token for it.
var ErrLoggedOut = errors.New("you are not logged in")

// Login is one user's way to the ledger of one clone. It is kept with their
// keys, where no confined agent can read or write it.
type Login struct {
	URL   string          `json:"url"`
	Token string          `json:"token"`
	CA    string          `json:"ca,omitempty"` // more certificates to trust, in PEM
	You   remote.Identity `json:"you"`
}

// Place is the folder of a clone's store.
type Place string

func (p Place) key() string {
	return ledger.NameOf(string(p))
}

func (p Place) path(name string) string { return filepath.Join(string(p), name) }
func (p Place) secrets() string         { return filepath.Join(home.Config(), "teams", p.key()) }
func (p Place) checkpoint() string {
	return filepath.Join(home.State(), "teams", p.key(), "checkpoint")
}

// Runs is the store of the runs that this machine governs itself. They stay here with their values.
func (p Place) Runs() string { return filepath.Join(home.State(), "teams", p.key(), "runs") }

// Team returns the address that the place's mark names, or "" if the store is the clone's own.
func (p Place) Team() string {
	data, err := os.ReadFile(p.path(markFile))
	if err != nil {
		return ""
	}
	address, _, _ := strings.Cut(string(data), "\n")
	return cmp.Or(strings.TrimSpace(address), "URL")
}

// Login returns the login for a place that is a team's, or ErrLoggedOut.
func (p Place) Login() (l Login, err error) {
	data, err := os.ReadFile(filepath.Join(p.secrets(), "login.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return l, fault.Refuse("this clone's ledger is a team's, and %w", ErrLoggedOut).
			Next("`steer login %.200s`, or `steer logout --leave` to go on without the team", p.Team())
	}
	if err == nil {
		err = json.Unmarshal(data, &l)
	}
	if err != nil {
		return l, fault.Break("the login in %s is not readable", p.secrets()).Next("`steer logout`, then `steer login URL`")
	}
	return l, nil
}

// Open connects to the place's team.
func (p Place) Open(ctx context.Context, patience time.Duration) (*remote.Ledger, error) {
	l, err := p.Login()
	if err != nil {
		return nil, err
	}
	return p.dial(ctx, l, p.checkpoint(), patience)
}

func (p Place) dial(ctx context.Context, l Login, checkpoint string, patience time.Duration) (*remote.Ledger, error) {
	node, err := client.Dial(l.URL, l.Token, "") // refuses an address that is not private
	if err != nil {
		return nil, err
	}
	connection, err := client.Trusting([]byte(l.CA))
	if err != nil {
		return nil, err
	}
	return remote.Open(ctx, remote.Config{URL: node.URL, Token: l.Token, HTTP: connection, ID: "team-" + p.key(), Checkpoint: checkpoint, Patience: patience})
}

func (p Place) keep(l Login) error {
	if err := os.MkdirAll(p.secrets(), 0o700); err != nil {
		return err
	}
	data, _ := json.Marshal(l) // only strings
	if err := disk.Write(filepath.Join(p.secrets(), "login.json"), data, 0o600); err != nil {
		return err
	}
	return p.mark(l.URL)
}

func (p Place) mark(address string) error {
	return disk.Write(p.path(markFile), []byte(address+"\nA team keeps this clone's ledger. `steer login` connects to it.\n"), 0o600)
}

// Logout deletes the token and all that is cached of the team's ledger. The place stays the team's.
func (p Place) Logout() error {
	return errors.Join(os.RemoveAll(p.secrets()), p.dropCache())
}

func (p Place) dropCache() error {
	return os.RemoveAll(ledger.CacheDir(&remote.Ledger{Config: remote.Config{ID: "team-" + p.key()}}))
}
