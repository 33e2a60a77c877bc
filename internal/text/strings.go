package text

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Pattern matches any of the expressions. It is compiled when first used, since
// most commands never use it and every hook would pay for it at start-up.
func Pattern(alternatives ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(alternatives, "|")) })
}

// Clip returns the whole characters among the first size bytes of s.
func Clip(s string, size int) string { return strings.ToValidUTF8(s[:min(len(s), size)], "") }

// Holds reports whether s contains one of the parts.
func Holds(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// IsHex reports whether s has only digits and the small letters a to f.
func IsHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }
