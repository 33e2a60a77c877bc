package rubric

import (
	"testing"
	"time"
)

// A number, length of time or date that is read is read the same once it is written plainly.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"$1,200.50", "(3k)", "12,34,567", "1h 30 min", "March 3rd, 2027", "31.03.2027", "2027-03-31 14:05 +07:00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if n, _, err := parseNumber(s); err == nil && len(n.String()) <= maxNumber {
			if again, _, err := parseNumber(n.String()); err != nil || !again.Equal(n) {
				t.Fatalf("%v is read again as %v, %v", n, again, err)
			}
		}
		if minutes, err := parseDuration(s); err == nil && minutes.IsNegative() {
			t.Fatalf("it lasts %v minutes", minutes)
		}
		if day, err := ParseDate(s); err == nil {
			if again, err := ParseDate(day.Format(time.DateOnly)); err != nil || !again.Equal(day) {
				t.Fatalf("%v is read again as %v, %v", day, again, err)
			}
		}
		if at, _, err := parseTime(s); err == nil {
			if again, zoned, err := parseTime(at.Format("2006-01-02 15:04:05 -07:00")); err != nil || !zoned || !again.Equal(at) {
				t.Fatalf("%v is read again as %v, %v", at, again, err)
			}
		}
	})
}
