package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// lineage is how a column of a query comes from one that is scanned.
type lineage struct {
	scan     *logical.Scan
	table    *catalog.Table
	position int
	// steps lead from the scanned column, in order. Each reads one column, and keeps its order. unit is the longest that any rounds to.
	steps []expr.Expr
	unit  types.Unit
	// obstacle, unless empty, is why the rows for some values cannot be computed from the table's rows for just those.
	obstacle string

	// layout is the table's. othersChanged is the last commit that changed any other table of the query.
	layout, othersChanged uint64
}

// traceColumn returns nil unless each value of a column is that of a scanned row, or a rounding of it.
func traceColumn(node logical.Node, column logical.ID) *lineage {
	switch n := node.(type) {
	case *logical.Scan:
		if at := slices.Index(n.Columns, column); at >= 0 {
			return &lineage{scan: n, table: n.Table, position: n.Positions[at]}
		}
	case *logical.Filter:
		return traceColumn(n.Input, column)
	case *logical.Sort:
		return traceColumn(n.Input, column)
	case *logical.Expand:
		return traceColumn(n.Input, column)
	case *logical.Compute:
		if at := slices.Index(n.Columns, column); at >= 0 {
			return traceExpr(n.Input, n.Exprs[at])
		}
		return traceColumn(n.Input, column)
	case *logical.Join:
		if n.Kind == logical.Full {
			return nil
		} else if l := traceColumn(n.Left, column); l != nil || n.Kind != logical.Inner {
			return l
		}
		return traceColumn(n.Right, column)
	case *logical.Aggregate:
		if n.Sets == nil && slices.Contains(n.Keys, column) {
			return traceColumn(n.Input, column)
		}
	case *logical.Window:
		return traceColumn(n.Input, column).hinderedIf(!slices.Contains(n.Partition, column), "A window of its query spans partitions.")
	case *logical.Limit:
		return traceColumn(n.Input, column).hinderedIf(true, "Its query has a LIMIT or an OFFSET.")
	case *logical.CTEScan:
		if at := slices.Index(n.Columns, column); at >= 0 {
			return traceColumn(n.CTE.Node, n.CTE.Columns[at]).hinderedIf(true, "Its query reads the partitioned table through WITH.")
		}
	}
	return nil
}

func traceExpr(input logical.Node, e expr.Expr) *lineage {
	unit, arg := types.NoUnit, e
	for inner, step := expr.Coarsened(arg); inner != nil; inner, step = expr.Coarsened(arg) {
		arg, unit = inner, max(unit, step)
	}
	column, isColumn := arg.(*expr.Column)
	if !isColumn {
		return nil
	}
	l := traceColumn(input, column.Index)
	if l != nil {
		l.steps, l.unit = append(l.steps, e), max(l.unit, unit)
	}
	return l
}

func (l *lineage) hinderedIf(holds bool, obstacle string) *lineage {
	if l != nil && holds {
		l.obstacle = cmp.Or(l.obstacle, obstacle)
	}
	return l
}

// viewUnits are those that a view's partitions can span, with the interval of each.
var viewUnits = map[types.Unit][2]string{
	types.Hour: {"hour", "1 hour"}, types.Day: {"day", "1 day"}, types.Week: {"week", "7 days"},
	types.Month: {"month", "1 month"}, types.Quarter: {"quarter", "3 months"}, types.Year: {"year", "1 year"},
}

// definePartitions takes the expression of PARTITION BY.
func (r *refresher) definePartitions(by parse.Expr) error {
	view := r.view
	if call, ok := by.(*parse.Call); ok && call.Name == "date_trunc" && len(call.Args) == 2 {
		at := max(slices.IndexFunc(call.Args, func(arg parse.Expr) bool { _, is := arg.(*parse.Literal); return is }), 0)
		if unit, ok := call.Args[at].(*parse.Literal); ok {
			if by, view.View.Unit = call.Args[1-at], viewUnits[types.UnitNamed([]byte(unit.Text))][0]; view.View.Unit == "" {
				return sqlerr.New(sqlerr.InvalidParameterValue, `a view cannot be partitioned by the unit "%s"`, unit.Text).
					WithHint("Use hour, day, week, month, quarter or year.")
			}
		}
	}
	name, ok := by.(*parse.ColumnRef)
	if !ok || len(name.Table) > 0 {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "a materialized view is partitioned by one of its columns, or by date_trunc of one")
	}
	positions, err := columnPositions(view.Columns, []parse.Ident{{Pos: name.Pos, Text: name.Column}}, "named in PARTITION BY")
	if err != nil {
		return err
	}
	buckets := view.Buckets()
	if err := r.follow(positions[0]); err != nil {
		return err
	}
	view.Partitioning = &catalog.Partitioning{Kind: r.lineage.table.Partitioning.Kind, Columns: []catalog.ColumnID{catalog.DeclaredID(positions[0])}, Buckets: buckets}
	view.Partitions = partitionsOf(r.parts)
	return nil
}

