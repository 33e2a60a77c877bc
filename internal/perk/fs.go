package perk

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/text"
)

// walk visits all below dir but the record store. It follows no link, and
// counts in the report what it may not read, so that no gap goes unsaid.
func (c *Call) walk(ctx context.Context, dir string, visit func(path string, d fs.DirEntry) error) error {
	unreadable := 0
	return filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if path == c.Record && path != dir {
			return filepath.SkipDir
		}
		if err == nil {
			err = cmp.Or(ctx.Err(), visit(path, d))
		}
		if errors.Is(err, fs.ErrPermission) && path != dir {
			unreadable++
			c.Report["unreadable"] = unreadable
			fmt.Fprintf(c.Stderr, "left out, since it may not be read: %s\n", text.Line(path))
			return nil
		}
		return err
	})
}

func archive(ctx context.Context, c *Call) error {
	dir, files := c.Values["SOURCE_DIR"], 0
	return c.Write(func(w io.Writer) error {
		zipped := gzip.NewWriter(w)
		packed := tar.NewWriter(zipped)
		err := c.walk(ctx, dir, func(path string, d fs.DirEntry) error {
			if d.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
				return nil
			}
			if !d.IsDir() {
				files++
			}
			name, _ := filepath.Rel(filepath.Dir(dir), path) // both are absolute
			return pack(packed, path, filepath.ToSlash(name), d)
		})
		c.Report["files"] = files
		if err == nil && c.Report["unreadable"] != nil {
			err = errors.New("the archive lacks what could not be read")
		}
		return errors.Join(err, packed.Close(), zipped.Close())
	})
}

func pack(w *tar.Writer, path, name string, d fs.DirEntry) error {
	info, err := d.Info()
	if err != nil {
		return err
	}
	target, _ := os.Readlink(path) // only a link has one
	header, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	if header.Name = name; d.IsDir() {
		header.Name += "/"
	}
	if !d.Type().IsRegular() {
		return w.WriteHeader(header)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err = w.WriteHeader(header); err == nil {
		_, err = io.CopyN(w, f, header.Size)
	}
	return err
}

func findLarge(ctx context.Context, c *Call) error {
	least, ok := parseSize(c.Values["MIN_SIZE"])
	if !ok {
		return fault.Input("MIN_SIZE must be a number of bytes, or a size such as 500K, 100M or 2G")
	}
	type file struct {
		size int64
		path string
	}
	var found []file
	err := c.walk(ctx, c.Values["SEARCH_DIR"], func(path string, d fs.DirEntry) error {
		if info, err := d.Info(); err == nil && d.Type().IsRegular() && info.Size() >= least {
			found = append(found, file{info.Size(), path})
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(found, func(a, b file) int { return cmp.Compare(b.size, a.size) })
	c.Report["count"] = len(found)
	return c.Write(func(w io.Writer) error {
		for _, f := range found {
			fmt.Fprintf(w, "%d\t%s\n", f.size, text.Line(f.path))
		}
		return nil
	})
}

// parseSize reads sizes as people type them, and as find does: +100M, 1.5 GiB, 512c.
func parseSize(s string) (int64, bool) {
	s = strings.ToUpper(strings.TrimSpace(s))
	number := strings.TrimRight(s, "KMGTIBC ")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(s[len(number):]), "B"), "I")
	power, known := map[string]int{"": 0, "C": 0, "K": 1, "M": 2, "G": 3, "T": 4}[unit]
	n, err := strconv.ParseFloat(number, 64)
	n *= float64(int64(1) << (10 * power))
	return int64(n), known && err == nil && n >= 0 && n < 1<<62
}
