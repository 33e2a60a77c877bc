//go:build !amd64

package warden

import "golang.org/x/sys/unix"

const oldOpen = -1

var oldTimeCalls []int

// modern rewrites arm64's one older call as the call that took its place.
func modern(call int, a args) (int, args) {
	const renameat = 38
	if call == renameat {
		return unix.SYS_RENAMEAT2, args{a[0], a[1], a[2], a[3]}
	}
	return call, a
}
