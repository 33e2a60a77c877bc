package app

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"steersman/internal/git"
	"steersman/internal/memory"
	"steersman/internal/verdict"
)

// Session is one caller's view: who calls, from where, and what has been
// opened for them. It serves one call at a time.
type Session struct {
	Dir     string         // the caller's folder, absolute
	Store   string         // a store that the caller named, or ""
	Actor   string         // the name that the caller's rows carry
	Person  verdict.Person // nil unless a human can be asked
	As      string         // the approver whom the person signs as, or ""
	Remarks io.Writer      // progress and warnings
	// Caller is whom a server has authenticated. A server must set it.
	Caller *memory.Reader

	patience time.Duration // with a team's node that is away, if not the usual

	guest  *guest // nil unless the call came over an agent's socket
	repo   *git.Repo
	git    *git.Objects
	opened []io.Closer
	window *Window // nil unless the call came from a console
}

// Path resolves a path that the caller gave.
func (s *Session) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// Reader says whose eyes the caller reads memories with. Only a person at a
// terminal is the store's owner.
func (s *Session) Reader() memory.Reader {
	if s.Caller != nil {
		return *s.Caller
	}
	return memory.Reader{Name: s.Actor, Tenant: os.Getenv("STEER_TENANT"), Owner: s.Person != nil && s.guest == nil}
}

// Repo returns the checkout that the caller is in.
func (s *Session) Repo() (repo *git.Repo, err error) {
	if s.repo == nil {
		s.repo, err = git.Find(s.Dir)
	}
	return s.repo, err
}

// Close releases what the session's operations opened.
func (s *Session) Close() error {
	var err error
	for _, c := range s.opened {
		err = errors.Join(err, c.Close())
	}
	s.opened = nil
	return err
}
