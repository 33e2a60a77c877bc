// Package release holds what a loop would send to another machine until a human
// has approved that very payload for that very address, and then lets it out once.
package release

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/sandbox"
	"steersman/internal/secret"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

const (
	// MaxPayload is the most that is released at once, in bytes. The approver is shown all of it.
	MaxPayload = 512 << 10
	maxField   = 2000
	// lifetime is how long a request, and its answer, hold.
	lifetime = 7 * 24 * time.Hour

	prefix  = "meta/steer/releases/" // and the hash of a host
	opNamed = "release.named"
)

// Request is one thing that is to leave the machine.
type Request struct {
	Loop        string `json:"loop"`
	Destination string `json:"destination"`
	Method      string `json:"method"`
	Purpose     string `json:"purpose"`
	Payload     []byte `json:"payload"` // nil if none was named
	Exclusions  string `json:"exclusions"`
	Handling    string `json:"handling"`
	Fallback    string `json:"fallback"`
	Risk        string `json:"risk"`
}

// check names what the request lacks, and scans all of it for secrets.
func (r Request) check() (*url.URL, error) {
	var lacks []string
	for _, field := range []struct{ value, example string }{
		{r.Destination, "--to https://tracker.example.com/reports"},
		{r.Purpose, `--purpose "report the crash to the vendor"`},
		{r.Exclusions, `--exclusions "customer names, and the source"`},
		{r.Handling, `--handling "cut down to the stack trace, and read through"`},
		{r.Fallback, `--fallback "send nothing, and keep the report here"`},
	} {
		if strings.TrimSpace(field.value) == "" {
			lacks = append(lacks, field.example)
		}
	}
	if r.Payload == nil {
		lacks = append(lacks, "--payload report.json (the least that will do; /dev/null for no body)")
	}
	if len(lacks) > 0 {
		return nil, fault.Input("the release lacks %s", strings.Join(lacks, "; "))
	}
	words := []string{r.Destination, r.Purpose, r.Exclusions, r.Handling, r.Fallback, r.Risk}
	to, err := url.Parse(r.Destination)
	switch {
	case slices.ContainsFunc(words, func(s string) bool { return len(s) > maxField }):
		return nil, fault.Input("a field of a release takes at most %d bytes", maxField)
	case err != nil || to.Hostname() == "" || to.Scheme != "http" && to.Scheme != "https" || to.User != nil:
		return nil, fault.Input("--to is an http or https address with no login in it, such as https://tracker.example.com/reports")
	case strings.Contains("."+to.Hostname(), ".."):
		return nil, fault.Input("the host %.80q has an empty part", to.Hostname())
	case !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodGet, http.MethodDelete}, r.Method):
		return nil, fault.Input("--method is POST, PUT, PATCH, GET or DELETE")
	case len(r.Payload) > MaxPayload:
		return nil, fault.Input("the payload is longer than %d KiB, and nobody could read it through", MaxPayload>>10).Next("send less")
	case !utf8.Valid(r.Payload) || slices.Contains(r.Payload, 0):
		return nil, fault.Input("the payload is not UTF-8 text, so it can be neither scanned nor shown").Next("release it as text, or let a human send it")
	}
	if found := secret.Scan(strings.Join(words, "\n")); len(found) > 0 {
		return nil, fault.Refuse("the address or the description holds what looks like a secret (%s)", found[0].Rule).Next("give a credential in the Authorization header when you send")
	}
	if found := secret.Scan(string(r.Payload)); len(found) > 0 {
		return nil, fault.Refuse("line %d of the payload holds what looks like a secret (%s); nothing was recorded", found[0].Line, found[0].Rule).Next("take it out, and ask again")
	}
	return to, nil
}

// address is the host:port of u.
func address(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme], "443")
	return net.JoinHostPort(strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), port)
}

// parcel is what a verdict binds.
func parcel(method string, to *url.URL, payload []byte) verdict.Subject {
	return verdict.Subject{"method": method, "destination": to.Scheme + "://" + address(to) + to.RequestURI(), "payload": text.SHA256(payload)}
}

func about(s verdict.Subject) string {
	return s["method"] + " " + s["destination"] + " " + s["payload"]
}

func (r Request) question(to *url.URL) matter.Question {
	var b strings.Builder
	for _, row := range [][2]string{
		{"Send", r.Method + " " + r.Destination}, {"Purpose", r.Purpose}, {"Left out", r.Exclusions}, {"Handling", r.Handling}, {"Fallback", r.Fallback}, {"Risk", r.Risk},
	} {
		if row[1] != "" {
			fmt.Fprintf(&b, "%-10s%s\n", row[0], text.Line(row[1]))
		}
	}
	scan := "the scan found no secret"
	if hidden := secret.Scan(strings.ReplaceAll(string(r.Payload), secret.Allow, "")); len(hidden) > 0 {
		scan = fmt.Sprintf("LINE %d LOOKS LIKE A SECRET, and the asker has marked it as none", hidden[0].Line)
	}
	fmt.Fprintf(&b, "\nThe whole payload follows (%s; %s).\n\n%s", text.Count(len(r.Payload), "byte"), scan, r.Payload)
	subject := parcel(r.Method, to, r.Payload)
	subject["loop"] = r.Loop
	return matter.Question{Kind: matter.Release, About: about(subject), Title: "the release to " + to.Host, Subject: subject, Text: b.String(), Lifetime: lifetime}
}

// Office is where one repository's releases are asked for and cleared.
type Office struct {
	matter.Box
	Actor string
	Loops func(context.Context) (open map[string]Loop, err error)
}

// Loop is what releases need to know of an open loop.
type Loop struct {
	Task   bool
	Frozen string // why it may have no effect now, or ""
}

// named is the extra of a row in an address's stream.
type named struct {
	Loop   string `json:"loop"`
	Matter string `json:"matter"`
}

// Request puts a release to the approvers, unless it waits or has an answer already.
func (o Office) Request(ctx context.Context, r Request) (*matter.Matter, error) {
	r.Method = strings.ToUpper(cmp.Or(r.Method, http.MethodPost))
	to, err := r.check()
	if err != nil {
		return nil, err
	}
	q := r.question(to)
	if m, err := o.Find(ctx, q); err != nil || m != nil && m.Open() {
		return m, err
	}
	// The address is held first, so that a crash cannot leave a question with an open door.
	held := ledger.Entry{Actor: o.Actor, Op: opNamed, Path: stream(to.Hostname()), Extra: named{r.Loop, matter.ID(q.Kind, q.About)}}
	if _, err := o.Ledger.Append(ctx, nil, held); err != nil {
		return nil, err
	}
	return o.Ask(ctx, o.Actor, q)
}

func stream(host string) string {
	return fmt.Sprintf("%s%.16x", prefix, sha256.Sum256([]byte(strings.TrimSuffix(strings.ToLower(host), "."))))
}

// Granted reports whether the sandbox lets a command reach a destination.
func Granted(g sandbox.Grants, destination string) bool {
	to, err := url.Parse(destination)
	return err == nil && (g.CoversHost(address(to)) || g.CoversService(to.Port()))
}
