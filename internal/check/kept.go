package check

import "steersman/internal/evidence"

// Kept returns the evidence that Run has already found for a request, or nil.
// It runs nothing, and leaves what is kept as it is.
func Kept(r Request) (*evidence.Evidence, error) {
	c, err := newChecker(r)
	if err != nil {
		return nil, err
	}
	var a answer
	if !c.shelf.load(c.key, &a) || !a.Watched.hold() {
		return nil, nil
	}
	return a.Evidence, nil
}
