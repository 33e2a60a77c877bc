package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/policy"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// RestoreInput says why a store has lost rows.
type RestoreInput struct {
	Reason string `json:"reason"`
}

// Restored names the row that records the loss.
type Restored struct {
	Seq  uint64      `json:"seq"`
	Loss ledger.Loss `json:"loss"`
}

// AcceptRestore signs that a store goes on without what it has lost.
var AcceptRestore = define("doctor --accept-restore", Human, func(ctx context.Context, s *Session, in RestoreInput) (r Restored, err error) {
	store, err := s.store(ledger.Open)
	if err != nil {
		return r, err
	}
	if r.Loss, err = store.Loss(ctx); err != nil {
		return r, err
	}
	repo, err := s.home()
	if err != nil {
		return r, err
	}
	_ = store.Salvage(ctx) // it reports the damage that Loss has described
	inForce, err := policy.Peek(ctx, repo.Root, store)
	if err != nil {
		inForce, err = policy.Peek(ctx, repo.Root, nil) // the damage may be in the store's copy of it
	}
	if err != nil {
		return r, err
	}
	if len(inForce.Chain) == 0 {
		return r, fault.Refuse("there is no approver who could accept the loss").Next("move %s away, then run `steer memory init --anew`", store.Dir())
	}
	s.Person.Show(fmt.Sprintf("The store had %d rows, and keeps %d.\n%s\n", r.Loss.HadRows, r.Loss.KeepsRows, strings.Join(r.Loss.Damage, "\n")))
	signer, err := s.desk().Unlock(inForce.Keys())
	if err != nil {
		return r, err
	}
	loss, err := json.Marshal(r.Loss)
	if err != nil {
		return r, err
	}
	v, err := signer.Sign(verdict.Statement{
		Kind: verdict.Restore, Repository: inForce.Repository, Decision: verdict.Approved, Reason: cmp.Or(in.Reason, "restored from a backup"),
		Subject: verdict.Subject{"loss": text.SHA256(loss), "policy": inForce.Digest()},
	})
	if err != nil {
		return r, err
	}
	row, err := store.AcceptLoss(ctx, r.Loss, signer.Name, v)
	if err != nil {
		return r, err
	}
	r.Seq = row.Seq
	_, err = store.Append(ctx, nil, v.Record("store", "frozen", "ready").Entry(row.Path))
	return r, err
})
