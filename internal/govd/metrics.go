package govd

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"steersman/internal/govern"
	"steersman/internal/ledger"
)

// claimBuckets are the upper bounds of the histogram of claims, in seconds.
var claimBuckets = [...]float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5}

// The label values that are counted.
var (
	decisions  = [...]govern.Decision{govern.Allow, govern.PushBack, govern.Reject}
	stepStates = [...]string{"ok", "error", "refused", govern.Unknown, govern.Granted}
)

// counts is what this process has seen since it started, over all tenants.
type counts struct {
	claims                        [len(decisions)]atomic.Int64
	claimTimes                    [len(claimBuckets) + 1]atomic.Int64
	claimNanos                    atomic.Int64
	steps                         [len(stepStates)]atomic.Int64
	unauthorized, limited, errors atomic.Int64
}

func (c *counts) claimed(d govern.Decision, took time.Duration) {
	bucket, _ := slices.BinarySearch(claimBuckets[:], took.Seconds())
	c.claims[slices.Index(decisions[:], d)].Add(1)
	c.claimTimes[bucket].Add(1)
	c.claimNanos.Add(int64(took))
}

func (c *counts) stepped(answer govern.Message) {
	state := cmp.Or(answer.Status, map[string]string{"grant": govern.Granted, "refuse": "refused"}[answer.Type])
	if i := slices.Index(stepStates[:], state); i >= 0 {
		c.steps[i].Add(1)
	}
}

// exposition is a page in Prometheus's text format, version 0.0.4.
type exposition struct{ strings.Builder }

func (e *exposition) family(name, kind, help string) {
	fmt.Fprintf(e, "# HELP steer_%s %s\n# TYPE steer_%[1]s %[3]s\n", name, help, kind)
}

func (e *exposition) sample(name string, value any) { fmt.Fprintf(e, "steer_%s %v\n", name, value) }

func (e *exposition) single(name, help string, value any) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	e.family(name, kind, help)
	e.sample(name, value)
}

func seconds(nanos *atomic.Int64) float64 { return time.Duration(nanos.Load()).Seconds() }

// metrics counts all tenants together, so it is for the operator alone.
func (s *server) metrics(w http.ResponseWriter, r *http.Request) {
	if !s.monitors(w, monitorToken(r)) {
		return
	}
	e, c := new(exposition), &s.counts
	e.family("claims_total", "counter", "Claims that were decided and recorded.")
	for i, d := range decisions {
		e.sample(fmt.Sprintf("claims_total{decision=%q}", d), c.claims[i].Load())
	}
	e.family("claim_duration_seconds", "histogram", "Time to decide a claim and make it durable.")
	var total int64
	for i := range c.claimTimes {
		bound := "+Inf"
		if total += c.claimTimes[i].Load(); i < len(claimBuckets) {
			bound = fmt.Sprint(claimBuckets[i])
		}
		e.sample(fmt.Sprintf("claim_duration_seconds_bucket{le=%q}", bound), total)
	}
	e.sample("claim_duration_seconds_sum", seconds(&c.claimNanos))
	e.sample("claim_duration_seconds_count", total)
	e.family("steps_total", "counter", "Answers to the step requests on this node's sockets.")
	for i, state := range stepStates {
		e.sample(fmt.Sprintf("steps_total{status=%q}", state), c.steps[i].Load())
	}
	e.single("unauthorized_total", "Requests with a missing, unknown or ended token.", c.unauthorized.Load())
	e.single("rate_limited_total", "Requests past their principal's rate.", c.limited.Load())
	e.single("errors_total", "Requests that failed by the node's own fault.", c.errors.Load())
	e.single("sockets", "Open oversight sockets.", s.sockets.Load())
	e.single("goroutines", "Goroutines.", runtime.NumGoroutine())
	ready := 1
	if s.unready(r.Context()) != "" {
		ready = 0
	}
	e.single("ready", "Whether /ready answers 200.", ready)
	if s.Cluster != nil {
		stats := &s.Cluster.DB.Stats
		e.single("db_commits_total", "Batches of appends that were committed.", stats.Commits.Load())
		e.single("db_commit_seconds_total", "Time that they took.", seconds(&stats.CommitNanos))
		e.single("db_commit_failures_total", "Batches that failed.", stats.FailedCommits.Load())
		e.single("db_rows_total", "Rows that were appended.", stats.Rows.Load())
		e.single("jobs_done_total", "Jobs that this node finished.", stats.JobsDone.Load())
		e.single("jobs_failed_total", "Attempts at a job that failed here.", stats.JobsFailed.Load())
		ctx, cancel := context.WithTimeout(r.Context(), probeTime)
		defer cancel()
		if waiting, err := s.Cluster.Queue.Waiting(ctx); err == nil {
			e.single("jobs_waiting", "Jobs that are due and that no node has taken.", waiting)
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	fmt.Fprint(w, e)
}

// probeTime is how long the records may take to answer a probe.
const probeTime = 2 * time.Second

// unready says why the node should get no new callers, or returns "".
func (s *server) unready(ctx context.Context) string {
	if s.draining.Load() {
		return stopping
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	var err error
	if s.Cluster != nil {
		err = s.Cluster.DB.Ping(ctx)
	} else {
		_, err = s.only.node.Ledger.Head(ctx, ledger.Latest)
	}
	if err != nil {
		return s.broken(err)
	}
	return ""
}

func (s *server) ready(w http.ResponseWriter, r *http.Request) {
	if why := s.unready(r.Context()); why != "" {
		complain(w, http.StatusServiceUnavailable, why)
	} else {
		reply(w, http.StatusOK, object{"status": "ready"})
	}
}
