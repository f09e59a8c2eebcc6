// Package lookup runs the queries that name a few rows of a merge-on-write table by their whole keys.
// These need neither the optimizer nor a pipeline, and one plan serves any values of the parameters.
//
// A plan may give up on a run: if there are too many keys or too much text, or an expression fails. The
// query then runs as any other does, so every error and every large result comes from that one path.
package lookup

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
)

// An actor does a plan's work in Receive. These limits keep that to about a millisecond.
const (
	maxKeys = 256
	// maxValues bounds the keys times the columns. It admits one row of the widest table.
	maxValues = 16 << 10
	// maxOperations bounds the calls and their operands.
	maxOperations = 2048
	// MaxBytes bounds the text of the rows, as read and as returned.
	MaxBytes = 1 << 20
)

// Plan is such a query. One thread at a time may use it.
type Plan struct {
	Table *catalog.Table
	// Columns are the positions of those to read.
	Columns []int

	alias    string
	patterns []pattern
	// hashed and partitioned are places in the table's key.
	hashed, partitioned []int

	// filter, which may be nil, and outputs read Columns, and after those the parameters of passed.
	filter  expr.Expr
	outputs []expr.Expr
	passed  []*expr.Param
	// The first width of outputs are the result, and order names any of them.
	width int
	order []plan.SortKey
	// offset and count read only parameters, and may be nil.
	offset, count expr.Expr

	programs
}

// Types implements plan.Node.
func (p *Plan) Types() []types.Type { return expr.Types(p.outputs[:p.width]) }

// SizeBytes returns about the plan's memory.
func (p *Plan) SizeBytes() (size int) {
	for _, e := range append(slices.Clip(p.outputs), p.filter, p.offset, p.count) {
		size += expr.SizeBytes(e)
	}
	counted := map[*term]bool{}
	for _, t := range slices.Concat(p.patterns...) {
		if size += termBytes; counted[t] {
			continue
		}
		if counted[t], size = true, size+expr.ValuesBytes(t.values); t.equality != nil {
			size += expr.SizeBytes(t.equality.Other)
		}
	}
	return size
}

// draft is a query with every computed column replaced by its expression.
type draft struct {
	scan *logical.Scan
	// positions has the table's for each of the scan's columns, and params the parameter that a column stands for.
	positions map[logical.ID]int
	params    map[logical.ID]*expr.Param
	computed  map[logical.ID]expr.Expr

	conjuncts  []expr.Expr
	sort       *logical.Sort
	limit      *logical.Limit
	operations int
	isRefused  bool
}

// New returns the plan of a query, or nil if that is no lookup. The columns of params stand for $1, $2 and so on.
func New(r logical.Relation, columns *logical.Columns, params []logical.ID) *Plan {
	d := draft{positions: map[logical.ID]int{}, params: map[logical.ID]*expr.Param{}, computed: map[logical.ID]expr.Expr{}}
	for i, id := range params {
		d.params[id] = &expr.Param{Number: i + 1, T: columns.Type(id)}
	}
	if !d.take(r.Node) {
		return nil
	}
	table := d.scan.Table
	p := &Plan{Table: table, alias: d.scan.Alias, width: len(r.Columns)}
	p.hashed, p.partitioned = placesInKey(table, placement.HashColumns(table)), placesInKey(table, table.PartitionColumns())
	var rest []expr.Expr
	if p.patterns, rest = d.keyPatterns(); p.patterns == nil || slices.Contains(p.hashed, -1) || slices.Contains(p.partitioned, -1) {
		return nil
	}
	for _, id := range r.Columns {
		p.outputs = append(p.outputs, d.expand(columns.Read(id)))
	}
	if d.sort != nil {
		for _, key := range d.sort.Keys {
			p.order = append(p.order, plan.SortKey{Column: len(p.outputs), Descending: key.Descending, NullsFirst: key.NullsFirst})
			p.outputs = append(p.outputs, d.expand(expr.OrderKey(columns.Read(key.Column))))
		}
	}
	if d.limit != nil {
		p.offset, p.count = d.ofParams(d.expand(d.limit.Offset)), d.ofParams(d.expand(d.limit.Count))
	}
	if d.isRefused {
		return nil
	}
	if len(rest) > 0 {
		p.filter = expr.And(rest)
	}
	if d.number(p); p.assemblesInVain() {
		return nil
	}
	return p
}

