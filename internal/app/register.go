package app

import (
	"path/filepath"

	"steersman/internal/sandbox"
)

// register has later sandboxes guard the store that the session opened, and its checkout.
func (s *Session) register() {
	for _, c := range s.opened {
		if store, ok := c.(interface{ Dir() string }); ok && s.guest == nil && filepath.IsAbs(store.Dir()) {
			root := ""
			if s.repo != nil {
				root = s.repo.Root
			}
			_ = sandbox.Register(root, store.Dir()) // who cannot write steer's folder cannot write a store
		}
	}
}
