package expr

import "github.com/troupe-db/troupe/internal/types"

// Sequences is what functions do with them. Each is named by its oid.
type Sequences interface {
	// NextValues fills values.
	NextValues(oid uint32, values []int64) error
	SetValue(oid uint32, value int64, called bool) error
	CurrentValue(oid uint32) (int64, error)
	LastValue() (int64, error)
	// SerialSequence returns the name of the one that a column owns, or "".
	SerialSequence(table, column string) (string, error)
}

func sequenceFunctions() []function {
	const bigint, regclass = types.BigInt, types.RegClass
	all := []function{
		define("nextval", bigint, nextValues, regclass),
		define("currval", bigint, sessionBody(currentValue), regclass),
		define("lastval", bigint, sessionBody(lastValue)),
		define("setval", bigint, sessionBody(setValue), regclass, bigint),
		define("setval", bigint, sessionBody(setValue), regclass, bigint, types.Bool),
	}
	for i := range all {
		all[i].volatile = true
	}
	return append(all, define("pg_get_serial_sequence", types.Text, sessionBody(serialSequence), types.Text, types.Text))
}

func (s *step) sequenceAt(row int32) uint32 {
	oid, _ := s.args[0].borrow(row).Reference()
	return oid
}

// nextValues takes values at once for each run of rows that name the same sequence.
func nextValues(s *step) error {
	if s.call.session == nil {
		return outsideStatement(s.call.fn)
	}
	var rows []int32
	if err := s.eachValue(func(row int32) (types.Value, error) {
		rows = append(rows, row)
		return types.IntValue(0), nil
	}); err != nil {
		return err
	}
	values := make([]int64, len(rows))
	for start, end := 0, 0; start < len(rows); start = end {
		oid := s.sequenceAt(rows[start])
		for end < len(rows) && s.sequenceAt(rows[end]) == oid {
			end++
		}
		if err := s.call.session.NextValues(oid, values[start:end]); err != nil {
			return err
		}
	}
	return s.eachValue(func(int32) (value types.Value, _ error) {
		value, values = types.IntValue(values[0]), values[1:]
		return value, nil
	})
}

func currentValue(s *step, row int32) (types.Value, error) {
	value, err := s.call.session.CurrentValue(s.sequenceAt(row))
	return types.IntValue(value), err
}

func lastValue(s *step, _ int32) (types.Value, error) {
	value, err := s.call.session.LastValue()
	return types.IntValue(value), err
}

func setValue(s *step, row int32) (types.Value, error) {
	value := s.args[1].intAt(row)
	return types.IntValue(value), s.call.session.SetValue(s.sequenceAt(row), value, len(s.args) == 2 || s.args[2].isTrue(row))
}

func serialSequence(s *step, row int32) (types.Value, error) {
	name, err := s.call.session.SerialSequence(string(s.args[0].textAt(row)), string(s.args[1].textAt(row)))
	if name == "" {
		return types.Null, err
	}
	return types.TextValue(name), nil
}
