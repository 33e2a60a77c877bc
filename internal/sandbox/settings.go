package sandbox

import (
	"path/filepath"

	"steersman/internal/fault"
	"steersman/internal/home"
)

func settingsFile() string { return filepath.Join(home.Config(), "settings.yaml") }

// UnconfinedAsked reports whether the user asked to go without a sandbox: by
// the --unconfined flag, whose value is given, or in their own settings. A
// repository's files cannot ask for it.
func UnconfinedAsked(flag bool) (bool, error) {
	if flag {
		return true, nil
	}
	var settings struct {
		Unconfined bool `yaml:"unconfined"`
	}
	if err := home.ReadSettings(settingsFile(), &settings); err != nil {
		return false, fault.Input("%s: %w", settingsFile(), err).Next("make it say `unconfined: true` or `unconfined: false`, or delete it")
	}
	return settings.Unconfined, nil
}
