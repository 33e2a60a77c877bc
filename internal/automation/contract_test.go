package automation

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"steersman/internal/disk"
	"steersman/internal/git"
	"steersman/internal/sandbox"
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

func TestATimeOfDayRunsOnceWhenTheClocksChange(t *testing.T) {
	for _, c := range []struct {
		schedule, zone, from string
		want                 int
	}{
		{"30 1 * * *", "Europe/Lisbon", "2030-03-29T12:00:00Z", 4},
		{"30 1 * * *", "Europe/Lisbon", "2030-10-25T12:00:00Z", 4},
		{"30 2 * * *", "America/New_York", "2030-03-08T12:00:00Z", 4},
		{"30 1 * * *", "America/New_York", "2030-11-01T12:00:00Z", 4},
		{"30 * * * *", "Europe/Lisbon", "2030-10-25T12:00:00Z", 96},
	} {
		from, _ := time.Parse(time.RFC3339, c.from)
		contract, slots := Contract{Schedule: c.schedule, Timezone: c.zone}, 0
		for slot := contract.next(from, 0); slot.Before(from.AddDate(0, 0, 4)); slot = contract.next(slot.Add(time.Second), 0) {
			slots++
		}
		if slots != c.want {
			t.Errorf("%+v: got %d slots in four days", c, slots)
		}
	}
}

func TestWhichScriptsAVerdictPins(t *testing.T) {
	root := t.TempDir()
	for _, name := range strings.Fields("job job.sh notes.txt made.js Makefile sub/Makefile sub/inner.py out/dump.sql out/run.sh") {
		if err := disk.WriteCache(filepath.Join(root, name), []byte("true")); err != nil {
			t.Fatal(err)
		}
	}
	for run, want := range map[string]string{
		"sh -eu job notes.txt":                "job",
		`sh "$PWD"/job.sh`:                    "job.sh",
		"sh " + root + "/job.sh":              "job.sh",
		"cd sub && python3 inner.py":          "sub/inner.py",
		"cd sub; sh ../job.sh":                "job.sh",
		"make digest":                         "Makefile",
		"make -C sub":                         "Makefile sub/Makefile",
		"cat notes.txt >made.js; wc made.js":  "",
		"pg_dump -f out/dump.sql; sh /job.sh": "",
		"sh out/run.sh":                       "out/run.sh",
	} {
		got, err := Registry{Repo: &git.Repo{Root: root}}.scripts(Contract{Run: run, Boundary: &sandbox.Grants{Write: []string{"out/"}}})
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v", run, got, err)
		}
	}
}

// A contract that is whole says the same when it is shown, and its slots move forward.
func FuzzParse(f *testing.F) {
	now := time.Date(2030, 3, 25, 7, 4, 0, 0, time.UTC)
	f.Add([]byte(Template(now)), uint8(0))
	f.Add([]byte(strings.Replace(Template(now), `"0 7 * * 1"`, "'@every 2000000h'\ntimezone: Europe/Lisbon", 1)), uint8(70))
	f.Add([]byte("\ufeffschedule: TZ=\r\nbudget: [1]\n---\n&a [*a]"), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, idle uint8) {
		c, err := Parse(data)
		if err != nil || c.Check(now) != nil {
			return
		}
		if again, err := Parse([]byte(c.String())); len(c.String()) <= MaxContract && (err != nil || again.String() != c.String()) {
			t.Fatalf("%q is read back as %q, %v", c, again, err)
		}
		if slot := c.next(now, int(idle)); !slot.IsZero() && !slot.After(now) {
			t.Fatalf("the slot after %s is %s", now, slot)
		}
		for _, m := range mentions("/srv/project", c.Run) {
			if !filepath.IsLocal(m.name) {
				t.Fatalf("%q is outside the checkout", m.name)
			}
		}
	})
}
