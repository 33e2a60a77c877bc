package ledger

import (
	"errors"
	"os"
)

// ReadLeaf returns row seq from the bytes that Leaves yields for it, if its
// chain hash is that of its content.
func ReadLeaf(seq uint64, payload []byte) (Row, error) {
	d, err := LeafDraft(Leaf{Payload: payload})
	d.Seq = seq
	return d.Row, err
}

// NameOf returns the Name that a store in dir has, or would have.
func NameOf(dir string) string {
	s, err := newStore(dir)
	if err != nil {
		return "none" // no store can be there
	}
	return s.name
}

// Forget drops this user's records of the store in dir, so that another may take its place.
func Forget(dir string) error {
	s, err := newStore(dir)
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(s.cache), os.RemoveAll(s.witnessPath()))
}

// Moved tells this user's records that the store which was in one folder now
// lies in another, in place of whatever lay there before.
func Moved(from, to string) error {
	old, err := newStore(from)
	if err != nil {
		return err
	}
	s, err := newStore(to)
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(old.cache), os.RemoveAll(s.cache), os.Rename(old.witnessPath(), s.witnessPath()))
}
