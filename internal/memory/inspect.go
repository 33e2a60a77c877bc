package memory

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"steersman/internal/ledger"
	"steersman/internal/text"
)

// Inspect checks a whole store, and judges the invariants on what its rows and
// memories say beside those on its files. If discreet, it names no person.
func Inspect(ctx context.Context, store *ledger.Store, discreet bool) (ledger.Report, error) {
	var in *inspector
	report, err := store.Inspect(ctx, func() ledger.Inspector {
		in = &inspector{live: map[string]version{}, fronts: map[string][]byte{}, sessions: map[string]*session{}}
		return in
	})
	if err != nil {
		return report, err
	}
	var broken []string
	for _, name := range report.Files {
		if why := in.transcript(store.Dir(), name); why != "" {
			in.badSessions = append(in.badSessions, name+" "+why)
		}
		if path.Base(name) == rulesFile {
			if set := rulesOf(store).read(name); set != nil && set.broken != nil {
				broken = append(broken, fmt.Sprintf("%s is not valid: %v", name, set.broken))
			}
		}
	}
	const stays = "rows cannot be changed: mend the program that wrote it"
	report.Invariants = append(report.Invariants,
		ledger.Invariant{Name: "store-yaml-acl-valid", Message: "every STORE.yaml is valid", Next: "mend it; until then nothing under it is read or written"}.Judge(broken),
		ledger.Invariant{Name: "dream-applied-row-has-provenance", Message: "every applied dream names its proposal", Next: stays}.Judge(in.badDreams),
		ledger.Invariant{Name: "session-lifecycle", Message: "every session starts once, and its turns are in order", Next: stays}.Judge(in.badSessions),
		in.consent(discreet))
	return report, nil
}

type version struct {
	About
	put, sum string // the path that it was put at, and its body
}

type session struct {
	ended, purged bool
	turns         int
	from, to      int64
}

type inspector struct {
	live                   map[string]version
	fronts                 map[string][]byte // by hash, where the front matter bears on a person
	permits                permits
	sessions               map[string]*session
	badDreams, badSessions []string
}

func (in *inspector) Body(sum [32]byte, body []byte) {
	if f := frontOf(body); f.personal() || f.consentEvent() != "" {
		in.fronts[hex.EncodeToString(sum[:])] = bytes.Clone(body[:min(len(body), maxFront+8)])
	}
}

func (in *inspector) Row(row ledger.Row) {
	if strings.HasPrefix(row.Path, consentFolder) {
		_ = in.permits.reduce(row) // a row that cannot be read gives no consent
		return
	}
	switch c := lastOf(row); {
	case c.Path != row.Path:
		in.live[c.Path] = in.live[row.Path]
		delete(in.live, row.Path)
	case c.Effect == ledger.Written:
		v := version{put: row.Path, sum: row.ContentSHA256}
		_ = json.Unmarshal(row.Extra, &v.About) // as in Describe
		in.live[c.Path] = v
	case c.Effect != ledger.Untouched:
		delete(in.live, row.Path)
	case row.Op == "dream.proposal_applied":
		var extra map[string]any
		if _ = json.Unmarshal(row.Extra, &extra); extra["dream_id"] == nil || extra["proposal_id"] == nil {
			in.badDreams = append(in.badDreams, fmt.Sprintf("row %d lacks dream_id or proposal_id", row.Seq))
		}
	case strings.HasPrefix(row.Op, "session.") && !strings.HasPrefix(row.Actor, "cyberos-import:"): // whose rows never have an id
		if why := in.session(row); why != "" {
			in.badSessions = append(in.badSessions, fmt.Sprintf("row %d %s", row.Seq, why))
		}
	}
}

// session takes in a session's row, and says what is wrong with it, or nothing.
func (in *inspector) session(row ledger.Row) string {
	var extra struct {
		ID   string `json:"session_id"`
		Turn *int   `json:"turn_seq"`
	}
	_ = json.Unmarshal(row.Extra, &extra) // what is mistyped is missing
	s := in.sessions[extra.ID]
	switch {
	case extra.ID == "":
		return "has no session_id"
	case row.Op == "session.start" && s != nil:
		return "starts a session a second time"
	case row.Op == "session.start":
		in.sessions[extra.ID] = &session{from: row.Time, to: math.MaxInt64}
	case s == nil:
		return "belongs to a session that has not started"
	case row.Op != "session.end" && row.Op != "session.turn":
		s.purged = s.purged || row.Op == "session.purged"
	case s.ended:
		return "belongs to a session that has ended"
	case row.Op == "session.end":
		s.ended, s.to = true, row.Time
	case extra.Turn != nil && *extra.Turn != s.turns:
		due := s.turns
		s.turns = *extra.Turn + 1
		return fmt.Sprintf("is turn %d, where %d is due", *extra.Turn, due)
	default:
		s.turns++
	}
	return ""
}

// consent only warns: such a memory is whole, and is kept from every reader.
func (in *inspector) consent(discreet bool) ledger.Invariant {
	var never, withdrawn []string
	for _, at := range slices.Sorted(maps.Keys(in.live)) {
		v := in.live[at]
		about := v.completed(v.put, in.fronts[v.sum])
		switch p, known := in.permits[Permit{Tenant: about.Tenant, Subject: about.Subject}.key()]; {
		case about.Subject == "" || p.Given:
		case known:
			withdrawn = append(withdrawn, fmt.Sprintf("%s is hidden, as %q withdrew their consent", at, about.Subject))
		default:
			never = append(never, fmt.Sprintf("%s is hidden, as it is about %q, for whom %v", at, about.Subject, ErrNoConsent))
		}
	}
	v := ledger.Invariant{Name: "personnel-requires-consent", Warns: true, Message: "every memory about a person has their consent", Next: "`steer memory purge PATH --reason R` erases it"}
	if len(never) > 0 {
		v.Next = "`steer memory consent give PERSON` if they agree; else `steer memory view PATH` at a terminal gets the text out, and " + v.Next
	}
	faults := slices.Concat(never, withdrawn)
	if discreet && len(faults) > 0 {
		faults, v.Next = []string{"consent is lacking for " + text.Count(len(faults), "file")}, "the store's owner runs `steer doctor` to see which"
	}
	return v.Judge(faults)
}
