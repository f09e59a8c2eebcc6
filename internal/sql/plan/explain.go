package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr"
)

// maxNameBytes bounds an expression that stands for its column in the nodes
// above. A longer one is called by its position, or nesting could double it at each level.
const maxNameBytes = 80

// ExplainOptions say what Explain adds to a plan's shape.
type ExplainOptions struct {
	// Profile, unless nil, is what the plan did.
	Profile Profile
	// Estimates adds the rows that joins were expected to yield.
	Estimates bool
	// Spread, unless nil, returns a plan as the nodes of a cluster run it.
	Spread func(Node) Node
}

// Explain describes a plan.
func Explain(root Node, options ExplainOptions) *Step {
	if options.Spread != nil {
		root = options.Spread(root)
	}
	e := explainer{ExplainOptions: options, shared: map[*Shared]*description{}, filters: map[*RuntimeFilter]int{}}
	e.qualifies = scans(root, map[*Shared]bool{}) > 1
	return &e.describe(root).Step
}

func scans(node Node, seen map[*Shared]bool) (count int) {
	switch n := node.(type) {
	case *Scan:
		return 1
	case *SharedScan:
		if seen[n.Shared] {
			return 0
		}
		seen[n.Shared] = true
	}
	for _, input := range Inputs(node) {
		count += scans(input, seen)
	}
	return count
}

type explainer struct {
	ExplainOptions
	// qualifies puts a table's name before those of its columns.
	qualifies bool
	shared    map[*Shared]*description
	filters   map[*RuntimeFilter]int
}

// description is a Step while the nodes above it are described.
type description struct {
	Step
	inputs []*description
	// names are what the nodes above call its columns.
	names []string
}

func (e *explainer) describe(node Node) *description {
	d := &description{}
	if scan, ok := node.(*SharedScan); ok {
		e.describeShared(d, scan)
	} else {
		for _, input := range Inputs(node) {
			d.inputs = append(d.inputs, e.describe(input))
		}
		if len(d.inputs) > 0 {
			d.names = d.inputs[0].names
		}
		e.describeOwn(d, node)
	}
	for _, input := range d.inputs {
		d.Inputs = append(d.Inputs, &input.Step)
	}
	if e.Profile != nil {
		e.describeRun(d, node)
	}
	return d
}

// describeOwn starts from the names of the first input's columns.
func (e *explainer) describeOwn(d *description, node Node) {
	switch n := node.(type) {
	case *Scan:
		e.describeScan(d, n)
	case *SystemScan:
		d.Title = "Scan on sys." + string(n.View)
		for _, column := range n.View.Columns() {
			d.names = append(d.names, column.Name)
		}
	case *VirtualScan:
		d.Title = "Scan on " + n.Name
		for _, column := range n.Columns {
			d.names = append(d.names, column.Name)
		}
	case *Values:
		d.Title, d.names = fmt.Sprintf("Values (rows=%d)", n.Rows.Len), positionalNames("", len(n.Rows.Columns))
	case *Filter:
		d.Title, d.Expression = "Filter", expr.Format(n.Condition, d.names)
	case *Project:
		d.Title, d.names = "Project", formatAll(n.Exprs, d.names)
		d.List("Output", d.names, ", ")
		shorten(d.names)
	case *Aggregate:
		describeAggregate(d, n)
	case *Window:
		describeWindow(d, n)
	case *Expand:
		describeExpand(d, n)
	case *Join:
		e.describeJoin(d, n)
	case *Sort:
		if d.Title = "Sort"; n.Top > 0 {
			d.Title = fmt.Sprintf("Sort (top %d)", n.Top)
		}
		d.List("Sort Key", formatSortKeys(n.Keys, d.names), ", ")
		if n.Cutoff != nil {
			d.List("Makes Filters", []string{e.filterName(n.Cutoff)}, "")
		}
	case *Limit:
		if d.Title = "Limit all"; n.Count >= 0 {
			d.Title = fmt.Sprintf("Limit %d", n.Count)
		}
		if n.Offset > 0 {
			d.Title += fmt.Sprintf(" offset %d", n.Offset)
		}
	case *Exchange:
		describeExchange(d, n)
	case *Union:
		d.Title = "Append"
	case *Recursive:
		d.Title, d.names = "Recursive Union All "+n.Table.Name, positionalNames(n.Table.Name+".", len(n.Table.Columns))
		if n.Distinct {
			d.Title = "Recursive Union " + n.Table.Name
		}
	case *WorkScan:
		d.Title, d.names = "Work Table Scan on "+n.Table.Name, positionalNames(n.Table.Name+".", len(n.Table.Columns))
	}
}

func (e *explainer) describeRun(d *description, node Node) {
	actual, ran := e.Profile[node]
	if d.Skipped = !ran; d.Skipped {
		return
	}
	d.Actual = &actual
	if _, isScan := node.(*Scan); isScan {
		d.Details = append(d.Details, actual.PageCounts())
	}
	if _, isExchange := node.(*Exchange); isExchange {
		d.Details = append(d.Details, fmt.Sprintf("sent bytes=%d", actual.SentBytes))
	}
	if actual.SpilledBytes > 0 {
		d.Details = append(d.Details, fmt.Sprintf("spilled bytes=%d", actual.SpilledBytes))
	}
}

