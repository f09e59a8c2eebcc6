package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// A unique index of an asynchronous view stores nothing. Its rows are searched for a repeated key when it is created, and at each refresh.

// requireUnique gives a refresh the proofs for its view's unique indexes.
func (env Env) requireUnique(reload *Reload) {
	unique := slices.DeleteFunc(slices.Clone(reload.View.Indexes), func(index catalog.Index) bool { return !index.Unique })
	if len(unique) == 0 {
		return
	}
	for _, index := range unique {
		reload.Record.Proven = append(reload.Record.Proven, index.ID)
	}
	reload.Proofs = func(view *catalog.Table) (proofs []Proof, err error) {
		proofs = make([]Proof, len(unique))
		for i := 0; i < len(unique) && err == nil; i++ {
			name := unique[i].Name
			violation := sqlerr.New(sqlerr.UniqueViolation, `duplicate key value violates unique constraint "%s"`, name).OfConstraint(view.Name, name)
			proofs[i], err = env.proveUnique(view, &unique[i], violation)
		}
		return proofs, err
	}
}

func (env Env) proveUnique(view *catalog.Table, index *catalog.Index, violation *sqlerr.Error) (proof Proof, err error) {
	// The plan has no choice that figures could inform.
	env.Statistics, env.Postpone = nil, nil
	b := &binder{env: env, build: env.builder()}
	keys, conditions, names := make([]expr.Expr, len(index.Keys)), make([]expr.Expr, len(index.Keys)), make([]string, len(index.Keys))
	for i, key := range index.Keys {
		if key.Column != 0 {
			key.Expr = columnText(&view.Columns[view.Position(key.Column)])
		}
		if keys[i], err = b.overRow(view, key.Expr); err != nil {
			return proof, unplaced(err)
		}
		conditions[i], names[i] = expr.Not(expr.Is(keys[i], expr.IsNull)), spell.Speller{}.Expr(view, key.Expr)
	}
	// A fresh binder gives the scan's columns their positions for ids.
	s := b.statementScope()
	var rows logical.Node = s.scan(view)
	if !index.Where.IsZero() {
		where, err := b.mirrored(view, index.Where, types.Of(types.Bool))
		if err != nil {
			return proof, err
		}
		rows = &logical.Filter{Input: rows, Condition: where}
	}
	rows, ids := s.computeAnew(&logical.Filter{Input: rows, Condition: expr.And(conditions)}, keys...)
	if rows, err = s.firstRepeated(rows, ids); err != nil {
		return proof, err
	}
	if proof.Err = violation; env.MayRead(view.ID) {
		proof.Blame = func(row *vector.Batch) error {
			values := make([]string, len(keys))
			for i, key := range keys {
				values[i] = string(b.build.Clock.AppendText(nil, key.Type(), row.Columns[i].Value(0)))
			}
			return violation.WithDetail("Key (%s)=(%s) is duplicated.", strings.Join(names, ", "), strings.Join(values, ", "))
		}
	}
	err = s.plan(&proof.Plan, rows, ids)
	return proof, err
}

// firstRepeated yields one key that several rows have, if there is any.
func (s scope) firstRepeated(rows logical.Node, key []logical.ID) (logical.Node, error) {
	bigint := types.Of(types.BigInt)
	one, total := &expr.Const{Value: types.IntValue(1), T: bigint}, s.newColumn(bigint, origin{})
	count, err := s.build.Aggregate(expr.Aggregate{Func: expr.Count})
	repeats, failure := s.build.Operator(">", s.columns.Read(total), one)
	groups := &logical.Aggregate{Input: rows, Keys: key, Calls: []expr.Aggregate{count}, Columns: []logical.ID{total}}
	return &logical.Limit{Input: &logical.Filter{Input: groups, Condition: repeats}, Count: one}, cmp.Or(err, failure)
}
