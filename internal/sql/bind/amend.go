package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (b *binder) bindAmend(s *parse.Amend) (*Define, error) {
	if err := b.requireSuperuser("change a subscription"); err != nil {
		return nil, err
	}
	// The edits are put in the role's name in place, and the statement may be bound again.
	define := &Define{Tag: "ALTER SUBSCRIPTION", Edits: slices.Clone(s.Edits), Advance: s.Advance}
	ids := slices.Concat(s.Adopts, s.Empty)
	slices.Sort(ids)
	var breaches []breach
	for _, id := range slices.Compact(ids) {
		table := b.env.Catalog.TableByID(id)
		if table == nil {
			return nil, sqlerr.New(sqlerr.UndefinedTable, "a table of the subscription was dropped by another transaction")
		}
		if define.Excludes = append(define.Excludes, table); slices.Contains(s.Empty, id) {
			refusal := sqlerr.New(sqlerr.ObjectNotInState, `table "%s.%s" already has rows`, b.env.Catalog.SchemaByID(table.Schema).Name, table.Name).
				WithHint("TRUNCATE it, or give copy_data = false if it is a copy already.")
			define.Proofs, breaches = append(define.Proofs, Proof{Err: refusal}), append(breaches, breach{expr.Bool(true), table})
		}
	}
	return define, b.planBreaches(define.Proofs, breaches)
}
