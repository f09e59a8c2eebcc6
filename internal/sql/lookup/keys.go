package lookup

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// maxKeyBytes bounds the text of one column of a key, which is encoded once for each key that has it.
const maxKeyBytes = 4 << 10

// pattern stands for the keys that have, in each column, one of the values of its term. A nil term allows any.
type pattern []*term

// termBytes is about what a term takes in each pattern that has it.
const termBytes = 32

// term has its values, or else an equality with an expression of the parameters.
type term struct {
	values   []types.Value
	equality *expr.Equality
}

// keyPatterns returns those of the keys that the conjuncts allow, or nil if they leave a column open. The rest must hold too.
func (d *draft) keyPatterns() (patterns []pattern, rest []expr.Expr) {
	patterns = d.everyKey()
	for _, conjunct := range d.conjuncts {
		if narrowed := cross(patterns, d.patternsOf(conjunct)); narrowed != nil {
			patterns = narrowed
		} else {
			rest = append(rest, conjunct)
		}
	}
	if slices.ContainsFunc(patterns, func(p pattern) bool { return slices.Contains(p, nil) }) {
		return nil, nil
	}
	return patterns, rest
}

func (d *draft) everyKey() []pattern { return []pattern{make(pattern, len(d.scan.Table.Key))} }

// patternsOf returns those of exactly the keys for which e is true, or nil.
func (d *draft) patternsOf(e expr.Expr) (patterns []pattern) {
	if place, t := d.termOf(e); t != nil {
		patterns = d.everyKey()
		patterns[0][place] = t
	} else if conjuncts := expr.Conjuncts(e); len(conjuncts) > 1 {
		patterns = d.everyKey()
		for _, conjunct := range conjuncts {
			patterns = cross(patterns, d.patternsOf(conjunct))
		}
	} else if disjuncts := expr.Disjuncts(e); len(disjuncts) > 1 {
		for _, disjunct := range disjuncts {
			more := d.patternsOf(disjunct)
			if patterns = append(patterns, more...); more == nil {
				return nil
			}
		}
	}
	return patterns
}

// cross returns the patterns of the keys that fit both lists. It returns nil if they are too many, or would need two terms for a column.
func cross(these, those []pattern) (crossed []pattern) {
	if len(these)*len(those) > maxKeys {
		return nil
	}
	for _, this := range these {
		for _, that := range those {
			both := make(pattern, len(this))
			for i := range both {
				if both[i] = cmp.Or(this[i], that[i]); this[i] != nil && that[i] != nil {
					return nil
				}
			}
			crossed = append(crossed, both)
		}
	}
	return crossed
}

// placeOf returns a column's in the table's key, or -1.
func (d *draft) placeOf(id int) int {
	if position, isStored := d.positions[id]; isStored {
		return slices.Index(d.scan.Table.Key, position)
	}
	return -1
}

// termOf returns e as the term of the column at a place in the key, or nil.
func (d *draft) termOf(e expr.Expr) (place int, _ *term) {
	if q, ok := expr.AsEquality(e, func(c *expr.Column) bool { return d.placeOf(c.Index) >= 0 }); ok && !d.readsRow(q.Other) {
		q.Other = d.ofParams(q.Other)
		return d.placeOf(q.Column.Index), &term{equality: &q}
	}
	c, ok := expr.AsCondition(e)
	switch place = d.placeOf(c.Column); {
	case !ok || place < 0:
	case c.Test == filter.In:
		return place, &term{values: c.Values}
	case c.Test == filter.IsNull:
		return place, &term{values: []types.Value{types.Null}}
	case c.Test == filter.Between && c.Low.Set && c.Low.Inclusive && c.Low == c.High:
		return place, &term{values: []types.Value{c.Low.Value}}
	}
	return 0, nil
}

// valueOf computes an expression that reads only parameters. It gives up on one that fails.
func valueOf(e expr.Expr, arguments []expr.Const) (_ types.Value, ok bool) {
	if param, isParam := expr.Relabelled(e).(*expr.Param); isParam {
		return arguments[param.Number-1].Value, true
	}
	folded, ok := expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		if param, isParam := part.(*expr.Param); isParam {
			return &arguments[param.Number-1]
		}
		return part
	}).(*expr.Const)
	if !ok {
		return types.Null, false
	}
	return folded.Value, true
}

