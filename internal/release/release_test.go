package release

import (
	"net/url"
	"testing"
)

// The address that a verdict binds reads back as itself, on the host that is held.
func FuzzRequest(f *testing.F) {
	f.Add("https://Tracker.example.com./a%2Fb?c=d#e", []byte(`{"crash":1}`))
	f.Add("http://[::1]:8080", []byte{})
	f.Add("http://example.com..", []byte{})
	f.Add("https://user:word@example.com/", []byte{0xff})
	f.Fuzz(func(t *testing.T, destination string, payload []byte) {
		r := Request{Destination: destination, Method: "POST", Payload: payload, Purpose: "p", Exclusions: "e", Handling: "h", Fallback: "f"}
		to, err := r.check()
		if err != nil {
			return
		}
		q := r.question(to)
		bound, err := url.Parse(q.Subject["destination"])
		if err != nil || about(parcel(r.Method, bound, payload)) != q.About || stream(bound.Hostname()) != stream(to.Hostname()) {
			t.Fatalf("%q is bound as %q, which reads back as %v, %v", destination, q.Subject["destination"], bound, err)
		}
	})
}
