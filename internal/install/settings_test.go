package install

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

// However a settings file is laid out, steer's parts go in once and come out
// again, strict JSON stays strict, and no comment is lost.
func TestSettingsSurviveAnyLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tokens := strings.Fields(`{ "env" : { "A" : "1" } , "hooks" : { "Stop" : [ { "hooks" : [ { "command" : "theirs" } ] } ] } , "mcpServers" : { "db" : { } } }`)
	meaning := func(data []byte) (v any) {
		standard, err := hujson.Standardize([]byte(string(data)))
		if err != nil || json.Unmarshal(standard, &v) != nil {
			t.Fatalf("%v in:\n%s", err, data)
		}
		return v
	}
	for round := range 400 {
		gaps := []string{"", " ", "\n", "\r\n\t", "  \n  ", " /* note */ ", " // note\n"}[:5+round%2*2]
		var b strings.Builder
		for _, token := range tokens {
			b.WriteString(token + gaps[random.IntN(len(gaps))])
		}
		before := []byte(b.String())
		for _, p := range []part{Clients[0].hooks.part(""), Clients[0].server.part("")} {
			added, addErr := p.with(before)
			again, againErr := p.with(added)
			removed, removeErr := p.without(added)
			switch {
			case addErr != nil || againErr != nil || removeErr != nil:
				t.Fatalf("%v, %v, %v for:\n%s", addErr, againErr, removeErr, before)
			case string(again) != string(added) || reflect.DeepEqual(meaning(added), meaning(before)):
				t.Fatalf("not added once:\n%s", again)
			case !reflect.DeepEqual(meaning(removed), meaning(before)) || strings.Count(string(removed), "note") != strings.Count(b.String(), "note"):
				t.Fatalf("%s\nbecame:\n%s", before, removed)
			case json.Valid(before) && (!json.Valid(added) || !json.Valid(removed)):
				t.Fatalf("no longer strict:\n%s\n%s", added, removed)
			}
		}
	}
}

func TestTablesAddedInsideTheBlockSurvive(t *testing.T) {
	const theirs = "[mcp_servers.db]\ncommand = \"db\"\n\n[features]\nsearch = true\n"
	p := Clients[1].server.part("")
	installed, err := p.with([]byte("model = \"m\"\n"))
	if err != nil {
		t.Fatal(err)
	}
	edited := []byte(strings.Replace(string(installed), tomlBlock.end, "\n"+theirs+tomlBlock.end, 1))
	if again, err := p.with(edited); err != nil || !strings.Contains(string(again), theirs) || !strings.Contains(string(again), "[mcp_servers.steer]") {
		t.Errorf("install: %v\n%s", err, again)
	}
	if removed, err := p.without(edited); err != nil || string(removed) != "model = \"m\"\n\n"+theirs {
		t.Errorf("uninstall: %v\n%s", err, removed)
	}
}

func TestIntoHomeKeepsWhatIsThere(t *testing.T) {
	files := map[string][]byte{".claude.json": []byte(`{"theme":"dark"}`), ".codex/config.toml": []byte("model = \"m\"\n")}
	for _, client := range []string{"claude", "codex", "gemini"} {
		if err := IntoHome(client, files); err != nil {
			t.Fatal(err)
		}
	}
	for name, parts := range map[string][]string{
		".claude.json": {"dark", `"mcp"`}, ".claude/settings.json": {"steer hook"}, ".codex/hooks.json": {"steer hook"},
		".codex/config.toml": {"model", "[mcp_servers.steer]"}, ".gemini/settings.json": {"steer hook", `"mcp"`},
	} {
		for _, part := range parts {
			if !strings.Contains(string(files[name]), part) {
				t.Errorf("%s lacks %s", name, part)
			}
		}
	}
}
