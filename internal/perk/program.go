package perk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"steersman/internal/fault"
	"steersman/internal/sandbox"
	"steersman/internal/text"
)

// maxText bounds a file that is read whole.
const maxText = 256 << 20

// run starts a real tool with the step's own rights, and fails if it does.
// What the tool complains of goes to the step's log unless cmd says otherwise.
func (c *Call) run(ctx context.Context, cmd sandbox.Command) error {
	if cmd.Unconfined = true; cmd.Stderr == nil { // the step is confined already, or meant not to be
		cmd.Stderr = c.Stderr
	}
	r, err := sandbox.Run(ctx, cmd)
	if errors.Is(err, sandbox.ErrNotFound) {
		return fault.Refuse("this perk needs %s, which is not on PATH", cmd.Args[0])
	} else if err == nil && r.Exit != 0 {
		return exited{cmd.Args[0], r.Exit}
	}
	return err
}

type exited struct {
	program string
	code    int
}

func (e exited) Error() string { return fmt.Sprintf("%s ended with exit code %d", e.program, e.code) }

// capture is run with the tool's results as the perk's output.
func (c *Call) capture(ctx context.Context, cmd sandbox.Command) error {
	return c.Write(func(w io.Writer) error {
		cmd.Stdout = w
		return c.run(ctx, cmd)
	})
}

// log is capture for all that the tool says.
func (c *Call) log(ctx context.Context, cmd sandbox.Command) error {
	return c.Write(func(w io.Writer) error {
		cmd.Stdout, cmd.Stderr = w, w
		return c.run(ctx, cmd)
	})
}

// answer is run for a tool's short answer.
func (c *Call) answer(ctx context.Context, cmd sandbox.Command) (string, error) {
	var out bytes.Buffer
	cmd.Stdout = &out
	err := c.run(ctx, cmd)
	return strings.TrimSuffix(out.String(), "\n"), err
}

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxText>>20)

func readText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxText {
		return "", errTooLarge
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return text.Decode(data)
}

// text reads the file that a key names.
func (c *Call) text(key string) (string, error) {
	content, err := readText(c.Values[key])
	if err == nil && (!utf8.ValidString(content) || strings.ContainsRune(content, 0)) {
		err = errors.New("it is not text in UTF-8; save it as that")
	}
	if err != nil {
		return "", fault.Input("%s: %w", key, err)
	}
	return content, nil
}

// yes reads a key that is a switch.
func (c *Call) yes(key string) (bool, error) {
	switch strings.ToLower(c.Values[key]) {
	case "1", "true", "yes", "on":
		return true, nil
	case "", "0", "false", "no", "off":
		return false, nil
	}
	return false, fault.Input("%s must be true or false", key)
}

// inside reads a key that names a path in the folder of another, and spells it
// so that no tool can take it for an option.
func (c *Call) inside(key, folderKey string) (string, error) {
	root, err := os.OpenRoot(c.Values[folderKey])
	if err != nil {
		return "", err
	}
	defer root.Close()
	path := "./" + strings.TrimPrefix(c.Values[key]+"/", root.Name()+"/")
	if _, err := root.Stat(strings.TrimSuffix(path, "/")); err != nil {
		return "", fault.Input("%s names nothing inside %s", key, folderKey)
	}
	return strings.TrimRight(path, "/"), nil
}
