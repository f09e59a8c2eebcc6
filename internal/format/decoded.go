package format

import (
	"iter"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format/parquet"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// decodedStepRows is how many rows join a block between two looks at its size.
	decodedStepRows = 128
	// absentBytes is what a value that the file lacks will take.
	absentBytes = 8
)

// decoded is rows of a file that needs no parsing, in the file's own types.
type decoded struct {
	*vector.Batch
	// sources has for each field its column in the batch, or -1.
	sources []int
}

func (d *decoded) sizeBytes(size func(*vector.Vector) int64) int64 {
	sizeBytes := int64(absentBytes * d.Len * (len(d.sources) - len(d.Columns)))
	for _, v := range d.Columns {
		sizeBytes += size(v)
	}
	return sizeBytes
}

// ParquetBlocks cuts a file into blocks of about sizeBytes, in which each row counts as a line.
// It decodes only the columns that have a field's name. An error ends the sequence.
func ParquetBlocks(file *parquet.File, fields []catalog.Column, sizeBytes int) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		wanted, sources, err := matchColumns(file.Columns(), fields)
		c := &blockCutter{sources: sources, sizeBytes: int64(sizeBytes), yield: yield, line: 1}
		for group := 0; err == nil && !c.stopped && group < file.Groups(); group++ {
			err = c.addAll(file.ReadUnchecked(group, wanted))
		}
		if err != nil {
			yield(Block{}, err)
		} else if c.block != nil {
			c.cut()
		}
	}
}

// Decoded returns a block for a Parser of Parquet. It has a copy of some rows, whose columns are the fields.
func Decoded(firstLine int64, rows *vector.Batch) Block {
	d := &decoded{Batch: vector.NewBatch(rows.Types())}
	for i, v := range d.Columns {
		v.AppendRange(rows.Columns[i], 0, rows.Len)
		d.sources = append(d.sources, i)
	}
	d.Len = rows.Len
	return Block{FirstLine: firstLine, decoded: d}
}

// matchColumns gives each field the column of its name or, failing that, of its name in another letter case.
func matchColumns(columns, fields []catalog.Column) (wanted, sources []int, err error) {
	fieldNames, exact, folded := map[string]bool{}, map[string][]int{}, map[string][]int{}
	for _, field := range fields {
		fieldNames[field.Name] = true
	}
	for i, column := range columns {
		if lower := strings.ToLower(column.Name); fieldNames[column.Name] {
			exact[column.Name] = append(exact[column.Name], i)
		} else {
			folded[lower] = append(folded[lower], i)
		}
	}
	for _, field := range fields {
		found := exact[field.Name]
		if found == nil {
			found = folded[strings.ToLower(field.Name)]
		}
		switch len(found) {
		case 0:
			sources = append(sources, -1)
		case 1:
			wanted, sources = append(wanted, found[0]), append(sources, len(wanted))
		default:
			return nil, nil, sqlerr.New(sqlerr.AmbiguousColumn, `the Parquet file's columns "%s" and "%s" both match column "%s"`,
				columns[found[0]].Name, columns[found[1]].Name, field.Name)
		}
	}
	if wanted == nil {
		return nil, nil, sqlerr.New(sqlerr.UndefinedColumn, "the Parquet file has none of the columns to load: it has (%s), and not (%s)",
			listNames(columns), listNames(fields))
	}
	return wanted, sources, nil
}

func listNames(columns []catalog.Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return clipped([]byte(strings.Join(names, ", ")), sourceBytes)
}

// blockCutter copies a source's batches into blocks.
type blockCutter struct {
	sources   []int
	sizeBytes int64
	yield     func(Block, error) bool
	stopped   bool

	line  int64
	block *decoded
	// lastRows and lastText are the size of the block before, and of each of its columns' text.
	lastRows int
	lastText []int
}

func (c *blockCutter) addAll(source vector.Source) error {
	defer source.Close()
	for !c.stopped {
		batch, err := source.Next()
		if batch == nil {
			return err
		}
		for from := 0; from < batch.Len && !c.stopped; from += decodedStepRows {
			c.add(batch, from, min(from+decodedStepRows, batch.Len))
		}
	}
	return nil
}

func (c *blockCutter) add(batch *vector.Batch, from, to int) {
	starts := c.block == nil
	if starts {
		c.block = &decoded{vector.NewBatch(batch.Types()), c.sources}
	}
	for i, v := range c.block.Columns {
		if v.AppendRange(batch.Columns[i], from, to); starts && c.lastText != nil {
			v.Ints, v.Floats, v.Offsets = withRoom(v.Ints, c.lastRows), withRoom(v.Floats, c.lastRows), withRoom(v.Offsets, c.lastRows)
			v.Bytes = withRoom(v.Bytes, c.lastText[i])
		}
	}
	if c.block.Len += to - from; c.block.sizeBytes((*vector.Vector).UsedBytes) >= c.sizeBytes {
		c.cut()
	}
}

// withRoom gives a slice that is in use room for a few more entries than n.
func withRoom[T any](s []T, n int) []T {
	if len(s) == 0 {
		return s
	}
	return slices.Grow(s, max(n+n/16-len(s), 0))
}

func (c *blockCutter) cut() {
	block := Block{FirstLine: c.line, decoded: c.block}
	c.lastRows, c.lastText = c.block.Len, c.lastText[:0]
	for _, v := range c.block.Columns {
		c.lastText = append(c.lastText, len(v.Bytes))
	}
	c.line, c.block = c.line+int64(c.block.Len), nil
	c.stopped = !c.yield(block, nil)
}
