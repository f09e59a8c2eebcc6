package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/optimize"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// hintState is what the binder keeps of a statement's hints.
type hintState struct {
	optimize.Hints
	// demanded has the name that was written for each of Demands.
	demanded []parse.Name
}

// hintsOf returns those of the query or the change that a statement is or holds.
func hintsOf(s parse.Statement) []parse.Hint {
	var query *parse.Select
	switch s := s.(type) {
	case *parse.Insert:
		return s.Hints
	case *parse.Update:
		return s.Hints
	case *parse.Delete:
		return s.Hints
	case *parse.Merge:
		return s.Hints
	case *parse.Select:
		query = s
	case *parse.Copy:
		query = s.Query
	case *parse.CreateTable:
		query = s.Query
	case *parse.CreateView:
		query = s.Query
	case *parse.CreateMaterializedView:
		query = s.Query
	}
	if query == nil {
		return nil
	}
	return query.Hints
}

func (b *binder) takeHints(s parse.Statement) error {
	// A rollup without one of its files would lack rows that the table has.
	b.hints.Off = !b.env.Settings.RewritesToViews() || !b.env.Settings.Optimizes() || b.env.Settings.SkippedFiles() != nil
	if b.params.describing {
		return nil
	}
	for _, hint := range hintsOf(s) {
		if hint.Views == nil {
			b.notify(sqlerr.Noticef(sqlerr.Success, "the hint %s has no effect", hint.Name))
			continue
		}
		switch s.(type) {
		case *parse.CreateView, *parse.CreateMaterializedView:
			return sqlerr.Unsupported("the hint %s in a view", hint.Name).At(hint.Position()).WithHint("Put it in the statement that reads the view.")
		}
		for _, name := range hint.Views {
			if err := b.takeHint(hint.Name == parse.UseMV, name); err != nil {
				return pointAt(name, err)
			}
		}
	}
	return nil
}

func (b *binder) notify(notice sqlerr.Notice) {
	if b.env.Notify != nil {
		b.env.Notify(notice)
	}
}

func (b *binder) takeHint(demands bool, name parse.Name) error {
	h := &b.hints
	switch isAny := name.Last() == "*"; {
	case isAny && demands:
		return sqlerr.Unsupported("USE_MV without the name of a rollup or a view")
	case isAny && len(name.Parts) == 1:
		h.Off = true
		return nil
	case isAny:
		table, err := b.hintedTable(name)
		if err == nil {
			h.Excluded = append(h.Excluded, table.ID)
		}
		return err
	}
	id, err := b.hintedView(name)
	switch {
	case err != nil:
		return err
	case !demands:
		h.Excluded = append(h.Excluded, id)
	case h.Demand(id) == nil:
		h.Demands, h.demanded = append(h.Demands, &optimize.Demand{ID: id}), append(h.demanded, name)
	}
	if h.Demand(id) != nil && slices.Contains(h.Excluded, id) {
		return sqlerr.New(sqlerr.InvalidParameterValue, `both USE_MV and NO_USE_MV name "%s"`, name)
	}
	return nil
}

// hintedTable returns the one that qualifies a name.
func (b *binder) hintedTable(name parse.Name) (*catalog.Table, error) {
	name.Parts = name.Qualifiers()
	r, err := b.searchRelation(name)
	if err == nil && r.table == nil {
		err = catalog.TableKind.Mismatch(name.String())
	}
	return r.table, err
}

// hintedView returns the rollup or the asynchronous view that a hint names.
func (b *binder) hintedView(name parse.Name) (catalog.ID, error) {
	if len(name.Parts) > 1 {
		if table, _ := b.hintedTable(name); table != nil && table.RollupNamed(name.Last()) != nil {
			return table.RollupNamed(name.Last()).ID, nil
		}
	}
	if r, _ := b.searchRelation(name); r.view != nil && b.env.Catalog.RollupOf(r.view) != nil {
		return b.env.Catalog.RollupOf(r.view).ID, nil
	} else if r.table != nil && r.table.View != nil {
		return r.table.ID, nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, `rollup or materialized view "%s" does not exist`, name).
		WithHint("A rollup is named after its table, as in USE_MV(t.r).")
}

// checkDemands comes after all of a statement's plans.
func (b *binder) checkDemands() error {
	for i, demand := range b.hints.Demands {
		if name := b.hints.demanded[i]; !demand.Met {
			err := sqlerr.New(sqlerr.ObjectNotInState, `USE_MV cannot be honored: "%s" cannot answer the query`, name).At(name.Position())
			if demand.Obstacle == "" {
				return err.WithDetail("The query has no scan that it could replace.")
			}
			return err.WithDetail("%s", demand.Obstacle)
		}
	}
	return nil
}
