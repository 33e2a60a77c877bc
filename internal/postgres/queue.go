package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

const (
	// askQueue is apart from the default one, so that nobody waits behind a backlog of chores.
	askQueue = "asked"
	jobTime  = 15 * time.Minute
	// absence is how long a node may have no connection before it counts as gone.
	absence = 5 * time.Second
)

// The ways in which an asked job can stay without an answer.
var (
	ErrNotTaken   = errors.New("no node took the job")
	ErrWorkerGone = errors.New("the node that took the job is gone")
)

// Job is work for one tenant. It is stored, so Args holds no value and no secret.
type Job struct {
	Name   string          `json:"name"`
	Tenant string          `json:"tenant"` // "" stands for one such job for each tenant
	Args   json.RawMessage `json:"args,omitempty"`
}

// Kind implements river.JobArgs.
func (Job) Kind() string { return "steer" }

// Work is how one name of job is done.
type Work struct {
	// Do returns what Ask answers. A job that was added is tried again after an
	// error or its node's death, so it must be safe to repeat.
	Do func(ctx context.Context, l *Ledger, args json.RawMessage) (any, error)
	// Every, if set, is how often the job is queued, with no args, for each of
	// Tenants or else for all. It has no time limit, and may overlap the last.
	Every   time.Duration
	Tenants []string
}

// Later, as the error of Do, puts the job off and counts as no failure.
func Later(by time.Duration) error { return river.JobSnooze(by) }

// Queue is one node's part in the queue that all share.
type Queue struct {
	db     *DB
	pool   *pgxpool.Pool
	client *river.Client[pgx.Tx]
	works  map[string]Work
	log    *slog.Logger
	// Instance names this process for Gone.
	Instance string
}

// queueOf turns a home into a name that River takes.
func queueOf(home string) string {
	if home == "" {
		return ""
	}
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(home)))
}

func (db *DB) queuePool(ctx context.Context, home string) (*pgxpool.Pool, error) {
	config := db.pool.Config()
	config.AfterConnect, config.MaxConns = prepare("on"), 4
	config.ConnConfig.RuntimeParams["application_name"] += " " + home
	return pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
}

// StartQueue takes jobs until Stop: those for any node, and those for home,
// which names this node also after a restart.
func (db *DB) StartQueue(ctx context.Context, home string, slots int, works map[string]Work, log *slog.Logger) (*Queue, error) {
	home = queueOf(home)
	pool, err := db.queuePool(ctx, home)
	if err != nil {
		return nil, failed(err)
	}
	q := &Queue{db: db, pool: pool, works: works, log: log, Instance: db.instance}
	config := &river.Config{
		ID: db.instance, Schema: queueSchema, Logger: slog.New(warnings{log.Handler()}), Workers: river.NewWorkers(), FetchCooldown: 5 * time.Millisecond,
		JobTimeout: jobTime, RescueStuckJobsAfter: jobTime + time.Minute, CompletedJobRetentionPeriod: 10 * time.Minute,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 4}, askQueue: {MaxWorkers: slots}, home: {MaxWorkers: slots}},
	}
	river.AddWorker(config.Workers, &worker{q: q})
	for name, w := range works {
		if w.Every > 0 {
			each := func() (river.JobArgs, *river.InsertOpts) { return Job{Name: name}, w.oncePerPeriod() }
			config.PeriodicJobs = append(config.PeriodicJobs, river.NewPeriodicJob(river.PeriodicInterval(w.Every), each, &river.PeriodicJobOpts{RunOnStart: true}))
		}
	}
	if q.client, err = river.NewClient(riverpgxv5.New(pool), config); err == nil {
		err = q.client.Start(context.WithoutCancel(ctx))
	}
	if err != nil {
		pool.Close()
		return nil, failed(err)
	}
	return q, nil
}

// warnings keeps River's chatter out of a log.
type warnings struct{ slog.Handler }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

// Drain takes no more jobs that another node could take, and waits for those under way.
func (q *Queue) Drain(ctx context.Context) {
	var all sync.WaitGroup
	for _, name := range []string{askQueue, river.QueueDefault} {
		all.Go(func() { _ = q.client.Queues().Remove(ctx, name) }) // Stop cuts short what is left
	}
	all.Wait()
}

// Stop cuts short the jobs under way, and waits for them to say so.
func (q *Queue) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if q.client.StopAndCancel(ctx) == nil { // else the database is away, and another node rescues them
		q.pool.Close()
	}
}

// once drops a job while an equal one is unfinished.
func once() *river.InsertOpts {
	return &river.InsertOpts{MaxAttempts: 10, UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
		rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled,
	}}}
}

// oncePerPeriod is not once, or a job whose node died would hold up the next until it was rescued.
func (w Work) oncePerPeriod() *river.InsertOpts {
	return &river.InsertOpts{MaxAttempts: 1, UniqueOpts: river.UniqueOpts{ByArgs: true, ByPeriod: w.Every}}
}

// Add queues a job for any node, to start after a delay, unless an equal one is unfinished.
func (q *Queue) Add(ctx context.Context, j Job, delay time.Duration) error {
	opts := once()
	if delay > 0 {
		opts.ScheduledAt = time.Now().Add(delay)
	}
	_, err := q.client.Insert(ctx, j, opts)
	return failed(err)
}

