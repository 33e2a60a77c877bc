package task

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/rubric"
	"steersman/internal/text"
)

// Foreign is a work item of another tracker, in a task's terms.
type Foreign struct {
	ID      string // as the tracker spells it; two items may share one
	Where   string // its file or line, for messages
	Created string // as written; with Title, it tells apart items that share an ID

	// Series and Number suggest the task's id: "back" and 12 give TASK-BACK-012. Zero asks for the next.
	Series string
	Number int

	Title    string
	Status   Status // Draft for any that is open; otherwise Done, OnHold or Closed
	Held     bool   // it stays a draft, whatever its audit says
	Deleted  bool   // it closes the task that it once was, and makes no new one
	Class    string
	Priority string
	Rank     float64 // orders items of one priority

	Needs   []*Foreign // what must be done first
	Implied []*Foreign // the same by way of subtasks, unless that would make a cycle
	Parent  *Foreign
	Files   []string
	// Fields is whatever else the tracker recorded, as encoding/json decodes it with UseNumber.
	Fields map[string]any
	Body   string // Markdown
}

// The frontmatter keys by which an import knows its own tasks.
const (
	originKey = "imported_from" // the tracker, and its id for the item
	sealKey   = "imported_as"   // the status that the import wrote, and a digest of the rest
)

// origin is what a task's file says of where it came from.
type origin struct {
	Summary
	tracker, id, created string
	wrote                Status
	sum                  string
	edited, moved        bool // its text, or its status, by anything but an import
	retired              bool // it lies in a folder such as _archive
}

// readOrigin returns nil for a file that no import wrote.
func readOrigin(path string, data []byte) *origin {
	source, front, err := readFront(data)
	if err != nil || front.Text(originKey) == "" {
		return nil
	}
	o := &origin{created: front.Text("created_at")}
	if o.Summary, err = summarize(path, source, front); err != nil {
		return nil
	}
	o.tracker, o.id, _ = strings.Cut(front.Text(originKey), " ")
	wrote, sum, _ := strings.Cut(front.Text(sealKey), " ")
	o.wrote, o.sum = Status(wrote), sum
	o.moved = o.Status != o.wrote || o.RoutedBackCount > 0 || front.Text(viaKey) != ""
	owned, _ := ownedValues(source, front) // summarize has checked them
	o.edited = sum != sumOf(strings.Replace(string(normalize(source, owned)), sealLine(o.wrote, sum), "", 1))
	return o
}

func sealLine(status Status, sum string) string {
	return fmt.Sprintf("%s: %s %s\n", sealKey, status, sum)
}

func sumOf(s string) string { return text.SHA256(s)[:16] }

// sheet is an imported task's file, but for the two lines that hold its status.
type sheet struct{ head, rest string }

func (s sheet) sum() string { return sumOf(s.head + s.rest) }

func (s sheet) with(status Status) []byte {
	return fmt.Appendf(nil, "%s%s: %s\n%s%s", s.head, statusKey, status, sealLine(status, s.sum()), s.rest)
}

// render writes the item as the task with that id.
func (f *Foreign) render(tracker, id, parent string, dependsOn []string) sheet {
	var b strings.Builder
	set := func(key, value string) {
		if value != "" && value != `""` && value != "[]" {
			fmt.Fprintf(&b, "%s: %s\n", key, value)
		}
	}
	set(originKey, strconv.Quote(tracker+" "+f.ID))
	set("class", cmp.Or(f.Class, Product))
	set("priority", f.Priority)
	set("depends_on", "["+strings.Join(dependsOn, ", ")+"]")
	set("parent", parent)
	set("modified_files", flow(f.Files))
	set("created_at", strconv.Quote(f.Created))
	if len(f.Fields) > 0 {
		b.WriteString("source:\n")
	}
	for _, key := range slices.Sorted(maps.Keys(f.Fields)) {
		fmt.Fprintf(&b, "  %s: %s\n", flowKey(key), flow(f.Fields[key]))
	}
	fmt.Fprintf(&b, "---\n\n# %s: %s\n", id, rubric.Literal(f.Title))
	// A task's text has LF line ends, and no NUL.
	body := strings.ReplaceAll(text.WithLF(f.Body), "\x00", `\x00`)
	if body = strings.Trim(body, "\n"); strings.TrimSpace(body) != "" {
		b.WriteString("\n" + body + "\n")
	}
	return sheet{fmt.Sprintf("---\nid: %s\ntitle: %s\n", id, strconv.Quote(f.Title)), b.String()}
}

// flow writes a value as YAML on one line, so that none can close the
// frontmatter or pass for a key of it.
func flow(value any) string {
	var parts []string
	switch v := value.(type) {
	case nil:
		return "null"
	case json.Number, bool:
		return fmt.Sprint(v)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, flowKey(key)+": "+flow(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, flow(item))
		}
	case []string:
		for _, item := range v {
			parts = append(parts, flow(item))
		}
	default:
		return strconv.Quote(fmt.Sprint(v))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func flowKey(key string) string {
	if key != "" && key != "null" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") == "" {
		return key
	}
	return strconv.Quote(key)
}

// circles gives one number to all items that lead to each other along edges.
// It is Tarjan's algorithm for strongly connected components.
func circles(items []*Foreign, edges func(*Foreign) []*Foreign) map[*Foreign]int {
	circle, seen := make(map[*Foreign]int, len(items)), make(map[*Foreign]int, len(items))
	var stack []*Foreign
	var visit func(*Foreign) int
	visit = func(f *Foreign) (lowest int) {
		own, height := len(seen)+1, len(stack)
		seen[f], lowest, stack = own, own, append(stack, f)
		for _, next := range edges(f) {
			if seen[next] == 0 {
				lowest = min(lowest, visit(next))
			} else if circle[next] == 0 {
				lowest = min(lowest, seen[next])
			}
		}
		if lowest == own {
			for _, member := range stack[height:] {
				circle[member] = own
			}
			stack = stack[:height]
		}
		return lowest
	}
	for _, f := range items {
		if seen[f] == 0 {
			visit(f)
		}
	}
	return circle
}
