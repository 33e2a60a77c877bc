package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"steersman/internal/fault"
)

// maxDenials bounds each kind of denial that one run reports.
const maxDenials = 10

// gateway is the command's only way out: an HTTP proxy for the listed hosts,
// and a relay to the granted services. It runs in steer, outside the sandbox.
type gateway struct {
	hosts    []hostRule
	services []int
	open     context.Context // ends with the run, and all connections with it
	close    context.CancelFunc
	customs  *Customs // may be nil

	mu      sync.Mutex
	refused []string
	held    []Denial // by customs
}

func newGateway(hosts []hostRule, services []int) *gateway {
	g := &gateway{hosts: hosts, services: services}
	g.open, g.close = context.WithCancel(context.Background())
	return g
}

func allows(hosts []hostRule, name string, port int) bool {
	return slices.ContainsFunc(hosts, func(r hostRule) bool {
		suffix, wild := strings.CutPrefix(r.name, "*")
		return (r.name == name || wild && strings.HasSuffix(name, suffix)) && (r.port == port || r.port == 0 && (port == 80 || port == 443))
	})
}

// serve relays a listener on a service's port to that service, and makes any
// other the proxy.
func (g *gateway) serve(listener net.Listener) {
	context.AfterFunc(g.open, func() { _ = listener.Close() })
	port := listener.Addr().(*net.TCPAddr).Port
	if !slices.Contains(g.services, port) {
		server := &http.Server{Handler: g, ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: time.Minute,
			BaseContext: func(net.Listener) context.Context { return g.open }}
		go func() { _ = server.Serve(listener) }() // it ends when the listener closes
		return
	}
	go func() {
		for {
			inside, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer inside.Close()
				if outside, err := new(net.Dialer).DialContext(g.open, "tcp", "localhost:"+strconv.Itoa(port)); err == nil {
					g.relay(inside, inside, outside)
				}
			}()
		}
	}()
}

// relay copies both ways until both are done, and closes outside.
func (g *gateway) relay(inside net.Conn, fromInside io.Reader, outside net.Conn) {
	defer outside.Close()
	defer context.AfterFunc(g.open, func() { _, _ = inside.Close(), outside.Close() })()
	pour := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from) // either way, the other side sees the end
		if half, ok := to.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}
	var up sync.WaitGroup
	up.Go(func() { pour(outside, fromInside) })
	pour(inside, outside)
	up.Wait()
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimSuffix(strings.ToLower(r.URL.Hostname()), ".")
	port, ok := parsePort(cmp.Or(r.URL.Port(), "80"))
	if !ok || !madeOf(name, ".-_:") || len(name) > 253 || r.Method != http.MethodConnect && r.URL.Scheme != "http" {
		http.Error(w, "this is the proxy of steer's sandbox; it takes CONNECT and http:// requests", http.StatusBadRequest)
		return
	}
	address := net.JoinHostPort(name, strconv.Itoa(port))
	if !allows(g.hosts, name, port) {
		g.mu.Lock()
		if len(g.refused) < maxDenials && !slices.Contains(g.refused, address) {
			g.refused = append(g.refused, address)
		}
		g.mu.Unlock()
		http.Error(w, "steer's sandbox refused "+address+": it is not in sandbox.hosts of steer.yaml", http.StatusForbidden)
		return
	}
	if g.customs.watches(g.hosts, name, port) {
		if err := g.customs.Clear(r); err != nil {
			g.hold(w, address, err)
			return
		}
	}
	failed := func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, "steer's sandbox could not reach "+address+": "+err.Error(), http.StatusBadGateway)
	}
	// The user's own proxy, if any, is the next hop.
	scheme := cmp.Or(r.URL.Scheme, "https")
	upstream, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: scheme, Host: address}})
	if err != nil {
		failed(w, r, err)
		return
	}
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	if upstream == nil {
		dialer.Control = func(_, to string, _ syscall.RawConn) error { return g.mayLeadTo(name, to) }
	}
	if r.Method != http.MethodConnect {
		transport := &http.Transport{Proxy: http.ProxyURL(upstream), DialContext: dialer.DialContext, DisableKeepAlives: true, DisableCompression: true}
		(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: transport, ErrorHandler: failed, FlushInterval: -1}).ServeHTTP(w, r)
		return
	}
	outside, err := tunnel(g.open, dialer, upstream, address)
	if err != nil {
		failed(w, r, err)
		return
	}
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = outside.Close()
		return
	}
	defer inside.Close()
	_, _ = io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n") // if it fails, the relay ends at once
	g.relay(inside, buffered, outside)
}

// hold answers a request that customs refused.
func (g *gateway) hold(w http.ResponseWriter, address string, why error) {
	d := Denial{Kind: "release", Target: address, Message: "the sandbox sent nothing to " + address + ": " + why.Error()}
	if hint := fault.HintOf(why); hint != "" {
		d.Message += "; " + hint
	}
	g.mu.Lock()
	if len(g.held) < maxDenials && !slices.Contains(g.held, d) {
		g.held = append(g.held, d)
	}
	g.mu.Unlock()
	http.Error(w, d.Message, http.StatusForbidden)
}

// mayLeadTo keeps a listed name from being a way into this machine or its
// cloud's metadata and, if only a wildcard lists it, into the local network.
func (g *gateway) mayLeadTo(name, address string) error {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	ip := to.Addr().Unmap()
	listed := func(name string) bool {
		return slices.ContainsFunc(g.hosts, func(r hostRule) bool { return r.name == name })
	}
	if listed(ip.String()) || name == "localhost" && ip.IsLoopback() || ip.IsGlobalUnicast() && (!ip.IsPrivate() || listed(name)) {
		return nil
	}
	return fmt.Errorf("it leads to the local address %s, which sandbox.hosts does not list", ip)
}

// tunnel connects to address, through the proxy upstream unless that is nil.
func tunnel(ctx context.Context, dialer *net.Dialer, upstream *url.URL, address string) (net.Conn, error) {
	if upstream == nil {
		return dialer.DialContext(ctx, "tcp", address)
	}
	dial := dialer.DialContext
	if upstream.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), upstream.Scheme)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	var response *http.Response
	if err = request.Write(conn); err == nil {
		response, err = http.ReadResponse(bufio.NewReader(byteByByte{conn}), request)
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("your own proxy answered %s", response.Status)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// byteByByte keeps a buffer from reading on into the tunnel.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:1]) }
