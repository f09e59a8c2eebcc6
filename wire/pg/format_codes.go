package pg

import "github.com/troupe-db/troupe/internal/sqlerr"

const (
	textFormat   = 0
	binaryFormat = 1
)

// formatCodes has no code (all text), one for all values, or one for each.
type formatCodes []int16

func (f formatCodes) at(i int) int16 {
	switch len(f) {
	case 0:
		return textFormat
	case 1:
		return f[0]
	default:
		return f[i]
	}
}

func (f formatCodes) validate() error {
	for _, code := range f {
		if code != textFormat && code != binaryFormat {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}

// suit refuses the codes of a result that has another number of columns.
func (f formatCodes) suit(columns int) error {
	if len(f) > 1 && len(f) != columns {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d result formats but query has %d columns", len(f), columns)
	}
	return f.validate()
}
