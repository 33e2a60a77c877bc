package app

import (
	"context"
	"fmt"

	"steersman/internal/fault"
	"steersman/internal/policy"
	"steersman/internal/text"
)

// projectHealth looks at what lies outside the store. None of it is damage:
// steer goes on without what it cannot use.
func (s *Session) projectHealth(ctx context.Context) []Diagnosis {
	if _, err := s.home(); err != nil {
		return nil
	}
	p, err := s.project(ctx)
	if err != nil {
		return []Diagnosis{{"policy", DiagnosisNote, err.Error(), fault.HintOf(err)}}
	}
	if !p.Policy.Adopted {
		return nil
	}
	found := append([]Diagnosis{policyHealth(p.Policy)}, clientHealth(p.Repo)...)
	b, err := p.Board(ctx)
	if err != nil {
		return append(found, Diagnosis{"tasks", DiagnosisNote, err.Error(), fault.HintOf(err)})
	}
	found = append(found, Diagnosis{Name: "tasks", Status: DiagnosisOK, Message: text.Count(len(b.Tasks), "task") + " read"})
	for _, problem := range b.Problems {
		found = append(found, Diagnosis{Name: "tasks", Status: DiagnosisNote, Message: problem.String()})
	}
	for _, c := range b.Tasks {
		if c.Unbacked {
			found = append(found, Diagnosis{"tasks", DiagnosisNote, c.ID + " is unbacked: " + c.Note, "steer task show " + c.ID})
		}
	}
	return found
}

func policyHealth(f *policy.InForce) Diagnosis {
	switch {
	case f.Fault != nil:
		return Diagnosis{"policy", DiagnosisNote, f.Fault.Error(), fault.HintOf(f.Fault)}
	case f.Waiting():
		return Diagnosis{"policy", DiagnosisNote, "an unsigned change waits, and has no effect", "steer review policy"}
	case len(f.Chain) == 0:
		return Diagnosis{"policy", DiagnosisNote, "there is no approver", "steer approver add NAME"}
	}
	return Diagnosis{Name: "policy", Status: DiagnosisOK, Message: fmt.Sprintf("version %d is in force", len(f.Chain))}
}
