package bind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/unparse"
	"github.com/troupe-db/troupe/internal/types"
)

// viewDraft works out the rollup that holds a view's rows. Each of its errors is a reason why none can, to follow "because".
type viewDraft struct {
	*binder
	table *catalog.Table
	// named is the table under the names that the query gives it and its columns.
	named *catalog.Table
	query *parse.Select
	// items are the query's, with stars spelled out. Each has for its alias the name of the view's column.
	items []parse.SelectItem
	// outputs are the names that the query itself gives them.
	outputs []string
	rollup  catalog.Rollup
	// values has the bound source of each of the rollup's columns.
	values []expr.Expr
}

// synchronousRollup takes a view whose query is valid.
func (b *binder) synchronousRollup(query *parse.Select, view *catalog.View) (*catalog.Table, catalog.Rollup, error) {
	d := &viewDraft{binder: b, query: query, outputs: view.Outputs, rollup: catalog.Rollup{Name: view.Name, Purpose: catalog.ForView}}
	if err := cmp.Or(checkSynchronousClauses(query), d.findTable(view)); err != nil {
		return nil, d.rollup, err
	}
	for _, item := range query.Items {
		if _, isStar := item.Expr.(*parse.Star); !isStar {
			d.items = append(d.items, item)
			continue
		}
		for _, column := range d.named.Visible() {
			d.items = append(d.items, parse.SelectItem{Expr: &parse.ColumnRef{Column: column.Name}})
		}
	}
	if len(d.items) != len(view.Columns) || len(d.items) == 0 {
		return nil, d.rollup, errors.New("its select list is not one of the table's columns and expressions")
	}
	for i := range d.items {
		d.items[i].Alias = view.Columns[i].Name
	}
	define := d.copyRows
	if query.Distinct || query.GroupBy != nil || slices.ContainsFunc(d.items, func(item parse.SelectItem) bool { return asAggregate(item.Expr) != nil }) {
		define = d.groupRows
	}
	err := cmp.Or(define(), d.pickRows())
	return d.table, d.rollup, err
}

func checkSynchronousClauses(q *parse.Select) error {
	for _, clause := range []struct {
		name    string
		present bool
	}{
		{"WITH", q.With != nil}, {"UNION, INTERSECT or EXCEPT", q.Combined != nil}, {"DISTINCT ON", q.DistinctOn != nil},
		{"HAVING", q.Having != nil}, {"WINDOW", q.Windows != nil}, {"LIMIT", q.Limit != nil}, {"OFFSET", q.Offset != nil},
		{"a locking clause", q.Locks != nil},
		{"grouping sets", slices.ContainsFunc(q.GroupBy, func(key parse.Expr) bool {
			_, isSets := key.(*parse.GroupingSets)
			_, isRow := key.(*parse.Row)
			return isSets || isRow
		})},
	} {
		if clause.present {
			return fmt.Errorf("its query has %s", clause.name)
		}
	}
	return nil
}

var errAnothersTable = errors.New("another role owns its table")

func (d *viewDraft) findTable(view *catalog.View) error {
	from, isName := d.query.From.(*parse.TableRef)
	if isName {
		d.table = d.env.Catalog.TableByID(view.References[referenceKey(from.Name)].ID)
	}
	switch {
	case d.table == nil:
		return errors.New("its FROM clause is not one whole table")
	case d.table.View != nil:
		return errors.New("it reads an asynchronous view")
	case d.table.Schema != view.Schema:
		return errors.New("it is not in the schema of its table")
	case d.require(d.table.ID, asOwner) != nil:
		return errAnothersTable
	}
	d.named = new(*d.table)
	d.named.Name, d.named.Columns = cmp.Or(from.Alias.Text, d.table.Name), slices.Clone(d.table.Columns)
	for i, name := range from.Alias.Columns {
		d.named.Columns[i].Name = name.Text
	}
	return nil
}

// asAggregate returns nil unless all of an expression is the call of one.
func asAggregate(node parse.Expr) *parse.Call {
	if call, ok := node.(*parse.Call); ok && call.Over == nil && expr.IsAggregate(call.Name) {
		return call
	}
	return nil
}

func sqlOf(node parse.Expr) string { return unparse.Style{Pretty: true}.Expr(node) }

// source binds an expression that a write could compute from one row. It reads the table's columns by position.
func (d *viewDraft) source(sql string) (catalog.Text, expr.Expr, error) {
	var e expr.Expr
	var text catalog.Text
	node, err := parse.ParseExpr(sql)
	if err == nil {
		e, err = d.immutable(d.named, "expression", func(within scope) (expr.Expr, error) { return within.key(node) })
	}
	if err == nil {
		text, err = d.rowText(d.named, sql)
	}
	if err != nil || expr.RelianceOf(e) == expr.OnSession {
		return text, nil, fmt.Errorf("%s does not follow from one row alone", sql)
	}
	text.Zone = d.env.Settings.Location().String()
	return text, e, nil
}

