package memory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/progress"
	"steersman/internal/rubric"
	"steersman/internal/text"
)

// Limits on one ingest, which is held in memory so that it can be all or nothing.
const (
	MaxIngestBytes = 256 << 20
	MaxIngestLines = 1_000_000
)

// Ingested says what an ingest wrote.
type Ingested struct {
	Stored    int    `json:"stored"`
	Unchanged int    `json:"unchanged"` // lines that the store already had
	First     uint64 `json:"first_seq"` // 0 if nothing was stored
	Last      uint64 `json:"last_seq"`
}

type numbered struct {
	Draft
	line int
}

// Ingest stores one memory for each line of JSON, in order, or none at all.
// Base supplies what a line leaves out. Ingesting a file again changes nothing.
func Ingest(ctx context.Context, l ledger.Ledger, base About, lines []byte) (out Ingested, err error) {
	drafts, err := parseLines(ctx, base, lines)
	if err != nil {
		return out, err
	}
	rows, err := change(ctx, l, func(b *batch) error {
		meter, settled := progress.Start(ctx, "comparing with the store", len(drafts)), map[string]bool{}
		for i := len(drafts) - 1; i >= 0; i-- { // a path's last line decides
			d := &drafts[i]
			if _, seen := settled[d.Path]; !seen {
				h, err := b.at(d.Path)
				if err != nil {
					return err
				}
				settled[d.Path] = h.is(&d.Draft)
			}
			meter.Add(1)
		}
		for _, d := range drafts {
			if settled[d.Path] {
				continue
			}
			// A line's actor is its author, and lends the caller no rights.
			if err := cmp.Or(b.access.rules.allow(base.Actor, d.Path, true), b.put(d.Draft, d.Actor, nil)); err != nil {
				return onLine(d.line, err)
			}
		}
		return nil
	})
	if fault.KindOf(err) == fault.Invalid { // the ledger names a clash by its path alone
		clashing, _, _ := strings.Cut(err.Error(), " ")
		if i := slices.IndexFunc(drafts, func(d numbered) bool { return d.Path == clashing }); i >= 0 {
			err = onLine(drafts[i].line, err)
		}
	}
	if out.Stored, out.Unchanged = len(rows), len(drafts)-len(rows); len(rows) > 0 {
		out.First, out.Last = rows[0].Seq, rows[len(rows)-1].Seq
	}
	return out, err
}

// is reports whether writing d would tell nothing new.
func (h *held) is(d *Draft) bool {
	want := d.About
	want.Time, want.Subject = cmp.Or(want.Time, h.about.Time), d.subjectAfter(h.about)
	return h.effect == ledger.Written && h.about == want && h.row.ContentSHA256 == text.SHA256(d.Body)
}

func onLine(n int, err error) error {
	return within(fmt.Sprintf("nothing was stored: line %d", n), err)
}

// within says where err arose, and keeps its kind and its hint.
func within(where string, err error) error { return fmt.Errorf("%s: %w", where, err) }

func parseLines(ctx context.Context, base About, data []byte) (drafts []numbered, err error) {
	tooMuch := fault.Input("one ingest takes at most 256 MiB and 1,000,000 lines").Next("split the file")
	if len(data) > MaxIngestBytes {
		return nil, tooMuch
	}
	saved, err := text.Decode(data)
	if saved = text.WithLF(saved); err != nil {
		return nil, fault.Input("%w", err)
	} else if strings.Count(saved, "\n") > MaxIngestLines {
		return nil, tooMuch
	}
	meter := progress.Start(ctx, "reading", len(saved))
	for n, record := range records(saved) {
		meter.Add(len(record))
		if record = bytes.TrimSpace(record); len(record) == 0 {
			continue
		} else if len(drafts) == MaxIngestLines {
			return nil, tooMuch
		}
		d, err := parseLine(base, record)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, onLine(n, err)
		}
		drafts = append(drafts, numbered{d, n})
	}
	return drafts, nil
}

