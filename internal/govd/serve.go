// Package govd is a node's way in over the network: claims, the oversight
// socket and the monitor on one port, the fleet plane on a second, and exod's
// channel on a third. It parses and renders; package govern decides.
package govd

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"steersman/internal/cluster"
	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/govern"
)

// The usual ports. A node on another port lets the system pick the other two.
const (
	Port      = "5773"
	exodPort  = "7773"
	fleetPort = "8773"
)

// Limits on what a caller may send, and how slowly.
const (
	maxBody    = 1 << 20 // of a request or a frame
	maxHeader  = 16 << 10
	maxHello   = 4 << 10 // of a frame, until a hello has passed
	maxConns   = 1024    // for each port
	maxSockets = 512
	maxStreams = 32

	sendTime  = 5 * time.Second // to send a request, or a good hello
	replyTime = 30 * time.Second
	idleTime  = time.Minute
	// quietTime is how long a socket may be silent: a cooperative step may take ten minutes.
	quietTime = 11 * time.Minute
)

// Config says where a node listens.
type Config struct {
	Listen, FleetListen, ExodListen string
	// Advertise and ExodAdvertise are the addresses that callers use, if a proxy stands between.
	Advertise, ExodAdvertise string
	CertFile, KeyFile        string
	MonitorToken             string
	Log                      io.Writer
	LogFormat                string // text or json
	// Drain is how long runs under way may go on once the node is told to stop.
	Drain time.Duration
	// Cluster, if set, has the tenants, and the node that is served is only their model.
	Cluster *cluster.Cluster
	// Console, if set, puts its pages beside govd's routes.
	Console func(next http.Handler) http.Handler
}

// Addresses is where a node has come up.
type Addresses struct {
	URL       string      `json:"url"`
	FleetURL  string      `json:"fleet_url"`
	ExodURL   string      `json:"exod_url"`
	Mode      string      `json:"mode"`
	ExecMode  govern.Mode `json:"exec_mode"`
	ExodKeyID string      `json:"exod_keyid"`
}

type server struct {
	Config
	model   *govern.Node // for what is the same in every tenant
	fleet   *fleet.Fleet
	only    *tenant  // of a node on files
	tenants sync.Map // of name to *tenant, in a team
	log     *slog.Logger
	life    context.Context

	scheme, exodPort string
	loopback         bool
	advertised       []string // hosts
	health           fleet.Health

	chipSHA          atomic.Pointer[stamped]
	remote           atomic.Bool // once true, always
	draining         atomic.Bool
	counts           counts
	sockets, streams atomic.Int32
	steps            sync.WaitGroup
}

// stopping is what a caller is told while the node drains.
const stopping = "this node is stopping; try another"

func (c Config) logger() *slog.Logger {
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(c.Log, nil))
	}
	return slog.New(slog.NewTextHandler(c.Log, nil))
}

// Serve runs a node until ctx ends. It calls ready once it is listening.
func Serve(ctx context.Context, f *fleet.Fleet, c Config, ready func(Addresses) error) (err error) {
	if c.LogFormat != "text" && c.LogFormat != "json" {
		return fault.Input("--log-format is text or json, and not %.40q", c.LogFormat)
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	s := &server{Config: c, model: f.Node, fleet: f, log: c.logger(), life: life}
	if c.Cluster == nil {
		s.only = newTenant(f)
	}
	listeners, err := s.listen(ctx)
	for _, l := range listeners {
		defer l.Close()
	}
	if err != nil {
		return err
	}
	at, err := s.introduce(ctx, listeners)
	if err != nil {
		return err
	}
	sweep, finish, err := s.begin(at)
	if err != nil {
		return err
	}
	routes := http.Handler(s.routes())
	if c.Console != nil {
		routes = c.Console(routes)
	}
	failed := make(chan error, len(listeners))
	var servers []*http.Server
	for i, handler := range []http.Handler{routes, s.fleetRoutes(), s.exodRoutes()} {
		h := &http.Server{
			Handler: s.guard(handler), ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn), ConnState: limitConns(),
			MaxHeaderBytes: maxHeader - 4096, // net/http allows that much more
			ReadTimeout:    sendTime, WriteTimeout: replyTime, IdleTimeout: idleTime,
		}
		servers = append(servers, h)
		go func() { failed <- h.Serve(listeners[i]) }()
	}
	err = ready(at)
	for hourly := time.Tick(time.Hour); err == nil && ctx.Err() == nil; {
		sweep()
		select {
		case <-hourly:
		case err = <-failed:
		case <-ctx.Done():
		}
	}
	s.drain()
	stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTime)
	defer cancel()
	for _, h := range servers {
		if h.Shutdown(grace) != nil {
			_ = h.Close()
		}
	}
	s.steps.Wait() // each records how it was cut short
	finish()
	return err
}

// begin starts what works beside the ports: a team's queue, or a lone node's children.
func (s *server) begin(at Addresses) (sweep, finish func(), err error) {
	if s.Cluster == nil {
		finish, err = s.fleet.Raise(s.life, s.Log)
		return s.model.Exod.Sweep, finish, err
	}
	if err := s.Cluster.Start(s.life, at.ExodURL, s.log); err != nil {
		return nil, nil, err
	}
	s.log.Info("serving", "url", at.URL, "exod", at.ExodURL, "instance", s.Cluster.Queue.Instance)
	return s.Cluster.Sweep, s.Cluster.Queue.Stop, nil
}

// drain turns new claims away, and lets the runs under way end.
func (s *server) drain() {
	if s.draining.Store(true); s.Drain <= 0 {
		return
	}
	s.log.Info("stopping", "sockets", s.sockets.Load(), "within", s.Drain.String())
	ctx, cancel := context.WithTimeout(s.life, s.Drain)
	defer cancel()
	if s.Cluster != nil {
		s.Cluster.Queue.Drain(ctx)
	}
	for ctx.Err() == nil && (s.sockets.Load() > 0 || s.Cluster != nil && s.Cluster.Busy()) {
		time.Sleep(20 * time.Millisecond)
	}
}

// broken logs an error of the node's own, and returns what a caller may be told.
func (s *server) broken(err error) string {
	if !errors.Is(err, context.Canceled) {
		s.counts.errors.Add(1)
		s.log.Error("a request failed", "error", err)
	}
	return "the node could not read or write its records; its log says why"
}
