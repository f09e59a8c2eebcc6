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

// maxIndents keeps the text of a very deep plan from growing with the square of its depth.
const maxIndents = 100

// ExplainOptions say what Explain adds to a plan's shape.
type ExplainOptions struct {
	// Profile, unless nil, is what the plan did.
	Profile Profile
	// Estimates adds the rows that joins were expected to yield, and Timing the times of the Profile.
	Estimates, Timing bool
}

// Explain describes a plan in lines of text, with each node above its inputs.
func Explain(root Node, options ExplainOptions) []string {
	e := explainer{ExplainOptions: options, shared: map[*Shared]*description{}, filters: map[*RuntimeFilter]int{}}
	e.qualifies = scans(root, map[*Shared]bool{}) > 1
	return e.describe(root).appendLines(nil, 0)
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

// description is the text of a node.
type description struct {
	title   string
	details []string
	inputs  []*description
	// names are what the nodes above call its columns.
	names []string
}

func (d *description) appendLines(lines []string, depth int) []string {
	arrow := ""
	if depth > 0 {
		arrow = strings.Repeat(" ", 6*min(depth, maxIndents)-4) + "->  "
	}
	lines = append(lines, arrow+d.title)
	for _, detail := range d.details {
		lines = append(lines, strings.Repeat(" ", len(arrow)+2)+detail)
	}
	for _, input := range d.inputs {
		lines = input.appendLines(lines, depth+1)
	}
	return lines
}

// list adds a detail, unless it has no items.
func (d *description) list(label string, items []string, separator string) {
	if len(items) > 0 {
		d.details = append(d.details, label+": "+strings.Join(items, separator))
	}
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
		d.title = "Scan on sys." + string(n.View)
		for _, column := range n.View.Columns() {
			d.names = append(d.names, column.Name)
		}
	case *VirtualScan:
		d.title = "Scan on " + n.Name
		for _, column := range n.Columns {
			d.names = append(d.names, column.Name)
		}
	case *Values:
		d.title, d.names = fmt.Sprintf("Values (rows=%d)", n.Rows.Len), positionalNames("", len(n.Rows.Columns))
	case *Filter:
		d.title = "Filter: " + expr.Format(n.Condition, d.names)
	case *Project:
		d.title, d.names = "Project", formatAll(n.Exprs, d.names)
		d.list("Output", d.names, ", ")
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
		if d.title = "Sort"; n.Top > 0 {
			d.title = fmt.Sprintf("Sort (top %d)", n.Top)
		}
		d.list("Sort Key", formatSortKeys(n.Keys, d.names), ", ")
		if n.Cutoff != nil {
			d.list("Makes Filters", []string{e.filterName(n.Cutoff)}, "")
		}
	case *Limit:
		if d.title = "Limit all"; n.Count >= 0 {
			d.title = fmt.Sprintf("Limit %d", n.Count)
		}
		if n.Offset > 0 {
			d.title += fmt.Sprintf(" offset %d", n.Offset)
		}
	case *Union:
		d.title = "Append"
	case *Recursive:
		d.title, d.names = "Recursive Union All "+n.Table.Name, positionalNames(n.Table.Name+".", len(n.Table.Columns))
		if n.Distinct {
			d.title = "Recursive Union " + n.Table.Name
		}
	case *WorkScan:
		d.title, d.names = "Work Table Scan on "+n.Table.Name, positionalNames(n.Table.Name+".", len(n.Table.Columns))
	}
}

func (e *explainer) describeRun(d *description, node Node) {
	actual, ran := e.Profile[node]
	if !ran {
		d.title += " (never executed)"
		return
	}
	d.title += actual.Summary(e.Timing)
	if _, isScan := node.(*Scan); isScan {
		d.details = append(d.details, actual.PageCounts())
	}
	if actual.SpilledBytes > 0 {
		d.details = append(d.details, fmt.Sprintf("spilled bytes=%d", actual.SpilledBytes))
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
	if d.title = fmt.Sprintf("Scan on %s using index %s", strings.TrimSpace(n.Table.Name+" "+n.Alias), index); n.ShowDeleted {
		d.title += ", with deleted rows"
	}
	d.details = append(d.details, DescribeTablets(n.Table, n.Tablets(n.Conditions))...)
	d.list("Columns", columns, ", ")
	d.list("Conditions", conditions, " AND ")
	describeSearches(d, n)
	d.list("Run-time Filters", filters, ", ")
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
		shared = &description{title: cmp.Or(n.Shared.Name, fmt.Sprintf("shared%d", len(e.shared)+1)), names: d.inputs[0].names}
		e.shared[n.Shared] = shared
	}
	d.title, d.names = "CTE Scan on "+shared.title, namesAt(shared.names, n.Columns)
}

var joinNames = [...]string{
	Inner: "", Left: "Left ", Right: "Right ", Full: "Full ", Single: "Single ", Semi: "Semi ", Anti: "Anti ",
	RightSemi: "Right Semi ", RightAnti: "Right Anti ", Mark: "Mark ",
}

func (e *explainer) describeJoin(d *description, n *Join) {
	probe, build := d.inputs[0].names, d.inputs[1].names
	if d.title = "Hash " + joinNames[n.Kind] + "Join"; len(n.Keys) == 0 {
		d.title = "Nested Loop " + joinNames[n.Kind] + "Join"
	}
	if e.Estimates && n.Rows > 0 {
		d.title += fmt.Sprintf(" (estimated rows=%.0f)", n.Rows)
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
	d.list("Hash Keys", keys, " AND ")
	if n.Residual != nil {
		d.list("Join Filter", []string{expr.Format(n.Residual, slices.Concat(probe, build))}, "")
	}
	d.list("Makes Filters", filters, ", ")
	if d.names = append(namesAt(probe, n.ProbeColumns), namesAt(build, n.BuildColumns)...); n.Kind == Mark {
		d.names = append(d.names, "matched")
	}
}

func describeAggregate(d *description, n *Aggregate) {
	keys := formatAll(n.Keys, d.names)
	var calls []string
	for _, call := range n.Aggregates {
		calls = append(calls, formatAggregate(call, d.names))
	}
	d.title, d.names = "Aggregate", slices.Concat(keys, calls)
	d.list("Group Key", keys, ", ")
	d.list("Aggregates", calls, ", ")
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
	d.list("Partition Key", namesAt(d.names, n.Partition), ", ")
	d.list("Sort Key", formatSortKeys(n.Order, d.names), ", ")
	d.list("Calls", calls, ", ")
	d.title, d.names = "Window", slices.Concat(d.names, calls)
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
	d.title, d.names = "Expand: "+strings.Join(calls, ", "), names
}
