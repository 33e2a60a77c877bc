package memory

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/secret"
)

func refused(err error) error {
	if hint := fault.HintOf(err); strings.Contains(hint, "consent give") {
		return fault.Refuse("%w", err).Next("%s; or leave out what is refused with --skip-refused, or copy the store whole with --verbatim", hint)
	}
	return fault.Refuse("%w", err).Next("mend it in the source, or leave out what is refused with --skip-refused")
}

// carry adds to the newest entry what else the row that it repeats has in its
// extra. A key that means something to steer, with a value that steer did not
// take, is kept as foreign_KEY.
func (im *importer) carry(row ledger.Row) error {
	// These tell of the source's own paths and history.
	stale := []string{"before_sha256", "to", "imported_from", "foreign_seq", "foreign_chain", "foreign_actor", "origin_chain", "consent_inert"}
	meant := append([]string{"kind", "event_ts_ns", "channel", "subject", "task", "tenant", "mode", "reason"}, stale...)

	entry := &im.entries[len(im.entries)-1]
	var ours, theirs map[string]json.RawMessage
	own, _ := json.Marshal(entry.Extra) // strings and numbers
	_ = json.Unmarshal(own, &ours)
	_ = json.Unmarshal(row.Extra, &theirs) // what is no object has no keys
	if entry.Op != "put" && theirs["event_ts_ns"] == nil {
		ours["event_ts_ns"] = strconv.AppendInt(nil, row.Time, 10)
	}
	for _, key := range slices.Sorted(maps.Keys(theirs)) {
		value := theirs[key]
		var was, is string
		switch {
		case slices.Contains(stale, key), key == "reason" && entry.Op == "delete":
			continue
		case bytes.Equal(value, ours[key]), json.Unmarshal(value, &was) == nil && json.Unmarshal(ours[key], &is) == nil && was == is:
			continue
		case key == "event_ts_ns" && entry.Op != "put":
		case strings.HasPrefix(key, "_") || slices.ContainsFunc(meant, func(m string) bool { return strings.EqualFold(m, key) }):
			key = "foreign_" + key
		}
		if said := strconv.Quote(key) + ":" + string(value); len(secret.Scan(said)) == 0 {
			ours[key] = value
		} else if !im.SkipRefused {
			return refused(checkRemark("row's extra", said))
		} else {
			im.remark("a key of row %d is left out: it looks like a secret", row.Seq)
		}
	}
	entry.Extra = ours
	return nil
}
