package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

// The operations that make and check proofs.
var (
	MemoryProve       = offer(anyAgent, define("memory prove", Anyone, memoryProve))
	MemoryConsistency = offer(anyAgent, define("memory consistency", Anyone, memoryConsistency))
	MemoryVerifyProof = offer(anyAgent, define("memory verify-proof", Anyone, memoryVerifyProof))
)

// MemoryProveIn names a row.
type MemoryProveIn struct {
	Seq uint64 `json:"seq"`
}

func memoryProve(ctx context.Context, s *Session, in MemoryProveIn) (ledger.Proof, error) {
	_, scope, err := s.scope(ctx, MemoryReadIn{})
	if err != nil {
		return ledger.Proof{}, err
	}
	return scope.Prove(ctx, in.Seq)
}

// MemoryConsistencyIn names two lengths of the log.
type MemoryConsistencyIn struct {
	Old  uint64  `json:"old_leaf_count"`
	Size *uint64 `json:"leaf_count"` // the present one if nil
}

func memoryConsistency(ctx context.Context, s *Session, in MemoryConsistencyIn) (ledger.Consistency, error) {
	l, err := s.Ledger()
	if err != nil {
		return ledger.Consistency{}, err
	}
	return l.ProveConsistency(ctx, in.Old, *cmp.Or(in.Size, new(uint64(ledger.Latest))))
}

// MemoryVerifyProofIn is a proof of either sort as it was saved, and the root to hold it to.
type MemoryVerifyProofIn struct {
	Proof []byte `json:"proof_b64"`
	// Root may be either end of a consistency proof. If it is empty, the caller's
	// store vouches, if there is one.
	Root string `json:"root"`
}

// ProvenRow is a proof that holds: of a row, or else of an earlier root.
type ProvenRow struct {
	OK      bool       `json:"ok"`
	Row     ledger.Row `json:"row,omitzero"`
	OldRoot string     `json:"old_root,omitempty"`
	OldSize uint64     `json:"old_leaf_count,omitempty"`
	Root    string     `json:"root"`
	Size    uint64     `json:"leaf_count"`
	Against string     `json:"against"` // what vouches for the root: "root", "store" or "nothing"
}

func checkProof(file []byte) (out ProvenRow, err error) {
	var proof ledger.Proof
	var extension ledger.Consistency
	saved, err := text.Decode(file)
	if err == nil {
		err = cmp.Or(json.Unmarshal([]byte(saved), &proof), json.Unmarshal([]byte(saved), &extension))
	}
	if err == nil && (proof.Root == "" || (proof.Payload == nil) == (extension.OldRoot == "")) {
		err = errors.New("it needs root_hex, and either leaf_payload_b64 or old_root_hex")
	}
	if err != nil {
		return out, fault.Input("this is not a proof: %w", err).Next("steer memory prove SEQ > proof.json")
	}
	out = ProvenRow{OK: true, Root: strings.ToLower(proof.Root), Size: proof.Size, Against: "root"}
	if proof.Payload != nil {
		out.Row, err = proof.Check()
	} else {
		out.OldRoot, out.OldSize, err = strings.ToLower(extension.OldRoot), extension.OldSize, extension.Check()
	}
	if err != nil {
		return out, fault.Refuse("the proof does not hold: %w", err)
	}
	return out, nil
}

func memoryVerifyProof(ctx context.Context, s *Session, in MemoryVerifyProofIn) (ProvenRow, error) {
	out, err := checkProof(in.Proof)
	if err != nil || in.Root != "" {
		if err == nil && !strings.EqualFold(in.Root, out.Root) && !strings.EqualFold(in.Root, out.OldRoot) {
			err = fault.Refuse("the proof leads to the root %s, not to the one given", out.Root)
		}
		return out, err
	}

	// Anyone can make a proof that leads to a root of their own.
	l, err := s.Ledger()
	if out.Against = "nothing"; errors.Is(err, ledger.ErrNoStore) && s.Store == "" {
		return out, nil
	} else if err != nil {
		return out, err
	}
	head, err := l.Head(ctx, out.Size)
	if out.Against = "store"; errors.Is(err, ledger.ErrNoRow) || err == nil && head.Root != out.Root {
		err = fault.Refuse("the proof leads to the root %s, which this store never had", out.Root).
			Next("for a proof from another store, give that store with --store, or its root with --root")
	}
	return out, err
}
