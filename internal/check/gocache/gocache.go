// Package gocache gives the go command a build cache in layers, through
// GOCACHEPROG. Only the top layer is written, so a test can use what earlier
// runs compiled and leave nothing for later ones.
//
// Each layer is a folder in the format of GOCACHE.
package gocache

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"steersman/internal/disk"
)

// Layers is a cache as one command sees it.
type Layers struct {
	Top   string
	Below []string
	// Users is the user's own cache, or "". It comes last, and the files found
	// in it are listed in the file Borrowed, for Adopt.
	Users, Borrowed string
}

type request struct {
	ID                 int64
	Command            string
	ActionID, OutputID []byte
	BodySize           int64
}

type response struct {
	ID            int64
	Err           string    `json:",omitempty"`
	KnownCommands []string  `json:",omitempty"`
	Miss          bool      `json:",omitempty"`
	OutputID      []byte    `json:",omitempty"`
	Size          int64     `json:",omitempty"`
	Time          time.Time `json:",omitzero"`
	DiskPath      string    `json:",omitempty"`
}

// Serve answers one go command until it closes the cache.
func (l Layers) Serve(in io.Reader, out io.Writer) error {
	lines, buffer := bufio.NewReaderSize(in, 1<<16), bufio.NewWriter(out)
	answers := json.NewEncoder(buffer)
	borrowed := io.Discard
	if l.Users != "" { // written as it goes, since `go list` never closes the cache
		file, err := os.OpenFile(l.Borrowed, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		borrowed = file
	}
	answer := response{KnownCommands: []string{"get", "put", "close"}}
	for {
		if err := answers.Encode(answer); err != nil {
			return err
		}
		if waiting, _ := lines.Peek(lines.Buffered()); len(bytes.TrimSpace(waiting)) == 0 {
			if err := buffer.Flush(); err != nil {
				return err
			}
		}
		var r request
		line, err := nextLine(lines)
		if err == nil {
			err = json.Unmarshal(line, &r)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch r.Command {
		case "get":
			answer = response{Miss: true}
			for _, layer := range append([]string{l.Top}, l.Below...) {
				if answer = get(layer, r.ActionID); !answer.Miss {
					break
				}
			}
			if answer.Miss && l.Users != "" {
				if answer = get(l.Users, r.ActionID); !answer.Miss {
					_, err = fmt.Fprintf(borrowed, "%s\n%s\n", entry(answer.OutputID, "-d"), entry(r.ActionID, "-a"))
				}
			}
		case "put":
			answer, err = l.put(r, lines)
		default:
			answer = response{}
		}
		if answer.ID = r.ID; err != nil {
			answer.Err = err.Error()
		}
	}
}

func nextLine(lines *bufio.Reader) ([]byte, error) {
	for {
		if line, err := lines.ReadBytes('\n'); len(line) > 1 || err != nil {
			return line, err
		}
	}
}

func entry(id []byte, kind string) string {
	name := hex.EncodeToString(id)
	return filepath.Join(name[:min(2, len(name))], name+kind)
}

func get(layer string, action []byte) response {
	record, _ := os.ReadFile(filepath.Join(layer, entry(action, "-a"))) // v1 action output size time
	fields := strings.Fields(string(record))
	if len(fields) != 5 {
		return response{Miss: true}
	}
	output, _ := hex.DecodeString(fields[2])
	file := filepath.Join(layer, entry(output, "-d"))
	info, err := os.Stat(file)
	if err != nil || info.IsDir() || strconv.FormatInt(info.Size(), 10) != fields[3] {
		return response{Miss: true}
	}
	return response{OutputID: output, Size: info.Size(), Time: info.ModTime(), DiskPath: file}
}

func (l Layers) put(r request, lines *bufio.Reader) (response, error) {
	var body []byte
	if r.BodySize > 0 {
		line, err := nextLine(lines)
		if err == nil {
			body, err = base64.StdEncoding.AppendDecode(nil, line[1:max(1, len(line)-2)]) // in quotes
		}
		if err != nil {
			return response{}, err
		}
	}
	file := filepath.Join(l.Top, entry(r.OutputID, "-d"))
	if info, err := os.Stat(file); err != nil || info.Size() != r.BodySize {
		if err := disk.WriteCache(file, body); err != nil {
			return response{}, err
		}
	}
	record := fmt.Appendf(nil, "v1 %x %x %20d %20d\n", r.ActionID, r.OutputID, r.BodySize, time.Now().UnixNano())
	return response{DiskPath: file}, disk.WriteCache(filepath.Join(l.Top, entry(r.ActionID, "-a")), record)
}

// Adopt links the borrowed files into another layer. Tests can then use the
// part of the user's cache that this project needs, and read none of the rest.
// A file that cannot be had is only compiled again.
func (l Layers) Adopt(layer string) {
	list, _ := os.ReadFile(l.Borrowed)
	for _, name := range strings.Fields(string(list)) {
		from, to := filepath.Join(l.Users, name), filepath.Join(layer, name)
		if !filepath.IsLocal(name) || os.MkdirAll(filepath.Dir(to), 0o700) != nil {
			continue
		}
		if err := os.Link(from, to); err != nil && !errors.Is(err, os.ErrExist) {
			if data, err := os.ReadFile(from); err == nil {
				_ = disk.WriteCache(to, data)
			}
		}
	}
	_ = os.Remove(l.Borrowed)
}

const signpost = "steer-below"

// Signpost leaves in the top layer the way to the next, for a check that is
// started by a test and knows only GOCACHE.
func (l Layers) Signpost() {
	if len(l.Below) > 0 {
		_ = os.Symlink(l.Below[0], filepath.Join(l.Top, signpost)) // it may be there already
	}
}

// Users returns the user's own build cache, or "".
func Users() string {
	dir := os.Getenv("GOCACHE")
	if base, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(base, "go-build")
	}
	if below, err := os.Readlink(filepath.Join(dir, signpost)); err == nil {
		dir = below
	}
	if _, err := os.Stat(dir); err != nil || !filepath.IsAbs(dir) {
		return ""
	}
	return dir
}
