//go:build !linux

package chip

import "io/fs"

func changed(fs.FileInfo) int64 { return 0 }
