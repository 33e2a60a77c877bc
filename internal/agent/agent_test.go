package agent

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"steersman/internal/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOneAgentsRefreshReachesTheUserAndTheOthers(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("XDG_STATE_HOME", "")
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	const name = ".claude/.credentials.json"
	put := func(home, token string) {
		must(t, os.MkdirAll(filepath.Join(home, ".claude"), 0o700))
		must(t, os.WriteFile(filepath.Join(home, name), []byte(`{"claudeAiOauth": {"refreshToken": `+token+`, "expiresAt": 1798909200000}}`), 0o600))
	}
	var logins []login
	for _, agent := range []string{"a", "b"} {
		must(t, os.Mkdir(filepath.Join(dir, agent), 0o700))
		logins = append(logins, login{clientNamed("claude"), filepath.Join(dir, agent), filepath.Join(dir, agent+".login")})
	}
	settles := func(token string, homes ...string) {
		t.Helper()
		for _, l := range slices.Concat(logins, logins) {
			must(t, l.sync())
		}
		for _, home := range homes {
			if data, _ := os.ReadFile(filepath.Join(home, name)); !strings.Contains(string(data), token) || !strings.Contains(string(data), "1798909200000") {
				t.Fatalf("%s holds %s, want %s", home, data, token)
			}
		}
	}
	a, b := logins[0].home, logins[1].home
	put(dir, `"first"`)
	settles("first", a, b)
	put(b, `"second"`)
	settles("second", dir, a)
	put(dir, `"third"`)
	put(a, `"late"`)
	settles("third", dir, a, b)
	for _, junk := range []string{`""`, `null`, `7`, `{"run": "x"}`, `"cut`} {
		put(a, junk)
		settles("third", dir, b)
	}
	put(filepath.Join(dir, "other"), `"anothers"`)
	must(t, os.RemoveAll(filepath.Join(a, ".claude")))
	must(t, os.Symlink(filepath.Join(dir, "other", ".claude"), filepath.Join(a, ".claude")))
	settles("third", dir, b)
}

func TestSettingsNameTheModelsHostAndKey(t *testing.T) {
	r := &run{}
	r.followSettings("# base_url = 'https://old.example'\r\nbase_url = \"https://models.example/v1\"\r\nenv_key = 'MY_KEY'\r\n")
	r.followSettings(`{"env":{"ANTHROPIC_BASE_URL":"http://localhost:4000","OTHER_URL":"https://other.example"}}`)
	if g := r.box.Grants; !slices.Equal(slices.Concat(g.Hosts, g.Services, g.Env), []string{"models.example:443", "4000", "MY_KEY"}) {
		t.Errorf("granted %+v", g)
	}
}

func TestOnlyTheClientsOwnFailureIsAnOutage(t *testing.T) {
	for _, c := range []struct {
		output string
		exit   int
		outage bool
	}{
		{`{"type":"result","is_error":true,"result":"API Error: 529 Overloaded"}`, 1, true},
		{`{"type":"result","is_error":true,"result":"You've hit your session limit"}`, 1, true},
		{`{"type":"result","is_error":true,"result":"Prompt is too long"}`, 1, false},
		{`{"type":"result","result":"I added a rate limit."}`, 0, false},
		{`{"type":"user","message":{"content":[{"type":"tool_result","content":"error 429"}]}}`, 1, false},
		{"a warning about a rate limit", 0, false},
	} {
		s := &story{out: io.Discard, read: readClaude, most: 1}
		for _, b := range []byte(c.output) {
			_, _ = s.Write([]byte{b})
		}
		s.end()
		if outage, rejected := s.trouble(c.exit); (outage != "") != c.outage || rejected != "" {
			t.Errorf("%s: outage %q, rejected %q", c.output, outage, rejected)
		}
	}
}

func TestTheSocketOutlivesBadCallers(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	entered, left := make(chan bool), make(chan bool)
	stop, err := serve(t.Context(), socket, func(ctx context.Context, r Request, remarks io.Writer) (Answer, error) {
		if r.Op == "slow" {
			close(entered)
			<-ctx.Done()
			close(left)
		}
		_, _ = io.WriteString(remarks, "working\n")
		return Answer{Output: r.Input, Outcome: fault.Wait("later").Next("ask")}, nil
	})
	must(t, err)
	defer stop()
	for _, request := range []string{"\x00", "[]", `{"op":"status","store":"/elsewhere"}`} {
		conn, err := net.Dial("unix", socket)
		must(t, err)
		_, _ = io.WriteString(conn, request)
		if said, _ := io.ReadAll(conn); !strings.Contains(string(said), "malformed") {
			t.Errorf("%q got %s", request, said)
		}
		_ = conn.Close()
	}
	ctx, hangUp := context.WithCancel(t.Context())
	go func() { <-entered; hangUp() }()
	if _, err := Ask(ctx, socket, Request{Op: "slow"}, nil); err == nil {
		t.Error("a call that was given up succeeded")
	}
	<-left

	var remarks strings.Builder
	a, err := Ask(t.Context(), socket, Request{Input: json.RawMessage("1")}, &remarks)
	if err != nil || string(a.Output) != "1" || fault.KindOf(a.Outcome) != fault.Waiting || fault.HintOf(a.Outcome) != "ask" || remarks.String() != "working\n" {
		t.Errorf("got %+v, %v, %q", a, err, &remarks)
	}
}
