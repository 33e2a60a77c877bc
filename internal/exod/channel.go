package exod

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"steersman/internal/fault"
)

// TokenHeader carries a run's session token.
const TokenHeader = "X-Govd-Token"

const (
	// maxValues bounds the request that hands a run's values over.
	maxValues = 1 << 20
	// stall is how long a client may take over each piece of a run's outputs.
	stall = 30 * time.Second
)

// Gate says what the run with an id may do, to one who shows its token.
type Gate func(ctx context.Context, run, token string) (Job, error)

// Receipt is the reply to a run's values.
type Receipt struct {
	ValuesSHA string `json:"values_sha"`
}

// Complaint is the reply to a request that failed.
type Complaint struct {
	Error string `json:"error"`
	Tag   string `json:"tag,omitempty"`
	Next  string `json:"next,omitempty"`
}

// Channel is exod's own way in, on a listener apart from govd's:
//
//	PUT    /runs/ID/values    hand the Values over
//	GET    /runs/ID/steps/N   what a step printed
//	GET    /runs/ID/files     the run's files, as a tar stream
//	DELETE /runs/ID           release them
func (e *Exod) Channel(gate Gate) http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, serve func(http.ResponseWriter, *http.Request, Job) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var reply any
			status := http.StatusForbidden
			j, err := gate(r.Context(), r.PathValue("run"), r.Header.Get(TokenHeader))
			if err == nil {
				if reply, err = serve(w, r, j); fault.KindOf(err) == fault.Invalid {
					status = http.StatusBadRequest
				}
			}
			if _, large := errors.AsType[*http.MaxBytesError](err); large {
				status = http.StatusRequestEntityTooLarge
			} else if fault.KindOf(err) == fault.Broken {
				status = http.StatusInternalServerError
			}
			if err == nil && reply == nil {
				return
			}
			if w.Header().Set("Content-Type", "application/json"); err != nil {
				w.WriteHeader(status)
				reply = Complaint{err.Error(), Tag(err), fault.HintOf(err)}
			}
			_ = json.NewEncoder(w).Encode(reply) // the client has gone
		})
	}
	route("PUT /runs/{run}/values", func(w http.ResponseWriter, r *http.Request, j Job) (any, error) {
		var v Values
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxValues))
		if err == nil {
			err = json.Unmarshal(body, &v)
		}
		if err != nil {
			return nil, fault.Input(`the body must be {"salt": TEXT, "values": {KEY: TEXT}}, of at most 1 MiB: %w`, err)
		}
		digest, err := e.Hold(j, v)
		return Receipt{digest}, err
	})
	route("GET /runs/{run}/steps/{n}", func(_ http.ResponseWriter, r *http.Request, j Job) (any, error) {
		n, _ := strconv.Atoi(r.PathValue("n")) // no step is 0
		return e.Output(j.Run, n)
	})
	route("GET /runs/{run}/files", func(w http.ResponseWriter, _ *http.Request, j Job) (any, error) {
		out := &patient{w: w}
		w.Header().Set("Content-Type", "application/x-tar")
		err := e.Collect(j.Run, out)
		if err != nil && out.began {
			panic(http.ErrAbortHandler) // or the client would take a part for the whole
		}
		return nil, err
	})
	route("DELETE /runs/{run}", func(_ http.ResponseWriter, _ *http.Request, j Job) (any, error) {
		return struct{}{}, e.Release(j.Run)
	})
	return mux
}

// patient writes a reply of any length, to a client that keeps reading.
type patient struct {
	w     http.ResponseWriter
	began bool
}

func (p *patient) Write(data []byte) (int, error) {
	p.began = true
	if err := http.NewResponseController(p.w).SetWriteDeadline(time.Now().Add(stall)); err != nil {
		return 0, err
	}
	return p.w.Write(data)
}
