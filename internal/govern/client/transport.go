package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"steersman/internal/fault"
)

// HTTP returns a client that follows no redirect, and trusts the certificates
// in the file ca, if that is named, as well as the system's.
func HTTP(ca string) (*http.Client, error) {
	if ca == "" {
		return Trusting(nil)
	}
	pem, err := os.ReadFile(ca)
	if err != nil {
		return nil, fault.Input("--ca: %w", err)
	}
	return Trusting(append(pem, '\n'))
}

// Trusting is HTTP with the certificates themselves.
func Trusting(pem []byte) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = patience
	if len(pem) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fault.Input("--ca: that file holds no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, nil
}

// Loopback reports whether host names this machine, and no other can answer for it.
func Loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// ParseURL reads the address of a node.
func ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, fault.Input("%.200q is not the address of a node, such as http://127.0.0.1:5773", address)
	}
	return u, nil
}

// private refuses an address to which secrets would travel in the clear.
func private(address string) (string, error) {
	u, err := ParseURL(address)
	if err != nil {
		return "", err
	}
	if u.Scheme == "http" && !Loopback(u.Hostname()) {
		return "", fault.Refuse("tokens and values would travel to %s in the clear", u.Host).Next("use https://, or a tunnel that ends on loopback")
	}
	return u.String(), nil
}

func unreachable(err error) error {
	if cause, ok := errors.AsType[*url.Error](err); ok {
		err = cause.Err
	}
	next := "check --url, and that `steer serve` runs there"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		next = "check --url; if the node's certificate is a private one, add --ca FILE"
	}
	return fault.Break("the node cannot be reached: %w", err).Next("%s", next)
}
