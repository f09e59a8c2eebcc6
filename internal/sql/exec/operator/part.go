package operator

// PartBytes returns how much of what it has spilled an operator may read back at once, for all lanes together.
func (e *Env) PartBytes() int64 {
	if e.SpillBytes > 0 {
		return e.SpillBytes
	}
	return e.Account.Allowance()
}
