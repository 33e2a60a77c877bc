package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"steersman/internal/fault"
	"steersman/internal/home"
	"steersman/internal/text"
)

func settingsFile() string { return filepath.Join(home.Config(), "settings.yaml") }

// UnconfinedAsked reports whether the user asked to go without a sandbox: by
// the --unconfined flag, whose value is given, or in their own settings. A
// repository's files cannot ask for it.
func UnconfinedAsked(flag bool) (bool, error) {
	if flag {
		return true, nil
	}
	data, err := os.ReadFile(settingsFile())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	var settings struct {
		Unconfined bool `yaml:"unconfined"`
	}
	var source string
	if err == nil {
		source, err = text.Decode(data)
	}
	if err == nil {
		decoder := yaml.NewDecoder(strings.NewReader(source))
		decoder.KnownFields(true)
		err = decoder.Decode(&settings)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return false, fault.Input("%s: %w", settingsFile(), err).Next("make it say `unconfined: true` or `unconfined: false`, or delete it")
	}
	return settings.Unconfined, nil
}