type worker struct {
	river.WorkerDefaults[Job]
	q *Queue
}

func (w *worker) Work(ctx context.Context, job *river.Job[Job]) error { return w.q.work(ctx, job) }

func (w *worker) Timeout(job *river.Job[Job]) time.Duration {
	if w.q.works[job.Args.Name].Every > 0 {
		return -1
	}
	return jobTime
}

func (q *Queue) work(ctx context.Context, job *river.Job[Job]) (err error) {
	defer func() {
		if _, later := errors.AsType[*river.JobSnoozeError](err); err != nil && !later {
			q.db.Stats.JobsFailed.Add(1)
			q.log.Error("a job failed", "job", job.Args.Name, "tenant", job.Args.Tenant, "error", err)
		} else if err == nil {
			q.db.Stats.JobsDone.Add(1)
		}
	}()
	w, known := q.works[job.Args.Name]
	if !known { // a newer node may know it
		return fmt.Errorf("this node knows no job named %q", job.Args.Name)
	}
	if job.Args.Tenant == "" {
		return q.fanOut(ctx, job.Args, w)
	}
	l, err := q.db.Tenant(ctx, job.Args.Tenant)
	if err != nil {
		return err
	}
	answer, err := w.Do(ctx, l, job.Args.Args)
	if err != nil || answer == nil {
		return err
	}
	if err := river.RecordOutput(ctx, answer); err != nil {
		return err
	}
	// Someone waits for it, and River would finish it with its next batch.
	ctx = context.WithoutCancel(ctx)
	return pgx.BeginFunc(ctx, q.pool, func(tx pgx.Tx) error {
		_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
		return err
	})
}

func (q *Queue) fanOut(ctx context.Context, j Job, w Work) error {
	tenants, err := q.db.Tenants(ctx)
	if w.Tenants != nil {
		tenants = slices.DeleteFunc(tenants, func(name string) bool { return !slices.Contains(w.Tenants, name) })
	}
	if err != nil || len(tenants) == 0 {
		return err
	}
	var jobs []river.InsertManyParams
	for _, j.Tenant = range tenants {
		jobs = append(jobs, river.InsertManyParams{Args: j, InsertOpts: w.oncePerPeriod()})
	}
	_, err = q.client.InsertMany(ctx, jobs)
	return err
}

// alive reports whether a node, named by its Instance or its home, is connected to the database.
func (q *Queue) alive(ctx context.Context, node string) (alive bool, err error) {
	err = q.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_stat_activity
		WHERE datname = current_database() AND $1 = ANY (string_to_array(application_name, ' ')))`, node).Scan(&alive)
	return alive, failed(err)
}

// Gone reports whether an Instance stays unconnected for longer than it takes to reconnect.
func (q *Queue) Gone(ctx context.Context, node string) (bool, error) {
	for began := time.Now(); time.Since(began) < absence; time.Sleep(absence / 10) {
		if alive, err := q.alive(ctx, node); alive || err != nil {
			return false, err
		}
	}
	return true, nil
}

// Ask has a job done at most once, by the node at home or, if that is "", by
// any, and decodes its answer. It waits out a database that is away for a while.
func (q *Queue) Ask(ctx context.Context, j Job, home string, answer any) error {
	home = queueOf(home)
	asked, err := q.client.Insert(ctx, j, &river.InsertOpts{Queue: cmp.Or(home, askQueue), MaxAttempts: 1})
	if err != nil {
		return failed(err)
	}
	began := time.Now()
	for heard, seen := began, began; ctx.Err() == nil; {
		time.Sleep(min(2*time.Millisecond+time.Since(began)/8, 500*time.Millisecond))
		job, err := q.client.JobGet(ctx, asked.Job.ID)
		if err == nil && job.State == rivertype.JobStateCompleted {
			return json.Unmarshal(job.Output(), answer)
		} else if err == nil && job.FinalizedAt != nil {
			return fmt.Errorf("job %d was %s: %v", job.ID, job.State, job.Errors)
		}
		worker, alive := home, true
		if err == nil && len(job.AttemptedBy) > 0 {
			worker = job.AttemptedBy[0]
		}
		if err == nil && worker != "" && time.Since(seen) > time.Second {
			if alive, err = q.alive(ctx, worker); alive {
				seen = time.Now()
			}
		}
		switch {
		case err != nil && time.Since(heard) > time.Minute:
			return failed(err)
		case err != nil:
			seen = time.Now()
		case alive || time.Since(seen) < absence:
			heard = time.Now()
		case len(job.AttemptedBy) > 0:
			return ErrWorkerGone
		default:
			if _, err := q.client.JobDelete(ctx, job.ID); err == nil { // else it has just been taken
				return ErrNotTaken
			}
		}
	}
	withdraw, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = q.client.JobDelete(withdraw, asked.Job.ID) // one that has begun goes on
	return ctx.Err()
}

// Waiting counts the jobs that are due and that no node has taken.
func (q *Queue) Waiting(ctx context.Context) (n int64, err error) {
	err = q.pool.QueryRow(ctx, "SELECT count(*) FROM steer_queue.river_job WHERE state = 'available'").Scan(&n)
	return n, failed(err)
}
