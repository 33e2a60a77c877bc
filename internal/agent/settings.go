package agent

import (
	"path/filepath"

	"steersman/internal/fault"
	"steersman/internal/home"
	"steersman/internal/policy"
)

func settingsFile() string { return filepath.Join(home.Config(), "agent.yaml") }

// WithSettings adds to a repository's rules what the user grants their agents
// everywhere, in a file of their own that has the same agent section.
func WithSettings(rules policy.Agent) (policy.Agent, error) {
	var settings struct {
		Agent policy.Agent `yaml:"agent"`
	}
	err := home.ReadSettings(settingsFile(), &settings)
	if err == nil {
		err = settings.Agent.Validate()
	}
	if err != nil {
		return rules, fault.Input("%s: %w", settingsFile(), err).Next("make it hold one `agent:` section, as in steer.yaml")
	}
	return rules.With(settings.Agent), nil
}
