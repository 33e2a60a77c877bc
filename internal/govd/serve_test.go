package govd

import (
	"net"
	"net/http"
	"testing"
	"time"
)

func TestOffLoopbackANodeNeedsPrincipalsAndTLS(t *testing.T) {
	for i := range 8 {
		loopback, principals, secure := i&4 != 0, i&2 != 0, i&1 != 0
		if err := mayListen(loopback, principals, secure); (err == nil) != (i >= 3) {
			t.Errorf("loopback %t, principals %t, TLS %t: %v", loopback, principals, secure, err)
		}
	}
}

func TestConnectionsPastTheLimitAreClosed(t *testing.T) {
	changed := limitConns()
	admitted := func() bool {
		near, far := net.Pipe()
		defer far.Close()
		changed(near, http.StateNew)
		return near.SetDeadline(time.Time{}) == nil
	}
	for n := range maxConns {
		if !admitted() {
			t.Fatalf("connection %d was closed", n+1)
		}
	}
	if admitted() {
		t.Error("one too many was admitted")
	}
	changed(nil, http.StateClosed)
	if changed(nil, http.StateHijacked); !admitted() {
		t.Error("a place that came free is not used")
	}
}
