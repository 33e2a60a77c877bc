package sandbox

import (
	"slices"
	"strings"

	"steersman/internal/text"
)

// Explain writes denials for people and agents: a line for each, and then one
// section to add to steer.yaml that lifts all that can be lifted.
func Explain(denials []Denial) string {
	var out strings.Builder
	var keys []string
	entries := map[string][]string{}
	for _, d := range denials {
		out.WriteString("steer: " + text.Line(d.Message) + "\n")
		if lines := strings.SplitAfterN(d.Fix, "\n", 3); len(lines) == 3 {
			key, entry := lines[1], lines[2]
			if entries[key] == nil {
				keys = append(keys, key)
			}
			if !slices.Contains(entries[key], entry) {
				entries[key] = append(entries[key], entry)
			}
		}
	}
	if len(keys) > 0 {
		out.WriteString("next: if the command needs that, add to steer.yaml:\nsandbox:\n")
	}
	for _, key := range keys {
		out.WriteString(key + strings.Join(entries[key], ""))
	}
	return out.String()
}
