package release

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/sandbox"
)

const howToAsk = "steer loop release --to URL --payload FILE --purpose P --exclusions E --handling H --fallback F"

// holds reports whether sending to an address takes a release. It does once one has
// named the host and, unless the request is free, while a goal's loop is open.
func (o Office) holds(ctx context.Context, to *url.URL, free bool) (held bool, open map[string]Loop, err error) {
	if o.Ledger == nil {
		return false, nil, nil
	}
	free = free || sandbox.IsRegistry(address(to))
	if last, err := o.Ledger.Last(ctx, stream(to.Hostname()), ledger.Latest); err != nil || free && last.Seq == 0 {
		return false, nil, err
	}
	if open, err = o.Loops(ctx); err != nil {
		return true, nil, err
	}
	for _, l := range open {
		if !free && !l.Task {
			return true, open, nil
		}
	}
	for row, err := range o.Ledger.Stream(ctx, stream(to.Hostname()), 0) {
		if err != nil {
			return true, nil, err
		}
		var n named
		_ = json.Unmarshal(row.Extra, &n) // a row that says nothing holds nothing
		if _, isOpen := open[n.Loop]; isOpen {
			return true, open, nil
		}
		// To close the loop is no way round a question that waits, or a no.
		if m, err := o.Get(ctx, n.Matter); err == nil && (m.State == matter.Waiting || m.State == matter.Rejected) {
			return true, open, nil
		} else if err != nil && !errors.Is(err, matter.ErrUnknown) {
			return true, nil, err
		}
	}
	return false, open, nil
}

// spend uses up the approval of a body for the first of some addresses that has
// one, and returns that address.
func (o Office) spend(ctx context.Context, open map[string]Loop, method string, body []byte, addresses ...*url.URL) (*url.URL, error) {
	var refusal error = fault.Refuse("no approved release covers this address and payload").Next(howToAsk)
	for _, to := range addresses {
		for _, end := range []string{"", "\n", "\r\n"} { // a shell drops a file's last line break
			want := parcel(method, to, slices.Concat(body, []byte(end)))
			m, err := o.Get(ctx, matter.ID(matter.Release, about(want)))
			if errors.Is(err, matter.ErrUnknown) || err == nil && about(m.Subject) != about(want) {
				continue
			} else if err != nil {
				return nil, err
			}
			if l, isOpen := open[m.Subject["loop"]]; !isOpen && m.State == matter.Approved {
				refusal = fault.Refuse("%s was for the loop %s, which has ended", m.ID, m.Subject["loop"]).Next(howToAsk)
			} else if l.Frozen != "" {
				refusal = fault.Refuse("the loop %s may have no effect: %s", m.Subject["loop"], l.Frozen).Next("steer loop status")
			} else if refusal = m.Outcome(); refusal == nil {
				if _, err = o.Use(ctx, o.Actor, m, nil); errors.Is(err, ledger.ErrConflict) {
					return o.spend(ctx, open, method, body, addresses...)
				}
				return to, err
			}
		}
	}
	return nil, refusal
}

// Clear is the sandbox's Customs.Clear. Of a request that it lets out under a
// release, it keeps only the headers that say how to read it and who sends it.
func (o Office) Clear(r *http.Request, apartFromGoals bool) error {
	held, open, err := o.holds(r.Context(), r.URL, apartFromGoals)
	switch {
	case err != nil || !held:
		return err
	case r.Method == http.MethodConnect:
		return fault.Refuse("it takes a release, and a tunnel would hide the payload").
			Next("`%s`; once that is approved, send it to the same address with http://, and the proxy adds TLS", howToAsk)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxPayload+1))
	if err != nil {
		return err
	}
	secure := *r.URL
	secure.Scheme = "https"
	if r.URL, err = o.spend(r.Context(), open, r.Method, body, &secure, r.URL); err != nil {
		return err
	}
	r.Body, r.ContentLength, r.TransferEncoding, r.Trailer = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil, nil
	maps.DeleteFunc(r.Header, func(name string, _ []string) bool {
		return name != "Content-Type" && name != "Accept" && name != "Authorization"
	})
	return nil
}

// ClearPerk is asked before a perk starts that takes a URL and, if it posts, a BODY.
func (o Office) ClearPerk(ctx context.Context, values map[string]string) error {
	to, err := url.Parse(values["URL"])
	if err != nil || to.Host == "" {
		return nil // it names no address to send to
	}
	method := http.MethodGet
	if values["BODY"] != "" {
		method = http.MethodPost
	}
	download := method == http.MethodGet && to.RawQuery == "" && values["HEADER"] == ""
	held, open, err := o.holds(ctx, to, download)
	switch {
	case err != nil || !held:
		return err
	case values["HEADER"] != "":
		return fault.Refuse("sending to %s takes a release, and none covers HEADER", to.Host).Next("leave it out; a credential goes in HEADER_FILE")
	}
	_, err = o.spend(ctx, open, method, []byte(values["BODY"]), to)
	return err
}