func (e *explainer) describeScan(d *description, n *Scan) {
	var columns, conditions, filters []string
	for _, column := range n.Columns {
		name := n.Table.Column(column).Name
		if columns = append(columns, name); e.qualifies {
			name = cmp.Or(n.Alias, n.Table.Name) + "." + name
		}
		d.names = append(d.names, name)
	}
	for _, c := range n.Conditions {
		if c.Search == nil {
			column := n.Table.Column(c.Column)
			conditions = append(conditions, formatCondition(c, column.Name, column.Type))
		}
	}
	for _, f := range n.Filters {
		filters = append(filters, e.filterName(f.Filter)+" on "+n.Table.Column(f.Column).Name)
	}
	index := n.Table.Name
	if n.Table.Rollup != nil {
		index = n.Table.Rollup.Name
	}
	if d.Title = fmt.Sprintf("Scan on %s using index %s", strings.TrimSpace(n.Table.Name+" "+n.Alias), index); n.ShowDeleted {
		d.Title += ", with deleted rows"
	}
	d.Details = append(d.Details, DescribeTablets(n.Table, n.Tablets(n.Conditions))...)
	if n.Deal != nil {
		d.Details = append(d.Details, "Shared Out: "+string(n.Deal.Rule))
	}
	d.List("Columns", columns, ", ")
	d.List("Conditions", conditions, " AND ")
	describeSearches(d, n)
	d.List("Run-time Filters", filters, ", ")
}

func (e *explainer) filterName(f *RuntimeFilter) string {
	if e.filters[f] == 0 {
		e.filters[f] = len(e.filters) + 1
	}
	return fmt.Sprintf("F%d", e.filters[f])
}

// describeShared shows the shared plan beneath its first reader.
func (e *explainer) describeShared(d *description, n *SharedScan) {
	shared := e.shared[n.Shared]
	if shared == nil {
		d.inputs = []*description{e.describe(n.Shared.Input)}
		shared = &description{Step: Step{Title: cmp.Or(n.Shared.Name, fmt.Sprintf("shared%d", len(e.shared)+1))}, names: d.inputs[0].names}
		e.shared[n.Shared] = shared
	}
	d.Title, d.names = "CTE Scan on "+shared.Title, namesAt(shared.names, n.Columns)
}

var joinNames = [...]string{
	Inner: "", Left: "Left ", Right: "Right ", Full: "Full ", Single: "Single ", Semi: "Semi ", Anti: "Anti ",
	RightSemi: "Right Semi ", RightAnti: "Right Anti ", Mark: "Mark ",
}

func (e *explainer) describeJoin(d *description, n *Join) {
	probe, build := d.inputs[0].names, d.inputs[1].names
	if d.Title = "Hash " + joinNames[n.Kind] + "Join"; len(n.Keys) == 0 {
		d.Title = "Nested Loop " + joinNames[n.Kind] + "Join"
	}
	if e.Estimates {
		d.Estimate = n.Rows
	}
	var keys, filters []string
	for _, key := range n.Keys {
		operator := " = "
		if key.NullsEqual {
			operator = " IS NOT DISTINCT FROM "
		}
		keys = append(keys, expr.Format(key.Probe, probe)+operator+expr.Format(key.Build, build))
	}
	for _, f := range n.Filters {
		filters = append(filters, e.filterName(f)+" of "+expr.Format(n.Keys[f.Key].Build, build))
	}
	d.List("Hash Keys", keys, " AND ")
	if n.Residual != nil {
		d.List("Join Filter", []string{expr.Format(n.Residual, slices.Concat(probe, build))}, "")
	}
	d.List("Makes Filters", filters, ", ")
	if d.names = append(namesAt(probe, n.ProbeColumns), namesAt(build, n.BuildColumns)...); n.Kind == Mark {
		d.names = append(d.names, "matched")
	}
}

func describeAggregate(d *description, n *Aggregate) {
	if n.Phase == Final {
		d.Title = "Finalize Aggregate"
		return
	}
	keys := formatAll(n.Keys, d.names)
	var calls []string
	for _, call := range n.Aggregates {
		calls = append(calls, formatAggregate(call, d.names))
	}
	if d.Title, d.names = "Aggregate", slices.Concat(keys, calls); n.Phase == Partial {
		d.Title = "Partial Aggregate"
	}
	d.List("Group Key", keys, ", ")
	d.List("Aggregates", calls, ", ")
	shorten(d.names)
}

func describeWindow(d *description, n *Window) {
	var calls []string
	for _, call := range n.Calls {
		if call.Func == "" {
			calls = append(calls, formatAggregate(call.Aggregate, d.names))
		} else {
			calls = append(calls, formatCall(string(call.Func), call.Args, d.names))
		}
	}
	d.List("Partition Key", namesAt(d.names, n.Partition), ", ")
	d.List("Sort Key", formatSortKeys(n.Order, d.names), ", ")
	d.List("Calls", calls, ", ")
	d.Title, d.names = "Window", slices.Concat(d.names, calls)
	shorten(d.names)
}

func describeExpand(d *description, n *Expand) {
	var calls []string
	names := namesAt(d.names, n.Columns)
	for _, call := range n.Calls {
		calls = append(calls, formatCall(call.Name, call.Args, d.names))
		if names = append(names, call.Names...); len(call.Names) == 0 {
			names = append(names, call.Name)
		}
	}
	if n.Ordinality {
		names = append(names, "ordinality")
	}
	d.Title, d.Expression, d.names = "Expand", strings.Join(calls, ", "), names
}
