package recall

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"steersman/internal/home"
	"steersman/internal/recall/words"
	"steersman/internal/secret"
	"steersman/internal/text"
)

// Endpoint is a server with OpenAI's embeddings API.
type Endpoint struct {
	URL        string `yaml:"url"` // up to and with /v1
	Model      string `yaml:"model"`
	KeyFile    string `yaml:"key_file"`
	Dimensions int    `yaml:"dimensions"`
	Batch      int    `yaml:"batch"`

	key string
}

// ErrEndpoint means that an endpoint gave no vectors.
var ErrEndpoint = errors.New("the embeddings endpoint failed")

const (
	usualBatch, maxBatch = 64, 2048
	maxEmbedded          = 4000 // bytes of one text
	maxDimensions        = 8192
	requestTime          = 60 * time.Second
	queryTime            = 10 * time.Second // with its retries
)

var retryWaits = []time.Duration{100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2 * time.Second}

func (e *Endpoint) prepare() error {
	u, err := url.Parse(strings.TrimSpace(e.URL))
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("url must start with http:// or https://")
	case u.User != nil:
		return errors.New("url may not hold a password; use key_file")
	case e.Model == "":
		return errors.New("model is missing")
	case e.Batch < 0 || e.Batch > maxBatch || e.Dimensions < 0 || e.Dimensions > maxDimensions:
		return fmt.Errorf("batch can be 1 to %d, and dimensions 1 to %d", maxBatch, maxDimensions)
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/embeddings") + "/embeddings"
	if e.URL = u.String(); e.Batch == 0 {
		e.Batch = usualBatch
	}
	if e.KeyFile == "" {
		return nil
	}
	if address, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && u.Hostname() != "localhost" && !address.IsLoopback() {
		return errors.New("a key is sent only over https, or to this machine")
	}
	if !filepath.IsAbs(e.KeyFile) {
		e.KeyFile = filepath.Join(home.Config(), e.KeyFile)
	}
	key, err := os.ReadFile(e.KeyFile)
	e.key = strings.TrimSpace(strings.TrimPrefix(string(key), "\ufeff"))
	return err
}

// Space names the vectors of e: those of two spaces cannot be compared.
func (e *Endpoint) Space() string {
	return strconv.FormatUint(hash(fmt.Sprintf("%q %q %d", e.URL, e.Model, e.Dimensions)), 16)
}

// embedded is as much of a record as an endpoint is sent.
func (r *Record) embedded() string { return strings.TrimSpace(text.Clip(r.prose(), maxEmbedded)) }

// Vectors returns a packed vector for each text, from one request that is tried
// again while the fault may pass. Its error wraps ErrEndpoint.
func (e *Endpoint) Vectors(ctx context.Context, texts []string) ([][]byte, error) {
	input := make([]string, len(texts))
	for i, text := range texts {
		input[i] = secret.Redact(text)
	}
	body, _ := json.Marshal(struct { // of strings and a number
		Model      string   `json:"model"`
		Input      []string `json:"input"`
		Dimensions int      `json:"dimensions,omitempty"`
	}{e.Model, input, e.Dimensions})
	for try := 0; ; try++ {
		vectors, wait, err := e.post(ctx, body, len(texts))
		if err == nil {
			return vectors, nil
		}
		if wait >= 0 && try < len(retryWaits) {
			select {
			case <-time.After(max(wait, retryWaits[try])):
				continue
			case <-ctx.Done():
			}
		}
		return nil, fmt.Errorf("%w: %w", ErrEndpoint, err)
	}
}

// post makes one request. With an error it says how long to wait before another; below 0, not to try.
func (e *Endpoint) post(ctx context.Context, body []byte, n int) (vectors [][]byte, wait time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return nil, -1, err
	}
	if request.Header.Set("Content-Type", "application/json"); e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	}
	// Text goes to the address in the settings, and to no other.
	client := http.Client{Timeout: requestTime, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, 0, failed.Err // the address may hold a token
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // else the usual wait
		if wait = -1; status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
			wait = time.Duration(min(max(seconds, 0), 20)) * time.Second
		}
		return nil, wait, fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	}
	vectors, err = parseVectors(io.LimitReader(response.Body, int64(n+1)*maxDimensions*40), n)
	return vectors, -1, err
}

func parseVectors(r io.Reader, n int) ([][]byte, error) {
	var answer struct {
		Data []struct {
			Index     *int
			Embedding []float64
		}
	}
	if err := json.NewDecoder(r).Decode(&answer); err != nil {
		return nil, fmt.Errorf("its answer is not a list of embeddings: %w", err)
	}
	if len(answer.Data) != n {
		return nil, fmt.Errorf("it gave %d vectors for %d texts", len(answer.Data), n)
	}
	vectors := make([][]byte, n)
	for i, item := range answer.Data {
		if item.Index != nil {
			i = *item.Index
		}
		size := len(item.Embedding)
		if i < 0 || i >= n || vectors[i] != nil || size == 0 || size > maxDimensions || size != len(answer.Data[0].Embedding) {
			return nil, errors.New("its vectors are not one for each text, all of one size")
		}
		vectors[i] = words.Pack(item.Embedding)
	}
	return vectors, nil
}
