package catalog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/types"
)

// Datum is a partition column's value. NULL is below all others, and so is also a range's MINVALUE.
type Datum struct {
	Int  types.Int128
	Text string
	// Rank is -1 for NULL, 1 for MAXVALUE, and 0 for a value.
	Rank int8
}

// MinValue, which is NULL, and MaxValue are the ends of every column's order.
var MinValue, MaxValue = Datum{Rank: -1}, Datum{Rank: 1}

// DatumOf returns the datum of an integral or a textual value.
func DatumOf(v types.Value) Datum {
	if v.Null {
		return MinValue
	}
	return Datum{Int: v.Int, Text: v.Text}
}

// Value returns a datum that is not MaxValue as a value.
func (d Datum) Value() types.Value { return types.Value{Int: d.Int, Text: d.Text, Null: d.Rank < 0} }

// Compare orders two datums of one column.
func (d Datum) Compare(other Datum) int {
	switch {
	case d.Rank != other.Rank:
		return cmp.Compare(d.Rank, other.Rank)
	case d.Int != other.Int:
		return d.Int.Cmp(other.Int)
	default:
		return strings.Compare(d.Text, other.Text)
	}
}

// storedDatum leaves out what is zero, and keeps a small negative number short.
type storedDatum struct {
	Int  int64  `json:",omitzero"`
	High int64  `json:",omitzero"`
	Text string `json:",omitzero"`
	Rank int8   `json:",omitzero"`
}

// MarshalJSON is part of the stored format.
func (d Datum) MarshalJSON() ([]byte, error) {
	low := d.Int.Int64()
	return json.Marshal(storedDatum{low, d.Int.High ^ low>>63, d.Text, d.Rank})
}

// UnmarshalJSON undoes MarshalJSON.
func (d *Datum) UnmarshalJSON(text []byte) error {
	var s storedDatum
	err := json.Unmarshal(text, &s)
	*d = Datum{types.Int128{Low: uint64(s.Int), High: s.High ^ s.Int>>63}, s.Text, s.Rank}
	return err
}

// PartitionKey has a datum for each partition column.
type PartitionKey []Datum

// Compare orders keys by their first column, then by the next.
func (k PartitionKey) Compare(other PartitionKey) int {
	for i := range k {
		if order := k[i].Compare(other[i]); order != 0 {
			return order
		}
	}
	return 0
}

// LeastKey returns the key below all others, at which a range with no lower bound starts.
func (p *Partitioning) LeastKey() PartitionKey {
	return slices.Repeat(PartitionKey{MinValue}, len(p.Columns))
}

// DatumText returns a value of the i-th partition column as text. A timestamptz is in UTC, and says so.
func (t *Table) DatumText(i int, d Datum) string {
	return string(types.AppendText(nil, t.PartitionType(i), d.Value()))
}

// KeySQL returns a partition's bound or value as CREATE TABLE takes it, in parentheses.
func (t *Table) KeySQL(key PartitionKey) string {
	parts := make([]string, len(key))
	for i, d := range key {
		switch {
		case d == MaxValue:
			parts[i] = "MAXVALUE"
		case d == MinValue && t.Partitioning.Kind == ByRange:
			parts[i] = "MINVALUE"
		case d == MinValue:
			parts[i] = "NULL"
		default:
			parts[i] = "'" + strings.ReplaceAll(t.DatumText(i, d), "'", "''") + "'"
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// ValuesSQL returns what follows a partition's name in CREATE TABLE, which for a default partition is nothing.
func (t *Table) ValuesSQL(p *Partition) string {
	if p.IsDefault() {
		return ""
	} else if p.High != nil {
		return "VALUES [" + t.KeySQL(p.Low) + ", " + t.KeySQL(p.High) + ")"
	}
	values := make([]string, len(p.Values))
	for i, key := range p.Values {
		if values[i] = t.KeySQL(key); len(key) == 1 {
			values[i] = values[i][1 : len(values[i])-1]
		}
	}
	return "VALUES IN (" + strings.Join(values, ", ") + ")"
}
