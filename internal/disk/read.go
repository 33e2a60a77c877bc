package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// ErrNotPlain says that a name stands for a folder, a pipe or a device.
var ErrNotPlain = errors.New("this is not a plain file")

// ReadPlain reads a file that an agent may have written, or replaced by anything
// else. It refuses one above limit, a whole number of MiB, without reading it.
func ReadPlain(root *os.Root, name string, limit int64) ([]byte, error) {
	in, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a pipe would wait for ever
	if err != nil {
		return nil, err
	}
	defer in.Close()
	info, err := in.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, ErrNotPlain
	case info.Size() > limit:
		return nil, fmt.Errorf("the file is larger than its limit of %d MiB", limit>>20)
	}
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = buf.ReadFrom(io.LimitReader(in, limit))
	return buf.Bytes(), err
}
