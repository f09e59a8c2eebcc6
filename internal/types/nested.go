package types

import "github.com/troupe-db/troupe/internal/sqlerr"

func (c Clock) parseNested(t Type, text []byte) (Value, error) {
	return Value{}, sqlerr.Unsupported("the type %s", t)
}

func (c Clock) appendNested(dst []byte, t Type, v Value) []byte { return append(dst, v.Text...) }
