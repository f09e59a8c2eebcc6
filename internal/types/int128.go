package types

// Int128 is a signed integer in two's complement.
type Int128 struct {
	Low  uint64
	High int64
}

// Int128Of widens n.
func Int128Of(n int64) Int128 { return Int128{Low: uint64(n), High: n >> 63} }

// IsInt64 reports whether Int64 loses nothing.
func (a Int128) IsInt64() bool { return a.High == int64(a.Low)>>63 }

// Int64 returns the low 64 bits.
func (a Int128) Int64() int64 { return int64(a.Low) }
