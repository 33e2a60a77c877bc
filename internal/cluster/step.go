package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"steersman/internal/govern"
	"steersman/internal/postgres"
)

const (
	stepJob  = "step"
	watchJob = "step.watch"

	watchEvery = 2 * time.Second
	// longestStep is more than any step may take, with the wait for its result to be stored.
	longestStep = 15 * time.Minute
)

// request is a step_request on its way to another node. It has no room for a value.
type request struct {
	Run   string         `json:"run"`
	Frame govern.Message `json:"frame"`
}

// Step answers a step_request as govern.Node.Step does, on whichever node can.
func (c *Cluster) Step(ctx context.Context, n *govern.Node, id string, m govern.Message) (answer govern.Message, err error) {
	r, err := govern.ReadRun(ctx, n.Ledger, id)
	if err != nil {
		return answer, err
	}
	number, sound := r.Number(m)
	home := r.Home()
	switch held := n.Exod.Holds(id) || m.Values != nil; {
	case !sound, r.State(number) != "pending", r.Mode == govern.Cooperative && !r.Destructive, home == c.home, held && !r.Begun():
		return c.stepHere(ctx, n, id, m)
	case m.Values != nil:
		return govern.Message{Type: "refuse", Step: m.Step, Reason: "var_values_refused: the run has begun on another node, and values do not travel between nodes"}, nil
	}
	args, err := json.Marshal(request{id, govern.Message{Step: m.Step, PlanSHA: m.PlanSHA, Attestation: m.Attestation, TokenProof: m.TokenProof}})
	if err != nil {
		return answer, err
	}
	err = c.Queue.Ask(ctx, postgres.Job{Name: stepJob, Tenant: n.Tenant, Args: args}, home, &answer)
	if !errors.Is(err, postgres.ErrNotTaken) && !errors.Is(err, postgres.ErrWorkerGone) {
		return answer, err
	}
	state, err := govern.Abandon(ctx, n.Ledger, id, number)
	switch state {
	case "pending":
		return govern.Message{Type: "refuse", Step: m.Step, Reason: "exod:gone: the node that has the run's values and files is gone, and the step did not start"}, err
	case govern.Unknown:
		return govern.Message{Type: "executed", Step: m.Step, Status: state}, err
	}
	return govern.Message{Type: "refuse", Step: m.Step, Reason: "exod:gone: the step ended as " + state + ", and its output went with its node"}, err
}

func (c *Cluster) stepHere(ctx context.Context, n *govern.Node, id string, m govern.Message) (govern.Message, error) {
	defer c.pace.begin()()
	answer, err := n.Step(ctx, id, m)
	if answer.Type == "executed" {
		answer.Exod = c.home
	}
	return answer, err
}

func (c *Cluster) takeStep(ctx context.Context, n *govern.Node, q request) (any, error) {
	return c.stepHere(ctx, n, q.Run, q.Frame)
}

// watched is a step that a process is about to grant.
type watched struct {
	Run      string    `json:"run"`
	Step     int       `json:"step"`
	Instance string    `json:"instance"`
	Since    time.Time `json:"since"`
}

func (c *Cluster) addWatch(ctx context.Context, tenant, run string, step int) error {
	args, err := json.Marshal(watched{run, step, c.Queue.Instance, time.Now()})
	if err != nil {
		return err
	}
	return c.Queue.Add(ctx, postgres.Job{Name: watchJob, Tenant: tenant, Args: args}, watchEvery)
}

// watch comes back to a step until it has a result, or its process is gone.
func (c *Cluster) watch(ctx context.Context, n *govern.Node, w watched) (any, error) {
	r, err := govern.ReadRun(ctx, n.Ledger, w.Run)
	if err != nil {
		return nil, err
	}
	switch state := r.State(w.Step); {
	case state == "pending" && time.Since(w.Since) < time.Minute: // the grant may be on its way
		return nil, postgres.Later(watchEvery)
	case state != govern.Granted || r.GrantedBy(strconv.Itoa(w.Step)) != w.Instance:
		return nil, nil
	}
	gone, err := c.Queue.Gone(ctx, w.Instance)
	if err != nil {
		return nil, err
	} else if !gone && time.Since(w.Since) < longestStep {
		return nil, postgres.Later(watchEvery)
	}
	_, err = govern.Abandon(ctx, n.Ledger, w.Run, w.Step)
	return nil, err
}

// pace knows whether this node's exod is in use.
type pace struct {
	running atomic.Int32
	ended   atomic.Int64 // the last step, in Unix nanoseconds
}

func (p *pace) begin() (end func()) {
	p.running.Add(1)
	return func() {
		p.ended.Store(time.Now().UnixNano())
		p.running.Add(-1)
	}
}

// Busy reports whether a step runs here, or ended so lately that its caller is
// still to collect its output or ask for the next.
func (c *Cluster) Busy() bool {
	return c.pace.running.Load() > 0 || time.Since(time.Unix(0, c.pace.ended.Load())) < time.Second
}
