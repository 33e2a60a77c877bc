package chip

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"steersman/internal/disk"
	"steersman/internal/ledger"
	"steersman/internal/policy"
	"steersman/internal/verdict"
)

// Signatures keeps the verdicts on the skills of one checkout's chip. Each is
// a row of the ledger, and a file beside the skill that travels with the
// repository. The approver's signature alone makes either count.
type Signatures struct {
	Root   string        // the checkout
	Ledger ledger.Ledger // nil in a clone that has no store
}

// SignedFile returns where the verdict on a skill lies in a checkout.
func SignedFile(id string) string { return RepoDir + "/" + Path(id) + ".signed.json" }

func trustStream(id, sha string) string { return "meta/skills/" + Hash([]byte(id + " " + sha))[:32] }

// Statement returns what an approver signs in order to trust a skill, or to stop.
func Statement(p *policy.Policy, s *Skill, decision verdict.Decision, reason string) verdict.Statement {
	return verdict.Statement{
		Kind: verdict.Skill, Repository: p.Repository, Decision: decision, Reason: reason,
		Subject: verdict.Subject{"skill": s.ID, "skill_sha": s.SHA},
	}
}

// Signed reports whether the latest verdict on this hash, by anybody who is an approver now, is a yes.
func (sig Signatures) Signed(ctx context.Context, p *policy.Policy, id, sha string) bool {
	return sig.Decision(ctx, p, id, sha) == verdict.Approved
}

// Decision returns that verdict's decision, or "" if there is none.
func (sig Signatures) Decision(ctx context.Context, p *policy.Policy, id, sha string) verdict.Decision {
	var filed verdict.Verdict
	if info, err := os.Lstat(filepath.Join(sig.Root, SignedFile(id))); err == nil && info.Mode().IsRegular() && info.Size() < 1<<20 {
		data, _ := os.ReadFile(filepath.Join(sig.Root, SignedFile(id)))
		_ = json.Unmarshal(data, &filed) // what cannot be read is no verdict
	}
	verdicts := []*verdict.Verdict{&filed}
	if sig.Ledger != nil {
		for row, err := range sig.Ledger.Stream(ctx, trustStream(id, sha), 0) {
			var recorded verdict.Record
			if err != nil {
				return verdict.Rejected // it may have been a no
			}
			if json.Unmarshal(row.Extra, &recorded) == nil && recorded.Verdict != nil {
				verdicts = append(verdicts, recorded.Verdict)
			}
		}
	}
	var latest verdict.Statement
	for _, v := range verdicts {
		s, err := v.Verify(p.Keys())
		if err == nil && s.Kind == verdict.Skill && s.Repository == p.Repository &&
			s.Subject["skill"] == id && s.Subject["skill_sha"] == sha && s.Time.After(latest.Time) {
			latest = s
		}
	}
	return latest.Decision
}

// Record adds a verdict to the ledger, and returns the content of its SignedFile.
func (sig Signatures) Record(ctx context.Context, v verdict.Verdict) ([]byte, error) {
	s, err := v.Read()
	if err != nil {
		return nil, err
	}
	from, to := "unsigned", "verified"
	if s.Decision != verdict.Approved {
		from, to = to, "revoked"
	}
	_, err = sig.Ledger.Append(ctx, nil, v.Record(s.Subject["skill"], from, to).Entry(trustStream(s.Subject["skill"], s.Subject["skill_sha"])))
	return encode(v), err
}

// File writes a SignedFile into the checkout.
func (sig Signatures) File(id string, content []byte) error {
	root, err := os.OpenRoot(sig.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	return disk.WriteIn(root, SignedFile(id), content, 0o666)
}
