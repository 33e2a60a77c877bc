package chip

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Review returns all that a human must read before they sign a skill's hash:
// what each perk may do, and every file that differs from a skill that is
// trusted already, which may be nil.
func (s *Skill) Review(trusted *Skill) string {
	var out strings.Builder
	var known Files
	if trusted != nil {
		known = trusted.files
	}
	same := 0
	for _, name := range slices.Sorted(maps.Keys(s.sums)) {
		switch data := s.files[name]; {
		case known[name] != nil && bytes.Equal(known[name], data):
			same++
		case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
			fmt.Fprintf(&out, "--- %q: %d bytes that are not text, SHA-256 %s\n", name, len(data), s.sums[name])
		default:
			// With a margin, no file can pass for the heading of another.
			fmt.Fprintf(&out, "--- %q\n| %s\n", name, strings.ReplaceAll(strings.TrimSuffix(string(data), "\n"), "\n", "\n| "))
		}
	}
	fmt.Fprintf(&out, "\nSkill %q, hash %s\n", s.ID, s.SHA)
	if trusted != nil {
		fmt.Fprintf(&out, "It takes the place of the built-in skill. %d files are the same, and are not shown.\n", same)
	}
	for _, p := range s.Perks {
		fmt.Fprintf(&out, "  %q: %s\n", p.ID, map[bool]string{true: "destructive, so each run needs a verdict", false: "runs with no further verdict"}[p.Destructive])
		for _, key := range slices.Sorted(maps.Keys(p.Contract.Inputs)) {
			if in := p.Contract.Inputs[key]; in.Grants != "" && in.Grants != GrantNone {
				fmt.Fprintf(&out, "    %s grants %s%s\n", key, in.Grants, strings.TrimSuffix(fmt.Sprintf(", by default of %q", in.Default), `, by default of ""`))
			}
		}
		if always := slices.Concat(p.Contract.Hosts, p.Plan.Credentials); len(always) > 0 {
			fmt.Fprintf(&out, "    it always gets these hosts and credentials: %q\n", always)
		}
	}
	return out.String()
}
