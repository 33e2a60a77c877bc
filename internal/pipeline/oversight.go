package pipeline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/govern/client"
)

// Rule is a pattern that a compiled script must not hold.
type Rule struct {
	ID         string `json:"id"`
	Pattern    string `json:"pattern"`
	Reason     string `json:"reason"`
	Approvable bool   `json:"approvable"`
}

// Rules are cyberware's, by their ids. They warn of a slip in a value, and are
// no guard: the sandbox and the approver are.
func Rules() []Rule {
	const args = `\b[^\n;|&]*\s`
	return []Rule{
		{"drop_table", `(?i)\bdrop\s+table\b`, "it drops a table", true},
		{"drop_schema", `(?i)\bdrop\s+schema\b`, "it drops a schema", true},
		{"truncate", `(?i)\btruncate\s+[\w"-]`, "it empties a table or a file", true},
		{"delete_nowhere", `(?i)\bdelete\s+from\s+[\w."]+(\s+(as\s+)?\w+)?\s*(;|'|\z|returning\b)`, "it deletes every row", true},
		{"alter_destructive", `(?i)\balter\s+table\b[^;]*?\b(drop\s+column|rename)\b`, "it drops or renames a column or table", true},
		{"git_force_push", `\bgit` + args + `push` + args + `(--force|-[a-z]*f\b|\+\w)`, "it overwrites a remote branch", true},
		{"git_reset_hard", `\bgit` + args + `reset` + args + `--hard\b`, "it throws changes away", true},
		{"rm_rf", `\brm` + args + `(-[a-zA-Z]*[rRf][a-zA-Z]*|--recursive|--force)\b`, "it removes files recursively or by force", true},
		{"find_delete", `\bfind` + args + `-delete\b`, "it removes whatever it finds", true},
		{"chmod_777", `\bchmod` + args + `0?777\b`, "it lets everybody do everything", true},
		{"chmod_world_writable", `\bchmod` + args + `([ug]*[oa][ugoa]*[+=][rxX]*w|[0-7]{2,3}[236]\b)`, "it lets everybody write", true},
		{"drop_database", `(?i)\bdrop\s+database\b`, "it drops a database", false},
		{"rm_root", `\brm` + args + `(/|~/?|\$HOME/?)\*?([\s;']|\z)`, "it removes the root or the home folder", false},
		{"dd_disk", `\bdd` + args + `of=/dev/(sd|hd|vd|xvd|nvme|mmcblk|disk|mapper)`, "it overwrites a disk", false},
		{"mkfs", `\bmkfs\b`, "it formats a disk", false},
		{"pipe_to_shell", `\b(curl|wget)\b[^\n]*\|\s*(sudo\s+)?(\S*/)?((ba|z|da|k)?sh|python\d?|perl|ruby|node)\b`, "it runs a download", false},
		{"sudo", `\bsudo\s`, "it asks for root", false},
		{"doas", `\bdoas\s`, "it asks for root", false},
		{"fork_bomb", `:\s*\(\s*\)\s*\{[^}]*:\s*\|\s*:`, "it starts processes without end", false},
	}
}

// ReadRules reads a file of the form {"deny": [rules]}.
func ReadRules(path string) ([]Rule, error) {
	var file struct{ Deny []Rule }
	if err := client.ReadJSON(path, &file); err != nil {
		return nil, err
	} else if file.Deny == nil {
		return nil, fault.Input(`%s has no list named "deny"`, path)
	}
	return file.Deny, nil
}

// Oversee applies rules to the script at path. Approved waives those that may be waived.
func Oversee(path string, rules []Rule, approved []string) (*Report, error) {
	script, err := client.ReadText(path)
	if err != nil {
		return nil, err
	}
	r := report("oversight")
	for _, id := range approved {
		if !slices.ContainsFunc(rules, func(rule Rule) bool { return rule.ID == id }) {
			r.note("no rule is named %s", id)
		}
	}
	for _, rule := range rules {
		pattern, err := regexp.Compile(rule.Pattern)
		if err != nil || rule.Pattern == "" {
			return nil, fault.Input("the rule %q needs a pattern in RE2's syntax: %v", rule.ID, cmp.Or[any](err, "it has none"))
		}
		at := pattern.FindStringIndex(script)
		if at == nil {
			continue
		}
		switch line := 1 + strings.Count(script[:at[0]], "\n"); {
		case !rule.Approvable:
			r.refuse("%s, line %d: %s; this rule cannot be waived", rule.ID, line, rule.Reason)
		case slices.Contains(approved, rule.ID):
			r.note("%s, line %d: waived", rule.ID, line)
		default:
			r.refuse("%s, line %d: %s; --approve %[1]s waives this rule", rule.ID, line, rule.Reason)
		}
	}
	return r, nil
}
