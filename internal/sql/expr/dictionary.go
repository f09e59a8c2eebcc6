package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxMemoBytes is the text at which a memo starts again.
const maxMemoBytes = 4 * WideBytes

// memo remembers a call's result for the entries of one dictionary. Entries
// are worked out only when a row needs them, since the others must raise nothing.
type memo struct {
	dict *vector.Vector
	// slots gives each entry's row in results, or 0, a row of filler, if it has none yet.
	slots   []int32
	results vector.Vector
	// entries stands in for the argument while new entries are worked out.
	entries operand
}

// readsOneDictionary reports whether the result depends on a dictionary's entry alone.
func (s *step) readsOneDictionary() bool {
	return len(s.rows) > 1 && len(s.args) > 0 && s.args[0].Dict != nil && !s.call.fn.volatile &&
		!slices.ContainsFunc(s.args[1:], func(arg *operand) bool { return !arg.isConst() })
}

func (s *step) runOnDictionary() error {
	arg := s.args[0]
	if s.memo == nil {
		s.memo = &memo{results: vector.Vector{Type: s.call.t}, entries: operand{mask: -1}}
		s.keepers = append(s.keepers, s)
	}
	m := s.memo
	if m.dict != arg.Dict || len(m.results.Bytes) > maxMemoBytes {
		s.keptBytes -= len(m.results.Bytes)
		m.dict, m.slots = arg.Dict, sized(m.slots, arg.Dict.Len())
		clear(m.slots)
		m.results.Reset()
		m.results.Append(types.Value{})
	}
	positions, missing, next := s.takeZeroRows(), s.takeRows(), m.results.Len()
	codes, slots, nulls := arg.Ints, m.slots, arg.Nulls
	for _, row := range s.rows {
		if len(nulls) > 0 && nulls[row] {
			continue
		}
		slot := &slots[codes[row]]
		if *slot == 0 {
			*slot = int32(next + len(missing))
			missing = append(missing, int32(codes[row]))
		}
		positions[row] = *slot
	}
	if len(missing) > 0 {
		if err := s.learn(missing); err != nil {
			m.dict = nil
			return err
		}
	}
	if err := s.gather(s.out.Vector, &m.results, positions); err != nil {
		return err
	}
	s.inheritNulls()
	return nil
}

// learn runs the body on a batch of just the given entries.
func (s *step) learn(entries []int32) error {
	m, arg, out, length := s.memo, s.args[0], s.out.Vector, s.length
	m.entries.Vector = s.takeVector(arg.Type)
	if err := s.gather(m.entries.Vector, m.dict, entries); err != nil {
		return err
	}
	learnt := s.takeVector(s.call.t)
	s.args[0], s.out.Vector, s.length = &m.entries, learnt, len(entries)
	s.rows = s.allRows()
	err := s.call.fn.body(s)
	s.args[0], s.out.Vector, s.length = arg, out, length
	if err == nil {
		m.results.AppendRange(learnt, 0, len(entries))
		s.keptBytes += len(learnt.Bytes)
	}
	return err
}