// list returns the term's values, in room if they fit.
func (t *term) list(room []types.Value, arguments []expr.Const) (_ []types.Value, ok bool) {
	if t.equality == nil {
		return t.values, true
	}
	other, ok := valueOf(t.equality.Other, arguments)
	if ok && t.equality.IsArray && !other.Null {
		array := types.ReadArray(other.Bytes())
		ok = array.Len() <= maxKeys
	}
	if !ok {
		return nil, false
	}
	return t.equality.AppendMatches(room, other), true
}

// Share is the keys that one tablet may have. They are encoded, and ascend.
type Share struct {
	Tablet catalog.TabletID
	Keys   [][]byte
}

type placedKey struct {
	tablet  catalog.TabletID
	encoded []byte
}

// usualKeyColumns is how many need no memory from the heap.
const usualKeyColumns = 4

// Shares returns the keys to look up, in the order of their tablets, unless it gives up.
func (p *Plan) Shares(arguments []expr.Const) (shares []Share, ok bool) {
	placed, room := make([]placedKey, 0, 1), min(maxKeys, maxValues/max(len(p.Columns), 1))
	for _, pattern := range p.patterns {
		var single [usualKeyColumns][1]types.Value
		lists, count := make([][]types.Value, 0, usualKeyColumns), 1
		for i, t := range pattern {
			var spare []types.Value
			if i < len(single) {
				spare = single[i][:0]
			}
			values, ok := t.list(spare, arguments)
			if count *= len(values); !ok || count > room || slices.ContainsFunc(values, isTooLong) {
				return nil, false
			}
			lists = append(lists, values)
		}
		placed, room = p.appendKeys(placed, lists, count), room-count
	}
	slices.SortFunc(placed, func(a, b placedKey) int {
		return cmp.Or(cmp.Compare(a.tablet, b.tablet), bytes.Compare(a.encoded, b.encoded))
	})
	for i, key := range placed {
		if i == 0 || key.tablet != placed[i-1].tablet {
			shares = append(shares, Share{Tablet: key.tablet})
		} else if bytes.Equal(key.encoded, placed[i-1].encoded) {
			continue
		}
		last := &shares[len(shares)-1]
		last.Keys = append(last.Keys, key.encoded)
	}
	return shares, true
}

func isTooLong(v types.Value) bool { return len(v.Text) > maxKeyBytes }

// appendKeys adds each of the count ways to pick a value from every list, unless no partition takes it.
func (p *Plan) appendKeys(placed []placedKey, lists [][]types.Value, count int) []placedKey {
	key := make([]types.Value, 0, usualKeyColumns)
	for way := range count {
		key = key[:0]
		for _, values := range lists {
			key, way = append(key, values[way%len(values)]), way/len(values)
		}
		partition := p.partitionOf(key)
		if partition == nil {
			continue
		}
		hashed := make([]byte, 0, 64)
		for _, place := range p.hashed {
			hashed = keys.AppendValue(hashed, p.keyType(place), key[place])
		}
		var encoded []byte
		for place, value := range key {
			encoded = keys.AppendValue(encoded, p.keyType(place), value)
		}
		placed = append(placed, placedKey{partition.Tablet(placement.Bucket(hashed, partition.Buckets)), encoded})
	}
	return placed
}

func (p *Plan) keyType(place int) types.Type { return p.Table.Columns[p.Table.Key[place]].Type }

func (p *Plan) partitionOf(key []types.Value) *catalog.Partition {
	if p.Table.Partitioning == nil {
		return &p.Table.Partitions[0]
	}
	datums := make(catalog.PartitionKey, len(p.partitioned))
	for i, place := range p.partitioned {
		datums[i] = catalog.DatumOf(key[place])
	}
	if at := p.Table.Locate(datums); at >= 0 {
		return &p.Table.Partitions[at]
	}
	return nil
}
