package govd

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/govern"
	"steersman/internal/govern/client"
	"steersman/internal/sandbox"
)

// listen opens the three ports: govd's, the fleet plane's and exod's. It opens
// none off loopback unless the node has principals and a certificate.
func (s *server) listen(ctx context.Context) (listeners []net.Listener, err error) {
	host, port, err := net.SplitHostPort(s.Listen)
	if err != nil {
		return nil, fault.Input("--listen: %q is not HOST:PORT, such as 127.0.0.1:%s", s.Listen, Port)
	}
	beside := func(usual string) string {
		if port != Port {
			usual = "0"
		}
		return net.JoinHostPort(host, usual)
	}
	var addresses []*net.TCPAddr
	s.loopback, s.scheme = true, "http"
	for _, address := range []string{s.Listen, cmp.Or(s.FleetListen, beside(fleetPort)), cmp.Or(s.ExodListen, beside(exodPort))} {
		a, err := net.ResolveTCPAddr("tcp", address)
		if err != nil {
			return nil, fault.Input("cannot listen on %q: %w", address, err)
		}
		addresses, s.loopback = append(addresses, a), s.loopback && a.IP.IsLoopback()
	}
	remote := true
	if s.Cluster == nil {
		remote, err = s.model.Principals.Any(ctx)
	}
	if err = cmp.Or(err, mayListen(s.loopback, remote, s.CertFile != "")); err != nil {
		return nil, err
	}
	var secure *tls.Config
	if s.CertFile != "" || s.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, fault.Input("--tls-cert and --tls-key: %w", err)
		}
		s.scheme, secure = "https", &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	for _, address := range addresses {
		var l net.Listener
		if l, err = net.Listen("tcp", address.String()); err != nil {
			return listeners, fault.Break("%w", err).Next("stop what uses that port, or name others with --listen, --fleet-listen and --exod-listen")
		}
		if secure != nil {
			l = tls.NewListener(l, secure)
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

func mayListen(loopback, principals, secure bool) error {
	switch {
	case !loopback && !principals:
		return fault.Refuse("off loopback a node needs principals and TLS, and it has no principal").Next("steer principal add NAME")
	case !loopback && !secure:
		return fault.Refuse("off loopback a node needs TLS").Next("pass --tls-cert FILE and --tls-key FILE")
	}
	return nil
}

// introduce settles what the node says of itself. A delegated node that cannot confine a step does not start.
func (s *server) introduce(ctx context.Context, listeners []net.Listener) (Addresses, error) {
	for _, address := range []*string{&s.Advertise, &s.ExodAdvertise} {
		if *address != "" {
			u, err := client.ParseURL(*address)
			if err != nil {
				return Addresses{}, err
			}
			*address, s.advertised = u.String(), append(s.advertised, u.Hostname())
		}
	}
	var noSandbox error
	if !s.model.Exod.Unconfined {
		_, noSandbox = sandbox.Probe(ctx)
	}
	if noSandbox != nil && s.model.Mode == govern.Delegated {
		return Addresses{}, noSandbox
	}
	address := func(l net.Listener) string {
		at := l.Addr().(*net.TCPAddr)
		host := at.IP.String()
		if at.IP.IsUnspecified() {
			host, _ = os.Hostname() // --advertise names a better one
		}
		return s.scheme + "://" + net.JoinHostPort(host, strconv.Itoa(at.Port))
	}
	own := listeners[0].Addr().(*net.TCPAddr)
	s.fleet.Self.URL = cmp.Or(s.Advertise, address(listeners[0]))
	s.exodPort = strconv.Itoa(listeners[2].Addr().(*net.TCPAddr).Port)
	s.health = fleet.Health{
		Status: "ok", Service: "cyberware-govd", Host: own.IP.String(), Port: own.Port, Registry: cmp.Or(s.model.Chip.Dir, "built-in"),
		ExecMode: s.model.Mode, Attached: noSandbox == nil, ExodKeyID: exod.KeyID(s.model.Exod.Key.Public().(ed25519.PublicKey)),
		Name: s.fleet.Self.Name, FleetTier: s.fleet.Self.FleetTier, Instance: exod.RandomHex(8),
	}
	if s.fleet.Health = s.readHealth; s.Cluster != nil { // a request's Host may be a balancer's
		s.ExodAdvertise = cmp.Or(s.ExodAdvertise, address(listeners[2]))
	}
	h := s.readHealth(ctx)
	return Addresses{s.fleet.Self.URL, address(listeners[1]), cmp.Or(s.ExodAdvertise, address(listeners[2])), h.Mode, h.ExecMode, h.ExodKeyID}, nil
}

// limitConns closes each connection past maxConns at once.
func limitConns() func(net.Conn, http.ConnState) {
	var open atomic.Int32
	return func(c net.Conn, state http.ConnState) {
		if state == http.StateNew && open.Add(1) > maxConns {
			_ = c.SetDeadline(time.Now()) // or the goodbye of TLS could hold up the listener
			_ = c.Close()
		} else if state == http.StateClosed || state == http.StateHijacked {
			open.Add(-1)
		}
	}
}
