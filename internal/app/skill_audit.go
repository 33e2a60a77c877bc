package app

import (
	"context"
	"os"
	"path/filepath"

	"steersman/internal/rubric"
	"steersman/internal/skill"
)

// SkillAuditInput names a skill and a document.
type SkillAuditInput struct {
	Name string `json:"name"`
	File string `json:"file"`
}

// SkillAudit audits a document.
var SkillAudit = define("skill audit", Anyone, func(_ context.Context, s *Session, in SkillAuditInput) (out rubric.Report, err error) {
	a, err := s.auditor(in.Name)
	if err != nil {
		return out, err
	}
	file := s.absolute(in.File)
	data, err := skill.ReadLimited(os.DirFS(filepath.Dir(file)), filepath.Base(file))
	if err != nil {
		return out, err
	}
	return a.Audit(data, nil), nil
})
