package rubric

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// kinds holds every kind of check, by the name that rubrics use.
var kinds = map[string]Check{
	"frontmatter": (*frontmatterCheck)(nil),
	"section":     (*sectionCheck)(nil),
	"lines":       (*linesCheck)(nil),
	"items":       (*itemsCheck)(nil),
	"count":       (*countCheck)(nil),
	"unique":      (*uniqueCheck)(nil),
	"reference":   (*referenceCheck)(nil),
}

// demands is what a value must be. Only required objects to having no value.
// A finding has the field value: the text at fault.
type demands struct {
	Required  bool
	OneOf     []string `yaml:"one_of"` // in any letter case
	Match     *regexp.Regexp
	Forbid    *regexp.Regexp // sought outside code spans
	Except    *regexp.Regexp // a value that matches this is let off
	MaxLength int            `yaml:"max_length"`
}

func (d demands) run(it Item, values []string) (found []Item) {
	values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == "" })
	if d.Required && len(values) == 0 {
		return []Item{it.with("value")}
	}
	for _, v := range values {
		if culprit, bad := d.judge(v); bad && (d.Except == nil || !d.Except.MatchString(v)) {
			found = append(found, it.with("value", culprit))
		}
	}
	return found
}

func (d demands) judge(v string) (culprit string, bad bool) {
	if d.Forbid != nil {
		if at := d.Forbid.FindStringIndex(MaskCode(v)); at != nil {
			return v[at[0]:at[1]], true
		}
	}
	return v, d.OneOf != nil && !slices.ContainsFunc(d.OneOf, func(o string) bool { return strings.EqualFold(o, v) }) ||
		d.Match != nil && !d.Match.MatchString(v) ||
		d.MaxLength > 0 && utf8.RuneCountInString(v) > d.MaxLength
}

// frontmatterCheck makes demands of each of some keys. A finding has the field key.
type frontmatterCheck struct {
	Keys    []string
	Demands demands `yaml:",inline"`
}

func (c *frontmatterCheck) Run(s *Subject) (found []Item) {
	for _, key := range c.Keys {
		field, _ := s.Front.Field(strings.ToLower(key))
		values, _ := field.Values()
		found = append(found, c.Demands.run(Item{Line: field.Line}.with("key", key), values)...)
	}
	return found
}

// sectionCheck wants a section that has one of the names, and is not empty.
type sectionCheck struct{ Names []string }

func (c *sectionCheck) Run(s *Subject) []Item {
	named, _ := s.Split(names(c.Names)...)
	switch {
	case len(named) == 0:
		return []Item{{Line: s.Sections[0].Line}}
	case !slices.ContainsFunc(named, func(s Section) bool { return len(s.Blocks) > 0 }):
		return []Item{{Line: named[0].Line}}
	}
	return nil
}

// linesCheck makes demands of each line of the file, as it was written.
type linesCheck struct {
	Demands demands `yaml:",inline"`
}

func (c *linesCheck) Run(s *Subject) (found []Item) {
	for i, line := range strings.Split(s.Text, "\n") {
		found = append(found, c.Demands.run(Item{Line: i + 1}, []string{line})...)
	}
	return found
}

// selection is a field of the items of a list. With no field, it is text.
type selection struct{ List, Field string }

func (sel selection) lists() []string { return []string{sel.List} }

func (sel selection) values(it Item) []string {
	if sel.Field == "" {
		return it.Fields["text"]
	}
	return it.Fields[sel.Field]
}

// itemsCheck makes demands of a field of each item. A finding has the item's fields.
type itemsCheck struct {
	selection `yaml:",inline"`
	Demands   demands `yaml:",inline"`
}

func (c *itemsCheck) Run(s *Subject) (found []Item) {
	for _, it := range s.Lists[c.List] {
		found = append(found, c.Demands.run(it, c.values(it))...)
	}
	return found
}

// countCheck bounds the number of items or, if a field is named, of those that
// have it. A finding has the field count, and those of the first item too many.
type countCheck struct {
	selection `yaml:",inline"`
	Min       int
	Max       *int
}

func (c *countCheck) Run(s *Subject) []Item {
	items := slices.DeleteFunc(slices.Clone(s.Lists[c.List]), func(it Item) bool {
		return c.Field != "" && strings.Join(c.values(it), "") == ""
	})
	count := strconv.Itoa(len(items))
	switch {
	case len(items) < c.Min:
		return []Item{Item{Line: s.Sections[0].Line}.with("count", count)}
	case c.Max != nil && len(items) > max(*c.Max, 0):
		return []Item{items[max(*c.Max, 0)].with("count", count)}
	}
	return nil
}

// uniqueCheck wants no value of a field twice. A finding has the item's fields,
// value, and first: the line of the earlier use.
type uniqueCheck struct {
	selection `yaml:",inline"`
}

func (c *uniqueCheck) Run(s *Subject) (found []Item) {
	seen := map[string]int{}
	for _, it := range s.Lists[c.List] {
		for _, v := range c.values(it) {
			if first, ok := seen[strings.ToLower(v)]; ok {
				found = append(found, it.with("value", v).with("first", strconv.Itoa(first)))
			} else if v != "" {
				seen[strings.ToLower(v)] = it.Line
			}
		}
	}
	return found
}

// referenceCheck wants each value of From among the values of To, in any letter
// case. A finding has the fields of the item in From, and value.
type referenceCheck struct{ From, To selection }

func (c *referenceCheck) lists() []string { return []string{c.From.List, c.To.List} }

func (c *referenceCheck) Run(s *Subject) (found []Item) {
	known := map[string]bool{"": true}
	for _, it := range s.Lists[c.To.List] {
		for _, v := range c.To.values(it) {
			known[strings.ToLower(v)] = true
		}
	}
	for _, it := range s.Lists[c.From.List] {
		for _, v := range c.From.values(it) {
			if !known[strings.ToLower(v)] {
				found = append(found, it.with("value", v))
			}
		}
	}
	return found
}
