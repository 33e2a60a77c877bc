// Package skills holds the Agent Skills that ship inside the binary.
package skills

import "embed"

// Files has one folder for each skill, with its SKILL.md.
//
//go:embed */*
var Files embed.FS
