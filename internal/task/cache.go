package task

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/home"
	"steersman/internal/text"
)

// The cache holds, for each file whose stamp had settled, what reading it gave.
// It is a checksum, the stamp of the program that wrote it, and then records of
// varints and counted strings: decoding JSON or gob would take longer than the
// rest of a listing.

// cacheFrom is the number of files below which reading them all is as quick.
const cacheFrom = 8

func (f *Folder) cachePath() string {
	return filepath.Join(home.Cache(), "tasks", text.SHA256(f.root)[:32])
}

// program tells builds of steer apart, because another may read a file differently.
func program() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano()}.text(time.Unix(0, 0))
}

func (e *file) cachedStrings() [8]*string {
	return [...]*string{&e.Path, &e.ID, &e.Title, (*string)(&e.Status), &e.Class, &e.Module, &e.Priority, &e.Digest}
}

func (f *Folder) writeCache(files []file, now time.Time) {
	out := make([]byte, 4, 320*len(files))
	text := func(s string) { out = append(binary.AppendVarint(out, int64(len(s))), s...) }
	text(program())
	for i := range files {
		e := &files[i]
		if !e.cacheable(now) {
			continue
		}
		for _, s := range e.cachedStrings() {
			text(*s)
		}
		text(e.trouble)
		text(strings.Join(e.DependsOn, " "))
		for _, n := range [...]int64{e.stamp.size, e.stamp.modified, e.stamp.changed, e.stamp.inode, int64(e.RoutedBackCount), int64(e.line)} {
			out = binary.AppendVarint(out, n)
		}
	}
	binary.BigEndian.PutUint32(out, crc32.ChecksumIEEE(out[4:]))
	_ = disk.WriteCache(f.cachePath(), out) // without it the next listing is slower, and no less right
}

// readCache returns nothing unless the cache is whole and this program's.
func (f *Folder) readCache() []file {
	data, err := os.ReadFile(f.cachePath())
	if err != nil || len(data) < 4 || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:]) {
		return nil
	}
	r := cacheReader{data: data, text: string(data), at: 4}
	if r.string() != program() {
		return nil
	}
	files := make([]file, 0, len(data)/200)
	for r.at < len(data) {
		files = append(files, file{})
		e := &files[len(files)-1]
		for _, s := range e.cachedStrings() {
			*s = r.string()
		}
		e.trouble, e.DependsOn = r.string(), strings.Fields(r.string())
		e.stamp = stamp{r.number(), r.number(), r.number(), r.number()}
		e.RoutedBackCount, e.line = int(r.number()), int(r.number())
	}
	if r.at > len(data) {
		return nil
	}
	return files
}

// cacheReader moves past the end of its data on meeting anything unsound.
type cacheReader struct {
	data []byte
	text string // the same, for strings to share
	at   int
}

func (r *cacheReader) number() int64 {
	n, size := binary.Varint(r.data[min(r.at, len(r.data)):])
	if r.at += size; size <= 0 {
		r.at = len(r.data) + 1
	}
	return n
}

func (r *cacheReader) string() string {
	n := r.number()
	if n < 0 || n > int64(len(r.data)-r.at) {
		r.at = len(r.data) + 1
		return ""
	}
	r.at += int(n)
	return r.text[r.at-int(n) : r.at]
}
