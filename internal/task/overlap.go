package task

import (
	"path"
	"slices"
	"strings"
)

// Overlap reports whether two lists of declared files, folders or patterns can
// name one file. In doubt, they can.
func Overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return meet(path.Clean(x), path.Clean(y)) })
	})
}

func meet(x, y string) bool {
	xs, ys := strings.Split(x, "/"), strings.Split(y, "/")
	for i := range min(len(xs), len(ys)) {
		x, y := xs[i], ys[i]
		if x == "." || y == "." || strings.Contains(x+"/"+y, "**") || strings.Contains(x+y, "{") {
			return true
		}
		if x != y && !matches(x, y) && !matches(y, x) {
			return false
		}
	}
	return true // they are the same, or one is a folder that holds the other
}

func matches(pattern, name string) bool {
	const wild = "*?["
	ok, _ := path.Match(pattern, name) // a bad pattern is a plain name
	return ok || strings.ContainsAny(pattern, wild) && strings.ContainsAny(name, wild)
}
