package recall

import (
	"errors"
	"path/filepath"
	"time"

	"steersman/internal/fault"
	"steersman/internal/home"
)

// Settings are the user's own. No repository can change them, so none can have text sent anywhere.
type Settings struct {
	Embeddings *Endpoint `yaml:"embeddings"` // nil for the built-in vectors
	HotDays    int       `yaml:"hot_days"`
	WarmDays   int       `yaml:"warm_days"`
}

// Usual are the settings of a user who has made none.
func Usual() Settings { return Settings{HotDays: 30, WarmDays: 180} }

// LoadSettings reads the user's recall.yaml, if there is one.
func LoadSettings() (Settings, error) {
	const century = 36500
	s, file := Usual(), filepath.Join(home.Config(), "recall.yaml")
	err := home.ReadSettings(file, &s)
	switch {
	case err != nil:
	case s.HotDays < 1 || s.WarmDays < s.HotDays || s.WarmDays > century:
		err = errors.New("hot_days must be at least 1, and warm_days from hot_days to 36500")
	case s.Embeddings != nil:
		err = s.Embeddings.prepare()
	}
	if err != nil {
		return s, fault.Input("%s: %w", file, err).Next("mend that file, or delete it")
	}
	return s, nil
}

// The tiers, by the age of what a record tells of.
const (
	Hot  = "hot"
	Warm = "warm"
	Cold = "cold"
)

// tierStarts returns the first moments that are hot and warm.
func (s Settings) tierStarts(now time.Time) (hot, warm int64) {
	return now.Add(-time.Duration(s.HotDays) * day).UnixNano(), now.Add(-time.Duration(s.WarmDays) * day).UnixNano()
}

func (s Settings) tierOf(moment int64, now time.Time) string {
	switch hot, warm := s.tierStarts(now); {
	case moment >= hot:
		return Hot
	case moment >= warm:
		return Warm
	}
	return Cold
}