func (d *viewDraft) readsOnlyKeys(e expr.Expr) bool {
	return !expr.ReadsAny(e, func(position int) bool { return !slices.Contains(d.table.Key, position) })
}

// add returns the position of a column, which it adds unless the rollup has one with the same values.
func (d *viewDraft) add(name string, text catalog.Text, e expr.Expr, t types.Type, aggregation catalog.Aggregation) int {
	r := &d.rollup
	for i, held := range d.values {
		if r.Columns[i].Aggregation == aggregation && expr.Equal(held, e) {
			return i
		}
	}
	free := name
	for n := 1; slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.Name == free }); n++ {
		free = name + strconv.Itoa(n)
	}
	r.Columns = append(r.Columns, catalog.Column{Name: free, Type: t, Aggregation: aggregation})
	r.Sources, d.values = append(r.Sources, text), append(d.values, e)
	return len(r.Columns) - 1
}

func (d *viewDraft) addKey(position int) {
	if !slices.Contains(d.rollup.Key, position) {
		d.rollup.Key = append(d.rollup.Key, position)
	}
}

// item returns what a key of GROUP BY or ORDER BY stands for. There a column comes before an output of its name, or after it.
func (d *viewDraft) item(key parse.Expr, columnsFirst bool) parse.SelectItem {
	at := -1
	switch n := key.(type) {
	case *parse.Literal:
		at, _ = strconv.Atoi(n.Text)
		at--
	case *parse.ColumnRef:
		if _, err := indexedColumn(d.named, n.Column); len(n.Table) == 0 && (err != nil || !columnsFirst) {
			at = slices.Index(d.outputs, n.Column)
		}
	}
	if at < 0 {
		sql := sqlOf(key)
		at = slices.IndexFunc(d.items, func(item parse.SelectItem) bool { return sqlOf(item.Expr) == sql })
	}
	if at >= 0 {
		return d.items[at]
	}
	name, _ := new(binder).outputName(key)
	return parse.SelectItem{Expr: key, Alias: name}
}

// copyRows defines a rollup that has a row for each of the table's.
func (d *viewDraft) copyRows() error {
	r, table := &d.rollup, d.table
	r.Model = table.Model
	for _, item := range d.items {
		if _, err := d.copyColumn(item); err != nil {
			return err
		}
	}
	isOrdered := true
	for _, key := range d.query.OrderBy {
		position, err := d.copyColumn(d.item(key.Expr, false))
		if err != nil {
			return err
		}
		t := r.Columns[position].Type
		isKey := table.Model == catalog.Duplicate && t.IsPlain() || t.EqualIsIdentical() && d.readsOnlyKeys(d.values[position])
		if isOrdered = isOrdered && isKey; isOrdered {
			d.addKey(position)
		}
	}
	if table.Model == catalog.Duplicate {
		if d.query.OrderBy == nil {
			r.Key = impliedOrder(r.Columns)
		}
		return nil
	}
	// The rows combine as the table's do, so the key has all of the table's.
	for _, position := range table.Key {
		column := &table.Columns[position]
		d.add(column.Name, columnText(column), &expr.Column{Index: position, T: column.Type}, column.Type, "")
	}
	for i, e := range d.values {
		_, isColumn := e.(*expr.Column)
		if r.Columns[i].Aggregation == "" && (table.Model == catalog.Aggregate || isColumn && d.readsOnlyKeys(e)) {
			d.addKey(i)
		}
	}
	return nil
}

func (d *viewDraft) copyColumn(item parse.SelectItem) (int, error) {
	text, e, err := d.source(sqlOf(item.Expr))
	if err != nil {
		return 0, err
	}
	var aggregation catalog.Aggregation
	if column, isColumn := e.(*expr.Column); isColumn {
		aggregation, text = d.table.Columns[column.Index].Aggregation, columnText(&d.table.Columns[column.Index])
	} else if d.table.Model == catalog.Aggregate && !(d.readsOnlyKeys(e) && e.Type().EqualIsIdentical()) {
		return 0, fmt.Errorf("%s cannot be kept as the rows of an Aggregate table combine", text.SQL)
	}
	if checkStorable([]catalog.Column{{Type: e.Type()}}) != nil {
		return 0, fmt.Errorf("%s has a type that cannot be stored", text.SQL)
	}
	return d.add(item.Alias, text, e, e.Type(), aggregation), nil
}

