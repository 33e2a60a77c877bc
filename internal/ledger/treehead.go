package ledger

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/home"
	"steersman/internal/text"
)

// treeHead is CyberOS's kind of checkpoint. Steer checks these and writes none.
type treeHead struct {
	name      string
	Size      uint64  `json:"tree_size"`
	Root      string  `json:"root_hash"`
	Time      string  `json:"timestamp"`
	Signer    string  `json:"signer"`
	Previous  *string `json:"previous_sth"`
	Signature string  `json:"signature"`
}

func (s *Store) readTreeHeads() (heads []treeHead) {
	entries, _ := os.ReadDir(s.path(treeHeadDir)) // most stores have none
	for _, e := range entries {
		if h := (treeHead{name: treeHeadDir + "/" + e.Name()}); strings.HasSuffix(h.name, ".json") && e.Name()[0] != '.' {
			if data, err := os.ReadFile(s.path(h.name)); err != nil || json.Unmarshal(data, &h) != nil {
				h = treeHead{name: h.name}
			}
			heads = append(heads, h)
		}
	}
	return heads
}

func (e *exam) judgeTreeHeads(heads []treeHead, roots map[uint64]tlog.Hash) {
	if len(heads) == 0 {
		return
	}
	key, _ := os.ReadFile(filepath.Join(filepath.Dir(home.Config()), "cyberos", "sth_signing_key.pub")) // few machines have it
	keySum := sha256.Sum256(key)
	unchecked, shortened := 0, damage(e.found, Lost) != nil
	for _, h := range heads {
		root := roots[h.Size]
		signature, err := base64.StdEncoding.Strict().DecodeString(h.Signature)
		signed, _ := canonicalExtra(map[string]any{ // plain values cannot fail
			"tree_size": h.Size, "root_hash": h.Root, "timestamp": h.Time, "signer": h.Signer, "previous_sth": h.Previous,
		})
		var wrong string
		switch {
		case err != nil || len(signature) != ed25519.SignatureSize || len(h.Root) != hexDigest:
			wrong = "is not laid out as a tree head"
		case path.Base(h.name) != strings.ReplaceAll(h.Time, ":", "-")+"-"+h.Root[:16]+".json":
			wrong = "has a time or root other than its name gives"
		case h.Size > e.tip.Size && shortened: // that has been said
			e.badTreeHeads = append(e.badTreeHeads, h.name)
		case h.Size > e.tip.Size:
			wrong = "covers more rows than the log has: the store was rolled back"
		case h.Root != hex.EncodeToString(root[:]):
			wrong = "signs a root that the log does not have"
		case len(key) != ed25519.PublicKeySize || h.Signer != hex.EncodeToString(keySum[:8]):
			unchecked++
		case !ed25519.Verify(key, signed, signature):
			wrong = "has a signature that does not match"
		}
		if wrong != "" {
			e.badTreeHeads = append(e.badTreeHeads, h.name)
			e.add(checkCheckpoint, Lost, "the tree head %s %s", h.name, wrong)
		}
	}
	if unchecked > 0 {
		e.add(checkCheckpoint, Note, "the signature on %s by CyberOS was not checked, as the key is not on this machine; the root matches",
			text.Count(unchecked, "tree head"))
	}
}