// records yields the lines of saved or, if it is one JSON array, its items,
// each with the line that it starts on.
func records(saved string) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		n := 1
		if !strings.HasPrefix(strings.TrimSpace(saved), "[") || !json.Valid([]byte(saved)) {
			for line := range strings.Lines(saved) {
				if !yield(n, []byte(line)) {
					return
				}
				n++
			}
			return
		}
		items := json.NewDecoder(strings.NewReader(saved))
		_, _ = items.Token() // all of it is valid
		for counted := 0; items.More(); {
			var item json.RawMessage
			_ = items.Decode(&item)
			start := int(items.InputOffset()) - len(item)
			if n, counted = n+strings.Count(saved[counted:start], "\n"), start; !yield(n, item) {
				return
			}
		}
	}
}

func parseLine(base About, line []byte) (Draft, error) {
	var in struct {
		Path, Actor, Kind, Subject string
		Text                       *string
		Time, Channel, Task        scalar
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields() // a misspelt subject would lose its protection
	err := decoder.Decode(&in)
	switch wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err); {
	case !utf8.Valid(line):
		err = errors.New("it is not UTF-8")
	case line[0] != '{':
		err = errors.New("it is not a JSON object")
	case mistyped:
		err = fmt.Errorf("its %s must be a string", strings.ToLower(wrong.Field))
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("its object does not end on this line")
	case err != nil:
	case decoder.InputOffset() < int64(len(line)):
		err = errors.New("something follows its object")
	case in.Path == "":
		err = errors.New("it has no path")
	case in.Text == nil:
		err = errors.New("it has no text")
	case strings.Contains(*in.Text, "\x00"):
		err = errors.New(`its text holds a NUL (\u0000), so recall would take it for a binary file`)
	case in.Time != "":
		base.Time, err = ParseTime(string(in.Time))
	}
	if err != nil {
		return Draft{}, fault.Input("%w", err).Next(`each line is {"path": …, "text": …}, and may have actor, time, channel, kind, subject and task`)
	}
	base.Actor, base.Kind, base.Subject = cmp.Or(in.Actor, base.Actor), cmp.Or(strings.TrimSpace(in.Kind), base.Kind), cmp.Or(in.Subject, base.Subject)
	base.Channel, base.Task = cmp.Or(string(in.Channel), base.Channel), cmp.Or(string(in.Task), base.Task)
	d := Draft{Path: in.Path, Body: []byte(*in.Text), About: base}
	return d, d.check()
}

// scalar is a JSON string or number.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if '0' <= data[0] && data[0] <= '9' {
		*s = scalar(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(s))
}

// ParseTime reads a time in Unix nanoseconds. One with no zone is in UTC. It
// refuses spellings such as 03/04/2026, which people read in two ways.
func ParseTime(spelt string) (int64, error) {
	spelt = strings.ToUpper(strings.Join(strings.Fields(spelt), " "))
	if whole, _, _ := strings.Cut(spelt, "."); len(whole) >= 9 {
		n, err := strconv.ParseInt(whole, 10, 64)
		for err == nil && n > 0 && n < 1e17 { // from seconds, milliseconds or microseconds
			n *= 1000
		}
		if err == nil && n > 0 && n < 9e18 {
			return n, nil
		}
	}
	if day, err := rubric.ParseDate(spelt); err == nil {
		spelt = day.Format(time.DateOnly)
	}
	for _, day := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 January 2006", "2 January, 2006", "2 Jan 2006", "2-Jan-2006", "January 2, 2006", "Jan 2, 2006", "Mon, 2 Jan 2006"} {
		for _, layout := range []string{"@T15:04:05Z07:00", "@", "@T15:04:05", "@ 15:04:05Z07:00", "@ 15:04:05", "@T15:04:05Z0700", "@ 15:04:05Z07", "@ 15:04:05 Z0700",
			"@ 15:04:05 Z07:00", "@ 15:04:05 UTC", "@ 15:04:05 GMT", "@T15:04Z07:00", "@T15:04", "@ 15:04", "@ 3:04 PM", "3:04 PM ON @"} {
			if t, err := time.Parse(strings.Replace(layout, "@", day, 1), spelt); err == nil && t.Year() > 1678 && t.Year() < 2262 {
				return cmp.Or(t.UnixNano(), 1), nil // 0 would mean that there is none
			}
		}
	}
	return 0, fault.Input("%.60q is not a time that can be read in one way only; write it as 2026-05-08 or 2026-05-08T13:56:00Z", spelt)
}
