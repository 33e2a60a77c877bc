package agent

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
	"steersman/internal/policy"
	"steersman/internal/text"
)

func settingsFile() string { return filepath.Join(home.Config(), "agent.yaml") }

// WithSettings adds to a repository's rules what the user grants their agents
// everywhere, in a file of their own that has the same agent section.
func WithSettings(rules policy.Agent) (policy.Agent, error) {
	data, err := os.ReadFile(settingsFile())
	if errors.Is(err, fs.ErrNotExist) {
		return rules, nil
	}
	var source string
	if err == nil {
		source, err = text.Decode(data)
	}
	var settings struct {
		Agent policy.Agent `yaml:"agent"`
	}
	if err == nil {
		decoder := yaml.NewDecoder(strings.NewReader(source))
		decoder.KnownFields(true)
		err = decoder.Decode(&settings)
	}
	if err == nil {
		err = settings.Agent.Validate()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return rules, fault.Input("%s: %w", settingsFile(), err).Next("make it hold one `agent:` section, as in steer.yaml")
	}
	return rules.With(settings.Agent), nil
}
