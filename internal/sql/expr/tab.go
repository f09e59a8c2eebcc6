package expr

import (
	"bytes"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// tab is what a machine owes its workspace.
type tab struct {
	space *Workspace
	// foldBytes, if positive, is the most text that may be held.
	foldBytes int
	// canCut says that the batch has several rows, and a caller who can try fewer.
	canCut bool
	// searchWork is that of this batch.
	searchWork int
	// keptBytes is the text of memos and constants, which outlasts a batch.
	keptBytes, paidBytes int
	isPayer              bool
	// keepers are the steps that have such text.
	keepers []*step
}

// easyBytes returns how much more text may be held without paying.
func (m *machine) easyBytes() int {
	if m.foldBytes > 0 {
		return m.foldBytes - m.taken.textBytes
	}
	return freeBytes - m.taken.textBytes - m.keptBytes
}

// afford is pay for a buffer that is growing, and so is there twice whenever it moves.
func (m *machine) afford(bytes int) error {
	if bytes <= WideBytes {
		return m.pay(bytes, 0)
	}
	return m.pay(bytes, bytes)
}

// pay fails unless so much text, and scratch that is about to be taken, may be held beside the results of earlier steps.
func (m *machine) pay(bytes, scratchBytes int) error {
	held := m.taken.textBytes + bytes
	switch {
	case bytes+scratchBytes <= m.easyBytes():
		return nil
	case m.canCut && held+scratchBytes > WideBytes:
		return ErrTooManyRows
	case held > maxTextBytes, m.foldBytes > 0 && held+scratchBytes > m.foldBytes:
		return textTooLong()
	}
	if owed := held + scratchBytes + m.keptBytes; m.space != nil && owed > max(m.paidBytes, freeBytes) {
		// Rounding up spares the account a call for each row.
		owed += freeBytes / 4
		if err := m.space.account.Reserve(int64(owed - m.paidBytes)); err != nil {
			return err
		}
		if m.paidBytes = owed; !m.isPayer {
			m.isPayer, m.space.payers = true, append(m.space.payers, m)
		}
	}
	return m.interruption()
}

func (m *machine) interruption() error {
	if m.space != nil && m.space.stopped.Load() {
		return sqlerr.New(sqlerr.QueryCanceled, "canceling statement")
	}
	return nil
}

// hasHugeText reports whether the buffers are too large to keep for another use.
func (m *machine) hasHugeText() bool { return m.paidBytes > 2*WideBytes+m.keptBytes }

// repay gives back what has been paid beyond so many bytes.
func (m *machine) repay(bytes int) {
	if m.paidBytes > bytes {
		m.space.account.Release(int64(m.paidBytes - bytes))
		m.paidBytes = bytes
	}
}

func dropText(vectors []*vector.Vector) {
	for _, v := range vectors {
		v.Bytes, v.Dict = nil, nil
	}
}

// free drops all text.
func (m *machine) free() {
	for _, s := range m.keepers {
		s.memo, s.constant, s.state = nil, nil, nil
	}
	dropText(m.vectors)
	m.in, m.text, m.keepers, m.keptBytes = nil, nil, nil, 0
	m.repay(0)
}

// prepare counts the work on a step's arguments, and pays in advance for what it may take to read huge ones.
func (s *step) prepare() error {
	if s.space == nil {
		return nil
	}
	rowBytes, plainBytes := 0, 0
	for _, arg := range s.args {
		if arg.Type.Class() != types.Textual || len(s.rows) == 0 {
			continue
		}
		switch first, last := s.rows[0], s.rows[len(s.rows)-1]; {
		case first == last:
			rowBytes += len(arg.textAt(first))
		case !arg.isConst() && arg.Dict == nil:
			plainBytes += int(arg.Offsets[last+1] - arg.Offsets[first])
		}
	}
	s.space.work += (rowBytes + plainBytes) / 4
	if s.canCut && plainBytes > WideBytes {
		return ErrTooManyRows
	}
	if rowBytes > WideBytes && !s.canCut {
		scratchBytes := rowBytes * s.call.scratchFactor()
		for _, arg := range s.args {
			if arg.Type.Kind == types.JSON || arg.Type.IsText() && s.call.t.IsNested() {
				scratchBytes += outlineBytes(arg.textAt(s.rows[0]))
			}
		}
		return s.pay(0, scratchBytes)
	}
	return s.interruption()
}

// outlineBytes returns about what it takes to list the parts of a text, while the list grows.
func outlineBytes(text []byte) int {
	return 40 * (bytes.Count(text, []byte{','}) + bytes.Count(text, []byte{':'}))
}

// scratchFactor returns about how many bytes a call needs, with its result, for each byte of its arguments.
func (e *Call) scratchFactor() int {
	switch {
	case e.t.IsNested():
		// Parts are listed before they are put together.
		return 6
	case e.t.Class() != types.Textual:
		return 0
	case slices.ContainsFunc(e.args, func(arg Expr) bool { return arg.Type().IsNested() }):
		return 4
	default:
		// A buffer that grows is there twice for a moment.
		return 2
	}
}

// spend counts the work of a search that is about to start.
func (m *machine) spend(work int) error {
	if m.searchWork += work; m.searchWork > slowWork && (m.canCut || m.foldBytes > 0) {
		return ErrTooManyRows
	}
	if m.space != nil {
		m.space.work += work
	}
	return m.interruption()
}

// countRows counts the work of a step that computes a row at a time.
func (s *step) countRows() {
	if s.space != nil {
		s.space.work += textRowWork * len(s.rows)
	}
}

// reserve makes room for more bytes in a step's output.
func (m *machine) reserve(dst []byte, more int64) ([]byte, error) {
	if err := m.pay(int(min(int64(len(dst))+more, math.MaxInt32)), len(dst)); err != nil {
		return nil, err
	}
	return slices.Grow(dst, int(more)), nil
}

// appendWithin is append to a step's output.
func (m *machine) appendWithin(dst, text []byte) ([]byte, error) {
	if err := m.afford(len(dst) + len(text)); err != nil {
		return nil, err
	}
	return append(dst, text...), nil
}

// gather is AppendRows to one of a step's vectors.
func (m *machine) gather(dst, src *vector.Vector, rows []int32) error {
	if src.Type.Class() == types.Textual {
		size := 0
		for _, row := range rows {
			size += len(src.Text(int(row)))
		}
		var err error
		if dst.Bytes, err = m.reserve(dst.Bytes, int64(size)); err != nil {
			return err
		}
	}
	dst.AppendRows(src, rows)
	return nil
}