// groupRows defines a rollup that has a row for each group.
func (d *viewDraft) groupRows() error {
	if d.rollup.Model = catalog.Aggregate; d.table.Model == catalog.Unique {
		return errors.New("it groups the rows of a table in which they replace each other")
	}
	var keys []parse.SelectItem
	for _, key := range d.query.GroupBy {
		keys = append(keys, d.item(key, true))
	}
	if keys == nil && d.query.Distinct {
		keys = slices.DeleteFunc(slices.Clone(d.items), func(item parse.SelectItem) bool { return asAggregate(item.Expr) != nil })
	}
	if len(keys) == 0 {
		keys = []parse.SelectItem{{Expr: &parse.Literal{Kind: parse.BoolLiteral, Text: "true"}, Alias: "all"}}
	}
	for _, key := range keys {
		switch position, err := d.copyColumn(key); {
		case err != nil:
			return err
		case !d.values[position].Type().EqualIsIdentical():
			return fmt.Errorf("it groups by a value of type %s", d.values[position].Type().Name())
		case d.rollup.Columns[position].Aggregation != "":
			return fmt.Errorf("it groups by %s, which is not in the key of its Aggregate table", sqlOf(key.Expr))
		}
	}
	keyCount, outputs := len(d.values), slices.Clone(d.items)
	for _, key := range d.query.OrderBy {
		outputs = append(outputs, d.item(key.Expr, false))
	}
	for i, item := range outputs {
		if call := asAggregate(item.Expr); call != nil {
			if err := d.aggregateColumns(call, item.Alias); err != nil {
				return err
			}
			continue
		}
		// This follows from the keys, unless it holds an aggregate.
		_, e, err := d.source(sqlOf(item.Expr))
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(d.values[:keyCount], func(key expr.Expr) bool { return expr.Equal(key, e) }); at >= 0 && i >= len(d.items) {
			d.addKey(at)
		}
	}
	for position := range keyCount {
		d.addKey(position)
	}
	return nil
}

// aggregateColumns adds those from which a call's value follows.
func (d *viewDraft) aggregateColumns(call *parse.Call, name string) error {
	if call.Distinct || call.OrderBy != nil || len(call.Args) > 1 || !slices.Contains([]string{"sum", "min", "max", "count", "avg"}, call.Name) {
		return d.sketchColumn(call, name)
	}
	arg := "1"
	if len(call.Args) == 1 {
		arg = sqlOf(call.Args[0])
	}
	arg = filteredSQL(arg, call)
	counted := "num_nonnulls(" + arg + ")"
	switch call.Name {
	case "count":
		return d.aggregateColumn(call, name, catalog.Sum, counted)
	case "avg":
		return cmp.Or(d.aggregateColumn(call, name+"_sum", catalog.Sum, arg), d.aggregateColumn(call, name+"_count", catalog.Sum, counted))
	default:
		return d.aggregateColumn(call, name, catalog.Aggregation(strings.ToUpper(call.Name)), arg)
	}
}

// filteredSQL returns an expression that is NULL for the rows that a call's FILTER leaves out.
func filteredSQL(arg string, call *parse.Call) string {
	if call.Filter == nil {
		return arg
	}
	return "CASE WHEN " + sqlOf(call.Filter) + " THEN " + arg + " END"
}

func combinesOtherwise(call *parse.Call) error {
	return fmt.Errorf("%s is not how its Aggregate table combines rows", sqlOf(call))
}

func (d *viewDraft) aggregateColumn(call *parse.Call, name string, aggregation catalog.Aggregation, arg string) error {
	text, e, err := d.source(arg)
	if err != nil {
		return err
	}
	t, sums := e.Type(), aggregation == catalog.Sum
	column, isColumn := e.(*expr.Column)
	switch combinesAlike := isColumn && d.table.Columns[column.Index].Aggregation == aggregation; {
	case !t.IsPlain() || t.Kind == types.Numeric || sums && !t.IsNumber():
		return fmt.Errorf("%s is of values of type %s", sqlOf(call), t.Name())
	case d.table.Model == catalog.Aggregate && !combinesAlike && (sums || !d.readsOnlyKeys(e)):
		return combinesOtherwise(call)
	case sums:
		t = totalType(t)
	}
	d.add(name, text, e, t, aggregation)
	return nil
}

func (d *viewDraft) pickRows() error {
	if d.query.Where == nil {
		return nil
	}
	text, e, err := d.source(sqlOf(d.query.Where))
	switch d.rollup.Where = text; {
	case err != nil:
		return err
	case e.Type().Kind != types.Bool:
		return errors.New("its WHERE has no column")
	case d.table.Model != catalog.Duplicate && !d.readsOnlyKeys(e):
		return fmt.Errorf("its WHERE reads more than the table's %s KEY", keyKeyword(d.table))
	default:
		return nil
	}
}
