package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"steersman/internal/fault"
)

// maxBrackets bounds the parser's recursion, far above any settings file.
const maxBrackets = 100_000

// document is a JSON file under edit. Its comments, order and layout stay, and
// what is added follows its indentation and line ends.
type document struct {
	root        hujson.Value
	indent, eol string
}

// editJSON turns an edit of a document into one of its text. A document that
// the edit empties becomes "".
func editJSON(edit func(*document) error) func(string) (string, error) {
	return func(source string) (string, error) {
		if strings.Count(source, "[")+strings.Count(source, "{") > maxBrackets {
			return "", fault.Input("it holds more than %d objects and lists", maxBrackets)
		}
		given := source
		if strings.TrimSpace(source) == "" {
			given = "{}\n"
		}
		root, err := hujson.Parse([]byte(given))
		if err == nil && root.Value.Kind() != '{' {
			err = fmt.Errorf("it holds no object")
		}
		if err != nil {
			return "", fault.Input("not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: ")).Next("mend the file, and run the command again")
		}
		d := &document{root: root, indent: "  ", eol: lineEnd(source)}
		if list := members(&root); len(list) > 0 {
			space := string(list[0].Name.BeforeExtra)
			if i := strings.LastIndexByte(space, '\n'); i >= 0 && strings.TrimSpace(space[i:]) == "" {
				d.indent = cmp.Or(space[i+1:], d.indent)
			}
		}
		if err := edit(d); err != nil {
			return "", err
		}
		switch edited := d.root.String(); {
		case edited == given:
			return source, nil
		case strings.Join(strings.Fields(edited), "") == "{}":
			return "", nil
		default:
			return edited, nil
		}
	}
}

// find returns the value at a path, or nil. Of two members with one name the
// last counts, as it does for the clients.
func (d *document) find(path ...string) *hujson.Value {
	v := &d.root
	for _, name := range path {
		list := members(v)
		v = nil
		for i := range list {
			if list[i].Name.Value.(hujson.Literal).String() == name {
				v = &list[i].Value
			}
		}
	}
	return v
}

// ensure returns the object or list at a path, which blank starts if there is none.
func (d *document) ensure(blank string, path ...string) (*hujson.Value, error) {
	last := len(path) - 1
	if d.find(path...) == nil {
		d.add(path[:last], path[last], blank)
	}
	v := d.find(path...)
	if v.Value.Kind() == 'n' {
		v.Value = d.layOut(blank, 0).Value
	}
	if byte(v.Value.Kind()) != blank[0] {
		return nil, fault.Input("%s should be %s", strings.Join(path, "."), map[string]string{"{}": "an object", "[]": "a list"}[blank]).
			Next("mend the file, and run the command again")
	}
	return v, nil
}

func (d *document) layOut(compact string, depth int) hujson.Value {
	var b bytes.Buffer
	_ = json.Indent(&b, []byte(compact), strings.Repeat(d.indent, depth), d.indent) // the text is ours
	v, _ := hujson.Parse(bytes.ReplaceAll(b.Bytes(), []byte("\n"), []byte(d.eol)))
	return v
}

// add appends a member to the object at a path, or an element to the list there.
func (d *document) add(path []string, name, compact string) {
	margin := d.eol + strings.Repeat(d.indent, len(path))
	v := d.layOut(compact, len(path)+1)
	// A comment before the closing bracket is about what it follows, and stays there.
	lead := func(closing *hujson.Extra) hujson.Extra {
		comment := strings.TrimRight(string(*closing), " \t\r\n")
		if *closing = (*closing)[len(comment):]; !bytes.Contains(*closing, []byte("\n")) {
			*closing = hujson.Extra(margin)
		}
		return hujson.Extra(comment + margin + d.indent)
	}
	switch c := d.find(path...).Value.(type) {
	case *hujson.Object:
		v.BeforeExtra = hujson.Extra(" ")
		if n := len(c.Members); n > 0 && c.Members[n-1].Value.AfterExtra != nil {
			v.AfterExtra = hujson.Extra{} // a trailing comma
		}
		key := hujson.Value{BeforeExtra: lead(&c.AfterExtra), Value: hujson.String(name)}
		c.Members = append(c.Members, hujson.ObjectMember{Name: key, Value: v})
	case *hujson.Array:
		v.BeforeExtra = lead(&c.AfterExtra)
		if n := len(c.Elements); n > 0 && c.Elements[n-1].AfterExtra != nil {
			v.AfterExtra = hujson.Extra{}
		}
		c.Elements = append(c.Elements, v)
	}
}

