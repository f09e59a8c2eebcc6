package aggregate

import (
	"bytes"
	"math"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// intExtreme is min or max of integers that fit in 64 bits. It keeps the
// least value^flip: flipping every bit reverses the order, which makes it max.
type intExtreme struct {
	flip  int64
	least []int64
}

func (e *intExtreme) grow(capacity int) { e.least = grownWith(e.least, capacity, math.MaxInt64) }

func (e *intExtreme) sizeBytes() int64 { return int64(8 * len(e.least)) }

func (e *intExtreme) scatter(groups, rows []int32, v *vector.Vector) error {
	scatterLeast(e.least, groups, v.Ints, rows, e.flip)
	return nil
}

func scatterLeast(least []int64, groups []int32, values []int64, rows []int32, flip int64) {
	groups = groups[:len(rows)]
	for i, row := range rows {
		slot := &least[groups[i]]
		*slot = min(*slot, values[row]^flip)
	}
}

func (e *intExtreme) fold(group int32, rows []int32, v *vector.Vector) error {
	least, values, flip := e.least[group], v.Ints, e.flip
	if len(rows) == len(values) {
		low, high := kernel.Bounds(values)
		least = min(least, low^flip, high^flip)
	} else {
		for _, row := range rows {
			least = min(least, values[row]^flip)
		}
	}
	e.least[group] = least
	return nil
}

func (e *intExtreme) merge(groups, rows []int32, from state) error {
	scatterLeast(e.least, groups, from.(*intExtreme).least, rows, 0)
	return nil
}

func (e *intExtreme) appendResults(out *vector.Vector, _ expr.AggregateFunc, from int, counts []int64) error {
	for _, least := range e.least[from:][:len(counts)] {
		out.Ints = append(out.Ints, least^e.flip)
	}
	return nil
}

// floatExtreme is min or max of floats, which it keeps as integers of the same order.
type floatExtreme struct{ ranks intExtreme }

// mirrored turns a float's bits into an integer of the same order, and back.
func mirrored(bits int64) int64 { return bits ^ bits>>63&math.MaxInt64 }

func rankOf(f float64) int64 {
	if math.IsNaN(f) {
		return math.MaxInt64 // This too is a NaN.
	}
	return mirrored(int64(math.Float64bits(f)))
}

func (e *floatExtreme) grow(capacity int) { e.ranks.grow(capacity) }

func (e *floatExtreme) sizeBytes() int64 { return e.ranks.sizeBytes() }

func (e *floatExtreme) scatter(groups, rows []int32, v *vector.Vector) error {
	for i, row := range rows {
		slot := &e.ranks.least[groups[i]]
		*slot = min(*slot, rankOf(v.Floats[row])^e.ranks.flip)
	}
	return nil
}

func (e *floatExtreme) fold(group int32, rows []int32, v *vector.Vector) error {
	least := e.ranks.least[group]
	for _, row := range rows {
		least = min(least, rankOf(v.Floats[row])^e.ranks.flip)
	}
	e.ranks.least[group] = least
	return nil
}

func (e *floatExtreme) merge(groups, rows []int32, from state) error {
	return e.ranks.merge(groups, rows, &from.(*floatExtreme).ranks)
}

func (e *floatExtreme) appendResults(out *vector.Vector, _ expr.AggregateFunc, from int, counts []int64) error {
	for _, least := range e.ranks.least[from:][:len(counts)] {
		out.AppendFloat(math.Float64frombits(uint64(mirrored(least ^ e.ranks.flip))))
	}
	return nil
}

// wideExtreme is min or max of integers that may need 128 bits, and of Numerics.
type wideExtreme struct {
	t types.Type
	// direction is how a better value compares with a worse one.
	direction int
	best      []number
}

func (e *wideExtreme) grow(capacity int) { e.best = grown(e.best, capacity) }

func (e *wideExtreme) sizeBytes() int64 { return int64(numberBytes * len(e.best)) }

// offer lets the later of two equal values win, as PostgreSQL does. Their scales may differ.
func (e *wideExtreme) offer(group int32, x number) {
	best := &e.best[group]
	order := x.n.Cmp(best.n)
	if x.scale != best.scale {
		order = types.Compare(e.t, x.value(), best.value())
	}
	if !best.set || order*e.direction >= 0 {
		*best = x
	}
}

func (e *wideExtreme) scatter(groups, rows []int32, v *vector.Vector) error {
	for i, row := range rows {
		e.offer(groups[i], numberAt(v, row))
	}
	return nil
}

func (e *wideExtreme) fold(group int32, rows []int32, v *vector.Vector) error {
	for _, row := range rows {
		e.offer(group, numberAt(v, row))
	}
	return nil
}

func (e *wideExtreme) merge(groups, rows []int32, from state) error {
	best := from.(*wideExtreme).best
	for i, row := range rows {
		if best[row].set {
			e.offer(groups[i], best[row])
		}
	}
	return nil
}

func (e *wideExtreme) appendResults(out *vector.Vector, _ expr.AggregateFunc, from int, counts []int64) error {
	for _, best := range e.best[from:][:len(counts)] {
		out.Append(best.value())
	}
	return nil
}

// textExtreme is min or max of text. The values lie in one arena.
type textExtreme struct {
	// direction is how a better value compares with a worse one.
	direction int
	best      []extent
	arena     []byte
	// liveBytes is how much of the arena is still some group's value.
	liveBytes int
}

type extent struct {
	start  int
	length uint32
	set    bool
}

func (e *textExtreme) grow(capacity int) { e.best = grown(e.best, capacity) }

func (e *textExtreme) sizeBytes() int64 { return int64(16*len(e.best) + cap(e.arena)) }

func (e *textExtreme) text(x extent) []byte { return e.arena[x.start:][:x.length] }

func (e *textExtreme) offer(group int32, text []byte) {
	best := &e.best[group]
	if best.set && bytes.Compare(text, e.text(*best)) != e.direction {
		return
	}
	e.liveBytes += len(text) - int(best.length)
	if len(text) > int(best.length) {
		best.length = 0
		if len(e.arena)+len(text) > cap(e.arena) {
			e.compact()
		}
		best.start, e.arena = len(e.arena), e.arena[:len(e.arena)+len(text)]
	}
	best.length, best.set = uint32(len(text)), true
	copy(e.text(*best), text)
}

// compact moves the live values to a new arena, with enough room to pay for the next move.
func (e *textExtreme) compact() {
	arena := make([]byte, 0, 2*e.liveBytes+len(e.best))
	for i, best := range e.best {
		e.best[i].start = len(arena)
		arena = append(arena, e.text(best)...)
	}
	e.arena = arena
}

func (e *textExtreme) scatter(groups, rows []int32, v *vector.Vector) error {
	for i, row := range rows {
		e.offer(groups[i], v.Text(int(row)))
	}
	return nil
}

func (e *textExtreme) fold(group int32, rows []int32, v *vector.Vector) error {
	for _, row := range rows {
		e.offer(group, v.Text(int(row)))
	}
	return nil
}

func (e *textExtreme) merge(groups, rows []int32, from state) error {
	other := from.(*textExtreme)
	for i, row := range rows {
		if best := other.best[row]; best.set {
			e.offer(groups[i], other.text(best))
		}
	}
	return nil
}

// fit returns how far from a group on, up to a limit, the values fit in one batch.
func (e *textExtreme) fit(from, limit int) (to int) {
	for size := 0; from < limit && size < operator.BatchBytes; from++ {
		size += int(e.best[from].length)
	}
	return from
}

func (e *textExtreme) appendResults(out *vector.Vector, _ expr.AggregateFunc, from int, counts []int64) error {
	for _, best := range e.best[from:][:len(counts)] {
		out.AppendText(e.text(best))
	}
	return nil
}
