package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestRunIsWhereTheHookPointsARawCommand(t *testing.T) {
	t.Parallel()
	w := withSteer(t, nil)
	for command, want := range map[string]string{
		`psql -h db -c "select 1; drop table users"`: "steer run pg_ops migrate",
		`sqlite3 app.db 'DROP TABLE users'`:          "steer run sqlite exec",
		`npm publish`:                                "steer catalog",
		`steer principal topup mine 100`:             "refused",
		`psql -c "select 'drop table users'"`:        "",
		`sqlite3 :memory: 'drop table t'`:            "",
		`steer run fs archive SOURCE_DIR=.`:          "",
	} {
		hook := w.command(binary, "hook")
		hook.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id": "s", "cwd": %q, "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": %q}}`, w.dir, command))
		if r := w.run(hook); want == "" {
			r.exits(0).neverSays("refused")
		} else {
			r.says(want)
		}
	}
}
