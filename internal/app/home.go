package app

import (
	"context"

	"steersman/internal/agent"
	"steersman/internal/git"
)

// home returns the checkout whose tasks, policy and store apply: the caller's
// own or, for a shipped agent, the one that it was shipped from.
func (s *Session) home() (*git.Repo, error) {
	if s.guest != nil {
		return s.guest.home, nil
	}
	repo, err := s.Repo()
	if err != nil {
		return nil, err
	}
	return repo.Origin()
}

// objects opens steer's own git directory for the home checkout.
func (s *Session) objects(ctx context.Context) (*git.Objects, error) {
	if s.git == nil {
		repo, err := s.home()
		if err != nil {
			return nil, err
		}
		if s.git, err = repo.Objects(ctx); err != nil {
			return nil, err
		}
		s.opened = append(s.opened, s.git)
		if s.guest != nil && !s.guest.unconfined {
			s.git = s.git.Behind(agent.Fence)
		}
	}
	return s.git, nil
}
