package mcp

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"steersman/internal/text"
)

// pace says how a tool is waited for.
type pace int

const (
	// quick tools are simply waited for.
	quick pace = iota
	// slow tools run the project's checks. The same call joins one that is under way.
	slow
	// slowAndRepeatable tools also cost nothing to run again on unchanged files.
	// So after a join they do, and answer for the files as they are now.
	slowAndRepeatable
)

const (
	// heartbeat is how often a client that asked for progress hears something.
	heartbeat = 10 * time.Second
	// heldFor is how long an answer that nobody was waiting for can be collected.
	heldFor = 5 * time.Minute
)

// patience returns how long a client can be kept waiting. Many give up after a
// minute, whatever progress they see. By default these two wait far longer: Gemini CLI, ten minutes.
func patience(client *sdk.Implementation) time.Duration {
	if client != nil && (client.Name == "claude-code" || client.Name == "gemini-cli-mcp-client") {
		return 9 * time.Minute
	}
	return 50 * time.Second
}

// job is a call on its way. It collects the operation's remarks.
type job struct {
	began  time.Time
	done   chan struct{} // closed once answer is set
	answer answer

	mu      sync.Mutex
	remarks []byte
	news    chan struct{} // closed, and replaced, at each remark
}

func (j *job) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.remarks = append(j.remarks, p...)
	close(j.news)
	j.news = make(chan struct{})
	return len(p), nil
}

// latest returns the last remark, and a channel that closes at the next.
func (j *job) latest() (string, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	said := strings.TrimSpace(string(j.remarks))
	return text.Line(said[strings.LastIndexByte(said, '\n')+1:]), j.news
}

func (s *server) begin(run func(*call) error, then func(*job)) *job {
	j := &job{began: time.Now(), done: make(chan struct{}), news: make(chan struct{})}
	s.running.Go(func() {
		j.answer = s.perform(run, j)
		close(j.done)
		then(j)
	})
	return j
}

// join returns the slow job under key, which it begins if there is none.
func (s *server) join(key string, run func(*call) error) (j *job, earlier bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j, earlier = s.slow[key]; !earlier {
		j = s.begin(run, func(j *job) { time.AfterFunc(heldFor, func() { s.forget(key, j) }) })
		s.slow[key] = j
	}
	return j, earlier
}

func (s *server) forget(key string, j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slow[key] == j {
		delete(s.slow, key)
	}
}

// answer makes a call, or joins it. If ctx ends first, the call goes on.
func (s *server) answer(ctx context.Context, request *sdk.CallToolRequest, t tool, key string, run func(*call) error) (answer, error) {
	if t.pace == quick {
		j := s.begin(run, func(*job) {})
		<-j.done
		if len(j.remarks) > 0 { // of a quick operation, these are warnings
			j.answer.text = bounded(j.answer.text + "\nnote: " + text.Escape(strings.TrimSpace(string(j.remarks))))
		}
		return j.answer, nil
	}
	patient, stop := context.WithTimeout(ctx, patience(request.ClientInfo()))
	defer stop()
	report := reporter(patient, request)
	for {
		j, earlier := s.join(key, run)
		if !j.follow(patient, report) {
			said, _ := j.latest()
			return answer{text: fmt.Sprintf("No result yet: still running after %s (%s).\nnext: call %s again with the same arguments, to wait for this same run",
				j.age(), said, t.name)}, ctx.Err()
		}
		s.forget(key, j)
		a := j.answer
		switch {
		case !earlier:
			return a, nil
		case t.pace == slow || a.fleeting:
			a.text += fmt.Sprintf("\nnote: this is for the files as they were at your earlier call, %s ago; if you have edited since, call %s again", j.age(), t.name)
			return a, nil
		}
	}
}

func (j *job) age() time.Duration { return time.Since(j.began).Round(time.Second) }

// follow reports the job's progress, and says whether it ended before ctx did.
func (j *job) follow(ctx context.Context, report func(string)) bool {
	for {
		said, news := j.latest()
		if said != "" {
			report(said)
		}
		select {
		case <-j.done:
			return ctx.Err() == nil // otherwise the answer would reach nobody
		case <-ctx.Done():
			return false
		case <-news:
		case <-time.After(heartbeat):
		}
	}
}

// reporter returns a function that tells the client of progress, if it asked.
func reporter(ctx context.Context, request *sdk.CallToolRequest) func(string) {
	token, count := request.Params.GetProgressToken(), 0.0
	return func(message string) {
		if count++; token != nil {
			// A client that has gone is noticed through ctx.
			_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: message})
		}
	}
}
