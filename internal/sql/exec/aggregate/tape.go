package aggregate

import (
	"sort"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// chunkBytes is large enough for one write, and small enough to read back for one value.
const chunkBytes = 256 << 10

// tapes is a reducer's tapes, which its percentiles share.
type tapes struct {
	env *operator.Env
	all []*tape
}

// of returns the tape of a constant or a column.
func (t *tapes) of(value expr.Expr) *tape {
	for _, known := range t.all {
		if expr.Equal(known.value, value) {
			return known
		}
	}
	t.all = append(t.all, &tape{env: t.env, value: value, open: vector.NewBatch([]types.Type{value.Type()})})
	return t.all[len(t.all)-1]
}

func (t *tapes) add(b *vector.Batch, rows []int32) (err error) {
	for i := 0; i < len(t.all) && err == nil; i++ {
		err = t.all[i].add(b, rows)
	}
	return err
}

func (t *tapes) reset() {
	for _, one := range t.all {
		one.reset()
	}
}

func (t *tapes) sizeBytes() (size int64) {
	for _, one := range t.all {
		size += one.heldBytes + one.open.SizeBytes()
	}
	return size
}

// tape holds a group's values that are not NULL, until their count says which are wanted. It may be longer than memory.
type tape struct {
	env   *operator.Env
	value expr.Expr
	count int
	// chunks have the values before those of open. The first of them are spilled.
	chunks    []chunk
	spilled   int
	heldBytes int64
	open      *vector.Batch
	file      *spill.File

	present []int32
	reader  spill.Reader
	// read is the spilled chunk that was last needed.
	read chunk
}

// chunk is the values before a position, in memory or else in a block.
type chunk struct {
	end    int
	values *vector.Batch
	block  spill.Block
}

func (t *tape) add(b *vector.Batch, rows []int32) (err error) {
	column, ok := t.value.(*expr.Column)
	if !ok {
		t.count += len(rows) * int(asInt(!t.value.(*expr.Const).Value.Null))
		return nil
	}
	v := b.Columns[column.Index]
	t.present = t.present[:0]
	for _, row := range rows {
		if !v.IsNull(int(row)) {
			t.present = append(t.present, row)
		}
	}
	t.open.Columns[0].AppendRows(v, t.present)
	t.open.Len, t.count = t.open.Len+len(t.present), t.count+len(t.present)
	if size := int64(8*t.open.Len + len(t.open.Columns[0].Bytes)); size >= chunkBytes || t.env.ShouldSpill(size) {
		full := t.open.Clone()
		t.chunks, t.heldBytes = append(t.chunks, chunk{end: t.count, values: full}), t.heldBytes+full.SizeBytes()
		t.open.Reset()
	}
	for i := 0; i < 4 && t.spilled < len(t.chunks) && t.env.ShouldSpill(t.heldBytes); i++ {
		if t.file == nil {
			t.file = t.env.Spill.NewFile()
		}
		c := &t.chunks[t.spilled]
		if c.block, err = t.file.Append(c.values); err != nil {
			return err
		}
		t.heldBytes, t.spilled, c.values = t.heldBytes-c.values.SizeBytes(), t.spilled+1, nil
	}
	return nil
}

// at returns a value by its position.
func (t *tape) at(position int) (types.Value, error) {
	if constant, ok := t.value.(*expr.Const); ok {
		return constant.Value, nil
	}
	c := chunk{end: t.count, values: t.open}
	if i := sort.Search(len(t.chunks), func(i int) bool { return t.chunks[i].end > position }); i < len(t.chunks) {
		c = t.chunks[i]
	}
	if c.values == nil {
		if t.read.end != c.end {
			t.read = chunk{end: c.end, values: vector.NewBatch(t.open.Types())}
			if err := t.reader.Read(c.block, t.read.values); err != nil {
				return types.Null, err
			}
		}
		c = t.read
	}
	return c.values.Columns[0].Value(position - (c.end - c.values.Len)), nil
}

func (t *tape) reset() {
	if t.file != nil {
		t.file.Remove()
	}
	t.open.Reset()
	t.count, t.chunks, t.spilled, t.heldBytes, t.read = 0, nil, 0, 0, chunk{}
}
