package sandbox

import (
	"net/http"
	"slices"
)

// Customs has a further word on hosts that are granted. It opens no other host.
type Customs struct {
	// Hosts are those of Grants.Hosts that it watches. One that is granted a
	// second time, as a client's model is, stays free.
	Hosts []string
	// Clear is asked before anything is sent. It refuses with an error, and may
	// replace the body and headers of r, or make its scheme https. Of a CONNECT it
	// learns nothing but the address. It is called from many goroutines.
	Clear func(r *http.Request) error
}

// IsRegistry reports whether a preset names the host:port.
func IsRegistry(address string) bool {
	for preset := range presets() {
		if (Grants{Hosts: []string{preset}}).CoversHost(address) {
			return true
		}
	}
	return false
}

// watches reports whether only the watched grants open name on port.
func (c *Customs) watches(granted []hostRule, name string, port int) bool {
	if c == nil {
		return false
	}
	watched, _ := Grants{Hosts: c.Hosts}.hosts() // an entry that is not understood opens nothing
	free := slices.Clone(granted)
	for _, rule := range watched {
		if i := slices.Index(free, rule); i >= 0 {
			free = slices.Delete(free, i, i+1)
		}
	}
	return !allows(free, name, port)
}
