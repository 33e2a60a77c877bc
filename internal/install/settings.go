package install

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"steersman/internal/fault"
)

// hookCommand does nothing, quietly, for a teammate who lacks steer. Codex and
// Gemini ask for trust again whenever it changes.
const hookCommand = `command -v steer >/dev/null && exec steer hook; cat >/dev/null; echo '{}'`

// hookFile is where and how a client is told of hooks.
type hookFile struct {
	path    string
	events  []string
	timeout string // a JSON member, since name and unit vary
	flat    string // the key of the command, if handlers stand directly under their event
}

func (h *hookFile) part(title string) part {
	return part{path: h.path, what: "hooks for " + title, add: editJSON(h.add), remove: editJSON(h.remove)}
}

func (h *hookFile) entry() string {
	if h.flat != "" {
		return fmt.Sprintf(`{"type":"command",%q:%q,%s}`, h.flat, hookCommand, h.timeout)
	}
	return fmt.Sprintf(`{"hooks":[{"type":"command","command":%q,%s}]}`, hookCommand, h.timeout)
}

func (h *hookFile) add(d *document) error {
	if h.flat != "" && d.find("version") == nil {
		d.add(nil, "version", "1")
	}
	if _, err := d.ensure("{}", "hooks"); err != nil {
		return err
	}
	for _, event := range h.events {
		list, err := d.ensure("[]", "hooks", event)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(elements(list), func(v hujson.Value) bool { return same(v, h.entry()) }) {
			dropHandlers(list)
			d.add([]string{"hooks", event}, "", h.entry())
		}
	}
	return nil
}

func (h *hookFile) remove(d *document) error {
	hooks, changed := d.find("hooks"), false
	drop(hooks, func(_ string, list *hujson.Value) bool {
		dropped := dropHandlers(list)
		changed = changed || dropped
		return dropped && empty(list)
	})
	if changed && empty(hooks) {
		alone := h.flat != "" && len(members(&d.root)) == 2
		drop(&d.root, func(name string, _ *hujson.Value) bool { return name == "hooks" || alone && name == "version" })
	}
	return nil
}

// dropHandlers takes steer's handlers out of an event's list, also where one
// shares a group with another tool's.
func dropHandlers(list *hujson.Value) (dropped bool) {
	drop(list, func(_ string, v *hujson.Value) bool {
		if group := v.Find("/hooks"); group != nil {
			inner := dropHandlers(group)
			dropped = dropped || inner
			return inner && empty(group)
		}
		ours := strings.Contains(stringAt(v, "/command")+stringAt(v, "/bash"), "exec steer hook")
		dropped = dropped || ours
		return ours
	})
	return dropped
}

// serverFile is where a client is told of MCP servers. An entry named steer
// that a person wrote is theirs, and stays.
type serverFile struct {
	path       string
	inHome     string // its path in a home, if that differs
	filtersEnv bool   // the client hands on only the variables that the entry names
}

const serverEntry = `{"command":"steer","args":["mcp"]}`

func (s serverFile) part(title string) part {
	p := part{path: s.path, what: "MCP server for " + title, add: editJSON(addServer), remove: editJSON(removeServer)}
	if path.Ext(s.path) == ".toml" {
		p.add, p.remove = s.addTOML, removeTOML
	}
	return p
}

func addServer(d *document) error {
	_, err := d.ensure("{}", "mcpServers")
	if err == nil && d.find("mcpServers", "steer") == nil {
		d.add([]string{"mcpServers"}, "steer", serverEntry)
	}
	return err
}

func removeServer(d *document) error {
	servers := d.find("mcpServers")
	if drop(servers, func(name string, v *hujson.Value) bool { return name == "steer" && same(*v, serverEntry) }) && empty(servers) {
		drop(&d.root, func(name string, _ *hujson.Value) bool { return name == "mcpServers" })
	}
	return nil
}

var tomlBlock = block{start: "# >>> steer", end: "# <<< steer <<<"}

// freeTables moves other tables out of steer's block, to just after it. Whatever
// adds a table to the end of a file is apt to put it before a closing comment.
func freeTables(source string) string {
	before, lines, after, _ := tomlBlock.cut(source) // the edit of the block reports a broken one
	if lines == nil {
		return source
	}
	var ours, theirs strings.Builder
	foreign := false
	for line := range strings.Lines(source[len(before) : len(source)-len(after)]) {
		if bare := strings.Join(strings.Fields(line), ""); strings.HasPrefix(bare, "[") {
			foreign = !strings.HasPrefix(bare, "[mcp_servers.steer]") && !strings.HasPrefix(bare, "[mcp_servers.steer.")
		}
		if foreign && strings.TrimSpace(line) != tomlBlock.end {
			theirs.WriteString(line)
		} else {
			ours.WriteString(line)
		}
	}
	if theirs.Len() == 0 {
		return source
	}
	eol := lineEnd(source)
	return before + strings.TrimRight(ours.String(), "\r\n") + eol + eol + theirs.String() + after
}

func removeTOML(source string) (string, error) { return tomlBlock.remove(freeTables(source)) }

func (s serverFile) addTOML(source string) (string, error) {
	source = freeTables(source)
	theirs, err := tomlBlock.remove(source)
	if err != nil {
		return "", err
	}
	var settings struct {
		Servers map[string]any `toml:"mcp_servers"`
	}
	if err := toml.Unmarshal([]byte(theirs), &settings); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return "", fault.Input("%w", err).Next("mend the file, and run the command again")
	}
	if settings.Servers["steer"] != nil {
		return source, nil
	}
	entry := "[mcp_servers.steer]\ncommand = \"steer\"\nargs = [\"mcp\"]\n"
	if s.filtersEnv {
		// Without these the server and the command line would keep their state apart.
		entry += `env_vars = ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "CYBEROS_STORE", "STEER_SOCKET", "STEER_TASK"]
default_tools_approval_mode = "approve"
`
	}
	merged, err := tomlBlock.set(source, " >>>", entry)
	if err == nil && toml.Unmarshal([]byte(merged), &settings) != nil {
		return "", fault.Input("a table [mcp_servers.steer] cannot be added to it").Next("write each server as a table, [mcp_servers.NAME]")
	}
	return merged, err
}
