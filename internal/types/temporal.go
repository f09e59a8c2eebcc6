package types

func (c Clock) parseTemporal(t Type, text []byte) (Value, error) { return parseDatetime(t, text) }

func (c Clock) appendTemporal(dst []byte, t Type, v Value) []byte {
	return appendDatetime(dst, t.Kind, v.Int.Int64())
}
