package ledger

// ReadLeaf returns row seq from the bytes that Leaves yields for it, if its
// chain hash is that of its content.
func ReadLeaf(seq uint64, payload []byte) (Row, error) {
	d, err := leafDraft(Leaf{Payload: payload})
	d.Seq = seq
	return d.Row, err
}
