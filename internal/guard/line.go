package guard

import (
	"slices"
	"strings"
)

// line is a command's arguments, sorted into options and operands.
type line struct {
	options  []string // each on its own, without a value: -rf is -r and -f
	values   map[string]string
	operands []string
}

// split reads args as getopt does. Valued lists, with spaces between, the options
// that take a value. With ordered, the first operand ends the options.
func split(args []string, valued string, ordered bool) line {
	l, takes := line{values: map[string]string{}}, strings.Fields(valued)
	for i := 0; i < len(args); i++ {
		arg := args[i]
		// add takes an option and, if it needs one, the value that follows.
		add := func(name, attached string) {
			if l.options = append(l.options, name); attached == "" && slices.Contains(takes, name) && i+1 < len(args) {
				i++
				attached = args[i]
			}
			l.values[name] = attached
		}
		switch {
		case arg == "--":
			l.operands = append(l.operands, args[i+1:]...)
			return l
		case strings.HasPrefix(arg, "--"):
			name, value, _ := strings.Cut(arg, "=")
			add(name, value)
		case len(arg) > 1 && arg[0] == '-':
			for k := 1; k < len(arg); k++ {
				name := "-" + arg[k:k+1]
				if slices.Contains(takes, name) {
					add(name, arg[k+1:])
					break
				}
				add(name, "")
			}
		case ordered:
			l.operands = args[i:]
			return l
		default:
			l.operands = append(l.operands, arg)
		}
	}
	return l
}

func (l line) has(options ...string) bool {
	return slices.ContainsFunc(l.options, func(o string) bool { return slices.Contains(options, o) })
}

func (l line) value(options ...string) string {
	for _, option := range options {
		if value := l.values[option]; value != "" {
			return value
		}
	}
	return ""
}

func (l line) from(i int) []string { return l.operands[min(i, len(l.operands)):] }

// starts reports whether the operands begin with these words.
func (l line) starts(words string) bool {
	want := strings.Fields(words)
	return len(l.operands) >= len(want) && slices.Equal(l.operands[:len(want)], want)
}
