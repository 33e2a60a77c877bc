package app

import (
	"context"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/memory"
)

// MemoryPermitIn is a person's consent or, with a reader, a grant to read about them.
type MemoryPermitIn struct {
	Subject string `json:"subject"`
	Reader  string `json:"reader"`
	Given   bool   `json:"given"` // else it is withdrawn
	Note    string `json:"note"`
}

// MemoryPermit records one. Opening takes the store's owner, or the person
// themselves once a server has authenticated them; closing takes no terminal.
var MemoryPermit = define("memory permit", Anyone, func(ctx context.Context, s *Session, in MemoryPermitIn) (ledger.Row, error) {
	by := s.Reader()
	switch {
	case by.Owner, s.Caller == nil && !in.Given, s.Caller != nil && in.Subject != memory.Everyone && memory.Name(by.Name) == memory.Name(in.Subject):
	case s.Caller != nil:
		return ledger.Row{}, fault.Refuse("only %q or the store's owner has a say in that", in.Subject).Next("ask one of them")
	default:
		return ledger.Row{}, fault.Wait("only a person at a terminal records a consent or a grant").Next("ask the user to run it in their own terminal")
	}
	l, err := s.Ledger()
	if err != nil {
		return ledger.Row{}, err
	}
	return memory.Record(ctx, l, by.Name, memory.Permit{Subject: in.Subject, Reader: in.Reader, Tenant: by.Tenant, Given: in.Given, Note: in.Note})
})

// Permits lists consents and grants, withdrawn ones too.
type Permits struct {
	Permits []memory.Permit `json:"permits"`
}

// MemoryPermits returns those that the caller may know of.
var MemoryPermits = offer(anyAgent, define("memory permits", Anyone, func(ctx context.Context, s *Session, _ None) (Permits, error) {
	l, err := s.Ledger()
	if err != nil {
		return Permits{}, err
	}
	access, err := memory.LoadAccess(ctx, l)
	return Permits{access.Permits(s.Reader())}, err
}))
