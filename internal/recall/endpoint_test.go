package recall_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"steersman/internal/home"
	"steersman/internal/memory"
	"steersman/internal/recall"
)

// embedder is a model to which "blorp" means "zebra".
type embedder struct {
	sync.Mutex
	statuses  []int // to answer with, before it works
	batches   []int
	texts     []string
	meanwhile func(texts []string)
}

func (e *embedder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.Lock()
	defer e.Unlock()
	var request struct{ Input []string }
	if json.NewDecoder(r.Body).Decode(&request) != nil || r.URL.Path != "/v1/embeddings" || r.Header.Get("Authorization") != "Bearer test-key" {
		e.statuses = []int{http.StatusBadRequest}
	}
	if len(e.statuses) > 0 {
		w.WriteHeader(e.statuses[0])
		e.statuses = e.statuses[1:]
		return
	}
	e.batches, e.texts = append(e.batches, len(request.Input)), append(e.texts, request.Input...)
	if e.meanwhile != nil {
		e.meanwhile(request.Input)
	}
	var data []any
	for i, text := range slices.Backward(request.Input) {
		vector := []float64{1, 0, 1, 1}
		if strings.Contains(text, "blorp") || strings.Contains(text, "zebra") {
			vector = []float64{0, 1, 1, -1}
		}
		data = append(data, map[string]any{"index": i, "embedding": vector})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
}

// withEndpoint starts an embedder, and returns how to have s use it under a model's name.
func (s *shelf) withEndpoint() (model *embedder, use func(name string)) {
	model = &embedder{}
	server := httptest.NewServer(model)
	s.t.Cleanup(server.Close)
	return model, func(name string) {
		s.write(filepath.Join(home.Config(), "key"), "test-key\n")
		s.write(filepath.Join(home.Config(), "recall.yaml"), fmt.Sprintf("embeddings: {url: %s/v1/, model: %s, key_file: key, batch: 2}", server.URL, name))
		var err error
		s.Settings, err = recall.LoadSettings()
		s.must(err)
	}
}

func TestAnEndpoint(t *testing.T) { checkEndpoint(newShelf(t)) }

func checkEndpoint(s *shelf) {
	t := s.t
	model, use := s.withEndpoint()
	sends := func(want ...int) {
		t.Helper()
		model.batches = nil
		if s.findsFirst("blorp", "2"); !slices.Equal(model.batches, want) {
			t.Errorf("the batches were %v, want %v", model.batches, want)
		}
	}
	for i, text := range []string{"a cache", "a queue", "a zebra", "a venue", "a seat"} {
		s.put(fmt.Sprint(i), text, memory.About{})
	}
	s.permit(memory.Permit{Subject: "finance lead", Given: true})
	s.put("private", "a salary", memory.About{Subject: "finance lead"})

	use("small")
	model.statuses = []int{http.StatusServiceUnavailable, http.StatusTooManyRequests}
	sends(1, 2, 2, 1)
	sends(1)
	s.put("5", "a refund", memory.About{})
	sends(1, 1)
	use("large")
	sends(1, 2, 2, 2)
	if slices.Contains(model.texts, "a salary") {
		t.Error("a text that the reader may not see was sent")
	}

	model.statuses = []int{http.StatusUnauthorized}
	answer := s.ask(recall.Request{Query: "zebra"})
	if !slices.Equal(answer.Degraded, []string{"query_embed"}) || !strings.Contains(answer.Notes[0], "401") || namesIn(answer.Items)[0] != "2" {
		t.Errorf("with the endpoint down: %+v", answer)
	}
}
