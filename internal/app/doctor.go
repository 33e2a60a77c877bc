package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/progress"
	"steersman/internal/text"
)

// Doctor checks all that steer relies on.
var Doctor = offer(byHand, define("doctor", Anyone, doctor))

// DoctorIn says whether to mend what can be mended without loss.
type DoctorIn struct {
	Repair bool `json:"repair"`
}

// The statuses of a diagnosis. Only a damaged one fails the doctor.
const (
	DiagnosisOK       = "ok"
	DiagnosisNote     = "note"
	DiagnosisWarning  = "warning"
	DiagnosisRepaired = "repaired"
	DiagnosisDamaged  = "damaged"
)

// Diagnosis is one named finding.
type Diagnosis struct {
	Name    string `json:"name"` // of the check
	Status  string `json:"status"`
	Message string `json:"message"`
	Next    string `json:"next,omitempty"`
}

// Health is all that the doctor found.
type Health struct {
	OK       bool        `json:"ok"`
	Store    string      `json:"store"`
	Frozen   bool        `json:"frozen"` // the store takes no writes
	Findings []Diagnosis `json:"findings"`
}

// Outcome implements Outcome.
func (h Health) Outcome() error {
	i := slices.IndexFunc(h.Findings, func(d Diagnosis) bool { return d.Status == DiagnosisDamaged })
	if i < 0 {
		return nil
	}
	if h.Frozen {
		return fault.Break("writes are frozen: %s", h.Findings[i].Message).Next("%s", h.Findings[i].Next)
	}
	return fault.Break("%s", h.Findings[i].Message).Next("%s", h.Findings[i].Next)
}

func doctor(ctx context.Context, s *Session, in DoctorIn) (Health, error) {
	h, err := s.storeHealth(progress.To(ctx, s.Remarks), in.Repair)
	if h.OK = h.Outcome() == nil; err == nil && h.OK && s.Store == "" {
		h.Findings = append(h.Findings, s.projectHealth(ctx)...)
	}
	return h, err
}

func (s *Session) storeHealth(ctx context.Context, repair bool) (h Health, err error) {
	if place, teams, _ := s.place(); teams {
		return s.teamHealth(ctx, place), nil
	}
	store, err := s.store(ledger.Open)
	switch {
	case errors.Is(err, ledger.ErrGone):
		return Health{Findings: []Diagnosis{{"store", DiagnosisDamaged, err.Error(), fault.HintOf(err)}}}, nil
	case errors.Is(err, ledger.ErrNoStore) && s.Store == "":
		return Health{Findings: []Diagnosis{{"store", DiagnosisNote, err.Error(), fault.HintOf(err)}}}, nil
	case err != nil:
		return h, err
	}
	if h.Store = store.Dir(); repair {
		mended, err := store.Repair(ctx)
		if err != nil {
			return h, err
		}
		for _, d := range diagnoses(mended) {
			h.Findings = append(h.Findings, Diagnosis{Name: d.Name, Status: DiagnosisRepaired, Message: d.Message})
		}
	}
	report, err := memory.Inspect(ctx, store, s.guest != nil || s.Caller != nil)
	if err != nil {
		return h, err
	}
	h.Frozen = slices.ContainsFunc(report.Findings, func(f ledger.Finding) bool { return f.Level >= ledger.Unheld })
	if report.Err() == nil { // after damage, the later checks saw only part of the store
		h.Findings = append(h.Findings, soundStore(report)...)
	}
	h.Findings = append(h.Findings, diagnoses(report.Findings)...)
	for _, v := range report.Invariants {
		d := Diagnosis{v.Name, DiagnosisDamaged, v.Message, v.Next}
		if v.Holds {
			d.Status = DiagnosisOK
		} else if v.Warns {
			d.Status = DiagnosisWarning
		}
		h.Findings = append(h.Findings, d)
	}
	return h, nil
}

func soundStore(r ledger.Report) []Diagnosis {
	signed := "steer has signed none yet; its first write will"
	if r.Signer != "" {
		signed = "matches the log; signed by " + r.Signer
	}
	return []Diagnosis{
		{Name: "rows", Status: DiagnosisOK, Message: fmt.Sprintf("%s, chained to %s", text.Count(int(r.Size), "row"), r.Chain)},
		{Name: "tree", Status: DiagnosisOK, Message: "root " + r.Root},
		{Name: "head", Status: DiagnosisOK, Message: "HEAD agrees with the log"},
		{Name: "checkpoint", Status: DiagnosisOK, Message: signed},
		{Name: "bodies", Status: DiagnosisOK, Message: text.Count(r.Bodies, "version") + " in the pack"},
		{Name: "copies", Status: DiagnosisOK, Message: text.Count(r.Memories, "file") + " of live memories"},
	}
}

// diagnoses puts the gravest first, and keeps to a readable number of each sort.
func diagnoses(found []ledger.Finding) []Diagnosis {
	const most = 50
	found = slices.Clone(found)
	slices.SortStableFunc(found, func(a, b ledger.Finding) int { return int(b.Level - a.Level) })
	list, seen := []Diagnosis{}, map[ledger.Finding]int{}
	last := map[ledger.Finding]int{}
	for _, f := range found {
		d := Diagnosis{f.Check, DiagnosisDamaged, f.Message, f.Next()}
		if f.Level == ledger.Note {
			d.Status = DiagnosisNote
		}
		sort := ledger.Finding{Check: f.Check, Level: f.Level}
		if seen[sort]++; seen[sort] <= most+1 {
			last[sort], list = len(list), append(list, d)
		} else {
			list[last[sort]].Message = fmt.Sprintf("and %d more", seen[sort]-most)
		}
	}
	return list
}
