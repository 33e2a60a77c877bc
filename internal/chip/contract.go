package chip

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Contract is a perk's contracts.json: the keys that it takes, and what it writes.
type Contract struct {
	Tool    string            `json:"tool"`
	Inputs  map[string]Input  `json:"inputs"`
	Outputs map[string]Output `json:"outputs"`
	Checks  struct {
		ExitZero     bool   `json:"exit_zero"`
		OutputExists string `json:"output_exists,omitempty"`
	} `json:"checks"`
	// Hosts are reached whatever the values are, as in the policy's sandbox.hosts.
	Hosts []string `json:"hosts,omitempty"`
}

// Input is a key of a contract. All but Type and Required extend cyberware's format.
type Input struct {
	Type        string `json:"type"` // string, dir, file or integer
	Required    bool   `json:"required"`
	Description string `json:"description,omitempty"`
	// Default stands in for an absent value. A path that is not there is left out.
	Default Text  `json:"default,omitempty"`
	Grants  Grant `json:"grants,omitempty"`
	// Port, for a host, is a number or the key that holds one.
	Port string `json:"port,omitempty"`
	// Socket, for a host that may be a folder instead, is the name of the socket in it.
	Socket string `json:"socket,omitempty"`
	// Beside lists endings. A file that is read opens those of its name with one of them too.
	Beside []string `json:"beside,omitempty"`
}

// Output is a file that a perk writes.
type Output struct {
	Path string `json:"path"`
	Type string `json:"type"`
}

// Grant is what a key's value opens in the sandbox.
type Grant string

// The grants. A dir or file that declares none is read, or a secret if its key
// is named as one, or written if an output lies in it.
const (
	GrantNone     Grant = "none"
	GrantRead     Grant = "read"
	GrantWrite    Grant = "write"
	GrantSecret   Grant = "secret"       // a file that must be private
	GrantGitRead  Grant = "git-read"     // the whole checkout around a folder, with its history
	GrantGitWrite Grant = "git-write"    // the same, to commit in; hooks, settings and policy stay read-only
	GrantAround   Grant = "read-around"  // the checkout that holds a file or, outside one, its folder
	GrantFolder   Grant = "write-folder" // the folder that holds a file, which need not exist
	GrantURL      Grant = "url"          // the host and port of an http or https address
	GrantHost     Grant = "host"         // a host, on Port
	GrantSocket   Grant = "socket"       // a Unix socket
	GrantLookup   Grant = "lookup"       // the addresses of a name
)

func (g Grant) path() bool {
	return slices.Contains([]Grant{GrantRead, GrantWrite, GrantSecret, GrantGitRead, GrantGitWrite, GrantAround, GrantFolder, GrantSocket}, g)
}

// The variables that whoever runs a step sets, and no claim may.
const (
	SnipVariable   = "SNIP"
	RecordVariable = "RECORD_STORE"
	// SteerVariable names the steer program, for scripts that call it.
	SteerVariable = "STEER_BIN"
	// AddressesVariable holds what a GrantLookup found, since the sandbox has no DNS.
	AddressesVariable = "STEER_ADDRESSES"
)

// settle checks the contract, and gives each key its grant.
func (c *Contract) settle() (err error) {
	for _, key := range []string{SnipVariable, RecordVariable, SteerVariable, AddressesVariable, "PATH"} {
		delete(c.Inputs, key)
	}
	for key, in := range c.Inputs {
		if in.Grants == "" && (in.Type == "dir" || in.Type == "file" || secretWord(key) && strings.HasSuffix(key, "_FILE")) {
			in.Grants = GrantRead
			if in.Type != "dir" && secretWord(key) {
				in.Grants = GrantSecret
			}
			for _, out := range c.Outputs {
				if strings.HasPrefix(out.Path, "${"+key+"}") {
					in.Grants = GrantWrite
				}
			}
		}
		known := in.Grants.path() || slices.Contains([]Grant{"", GrantNone, GrantURL, GrantHost, GrantLookup}, in.Grants)
		if !ValidKey(key) || !known || in.Grants == GrantHost && in.Port == "" {
			err = errors.Join(err, fmt.Errorf("%s: the key %q is malformed, grants something unknown, or is a host without a port", contractFile, key))
		}
		in.Type = cmp.Or(in.Type, "string")
		c.Inputs[key] = in
	}
	return err
}

// NamedAsPath reports whether a key that declares no grant seems to hold a path,
// as many do in chips that were written for no sandbox.
func (in Input) NamedAsPath(key string) bool {
	return in.Grants == "" && in.Type == "string" && (strings.HasSuffix(key, "_DIR") || strings.HasSuffix(key, "_FILE"))
}

// Keys returns the keys, sorted. Neither list is nil.
func (c Contract) Keys() (required, optional []string) {
	required, optional = []string{}, []string{}
	for _, key := range slices.Sorted(maps.Keys(c.Inputs)) {
		if c.Inputs[key].Required {
			required = append(required, key)
		} else {
			optional = append(optional, key)
		}
	}
	return required, optional
}

// Main returns the name, below the record store, of the output that stands for
// the whole run, or "".
func (c Contract) Main() string {
	if name, ok := strings.CutPrefix(c.Checks.OutputExists, "${"+RecordVariable+"}/"); ok {
		return name
	}
	return ""
}
