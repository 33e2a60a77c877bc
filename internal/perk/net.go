package perk

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/perk/relay"
	"steersman/internal/sandbox"
	"steersman/internal/secret"
)

const maxDownload = 4 << 30

// fetch follows redirects only on the same host and never down to http, so
// that headers go nowhere else, and a confined run ends as an unconfined one does.
func fetch(request *http.Request) (*http.Response, error) {
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		last := via[len(via)-1]
		if len(via) > 10 || next.URL.Host != last.URL.Host || next.Method != last.Method || last.URL.Scheme == "https" && next.URL.Scheme != "https" {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the address may hold a token
	}
	return response, err
}

func httpGet(ctx context.Context, c *Call) error { return c.download(ctx, http.MethodGet) }

func httpPost(ctx context.Context, c *Call) error {
	if !json.Valid([]byte(c.Values["BODY"])) {
		return fault.Input("BODY is not JSON")
	}
	return c.download(ctx, http.MethodPost)
}

func (c *Call) download(ctx context.Context, method string) error {
	request, err := http.NewRequestWithContext(ctx, method, c.Values["URL"], strings.NewReader(c.Values["BODY"]))
	if err != nil {
		return err
	}
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/json")
	}
	if err := c.addHeaders(request.Header); err != nil {
		return err
	}
	response, err := fetch(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	c.Report["http_status"] = response.StatusCode
	err = c.Write(func(w io.Writer) (err error) {
		c.Report["bytes"], err = io.Copy(w, http.MaxBytesReader(nil, response.Body, maxDownload))
		return err
	})
	switch to, _ := response.Location(); {
	case err != nil || response.StatusCode < 300:
		return err
	case to != nil && response.StatusCode < 400 && method == http.MethodPost:
		c.Report["location"] = to.String() // the usual answer to a post that worked
		return nil
	case to != nil:
		return fault.Refuse("the server redirects to %s; name that address if you mean it", to)
	}
	return fault.Refuse("the server answered %s", response.Status)
}

func (c *Call) addHeaders(header http.Header) (err error) {
	lines := c.Values["HEADER"]
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(lines)), ":")
	if chip.SecretKey(name) || slices.Contains([]string{"authorization", "cookie"}, name) || len(secret.Scan(lines)) > 0 {
		return fault.Input("HEADER holds a secret; put that line in a private file, and name it in HEADER_FILE")
	}
	if c.Values["HEADER_FILE"] != "" {
		var private string
		private, err = c.text("HEADER_FILE")
		lines += "\n" + private
	}
	for line := range strings.Lines(lines) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		} else if strings.TrimSpace(line) != "" {
			return fault.Input("a header is written as `Name: value`")
		}
	}
	return err
}

func healthcheck(ctx context.Context, c *Call) error {
	seconds, _ := strconv.Atoi(c.Values["TIMEOUT"]) // the contract makes it a number
	if seconds < 1 || seconds > int(chip.StepTime.Seconds()) {
		return fault.Input("TIMEOUT must be from 1 to %.0f seconds", chip.StepTime.Seconds())
	}
	ctx, stop := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Values["URL"], nil)
	if err != nil {
		return err
	}
	start := time.Now()
	response, err := fetch(request)
	c.Report["latency_ms"] = float64(time.Since(start).Microseconds()) / 1000
	if err == nil {
		defer response.Body.Close()
		if c.Report["http_status"] = response.StatusCode; response.StatusCode >= 400 {
			err = fault.Refuse("the server answered %s", response.Status)
		}
	}
	c.Report["healthy"] = err == nil
	return c.Save(err)
}

func dns(ctx context.Context, c *Call) (err error) {
	found, given := os.LookupEnv(chip.AddressesVariable)
	addresses := strings.Fields(found)
	if !given {
		addresses, err = net.DefaultResolver.LookupHost(ctx, c.Values["HOST"])
	} else if len(addresses) == 0 {
		err = fault.Refuse("no address was found for the name")
	}
	c.Report["host"], c.Report["addresses"] = c.Values["HOST"], append([]string{}, addresses...)
	return c.Save(err)
}

// route returns where a tool that knows no proxy must connect in order to reach
// host. In the sandbox that is a port on loopback, open until ctx ends.
func (c *Call) route(ctx context.Context, host, port string) (string, string, error) {
	proxy, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if !sandbox.Inside() || err != nil || chip.Local(host) || strings.HasPrefix(host, "/") {
		return host, port, nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", "", err
	}
	go relay.Serve(ctx, listener, func() (net.Conn, error) {
		conn, err := net.Dial("tcp", proxy.Host)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", net.JoinHostPort(host, port))
		buffered := bufio.NewReader(conn)
		response, err := http.ReadResponse(buffered, &http.Request{Method: http.MethodConnect})
		if err == nil && response.StatusCode != http.StatusOK {
			_, _ = io.Copy(c.Stderr, response.Body) // it says why
			err = errors.New(response.Status)
		}
		if err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return tunnel{conn, buffered}, nil
	})
	return net.SplitHostPort(listener.Addr().String())
}

// tunnel reads on from where the proxy's answer ended.
type tunnel struct {
	net.Conn
	rest io.Reader
}

func (t tunnel) Read(p []byte) (int, error) { return t.rest.Read(p) }
