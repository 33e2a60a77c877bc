package receipt

import (
	"steersman/internal/evidence"
	"steersman/internal/task"
)

// Criteria returns a task's criteria as a check takes them.
func Criteria(t *task.Task) []evidence.Criterion {
	criteria := make([]evidence.Criterion, len(t.Criteria))
	for i, c := range t.Criteria {
		criteria[i] = evidence.Criterion{ID: c.ID, Text: c.Text, Tests: c.Tests, Manual: c.Manual, Keeps: c.Keeps}
	}
	return criteria
}
