package exod

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"steersman/internal/fault"
)

// MaxStream is how much of a step's standard output, and of its standard error, is kept.
const MaxStream = 8 << 20

// Output is what one step printed, and what the sandbox said of it.
type Output struct {
	Stdout  []byte `json:"stdout"`
	Stderr  []byte `json:"stderr"`
	Remarks string `json:"remarks,omitempty"`
	Salt    string `json:"salt,omitempty"` // of its digest, for a caller who chose none
}

// pack writes the plain files below the folder name of parent as a tar stream.
// A step made them, so no link is followed.
func pack(w io.Writer, parent, name string) error {
	root, err := os.OpenRoot(parent)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewWriter(w)
	err = fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path == name {
			return err
		}
		f, err := root.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: path[len(name)+1:], Mode: int64(info.Mode().Perm()), Size: info.Size()})
		}
		if err == nil {
			_, err = io.CopyN(archive, f, info.Size())
		}
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// Unpack puts the files of a stream from Exod.Collect below dir, and names
// them. It makes dir only if there is a file.
func Unpack(r io.Reader, dir string) (names []string, err error) {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return names, nil
		case err != nil:
			return names, err
		case header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name):
			return names, fault.Refuse("the node sent %q, which is no plain file of the run", header.Name)
		}
		if err := unpackFile(dir, header, archive); err != nil {
			return names, err
		}
		names = append(names, header.Name)
	}
}

func unpackFile(dir string, header *tar.Header, content io.Reader) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(header.Name), 0o777); err != nil {
		return err
	}
	f, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fs.FileMode(header.Mode)&0o755|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}
