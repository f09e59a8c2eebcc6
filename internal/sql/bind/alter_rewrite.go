package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// method is how an ALTER TABLE deals with the stored rows. Each can do all that those before it can.
type method uint8

const (
	// inPlace leaves them as they are.
	inPlace method = iota
	// online converts each in its bucket, while reads and writes go on.
	online
	// underClaim does the same while writers wait.
	underClaim
	// byCopy loads them anew while writers wait, so they may change buckets, and keys that have become equal are found.
	byCopy
)

// convert has a column of every row computed from the stored row. A zero source is NULL.
func (a *alteration) convert(column catalog.ColumnID, source catalog.Text, how method) {
	a.sources[column], a.method = source, max(a.method, how)
}

// rewrite makes one conversion of the rows serve all the actions, whose edits follow it.
func (a *alteration) rewrite() (Statement, error) {
	table := a.table
	if a.method == byCopy && len(a.stored.Rollups)+len(a.stored.Temporary) > 0 {
		return nil, sqlerr.New(sqlerr.ObjectNotInState, `cannot load table "%s" anew while it has rollups, synchronous views or temporary partitions`, table.Name).
			WithDetail("The change may move rows between buckets, or draws their values from a sequence.").WithHint("Drop those first.")
	}
	next := catalog.Rollup{Purpose: catalog.ForRewrite, Model: table.Model, Columns: slices.Clone(table.Columns), Key: table.Key}
	if a.method == byCopy && a.stored.Sequence == 0 {
		// No delete sign is copied, so a table that gains or loses its key needs no hidden column.
		next.Model, next.Columns = catalog.Duplicate, next.Columns[:len(table.Visible())]
	}
	build := &Build{Tag: alterTag, Table: a.stored, Edits: a.Edits, Notices: a.Notices, UnderClaim: a.method >= underClaim, ByCopy: a.method == byCopy}
	for position, column := range table.Visible() {
		next.Sources = append(next.Sources, a.source(&column))
		if column.Counter != nil && a.stored.Position(column.ID) < 0 {
			next.Columns[position].NotNull, build.Generate = false, append(build.Generate, position)
		}
	}
	for _, check := range table.Checks {
		if a.mustTest(check) {
			next.Checks = append(next.Checks, check)
		}
	}
	// A write that began before a NOT VALID constraint has not been tested against it.
	if !slices.ContainsFunc(table.Checks, func(c catalog.Check) bool { return c.NotValid && a.storedCheck(c) == nil }) {
		next.Tightened = table.Tightened
	}
	build.Rollups = []catalog.Rollup{next}
	return build, nil
}

// source returns a column of the next table as an expression over the stored row.
func (a *alteration) source(column *catalog.Column) catalog.Text {
	if source, isConverted := a.sources[column.ID]; isConverted {
		return source
	}
	if at := a.stored.Position(column.ID); at >= 0 {
		return columnText(&a.stored.Columns[at])
	}
	if column.Missing == nil {
		return catalog.Text{}
	}
	return literalText(column.Type, column.Missing.Value())
}

func (a *alteration) storedCheck(check catalog.Check) *catalog.Check {
	if at := slices.IndexFunc(a.stored.Checks, func(c catalog.Check) bool { return c.ID == check.ID }); at >= 0 {
		return &a.stored.Checks[at]
	}
	return nil
}

// mustTest reports whether the converted rows have yet to be shown to meet a constraint.
func (a *alteration) mustTest(check catalog.Check) bool {
	stored := a.storedCheck(check)
	return !check.NotValid && (stored == nil || stored.NotValid || slices.ContainsFunc(check.Expr.Columns(), func(id catalog.ColumnID) bool {
		_, isConverted := a.sources[id]
		return isConverted
	}))
}
