package policy

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"steersman/internal/fault"
)

// WithHistory returns steer.yaml with some ids in its history and others out of
// it, or nil if that is so already. No other line changes. Like any edit, it
// has no effect until it is signed, once there is an approver.
func WithHistory(file []byte, in, out []string) ([]byte, error) {
	source, err := decode(file)
	if err != nil {
		return nil, err
	}
	want, err := Parse(source)
	if err != nil {
		return nil, err
	}
	listed, leaving := setOf(want.History), setOf(out)
	staying := slices.DeleteFunc(slices.Clone(want.History), func(id string) bool { return leaving[id] })
	coming := slices.DeleteFunc(slices.Clone(in), func(id string) bool { return listed[id] })
	if len(coming) == 0 && len(staying) == len(want.History) {
		return nil, nil
	}
	slices.Sort(coming)

	lines := slices.Collect(strings.Lines(strings.TrimSuffix(source, "\n") + "\n"))
	last, indent, adding := len(lines)-1, "  ", coming
	switch key, list := historyNodes(source); {
	case key == nil:
		lines[last] += "\n# Done in another tracker, so they need no verdict.\nhistory:\n"
	case len(list.Content) == 0 || list.Style&yaml.FlowStyle != 0:
		last, adding = key.Line-1, slices.Concat(staying, coming)
		lines[last] = strings.TrimSpace("history: "+list.LineComment) + "\n"
	default:
		last, indent = list.Content[len(list.Content)-1].Line-1, strings.Repeat(" ", list.Column-1)
		for _, item := range list.Content {
			if leaving[item.Value] {
				lines[item.Line-1] = ""
			}
		}
	}
	if len(adding) > 0 {
		lines[last] += indent + "- " + strings.Join(adding, "\n"+indent+"- ") + "\n"
	}
	edited := strings.Join(lines, "")

	want.History = slices.Concat(staying, coming) // nil if both are empty, as Parse has it
	if got, err := Parse(edited); err != nil || !got.equal(want) {
		return nil, fault.Input("cannot edit the history in %s as it is laid out", File).
			Next("put `history:` at the start of a line of its own, with one `- ID` on each line below")
	}
	if bytes.Contains(file, []byte("\r\n")) {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	return []byte(edited), nil
}

// historyNodes finds the history in a policy that parses.
func historyNodes(source string) (key, list *yaml.Node) {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(source), &doc) != nil || len(doc.Content) == 0 {
		return nil, nil
	}
	for pair := range slices.Chunk(doc.Content[0].Content, 2) {
		if pair[0].Value == "history" {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// NotInHistory returns those of ids that the policy does not list.
func (p *Policy) NotInHistory(ids []string) []string {
	listed := setOf(p.History)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return listed[id] })
}
