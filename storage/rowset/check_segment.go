package rowset

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/segment"
)

// namedColumns is the most that a problem lists.
const namedColumns = 10

func (c *Checker) checkSmall(write *checked) error {
	rows, err := segment.DecodeInline(c.table, write.Inline)
	switch {
	case err != nil:
		c.report(wrongChecksum, write, "%v", err)
	case rows.Len != int(write.Rows):
		c.report(wrongRowCount, write, "it has %d rows, and should have %d", rows.Len, write.Rows)
	case c.table.MergeOnWrite:
		var rowKeys keys.Block
		encodeColumns(&rowKeys, rows, c.table.Key)
		write.keys = rows.Project(c.table.Key).Clone()
		write.keys.Sel = slices.DeleteFunc(allRows(rows.Len), func(row int32) bool { return write.dead != nil && write.dead.Contains(uint32(row)) })
		new(keys.Sorter).Sort(&rowKeys, write.keys.Sel)
		c.sound = append(c.sound, write)
		c.keptBytes += write.keys.SizeBytes() + rowKeys.SizeBytes()
	}
	return c.hold(0)
}

// sumFile reads all of a file. Its other checks follow only if those are the bytes that were written.
func (c *Checker) sumFile(file *checked) task {
	var summer *blob.Summer
	return func() (bool, error) {
		if summer == nil {
			if err := c.hold(min(file.Bytes, blob.SumStepBytes)); err != nil {
				return true, err
			}
			summer = c.store.files.NewSummer(file.ID, file.Bytes)
		}
		switch done, err := summer.Step(); {
		case errors.Is(err, fs.ErrNotExist):
			c.report(missingFile, file, "the file is missing")
		case errors.Is(err, blob.ErrUnreachable):
			return true, err
		case err != nil:
			c.report(unreadable, file, "%v", err)
		case summer.Bytes > file.Bytes:
			c.report(wrongSize, file, "it has more than its %d bytes", file.Bytes)
		case !done:
			return false, nil
		case summer.Bytes < file.Bytes:
			c.report(wrongSize, file, "it has %d of its %d bytes", summer.Bytes, file.Bytes)
		case summer.Sum() != file.Checksum:
			c.next(c.locateDamage(file))
		default:
			c.store.files.Reopen(file.ID) // It may have been put back in the place of a damaged one.
			c.next(func() (bool, error) {
				c.checkRows(file)
				return true, nil
			})
		}
		return true, nil
	}
}

// locateDamage reads a damaged file column by column, to say what is lost.
func (c *Checker) locateDamage(file *checked) task {
	var source *segment.Source
	var lost []string
	position := 0
	return func() (bool, error) {
		if source == nil {
			source = c.reader(file).Scan(segment.Spec{Table: c.table, Columns: []int{position}}, 0, file.Rows, nil)
		}
		batch, err := source.Next()
		if batch != nil {
			return false, c.hold(source.SizeBytes())
		} else if err != nil {
			lost = append(lost, fmt.Sprintf("%q", c.table.Columns[position].Name))
		}
		if source, position = nil, position+1; position < len(c.table.Columns) {
			return false, nil
		}
		const fails = "it fails its checksum"
		switch len(lost) {
		case 0:
			c.report(wrongChecksum, file, fails+", but every column can still be read")
		case len(c.table.Columns):
			c.report(wrongChecksum, file, fails+", and no column can be read")
		default:
			if len(lost) > namedColumns {
				lost = append(lost[:namedColumns], fmt.Sprintf("and %d more", len(lost)-namedColumns))
			}
			c.report(wrongChecksum, file, fails+", and these columns cannot be read: %s", strings.Join(lost, ", "))
		}
		return true, nil
	}
}

func (c *Checker) checkRows(file *checked) {
	reader := c.reader(file)
	rows, err := reader.Rows()
	switch {
	case err != nil:
		c.report(unreadable, file, "%v", err)
	case rows != int(file.Rows):
		c.report(wrongRowCount, file, "it has %d rows, and should have %d", rows, file.Rows)
	case rows > 0 && len(c.table.Key) > 0:
		walk := &keyWalk{Checker: c, file: file, source: reader.Scan(segment.Spec{Table: c.table, Columns: c.table.Key}, 0, file.Rows, nil)}
		c.next(walk.step)
	}
}

// keyWalk compares each key of a file with the one before it, with the key index, and with the file's bounds.
type keyWalk struct {
	*Checker
	file    *checked
	source  *segment.Source
	indexed *segment.KeyWalker
	keys    keys.Block
	// row is the next, and previous the key before it.
	row      uint32
	previous []byte
}

func (w *keyWalk) step() (done bool, _ error) {
	problems := len(w.Problems)
	if err := w.compareBatch(); err != nil {
		w.report(unreadable, w.file, "%v", err)
	}
	if len(w.Problems) == problems && w.row < w.file.Rows {
		return false, w.hold(w.source.SizeBytes() + w.keys.SizeBytes())
	}
	if w.source.Close(); len(w.Problems) == problems && w.table.MergeOnWrite {
		w.sound = append(w.sound, w.file)
	}
	return true, nil
}

// compareBatch stops at a problem, since the rows after it would mostly repeat that.
func (w *keyWalk) compareBatch() error {
	batch, err := w.source.Next()
	if err != nil {
		return err
	}
	w.keys.Encode(batch.Columns, nil, batch.Len)
	previous := w.previous
	for i := range batch.Len {
		key := w.keys.At(i)
		switch order := bytes.Compare(previous, key); {
		case order > 0:
			w.report(wrongKeyOrder, w.file, "row %d has the key %s, which is below that of the row before", w.row, w.showKey(batch, i))
			return nil
		case order == 0 && w.table.Model != catalog.Duplicate:
			w.report(repeatedKey, w.file, "row %d has the key %s, as does the row before", w.row, w.showKey(batch, i))
			return nil
		case w.row == 0 && !bytes.Equal(key, w.file.MinKey), w.row == w.file.Rows-1 && !bytes.Equal(key, w.file.MaxKey):
			w.report(wrongKeyIndex, w.file, "row %d has the key %s, and the metadata gives another bound", w.row, w.showKey(batch, i))
			return nil
		}
		if isIndexed, err := w.isIndexed(key); err != nil {
			return err
		} else if !isIndexed {
			w.report(wrongKeyIndex, w.file, "row %d has the key %s, and the key index gives another", w.row, w.showKey(batch, i))
			return nil
		}
		previous, w.row = key, w.row+1
	}
	w.previous = append(w.previous[:0], previous...)
	return nil
}

// isIndexed reports whether a key is the next of the key index, if the table has such.
func (w *keyWalk) isIndexed(key []byte) (_ bool, err error) {
	if !w.table.MergeOnWrite {
		return true, nil
	}
	if w.indexed == nil {
		if w.indexed, err = w.reader(w.file).WalkKeys(); err != nil {
			return false, err
		}
	}
	indexed, err := w.indexed.Next()
	return bytes.Equal(indexed, key), err
}

// showKey takes a batch of the key's columns.
func (c *Checker) showKey(batch *vector.Batch, row int) string {
	const mostCharacters = 200
	names, values := showKey(c.table, keyAt(batch, c.keyPositions(), row))
	return fmt.Sprintf("(%s)=(%.*s)", names, mostCharacters, values)
}

// keyPositions returns those of the key's columns in a batch that has no others.
func (c *Checker) keyPositions() []int { return everyColumn(c.table)[:len(c.table.Key)] }
