package app

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// storeDir returns where the caller's store is, or would be made.
func (s *Session) storeDir() (string, error) {
	for _, named := range []string{s.Store, os.Getenv("CYBEROS_STORE")} {
		if named != "" {
			return s.Path(named), nil
		}
	}
	start, err := filepath.EvalSymlinks(s.Dir)
	if err != nil {
		return "", err
	}
	// Inside a store, the nearest repository is the empty one that guards it.
	inside := strings.Contains(filepath.ToSlash(start)+"/", "/"+path.Dir(ledger.UsualDir)+"/")
	if _, err := s.Repo(); err == nil && !inside {
		repo, err := s.home()
		if err != nil {
			return "", err
		}
		return filepath.Join(repo.Main(), ledger.UsualDir), nil
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ledger.UsualDir)); err == nil {
			return filepath.Join(dir, ledger.UsualDir), nil
		}
		if dir == filepath.Dir(dir) {
			return filepath.Join(start, ledger.UsualDir), nil
		}
	}
}

// Ledger returns the caller's ledger, which closes with the session.
func (s *Session) Ledger() (ledger.Ledger, error) {
	for _, c := range s.opened { // a node may have lent the session a tenant's
		if l, ok := c.(ledger.Ledger); ok {
			return l, nil
		}
	}
	if l, err := s.teamLedger(); err != nil {
		return nil, err
	} else if l != nil {
		return l, nil
	}
	store, err := s.store(ledger.Open)
	if err != nil {
		return nil, err
	}
	return store, nil
}

// store returns the session's store, which open opens the first time.
func (s *Session) store(open func(dir string) (*ledger.Store, error)) (*ledger.Store, error) {
	for _, c := range s.opened {
		if store, ok := c.(*ledger.Store); ok {
			return store, nil
		}
	}
	place, teams, err := s.place()
	if err != nil {
		return nil, err
	}
	if teams {
		return nil, fault.Refuse("this works on a store's own files, and this clone's ledger is kept at %.200s", place.Team()).Next("steer team --help")
	}
	store, err := open(string(place))
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, store)
	return store, nil
}
