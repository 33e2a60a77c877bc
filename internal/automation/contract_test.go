package automation

import (
	"testing"
	"time"
)

func TestTheNextSlot(t *testing.T) {
	monday := time.Date(2030, 3, 25, 7, 4, 0, 0, time.UTC) // its tick came late
	for _, c := range []struct {
		schedule, zone, backoff string
		idle                    int
		want                    string
	}{
		{"0 7 * * 1", "", "", 0, "2030-04-01T07:00:00Z"},
		{"0 7 * * 1", "Europe/Lisbon", "", 0, "2030-04-01T06:00:00Z"}, // summer time has begun
		{"0 7 * * 1", "", "14d", 1, "2030-04-08T07:00:00Z"},
		{"0 7 * * 1", "", "20d", 900, "2030-04-08T07:00:00Z"},
		{"0 7 * * 1", "", "1h", 3, "2030-04-01T07:00:00Z"},
		{"*/5 * * * *", "", "6h", 2, "2030-03-25T07:20:00Z"},
		{"@every 2d", "", "30d", 2, "2030-04-02T07:04:00Z"},
	} {
		got := Contract{Schedule: c.schedule, Timezone: c.zone, Backoff: c.backoff}.next(monday, c.idle)
		if got.UTC().Format(time.RFC3339) != c.want {
			t.Errorf("%+v: got %s", c, got.UTC())
		}
	}
}
