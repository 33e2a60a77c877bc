package app

import (
	"testing"

	"steersman/internal/fault"
)

// Whatever the way in, a caller who is no person reaches nothing that signs.
func TestAgentsCannotCallWhatSigns(t *testing.T) {
	for _, name := range []string{"approve", "reject", "waive", "task set", "approver add", "approver remove", "review --sit", "doctor --accept-restore"} {
		if _, err := Dispatch(t.Context(), &Session{Dir: t.TempDir()}, name, []byte("{}")); fault.KindOf(err) != fault.Waiting {
			t.Errorf("%s: %v", name, err)
		}
	}
}
