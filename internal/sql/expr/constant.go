package expr

import (
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Evaluate returns the value of an expression that reads no column.
func Evaluate(e Expr) (types.Value, error) {
	if c, ok := e.(*Const); ok {
		return c.Value, nil
	}
	result, err := new(machine).evaluate(e)
	if err != nil {
		return types.Value{}, err
	}
	return result.Value(0), nil
}

// fold is Evaluate for a call of constants. No account pays for a plan and nothing can stop
// its making, so a call that is slow, or far larger than its arguments, fails here and is left to the query.
func fold(e *Call) (types.Value, error) {
	argBytes := 0
	for _, arg := range e.args {
		argBytes += len(arg.(*Const).Value.Text)
	}
	m := machine{tab: tab{foldBytes: 8<<10 + argBytes + min(7*argBytes, 16<<20)}}
	result, err := m.evaluate(e)
	if err != nil {
		return types.Value{}, err
	}
	return result.Value(0), nil
}

// evaluate returns one row.
func (m *machine) evaluate(e Expr) (*vector.Vector, error) {
	c := compiler{machine: m, isOneRow: true}
	result := c.emit(e)
	err := run(c.steps, m.start(&vector.Batch{Len: 1}))
	return result.Vector, err
}

// isConstant reports whether a call has the same value in every row, though it has not been folded.
func (e *Call) isConstant() bool { return e.columns[0] == nil && !e.volatile }

// runConstant computes a constant call when a row first needs it.
func (s *step) runConstant() error {
	if s.constant == nil && len(s.rows) > 0 {
		inner := &machine{tab: tab{space: s.space}}
		value, err := inner.evaluate(s.call)
		if err == nil {
			// Codes refer to it by its address, which must be its own.
			s.constant = new(*value)
		}
		if inner.free(); err != nil {
			return err
		}
		s.keptBytes, s.keepers = s.keptBytes+len(s.constant.Bytes), append(s.keepers, s)
		if err := s.afford(0); err != nil {
			return err
		}
	}
	if len(s.rows) == 0 {
		for range s.length {
			s.out.AppendNull()
		}
		return nil
	}
	return s.spread(s.out.Vector, s.constant, len(s.rows))
}

// spread fills dst with the one row of a constant, of which so many copies count. Much text becomes codes.
func (m *machine) spread(dst, constant *vector.Vector, rows int) error {
	dst.Reset()
	if m.space == nil || m.length*len(constant.Bytes) <= max(m.easyBytes(), 0) || constant.HasNulls() {
		return m.gather(dst, constant, m.takeZeroRows())
	}
	if m.canCut && rows*len(constant.Bytes) > WideBytes {
		return ErrTooManyRows
	}
	dst.Dict, dst.Ints = constant, sized(dst.Ints, m.length)
	clear(dst.Ints)
	return nil
}
