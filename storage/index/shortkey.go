package index

import (
	"bytes"
	"sort"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/encoding"
)

// ShortKeyRows and shortKeyBytes belong to the stored format.
const (
	ShortKeyRows  = 1024
	shortKeyBytes = 36
)

// ShortKeys is the short-key index. It narrows the rows in which a range of keys may lie.
//
//	| for rows 0, 1024, 2048 and so on: the first 36 bytes of the key(s) |
type ShortKeys struct {
	keys keys.Block
	rows int
}

// AppendShortKey adds the key of a row to a stored short-key index.
func AppendShortKey(dst, key []byte) []byte {
	return encoding.AppendSized(dst, clip(key, shortKeyBytes))
}

func clip(key []byte, n int) []byte { return key[:min(len(key), n)] }

// ParseShortKeys reads the short-key index of that many rows.
func ParseShortKeys(data []byte, rows int) (*ShortKeys, error) {
	f, s := encoding.ReadFields(data), &ShortKeys{rows: rows}
	for f.More() {
		s.keys.Append(f.Sized())
	}
	f.Require(s.keys.Len() == (rows+ShortKeyRows-1)/ShortKeyRows, "the short keys do not cover the segment")
	return s, f.Finish()
}

// Rows returns the rows [from, to) outside which no key is at least low and, cut to high's length, at most high.
func (s *ShortKeys) Rows(low, high []byte) (from, to int) {
	low, high = clip(low, shortKeyBytes), clip(high, shortKeyBytes)
	first := sort.Search(s.keys.Len(), func(i int) bool { return bytes.Compare(s.keys.At(i), low) >= 0 })
	end := sort.Search(s.keys.Len(), func(i int) bool { return bytes.Compare(clip(s.keys.At(i), len(high)), high) > 0 })
	return max(first-1, 0) * ShortKeyRows, min(end*ShortKeyRows, s.rows)
}

// SizeBytes returns the memory that s takes.
func (s *ShortKeys) SizeBytes() int64 { return s.keys.SizeBytes() }

// KeyRange returns the bounds, for ShortKeys.Rows, that conditions set on a table's
// key: equalities on its first columns, then a range. Both are empty if they set none.
func KeyRange(table *catalog.Table, conditions []filter.Condition) (low, high []byte) {
	for _, column := range table.Key {
		t := table.Columns[column].StoredType()
		least, greatest := columnRange(t, column, conditions)
		if least != nil {
			low = keys.AppendValue(low, t, *least)
		}
		if greatest != nil {
			high = keys.AppendValue(high, t, *greatest)
		}
		if least == nil || greatest == nil || !bytes.Equal(low, high) {
			break
		}
	}
	return low, high
}

// columnRange returns inclusive bounds of the values that a column's conditions let through, or nil for none.
func columnRange(t types.Type, column int, conditions []filter.Condition) (least, greatest *types.Value) {
	for i := range conditions {
		c := &conditions[i]
		var low, high *types.Value
		switch {
		case c.Column != column:
		case c.Test == filter.IsNull:
			return &types.Null, &types.Null
		case c.Test == filter.In && len(c.Values) > 0:
			low, high = &c.Values[0], &c.Values[len(c.Values)-1]
		case c.Test == filter.Between:
			low, high = valueOf(&c.Low), valueOf(&c.High)
		}
		if low != nil && (least == nil || types.Compare(t, *low, *least) > 0) {
			least = low
		}
		if high != nil && (greatest == nil || types.Compare(t, *high, *greatest) < 0) {
			greatest = high
		}
	}
	return least, greatest
}

func valueOf(b *filter.Bound) *types.Value {
	if !b.Set {
		return nil
	}
	return &b.Value
}
