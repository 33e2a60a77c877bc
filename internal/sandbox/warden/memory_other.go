//go:build !linux && !darwin

package warden

// MachineMemory is 0, for no limit, where nothing can be confined anyway.
func MachineMemory() int64 { return 0 }
