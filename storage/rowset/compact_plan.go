package rowset

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/segment"
)

// candidate is an input of a merge, with what its marks and zone maps tell of it.
type candidate struct {
	piece
	age      int
	liveRows int64
	// mustRewrite says that it has, or may have, rows, columns or structures to drop.
	mustRewrite bool
	// mustCopy says that it lacks a structure.
	mustCopy bool
	// hidden are the hidden columns in which it has a value.
	hidden []int
}

// inspect reads no page of a file, and nothing of one that is all marked.
func (m *Merge) inspect(age int) (c candidate, err error) {
	c = candidate{piece: m.pieces[age], age: age, liveRows: int64(m.pieces[age].file.Rows)}
	if m.options.reindex {
		return c, nil
	}
	if dead := c.dead.rows(); dead != nil {
		c.dead = deleteBitmap{folded: dead}
		c.liveRows -= int64(dead.GetCardinality())
		c.mustRewrite = m.options.thorough && !dead.IsEmpty()
	}
	reader := m.store.reader(c.file)
	for i := 0; i < len(c.predicates) && c.liveRows > 0; i++ {
		predicate, table := c.predicates[i].on(m.table)
		verdict, err := reader.Judge(table, predicate)
		if err != nil {
			return c, err
		}
		if c.mustRewrite = c.mustRewrite || verdict != filter.NoRow; verdict == filter.EveryRow {
			c.liveRows = 0
		}
	}
	for i := 0; i < len(m.table.Dropped) && c.liveRows > 0 && !c.mustRewrite; i++ {
		if id := m.table.Dropped[i].ID; m.table.Position(id) < 0 {
			if c.mustRewrite, err = reader.Stores(id); err != nil {
				return c, err
			}
		}
	}
	if m.options.thorough && c.liveRows > 0 && !c.mustRewrite {
		hasRowStore, err := reader.HasRowStore()
		if err != nil {
			return c, err
		}
		c.mustRewrite = hasRowStore != segment.StoresRows(m.table)
	}
	for position := len(m.table.Visible()); position < len(m.table.Columns) && c.liveRows > 0; position++ {
		column := &m.table.Columns[position]
		zone, err := reader.Zone(column)
		if err != nil {
			return c, err
		}
		if zone.HasValue {
			c.hidden = append(c.hidden, position)
		}
		if column.ID == catalog.DeletedAtID && m.options.dropSigns && slices.Contains(c.hidden, m.table.Position(catalog.DeleteSignID)) {
			c.mustRewrite = c.mustRewrite || !zone.HasValue || zone.Min.Int.Int64() <= m.options.signsThrough
		}
	}
	return c, nil
}

// stretch is inputs, oldest first, whose keys lie between those of the stretches before and after.
type stretch []candidate

// isLinked reports whether the stretch is one file whose rows can stay as they are.
func (s stretch) isLinked() bool { return len(s) == 1 && !s[0].mustRewrite }

// maxSmallLinks bounds how many files of far less than full size are kept apart, however large the tablet grows.
const maxSmallLinks = 100

// divide sorts inputs into stretches. A large file that overlaps no other
// and drops no row is one by itself, and all between two such are merged.
func divide(table *catalog.Table, inputs []candidate, limits MergeLimits) []stretch {
	slices.SortStableFunc(inputs, func(a, b candidate) int {
		return cmp.Or(bytes.Compare(a.file.MinKey, b.file.MinKey), bytes.Compare(a.file.MaxKey, b.file.MaxKey))
	})
	_, totalBytes := stretch(inputs).measure()
	leastBytes := min(totalBytes/maxSmallLinks, limits.FileBytes/4)
	var stretches []stretch
	for open := false; len(inputs) > 0; {
		cluster := stretch(inputs[:overlapping(table, inputs)])
		inputs = inputs[len(cluster):]
		file := cluster[0].file
		apart := cluster.isLinked() && file.Bytes >= leastBytes && (file.Bytes >= limits.LinkBytes || file.Rows >= limits.LinkRows)
		if apart || !open {
			stretches = append(stretches, nil)
		}
		last := &stretches[len(stretches)-1]
		*last, open = append(*last, cluster...), !apart
	}
	for _, s := range stretches {
		slices.SortFunc(s, func(a, b candidate) int { return cmp.Compare(a.age, b.age) })
	}
	return stretches
}

// overlapping returns how many inputs, which are in key order, are bound to the first by keys that they may share.
func overlapping(table *catalog.Table, inputs []candidate) int {
	high := inputs[0].file.MaxKey
	for i := 1; i < len(inputs); i++ {
		file := inputs[i].file
		if order := bytes.Compare(high, file.MinKey); order < 0 || order == 0 && table.Model == catalog.Duplicate {
			return i
		}
		if bytes.Compare(file.MaxKey, high) > 0 {
			high = file.MaxKey
		}
	}
	return len(inputs)
}

// columnGroups returns the columns that the merge of keys carries, and the groups that
// follow its tape. A hidden column in which no input has a value is in none.
func (s stretch) columnGroups(table *catalog.Table) (first []int, rest [][]int) {
	var values []int
	for position := range table.Columns {
		switch column := &table.Columns[position]; {
		case column.Hidden() && !slices.ContainsFunc(s, func(c candidate) bool { return slices.Contains(c.hidden, position) }):
		case column.Hidden(), column.ID == table.Sequence, slices.Contains(table.Key, position):
			first = append(first, position)
		default:
			values = append(values, position)
		}
	}
	if size := table.Compaction.ColumnsPerGroup; size > 0 && size < len(values) {
		return first, slices.Collect(slices.Chunk(values, size))
	}
	return append(first, values...), nil
}

// measure returns the live rows of the stretch, and about what they take on disk.
func (s stretch) measure() (rows, sizeBytes int64) {
	for _, c := range s {
		rows += c.liveRows
		sizeBytes += int64(float64(c.file.Bytes) * float64(c.liveRows) / float64(c.file.Rows))
	}
	return rows, sizeBytes
}

// rowsPerFile cuts the output into equal files within the limits. It goes by the size of
// the inputs, since the keys of a file are written before the size of its values is known.
func (s stretch) rowsPerFile(limits MergeLimits) int {
	rows, sizeBytes := s.measure()
	files := max(sizeBytes/limits.FileBytes, (rows-1)/limits.FileRows) + 1
	return int((rows + files - 1) / files)
}
