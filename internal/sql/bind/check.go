package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
)

// Checks are what a table asks of one statement's rows: its CHECK constraints, and their place in its rollups.
type Checks struct {
	// Broken has for each of Table.Checks what holds of a row that breaks it.
	Broken []expr.Expr
	// Clock prints such a row.
	Clock types.Clock
	// Mirrors has one for each of Table.Rollups.
	Mirrors []Mirror
}

// AreBrief reports whether an actor may test a few rows against the constraints, and may do so twice.
func (c Checks) AreBrief() bool { return areBrief(c.Broken) }

// textBinder returns one for an expression that the catalog keeps or is to keep, which has no parameters.
func (b *binder) textBinder(text *catalog.Text) *binder {
	inner := &binder{env: b.env, build: b.build, stored: text}
	inner.build.Parameters = 0 // Its first columns are the table's.
	if owner := b.access.mirrorOwner; owner != 0 {
		// Or whoever owns a mirror could have a superuser's session call any function, by a default or a constraint.
		inner.env.Settings = b.env.Settings.ActingFor(owner)
		inner.build.Session = &session{env: inner.env}
	}
	if text != nil && text.Zone != "" {
		inner.build.Written = &types.Clock{Zone: zone.Named(text.Zone), Now: b.env.Now, Names: b.build.Clock.Names}
	}
	return inner
}

// checkScope sees a row of a table.
func (b *binder) checkScope(table *catalog.Table) scope {
	b.refusesSubqueries = "a CHECK constraint"
	return b.rowScope(table).within("check constraints")
}

func (b *binder) defineCheck(table *catalog.Table, written *parse.Check) (catalog.Check, error) {
	check := catalog.Check{Name: written.Name.Text, NotValid: written.NotValid}
	err := checkNameLength(check.Name, written.Name)
	if err == nil {
		_, err = b.textBinder(nil).checkScope(table).condition(written.Condition, "CHECK")
	}
	if err == nil {
		check.Expr, err = b.rowText(table, written.SQL)
	}
	if err != nil {
		return check, pointAt(written, err)
	}
	check.Expr.Zone = b.env.Settings.Location().String()
	return check, pointAt(written, checkEnforceable(table, check))
}

func checkEnforceable(table *catalog.Table, check catalog.Check) error {
	for _, id := range check.Expr.Columns() {
		if column := &table.Columns[table.Position(id)]; column.IsCombined() {
			return sqlerr.Unsupported(`a CHECK constraint on the %s column "%s"`, column.Aggregation, column.Name).
				WithDetail("Its value is combined from many rows, of which a write sees only its own.")
		}
	}
	return nil
}

// breaks returns what holds of a row that breaks a constraint. It reads columns by their positions.
func (b *binder) breaks(table *catalog.Table, check catalog.Check) (expr.Expr, error) {
	node, err := parse.ParseExpr(spell.Speller{}.Expr(table, check.Expr))
	if err != nil {
		return nil, unplaced(err)
	}
	condition, err := b.textBinder(&catalog.Text{Zone: check.Expr.Zone}).checkScope(table).condition(node, "CHECK")
	if err != nil {
		return nil, unplaced(err)
	}
	return expr.Not(condition), nil
}

// bindChecks is for every statement that writes rows.
func (b *binder) bindChecks(table *catalog.Table) (checks Checks, err error) {
	checks.Clock = b.build.Clock
	for _, check := range table.Checks {
		broken, err := b.breaks(table, check)
		if err != nil {
			return checks, err
		}
		checks.Broken = append(checks.Broken, broken)
	}
	checks.Mirrors, err = b.bindMirrors(table, table.IndexTables())
	return checks, err
}

// checkPartialChecks refuses a partial update whose rows could break a constraint only together with the stored ones.
func checkPartialChecks(table *catalog.Table, given []bool) error {
	isGiven := func(id catalog.ColumnID) bool { return given[table.Position(id)] }
	for _, check := range table.Checks {
		columns := check.Expr.Columns()
		changed := slices.ContainsFunc(columns, func(id catalog.ColumnID) bool { return isGiven(id) && !slices.Contains(table.Key, table.Position(id)) })
		if omitted := slices.DeleteFunc(columns, isGiven); changed && len(omitted) > 0 {
			return sqlerr.Unsupported(`a partial update that gives only some of the columns of check constraint "%s"`, check.Name).
				WithHint(`Give the column "%s" too, or use INSERT ... ON CONFLICT DO UPDATE.`, table.Columns[table.Position(omitted[0])].Name)
		}
	}
	return nil
}
