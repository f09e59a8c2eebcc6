package lookup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/unparse"
)

// Explain describes a plan that has no parameters.
func (p *Plan) Explain(options plan.ExplainOptions) *plan.Step {
	step := &plan.Step{Title: fmt.Sprintf("Point Lookup on %s using index %s", strings.TrimSpace(p.Table.Name+" "+p.alias), p.Table.Name)}
	list := func(label string, items ...string) { step.List(label, items, ", ") }
	shares, _ := p.Shares(nil)
	tablets, keys := make([]catalog.TabletID, len(shares)), 0
	for i, share := range shares {
		tablets[i], keys = share.Tablet, keys+len(share.Keys)
	}
	step.Details = plan.DescribeTablets(p.Table, tablets)
	list("Keys", fmt.Sprint(keys))
	var names, outputs, order []string
	for _, position := range p.Columns {
		names = append(names, p.Table.Columns[position].Name)
	}
	if list("Columns", names...); p.filter != nil {
		list("Filter", expr.Format(p.filter, names))
	}
	for _, output := range p.outputs {
		outputs = append(outputs, expr.Format(output, names))
	}
	if !slices.Equal(outputs[:p.width], names) {
		list("Output", outputs[:p.width]...)
	}
	for _, key := range p.order {
		order = append(order, outputs[key.Column]+unparse.Direction(key.Descending, key.NullsFirst))
	}
	if list("Sort Key", order...); p.offset != nil {
		list("Offset", expr.Format(p.offset, nil))
	}
	if p.count != nil {
		list("Limit", expr.Format(p.count, nil))
	}
	if actual, ran := options.Profile[p]; ran {
		step.Actual, step.Details = &actual, append(step.Details, actual.PageCounts())
	}
	return step
}
