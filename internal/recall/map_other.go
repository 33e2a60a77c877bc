//go:build !unix

package recall

import "os"

// mapFile returns a file's bytes; none if it cannot be read.
func mapFile(root *os.Root, name string) (data []byte, release func()) {
	data, _ = root.ReadFile(name)
	return data, func() {}
}
