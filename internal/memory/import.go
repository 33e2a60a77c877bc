package memory

// foreign says, in the extra of an imported row, which row it repeats.
type foreign struct {
	From  string `json:"imported_from"`
	Seq   uint64 `json:"foreign_seq"`
	Chain string `json:"foreign_chain"`
	Actor string `json:"foreign_actor"`
}
