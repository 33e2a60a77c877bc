package team

// Withholds returns how to tell the paths that a node keeps from the holder of a role, or nil if it keeps none.
func Withholds(role string) func(path string) bool {
	if role == Owner {
		return nil
	}
	return nodeKeeps
}
