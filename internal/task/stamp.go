package task

import (
	"strconv"
	"time"
)

// stamp is what the file system says of a file without opening it. No write
// leaves it the same, unless that write falls in the clock tick of the last.
type stamp struct {
	size, modified, changed, inode int64 // times in nanoseconds; changed is 0 where the system has none
}

// settled reports whether the tick of the file's last change was over at now,
// so that any later write will show in the stamp.
func (s stamp) settled(now time.Time) bool {
	tick := 25 * time.Millisecond // above the kernel's coarsest
	if s.changed%int64(time.Second) == 0 {
		tick = 2 * time.Second // a file system that keeps no fractions
	}
	return s.changed != 0 && s.changed < now.Add(-tick).UnixNano()
}

// text differs from every earlier one if the file may have changed since.
func (s stamp) text(now time.Time) string {
	out := make([]byte, 0, 96)
	for _, n := range []int64{s.size, s.modified, s.changed, s.inode} {
		out = append(strconv.AppendInt(out, n, 16), '.')
	}
	if !s.settled(now) {
		out = strconv.AppendInt(out, now.UnixNano(), 16)
	}
	return string(out)
}
