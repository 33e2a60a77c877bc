package skill

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"steersman/internal/rubric"
	"steersman/internal/text"
)

// Limits of the Agent Skills specification.
const (
	maxName          = 64
	maxDescription   = 1024
	maxCompatibility = 500
	maxLines         = 500 // advice only
)

var (
	nameForm = text.Pattern(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	linkForm = text.Pattern(`\]\(([^):#\s]+)[)#]`)
)

func validName(name string) bool { return len(name) <= maxName && nameForm().MatchString(name) }

// standard holds one folder to the specification, and returns its SKILL.md if that can be read.
func (l *linter) standard(folder string) *rubric.Document {
	file := folder + "/SKILL.md"
	doc, err := l.Shelf.document(file)
	if err != nil {
		l.cannotRead(file, err)
		return nil
	}
	lines := strings.Split(doc.Text, "\n")
	for _, field := range doc.Front.Fields {
		if !slices.Contains([]string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}, field.Key) {
			l.fail(file, field.Line, "standard", "move it under metadata", "the standard has no key %s", field.Key)
		} else if !strings.Contains(lines[field.Line-1], field.Key) {
			l.fail(file, field.Line, "standard", "write "+field.Key, "clients read keys in lower case only")
		}
	}
	if name := doc.Front.Text("name"); name != folder || !validName(name) {
		l.fail(file, doc.Front.Open, "standard", "use lower-case letters, digits and single hyphens, 64 at most", "the name %q must be valid, and be the folder's", name)
	}
	if n := utf8.RuneCountInString(doc.Front.Text("description")); n == 0 || n > maxDescription {
		l.fail(file, doc.Front.Open, "standard", "say what it does, and when to use it", "the description has %d characters, and may have 1 to %d", n, maxDescription)
	}
	if n := utf8.RuneCountInString(doc.Front.Text("compatibility")); n > maxCompatibility {
		l.fail(file, doc.Front.Open, "standard", "shorten it", "compatibility has %d characters, and may have %d", n, maxCompatibility)
	}
	if field, ok := doc.Front.Field("metadata"); ok &&
		(field.Node.Kind != yaml.MappingNode || slices.ContainsFunc(field.Node.Content, func(n *yaml.Node) bool { return n.Tag != "!!str" })) {
		l.fail(file, field.Line, "standard", `put numbers in quotes, as in version: "1"`, "metadata must map text to text")
	}
	if len(lines) > maxLines {
		l.warn(file, maxLines, "standard", "move detail into references/", "it has more than %d lines", maxLines)
	}
	for i, line := range lines {
		for _, link := range linkForm().FindAllStringSubmatch(rubric.MaskCode(line), -1) {
			if target := path.Join(folder, link[1]); !strings.HasPrefix(target, folder+"/") || !l.Shelf.has(target) {
				l.fail(file, i+1, "link", "link only to files in the skill's own folder, since it is installed alone", "%s is not in %s", link[1], folder)
			}
		}
	}
	return doc
}
