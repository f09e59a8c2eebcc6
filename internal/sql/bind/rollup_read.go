package bind

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/optimize"
)

// rollupState is what the binder keeps of the rollups that a statement might read.
type rollupState struct {
	// possible says that it reads a table that has some.
	possible bool
	// changed are the tables whose rows it changes, and so must find in the base.
	changed []catalog.ID
	bound   map[catalog.ID]optimize.Rollup
}

// rollupChoices returns what tells the optimizer of a table's rollups, or nil if it need not look for any.
func (b *binder) rollupChoices() func(*catalog.Table) []optimize.Rollup {
	if !b.rollups.possible || b.hints.Off && b.hints.Demands == nil {
		return nil
	}
	return func(table *catalog.Table) (choices []optimize.Rollup) {
		for i := range table.Rollups {
			if r := &table.Rollups[i]; !r.IsHidden() && b.hints.Allows(r.ID) {
				choices = append(choices, b.rollupChoice(table, r))
			}
		}
		return choices
	}
}

func (b *binder) rollupChoice(table *catalog.Table, r *catalog.Rollup) optimize.Rollup {
	if slices.Contains(b.rollups.changed, table.ID) || slices.ContainsFunc(b.locks.all, func(l RowLock) bool { return l.Table.ID == table.ID }) {
		return optimize.Rollup{Rollup: r, Obstacle: "The statement changes or locks the rows of its table."}
	}
	choice, isKnown := b.rollups.bound[r.ID]
	if isKnown {
		return choice
	}
	choice.Rollup = r
	bind := func(text catalog.Text) expr.Expr {
		e, err := b.overRow(table, text)
		if err == nil {
			e, err = b.textIfUnknown(e)
		}
		if err != nil {
			choice.Obstacle = fmt.Sprintf("Its definition cannot be read: %v.", err)
		} else if text.Zone != b.env.Settings.Location().String() && expr.RelianceOf(e) == expr.OnZone {
			choice.Obstacle = fmt.Sprintf("Its rows are those of the time zone %s.", text.Zone)
		}
		return e
	}
	for _, source := range r.Sources {
		choice.Values = append(choice.Values, bind(source))
	}
	if !r.Where.IsZero() {
		choice.Condition = bind(r.Where)
	}
	if b.rollups.bound == nil {
		b.rollups.bound = map[catalog.ID]optimize.Rollup{}
	}
	b.rollups.bound[r.ID] = choice
	return choice
}