// drop removes members of an object or elements of a list, but no comment beside them.
func drop(from *hujson.Value, unwanted func(name string, v *hujson.Value) bool) (dropped bool) {
	if from == nil {
		return false
	}
	switch c := from.Value.(type) {
	case *hujson.Object:
		return dropItems(&c.Members, &c.AfterExtra, func(m *hujson.ObjectMember) (first, last *hujson.Value, gone bool) {
			return &m.Name, &m.Value, unwanted(m.Name.Value.(hujson.Literal).String(), &m.Value)
		})
	case *hujson.Array:
		return dropItems(&c.Elements, &c.AfterExtra, func(v *hujson.Value) (first, last *hujson.Value, gone bool) {
			return v, v, unwanted("", v)
		})
	}
	return false
}

// dropItems leaves a trailing comma if there was one, and only then. The library
// writes one where the last value's AfterExtra is not nil.
func dropItems[T any](items *[]T, closing *hujson.Extra, look func(*T) (first, last *hujson.Value, gone bool)) bool {
	var kept []T
	var at []int
	next, trailing := closing, false
	for i := len(*items) - 1; i >= 0; i-- {
		first, last, gone := look(&(*items)[i])
		if i == len(*items)-1 {
			trailing = last.AfterExtra != nil
		}
		if gone {
			comment := bytes.TrimRight(first.BeforeExtra, " \t\r\n")
			if len(comment) > 0 && !bytes.HasPrefix(bytes.TrimLeft(*next, "\r"), []byte("\n")) {
				comment = first.BeforeExtra // a line comment needs its line end
			}
			*next = slices.Concat(comment, []byte(*next))
			continue
		}
		if next == closing && trailing {
			last.AfterExtra = append(hujson.Extra{}, last.AfterExtra...)
		} else if next == closing {
			*closing, last.AfterExtra = slices.Concat(last.AfterExtra, *closing), nil
		}
		next = &first.BeforeExtra
		at = append(at, i)
	}
	for _, i := range slices.Backward(at) {
		kept = append(kept, (*items)[i])
	}
	dropped := len(kept) < len(*items)
	*items = kept
	return dropped
}

func members(v *hujson.Value) []hujson.ObjectMember {
	if v != nil {
		if object, ok := v.Value.(*hujson.Object); ok {
			return object.Members
		}
	}
	return nil
}

func elements(v *hujson.Value) []hujson.Value {
	if list, ok := v.Value.(*hujson.Array); ok {
		return list.Elements
	}
	return nil
}

// empty reports whether an object or list holds nothing, not even a comment.
func empty(v *hujson.Value) bool {
	bare := strings.Join(strings.Fields(hujson.Value{Value: v.Value}.String()), "")
	return bare == "{}" || bare == "[]"
}

func stringAt(v *hujson.Value, pointer string) string {
	if found := v.Find(pointer); found != nil {
		if literal, ok := found.Value.(hujson.Literal); ok {
			return literal.String()
		}
	}
	return ""
}

// same reports whether v means what compact does, however it is laid out.
func same(v hujson.Value, compact string) bool {
	v = v.Clone()
	v.Minimize()
	var got, want any
	return json.Unmarshal(v.Pack(), &got) == nil && json.Unmarshal([]byte(compact), &want) == nil && reflect.DeepEqual(got, want)
}
