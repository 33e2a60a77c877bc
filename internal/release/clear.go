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
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/matter"
)

const (
	howToAsk      = "steer loop release --to URL --payload FILE --purpose P --exclusions E --handling H --fallback F"
	howToDownload = "if it serves dependencies, a human lists it under sandbox.registries in steer.yaml; `steer run http get URL=…` fetches one file"
)

// hold says why sending to an address takes a release.
type hold struct {
	why  string // "" if it takes none
	goal bool   // only an open loop holds it, and no release has named it
	open map[string]Loop
}

// holds finds the hold on an address. There is one once a release has named the
// host and, unless the request is free, while a goal's loop is open.
func (o Office) holds(ctx context.Context, to *url.URL, free bool) (h hold, err error) {
	if o.Ledger == nil {
		return h, nil
	}
	if last, err := o.Ledger.Last(ctx, stream(to.Hostname()), ledger.Latest); err != nil || free && last.Seq == 0 {
		return h, err
	}
	if h.open, err = o.Loops(ctx); err != nil {
		return h, err
	}
	for row, err := range o.Ledger.Stream(ctx, stream(to.Hostname()), 0) {
		if err != nil {
			return h, err
		}
		n, m, err := o.read(ctx, row)
		if err != nil {
			return h, err
		}
		// To close the loop is no way round a question that waits, or a no.
		if _, isOpen := h.open[n.Loop]; isOpen || m != nil && (m.State == matter.Waiting || m.State == matter.Rejected) {
			h.why = n.Matter + " names this host"
		}
	}
	for _, id := range slices.Sorted(maps.Keys(h.open)) {
		if h.why == "" && !free && !h.open[id].Task {
			h.why, h.goal = "the loop "+id+" is open", true
		}
	}
	return h, nil
}

// read returns what a row of an address's stream says, and the release that it names, if there is one.
func (o Office) read(ctx context.Context, row ledger.Row) (n named, m *matter.Matter, err error) {
	_ = json.Unmarshal(row.Extra, &n) // a row that says nothing holds nothing
	if m, err = o.Get(ctx, n.Matter); errors.Is(err, matter.ErrUnknown) {
		return n, nil, nil
	}
	return n, m, err
}

// refusal says what a sender can do about a hold.
func (h hold) refusal(what, toSend string) error {
	if h.goal {
		toSend = howToDownload + "; to send something, " + toSend
	}
	return fault.Refuse("%s, so it takes a release, and %s", h.why, what).Next("%s", toSend)
}

// Withheld returns the hosts that a check may not reach: those, apart from
// registries, of the releases that wait, were rejected, or are still to be sent.
func (o Office) Withheld(ctx context.Context) (hosts []string, err error) {
	if o.Ledger == nil {
		return nil, nil
	}
	for row, err := range o.Ledger.Scan(ctx, prefix, 0) {
		if err != nil {
			return nil, err
		}
		if time.Since(time.Unix(0, row.Time)) > lifetime+time.Hour {
			continue // it has lapsed
		}
		_, m, err := o.read(ctx, row)
		if err != nil {
			return nil, err
		}
		if m == nil || !m.Open() {
			continue
		}
		if to, err := url.Parse(m.Subject["destination"]); err == nil && !o.isRegistry(to) {
			hosts = append(hosts, to.Hostname())
		}
	}
	return hosts, nil
}

func (o Office) isRegistry(to *url.URL) bool { return o.Policy.Sandbox.IsRegistry(address(to)) }

// spend uses up the approval of a body for the first of some addresses that has
// one, and returns that address.
func (o Office) spend(ctx context.Context, h hold, method string, body []byte, addresses ...*url.URL) (*url.URL, error) {
	refusal := h.refusal("none that is approved covers this address and payload", "`"+howToAsk+"`")
	for _, to := range addresses {
		for _, end := range []string{"", "\n", "\r\n"} { // a shell drops a file's last line break
			want := parcel(method, to, slices.Concat(body, []byte(end)))
			m, err := o.Get(ctx, matter.ID(matter.Release, about(want)))
			if errors.Is(err, matter.ErrUnknown) || err == nil && about(m.Subject) != about(want) {
				continue
			} else if err != nil {
				return nil, err
			}
			if l, isOpen := h.open[m.Subject["loop"]]; !isOpen && m.State == matter.Approved {
				refusal = fault.Refuse("%s was for the loop %s, which has ended", m.ID, m.Subject["loop"]).Next(howToAsk)
			} else if l.Frozen != "" {
				refusal = fault.Refuse("the loop %s may have no effect: %s", m.Subject["loop"], l.Frozen).Next("steer loop status")
			} else if refusal = m.Outcome(); refusal == nil {
				if _, err = o.Use(ctx, o.Actor, m, nil); errors.Is(err, ledger.ErrConflict) {
					return o.spend(ctx, h, method, body, addresses...)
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
	h, err := o.holds(r.Context(), r.URL, apartFromGoals || o.isRegistry(r.URL))
	switch {
	case err != nil || h.why == "":
		return err
	case r.Method == http.MethodConnect:
		return h.refusal("a tunnel would hide the payload", "`"+howToAsk+"`; once that is approved, send it to the same address with http://, and the proxy adds TLS")
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxPayload+1))
	if err != nil {
		return err
	}
	secure := *r.URL
	secure.Scheme = "https"
	if r.URL, err = o.spend(r.Context(), h, r.Method, body, &secure, r.URL); err != nil {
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
	download := method == http.MethodGet && (to.RawQuery == "" && values["HEADER"] == "" || o.isRegistry(to))
	h, err := o.holds(ctx, to, download)
	switch {
	case err != nil || h.why == "":
		return err
	case values["HEADER"] != "":
		return fault.Refuse("sending to %s takes a release, and none covers HEADER", to.Host).Next("leave it out; a credential goes in HEADER_FILE")
	}
	h.goal = false // the advice on downloads is for the proxy
	_, err = o.spend(ctx, h, method, []byte(values["BODY"]), to)
	return err
}
