package parquet

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// batchEntries ends a batch of nested values after about a millisecond.
	batchEntries = 1 << 15
	// maxDocumentEntries bounds one jsonb value, since a run of a few bytes can stand for billions of entries.
	maxDocumentEntries = 1 << 20
)

// cursor steps through a chunk's entries.
type cursor struct {
	*chunkReader
	entry, entries, value int
}

// nestedReader puts a column's values together from the entries of its leaves.
type nestedReader struct {
	root *node
	// cursors has one for each of the root's leaves.
	cursors  []cursor
	rowsLeft int64
	// taken counts the entries of the row so far, and takenBytes their text.
	taken, takenBytes, maxTaken int
	// err sticks. From then on every value is NULL.
	err error

	out      vector.Vector
	array    types.ArrayBuilder
	document jsonb.Builder
	scratch  []byte
}

func newNestedReader(root *node, cursors []cursor, rows int64) *nestedReader {
	r := &nestedReader{root: root, cursors: cursors, rowsLeft: rows, maxTaken: maxDocumentEntries, out: vector.Vector{Type: root.columnType()}}
	if root.isArray() {
		r.maxTaken = types.MaxArrayElements
	}
	return r
}

func (r *nestedReader) next(limit int) (*vector.Vector, error) {
	r.out.Reset()
	for entries := 0; r.err == nil && r.out.Len() < limit && entries < batchEntries && len(r.out.Bytes) < batchBytes; entries += r.taken {
		r.taken, r.takenBytes = 0, 0
		r.addRow()
		r.rowsLeft--
		for i := range r.cursors {
			if c := &r.cursors[i]; r.has(c) != (r.rowsLeft > 0) || r.repetition(c) > 0 {
				r.fail(errRagged)
			}
		}
	}
	return &r.out, r.err
}

var errRagged = damaged("the parts of a nested column do not match")

func (r *nestedReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *nestedReader) addRow() {
	if r.skipped(r.root, r.root.definition) {
		r.out.AppendNull()
		return
	}
	var err error
	if r.root.isArray() {
		element := r.root.children[0]
		r.array.Reset()
		for more := r.hasMembers(r.root); more; more = r.continues(r.root) {
			r.array.Add(element.leaves[0].typ, r.take(r.cursorOf(element)))
		}
		r.scratch, err = r.array.AppendTo(r.scratch[:0])
	} else {
		r.addJSON(r.root)
		r.scratch, err = r.document.Finish(r.scratch[:0])
	}
	r.fail(err)
	r.out.AppendText(r.scratch)
}

func (r *nestedReader) addJSON(n *node) {
	if r.skipped(n, n.definition) {
		r.document.Scalar(jsonb.Null, nil)
		return
	}
	switch n.shape {
	case scalarShape:
		r.scratch = types.Clock{}.AppendJSON(r.scratch[:0], n.leaves[0].typ, r.take(r.cursorOf(n)))
		r.document.Text(r.scratch)
		return
	case listShape:
		r.document.Begin(jsonb.Array)
		for more := r.hasMembers(n); more; more = r.continues(n) {
			r.addJSON(n.children[0])
		}
	case mapShape:
		r.document.Begin(jsonb.Object)
		for more := r.hasMembers(n); more; more = r.continues(n) {
			r.addKey(n.children[0])
			r.addJSON(n.children[1])
		}
	case structShape:
		r.document.Begin(jsonb.Object)
		for _, child := range n.children {
			r.document.Key([]byte(child.name))
			r.takenBytes += len(child.name)
			r.addJSON(child)
		}
	}
	r.document.End()
}

func (r *nestedReader) addKey(n *node) {
	r.scratch = r.scratch[:0]
	if key := r.take(r.cursorOf(n)); key.Null {
		r.fail(damaged("a map has a NULL key"))
	} else {
		r.scratch = types.Clock{}.AppendJSONString(r.scratch, n.leaves[0].typ, key)
	}
	r.document.Key(r.scratch)
}

// cursorOf returns that of n's first leaf, whose levels speak for all.
func (r *nestedReader) cursorOf(n *node) *cursor {
	return &r.cursors[n.leaves[0].index-r.root.leaves[0].index]
}

// skipped reports whether n is defined to less than a level, and then passes the one entry that it has in each leaf.
func (r *nestedReader) skipped(n *node, level int32) bool {
	if c := r.cursorOf(n); r.has(c) && c.definition() >= level {
		return false
	}
	for i := range n.leaves {
		if !r.take(&r.cursors[n.leaves[i].index-r.root.leaves[0].index]).Null {
			r.fail(errRagged)
		}
	}
	return true
}

func (r *nestedReader) hasMembers(n *node) bool { return !r.skipped(n, n.definition+1) }
func (r *nestedReader) continues(n *node) bool  { return r.repetition(r.cursorOf(n)) == n.repetition }

// has reports whether c is at an entry.
func (r *nestedReader) has(c *cursor) bool {
	if r.err == nil && c.entry == c.entries {
		c.entry, c.value = 0, 0
		c.entries, r.err = c.read(vector.BatchRows)
	}
	return r.err == nil && c.entry < c.entries
}

func (c *cursor) definition() int32 {
	if c.maxDefinition == 0 {
		return 0
	}
	return c.definitions[c.entry]
}

// repetition returns the level of c's entry, and 0 at the end.
func (r *nestedReader) repetition(c *cursor) int32 {
	if !r.has(c) || c.maxRepetition == 0 {
		return 0
	}
	return c.repetitions[c.entry]
}

// take passes an entry, and returns its value, which is valid until c is next used.
func (r *nestedReader) take(c *cursor) types.Value {
	if r.taken++; r.taken > r.maxTaken || r.takenBytes > jsonb.MaxBytes {
		r.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "Parquet value exceeds the limit of %d parts and %d MiB", r.maxTaken, jsonb.MaxBytes>>20))
	}
	if !r.has(c) {
		r.fail(errRagged)
		return types.Null
	}
	isNull := c.definition() < c.maxDefinition
	if c.entry++; isNull {
		return types.Null
	}
	if c.value++; c.typ.Class() != types.Textual {
		return c.values.Value(c.value - 1)
	}
	text := c.values.Text(c.value - 1)
	r.takenBytes += len(text)
	return types.Borrowed(text)
}
