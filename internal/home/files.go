package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"steersman/internal/disk"
	"steersman/internal/text"
)

// Secret returns the content of a private file, which generate fills at first
// use. Processes that race for it all get the same.
func Secret(path string, generate func() (string, error)) ([]byte, error) {
	if data, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	unlock, err := disk.Lock(path + ".lock")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if data, err := os.ReadFile(path); err == nil {
		return data, nil
	}
	secret, err := generate()
	if err != nil {
		return nil, err
	}
	return []byte(secret), disk.Write(path, []byte(secret), 0o600)
}

// ReadSettings decodes one of the user's YAML files, and refuses a key that
// into lacks. A file that is absent or empty sets nothing.
func ReadSettings(path string, into any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	source, err := text.Decode(data)
	if err != nil {
		return err
	}
	return text.StrictYAML(source, into)
}
