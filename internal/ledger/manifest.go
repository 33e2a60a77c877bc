package ledger

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"steersman/internal/disk"
	"steersman/internal/text"
)

// manifest has the keys whose shape is fixed. Any others are legal.
type manifest struct {
	Version     int
	Fingerprint string
	Actor       string
	Created     int64  `json:"created_at_ns"`
	Mode        string `json:"crypto_mode"`
	Imports     map[string]struct {
		Seq uint64 `json:"last_imported_seq"`
	}
}

// readManifest returns as much as could be read, and what is wrong with it.
func (s *Store) readManifest() (m manifest, err error) {
	data, err := readRegular(s.path(manifestFile))
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	switch {
	case err != nil:
	case m.Version < 1:
		err = errors.New("it has no version")
	case len(m.Fingerprint) != 16 || !text.IsHex(m.Fingerprint):
		err = errors.New("its fingerprint is not 16 hex digits")
	case !slices.Contains([]string{"", "chained", "sth_only"}, m.Mode):
		err = errors.New("its crypto_mode is neither chained nor sth_only")
	}
	return m, err
}

func (s *Store) newManifest() error {
	var fingerprint [8]byte
	_, _ = rand.Read(fingerprint[:]) // never fails
	return s.writeManifest(s.now().UnixNano(), fingerprint[:])
}

func (s *Store) writeManifest(created int64, fingerprint []byte) error {
	return disk.Write(s.path(manifestFile), fmt.Appendf(nil, `{
  "actor": "steer",
  "created_at_ns": %d,
  "crypto_mode": "chained",
  "fingerprint": "%x",
  "imports": {},
  "version": 2
}
`, created, fingerprint), 0o600)
}