// assemblesInVain reports whether a VARIANT would be put together from all its paths, where a scan may read only a few.
func (p *Plan) assemblesInVain() bool {
	for i, position := range p.Columns {
		isWhole := func(e expr.Expr) bool { column, isColumn := e.(*expr.Column); return isColumn && column.Index == i }
		if p.Table.Columns[position].Variant && !p.Table.RowStore && !slices.ContainsFunc(p.outputs, isWhole) {
			return true
		}
	}
	return false
}

func placesInKey(table *catalog.Table, positions []int) (places []int) {
	for _, position := range positions {
		places = append(places, slices.Index(table.Key, position))
	}
	return places
}

// take gathers the nodes from the scan up, and reports whether they are a lookup's.
func (d *draft) take(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Scan:
		if !n.Table.MergeOnWrite || n.ShowDeleted {
			return false
		}
		d.scan = n
		for i, id := range n.Columns {
			d.positions[id] = n.Positions[i]
		}
	case *logical.Compute:
		if !d.take(n.Input) {
			return false
		}
		for i, id := range n.Columns {
			d.computed[id] = d.expand(n.Exprs[i])
		}
	case *logical.Filter:
		if !d.take(n.Input) || d.limit != nil {
			return false
		}
		d.conjuncts = append(d.conjuncts, expr.Conjuncts(d.expand(n.Condition))...)
	case *logical.Sort:
		if !d.take(n.Input) || d.sort != nil || d.limit != nil {
			return false
		}
		d.sort = n
	case *logical.Limit:
		if !d.take(n.Input) || d.limit != nil {
			return false
		}
		d.limit = n
	default:
		return false
	}
	return !d.isRefused
}

// expand returns e in terms of the scan's columns and the parameters. It refuses what an actor should not compute.
func (d *draft) expand(e expr.Expr) expr.Expr {
	if d.isRefused = d.isRefused || expr.Size(e) > maxOperations; e == nil || d.isRefused {
		return e
	}
	e = expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		column, isColumn := part.(*expr.Column)
		if !isColumn {
			return part
		} else if value := d.computed[column.Index]; value != nil {
			return value
		}
		// Any other column is a subquery.
		_, isStored := d.positions[column.Index]
		d.isRefused = d.isRefused || !isStored && d.params[column.Index] == nil
		return part
	})
	// What is computed is counted again where it is used.
	d.operations += expr.Size(e) - 1
	d.isRefused = d.isRefused || d.operations > 2*maxOperations || !expr.IsBrief(e)
	return e
}

func (d *draft) readsRow(e expr.Expr) bool {
	return expr.ReadsAny(e, func(id int) bool { return d.params[id] == nil })
}

// ofParams returns an expression that reads no row, which may be nil, in the form that valueOf takes.
func (d *draft) ofParams(e expr.Expr) expr.Expr {
	if d.isRefused = d.isRefused || d.readsRow(e); d.isRefused {
		return nil
	}
	return expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		if column, isColumn := part.(*expr.Column); isColumn {
			return d.params[column.Index]
		}
		return part
	})
}

// number lists what the filter and the outputs read, and has them name that by its place in the list.
func (d *draft) number(p *Plan) {
	var stored, passed []logical.ID
	for _, e := range append(slices.Clip(p.outputs), p.filter) {
		expr.Walk(e, func(part expr.Expr) {
			if column, isColumn := part.(*expr.Column); isColumn && d.params[column.Index] != nil {
				passed = append(passed, column.Index)
			} else if isColumn {
				stored = append(stored, column.Index)
			}
		})
	}
	slices.Sort(stored)
	slices.Sort(passed)
	places := make(map[logical.ID]int, len(stored))
	for _, id := range slices.Compact(stored) {
		places[id], p.Columns = len(p.Columns), append(p.Columns, d.positions[id])
	}
	for _, id := range slices.Compact(passed) {
		places[id], p.passed = len(p.Columns)+len(p.passed), append(p.passed, d.params[id])
	}
	renumber := func(e expr.Expr) expr.Expr {
		return expr.Rewrite(e, func(part expr.Expr) expr.Expr {
			if column, isColumn := part.(*expr.Column); isColumn {
				return &expr.Column{Index: places[column.Index], T: column.T}
			}
			return part
		})
	}
	p.filter, p.outputs = renumber(p.filter), expr.MapAll(p.outputs, renumber)
}
