package app

import (
	"os"
	"path/filepath"

	"steersman/internal/ledger"
)

// storeDir returns where the caller's store is, or would be made.
func (s *Session) storeDir() (string, error) {
	for _, named := range []string{s.Store, os.Getenv("CYBEROS_STORE")} {
		if named != "" {
			return s.Path(named), nil
		}
	}
	const usual = ".cyberos/memory/store"
	if repo, err := s.Repo(); err == nil {
		return filepath.Join(repo.Main(), usual), nil
	}
	start, err := filepath.EvalSymlinks(s.Dir)
	if err != nil {
		return "", err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, usual)); err == nil {
			return filepath.Join(dir, usual), nil
		}
		if dir == filepath.Dir(dir) {
			return filepath.Join(start, usual), nil
		}
	}
}

// Ledger returns the caller's ledger, which closes with the session.
func (s *Session) Ledger() (ledger.Ledger, error) {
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
	dir, err := s.storeDir()
	if err != nil {
		return nil, err
	}
	store, err := open(dir)
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, store)
	return store, nil
}
