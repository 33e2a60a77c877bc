// Package chip embeds the drafts of the built-in skills, one file for each, in
// a folder for each namespace. steersman/internal/chip makes a skill's files
// from its draft, and `steer chip export` writes them out.
package chip

import "embed"

// Drafts holds NAMESPACE/NAME.yaml.
//
//go:embed */*.yaml
var Drafts embed.FS
