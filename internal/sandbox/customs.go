package sandbox

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"steersman/internal/fault"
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

// Withhold returns the customs of a command that may not spend a release, and so
// sends nothing to the names that releases hold.
func Withhold(granted, names []string) *Customs {
	return &Customs{Hosts: granted, Clear: func(r *http.Request) error {
		if !slices.Contains(names, strings.TrimSuffix(strings.ToLower(r.URL.Hostname()), ".")) {
			return nil
		}
		return fault.Refuse("a release to it waits, was rejected or is still to be sent, and a check sends none").
			Next("once it is approved, send it with `steer run http post`, and check again")
	}}
}

// IsRegistry reports whether dependencies come from a host:port: a preset names
// it, or Registries, or a mirror's address among the command's variables.
func (g Grants) IsRegistry(address string) bool {
	known := slices.AppendSeq(slices.Clone(g.Registries), maps.Keys(presets()))
	for _, entry := range (Command{Grants: g}).environment(nil) {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(mirrors, name) {
			for mirror := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '|' }) {
				if u, err := url.Parse(mirror); err == nil && u.Host != "" {
					known = append(known, u.Host)
				}
			}
		}
	}
	return Grants{Hosts: known}.CoversHost(address)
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
