package types

func (c Clock) parseTemporal(t Type, text []byte) (Value, error) { return parseDatetime(t, text) }