// follow gives the view the partitions that answer to those of the table from which its column at a position comes.
func (r *refresher) follow(position int) error {
	column := r.view.Columns[position]
	l := traceColumn(r.result.node, r.result.ids()[position])
	if l == nil || l.table.IsNarrowed() || !slices.Equal(l.table.PartitionColumns(), []int{l.position}) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, `materialized view "%s" cannot be partitioned by "%s"`, r.view.Name, column.Name).
			WithDetail("The column must be the one by which a table of the query is partitioned, or a date_trunc of that, and no outer join or grouping set may make it NULL.")
	}
	// The partitions show values of the table, even of rows that the query leaves out or may not read.
	if err := r.env.require(r.owner, l.table.ID, catalog.Select); err != nil {
		return err
	}
	r.lineage, l.layout = l.hinderedIf(r.views.scans[l.table.ID] > 1, "Its query reads the partitioned table more than once."), catalog.Layout(l.table.Partitions)
	for _, id := range r.origin.Tables {
		if id != l.table.ID {
			l.othersChanged = max(l.othersChanged, r.env.History.LastChange(r.env.Catalog.TableByID(id)))
		}
	}
	unit := max(l.unit, types.UnitNamed([]byte(r.view.View.Unit)))
	if unit == types.NoUnit {
		r.parts = nil
		for i, p := range l.table.Partitions {
			same := catalog.Partition{Name: p.Name, Buckets: r.view.Buckets(), Low: p.Low, High: p.High, Values: p.Values}
			r.parts = append(r.parts, &viewPart{same, l.table.Partitions[i : i+1]})
		}
		return nil
	}
	kind := column.Type.Kind
	if l.table.Partitioning.Kind != catalog.ByRange || kind < types.Date || kind > types.TimestampTZ || unit > types.Year {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, `materialized view "%s" cannot be partitioned by a truncation of "%s"`, r.view.Name, column.Name).
			WithDetail("That takes a table that is partitioned by ranges of dates or times, and a unit of at most a year.")
	}
	if unit = max(unit, types.Hour); kind == types.Date {
		unit = max(unit, types.Day)
	}
	r.followInUnits(column.Type, unit)
	return nil
}

// followInUnits widens each of the table's ranges to whole units, and unites those that then overlap.
func (r *refresher) followInUnits(t types.Type, unit types.Unit) {
	r.parts = nil
	for _, p := range r.lineage.table.Partitions {
		low, high := catalog.PartitionKey{r.unitBound(p.Low[0], t, unit, false)}, catalog.PartitionKey{r.unitBound(p.High[0], t, unit, true)}
		if n := len(r.parts); n > 0 && low.Compare(r.parts[n-1].High) < 0 {
			r.parts[n-1].High, r.parts[n-1].sources = high, append(r.parts[n-1].sources, p)
		} else {
			r.parts = append(r.parts, &viewPart{catalog.Partition{Buckets: r.view.Buckets(), Low: low, High: high}, []catalog.Partition{p}})
		}
	}
	for _, part := range r.parts {
		part.Name = "p_" + boundName(t, part.Low[0], unit) + "_" + boundName(t, part.High[0], unit)
	}
}

// unitBound returns the start of the unit in which the view has a table's lower bound, or the end of the last one below an upper bound.
func (r *refresher) unitBound(bound catalog.Datum, t types.Type, unit types.Unit, isUpper bool) catalog.Datum {
	value, beyond := bound.Int.Int64(), catalog.MinValue
	if isUpper {
		value, beyond = value-1, catalog.MaxValue
	}
	if bound.Rank != 0 || types.IsInfinite(bound.Int.Int64()) {
		return beyond
	}
	var e expr.Expr = &expr.Const{Value: types.IntValue(value), T: r.lineage.table.PartitionType(0)}
	for _, step := range r.lineage.steps {
		e = expr.Rewrite(step, func(part expr.Expr) expr.Expr {
			if _, isColumn := part.(*expr.Column); isColumn {
				return e
			}
			return part
		})
	}
	literal := func(text string) expr.Expr { return &expr.Const{Value: types.TextValue(text)} }
	var err error
	if t.Kind == types.Date {
		e, err = r.build.Cast(e, types.Of(types.Timestamp), expr.Explicit)
	}
	if err == nil {
		e, err = r.build.Function("date_trunc", literal(viewUnits[unit][0]), e)
	}
	if err == nil && isUpper {
		e, err = r.build.Operator("+", e, literal(viewUnits[unit][1]))
	}
	if err == nil {
		e, err = r.build.Cast(e, t, expr.Explicit)
	}
	// A bound at the end of its type's range has no unit, and one that is infinite has no end.
	if c, isConst := e.(*expr.Const); err == nil && isConst && !types.IsInfinite(c.Value.Int.Int64()) {
		return catalog.DatumOf(c.Value)
	}
	return beyond
}

// boundName returns the digits of a bound, in UTC if it is an instant.
func boundName(t types.Type, bound catalog.Datum, unit types.Unit) string {
	switch bound {
	case catalog.MinValue:
		return "min"
	case catalog.MaxValue:
		return "max"
	}
	text := strings.ToLower(strings.TrimSuffix(string(types.AppendText(nil, t, bound.Value())), "+00"))
	if unit >= types.Day {
		text = strings.Replace(text, " 00:00:00", "", 1)
	}
	return strings.NewReplacer("-", "", ":", "", " ", "").Replace(text)
}
