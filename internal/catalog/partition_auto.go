package catalog

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/types"
)

const (
	// MaxAutoPartitions is how many one load may make. More are usually the work of a wrong column or unit.
	MaxAutoPartitions = 2000
	// MaxListedBytes bounds a text that a partition lists, since every one stays in memory.
	MaxListedBytes = 1024
	// maxAutoNameBytes is Doris's.
	maxAutoNameBytes = 50
)

// CanMake reports whether a write may make a partition for a key that has none.
func (t *Table) CanMake(key PartitionKey) bool {
	switch p := t.Partitioning; {
	case !p.Auto:
		return false
	case p.Kind == ByList:
		return !slices.ContainsFunc(key, func(d Datum) bool { return len(d.Text) > MaxListedBytes })
	default:
		return key[0].Rank == 0 && Calendar{kind: t.PartitionType(0).Kind}.InYears(key[0].Int.Int64())
	}
}

// Around returns the automatic range for a key that CanMake one. It is the key's unit of time, less what other ranges have of that.
func (t *Table) Around(key PartitionKey) (low, high PartitionKey) {
	calendar, unit, value := t.Calendar(), types.UnitNamed([]byte(t.Partitioning.Unit)), key[0].Int.Int64()
	low = PartitionKey{{Int: types.Int128Of(min(calendar.Start(value, unit, 0), value))}}
	high = PartitionKey{{Int: types.Int128Of(max(calendar.Start(value, unit, 1), value+1))}}
	next := t.firstEndingAfter(key)
	if next > 0 && t.Partitions[next-1].High.Compare(low) > 0 {
		low = t.Partitions[next-1].High
	}
	if next < len(t.Partitions) && t.Partitions[next].Low.Compare(high) < 0 {
		high = t.Partitions[next].Low
	}
	return low, high
}

// Lacking returns the automatic partitions that the table needs to take some keys. They have no tablets yet.
func (t *Table) Lacking(keys []PartitionKey) (lacking []Partition) {
	named := map[string]bool{}
	for _, key := range slices.SortedFunc(slices.Values(keys), PartitionKey.Compare) {
		if t.Locate(key) >= 0 || len(lacking) > 0 && lacking[len(lacking)-1].Takes(key) {
			continue
		}
		p := Partition{Buckets: t.Partitioning.Buckets}
		var name string
		if t.Partitioning.Kind == ByList {
			p.Values, name = []PartitionKey{key}, t.listName(key)
		} else {
			if p.Low, p.High = t.Around(key); len(lacking) > 0 && lacking[len(lacking)-1].High.Compare(p.Low) > 0 {
				p.Low = lacking[len(lacking)-1].High
			}
			name = "p" + t.Calendar().Digits(p.Low[0].Int.Int64())
		}
		p.Name = name
		for n := 2; named[strings.ToLower(p.Name)] || t.hasPartition(p.Name); n++ {
			p.Name = fmt.Sprintf("%s_%d", name, n)
		}
		named[strings.ToLower(p.Name)], lacking = true, append(lacking, p)
	}
	return lacking
}

// listName is Doris's: each value's letters and digits, other characters in hexadecimal, and then its length.
func (t *Table) listName(key PartitionKey) string {
	name := []byte{'p'}
	for i, d := range key {
		if d == MinValue {
			name = append(name, 'X')
			continue
		}
		text := t.DatumText(i, d)
		if t.PartitionType(i).Kind == types.Bool {
			text = string(d.Int.Append(nil))
		} else if strings.HasPrefix(text, "-") {
			name = append(name, '_')
		}
		for _, r := range text {
			if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
				name = append(name, byte(r))
			} else {
				name = fmt.Appendf(name, "%x", r)
			}
		}
		name = fmt.Append(name, utf8.RuneCountInString(text))
	}
	if len(name) > maxAutoNameBytes {
		return fmt.Sprintf("%s_%08x", name[:maxAutoNameBytes], crc32.ChecksumIEEE(name))
	}
	return string(name)
}

// EnsurePartitions makes the automatic partitions that some keys lack by then. So loads can race to commit it.
type EnsurePartitions struct {
	Table ID
	Keys  []PartitionKey
	Maker uint64
}

func (edit EnsurePartitions) apply(e *editor) error {
	table := e.Catalog.tables[edit.Table]
	if table == nil {
		return dropped("table")
	}
	if lacking := table.Lacking(edit.Keys); lacking != nil {
		for i := range lacking {
			lacking[i].Maker = edit.Maker
		}
		return AddPartitions{Table: edit.Table, Partitions: lacking}.apply(e)
	}
	return nil
}
