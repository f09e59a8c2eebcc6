package change

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// keyOverheadBytes is about what a map spends on an entry, besides the key's own bytes.
const keyOverheadBytes = 48

// The sources of the rows that an Inserter loads.
const (
	proposed int32 = iota
	updated
)

// Inserter carries out the ON CONFLICT and RETURNING clauses of an INSERT, on one thread at a time.
type Inserter struct {
	table   *catalog.Table
	account *memory.Account
	// written holds the encoded keys that the statement has inserted or updated. It is nil without ON CONFLICT.
	written           map[string]struct{}
	keys              keys.Block
	validator         *Validator
	where, lowers     *expr.Filter
	update, returning projection
}

// NewInserter returns an Inserter that charges the keys it remembers to account.
func NewInserter(i *bind.Insert, account *memory.Account) *Inserter {
	return newInserter(i, account, expr.Compile, expr.CompileFilter)
}

// NewBriefInserter returns one that fails where it would be slow or make much text. The statement must be brief.
func NewBriefInserter(i *bind.Insert, account *memory.Account) *Inserter {
	return newInserter(i, account, expr.CompileBrief, expr.CompileBriefFilter)
}

func newInserter(i *bind.Insert, account *memory.Account, compile func([]expr.Expr) *expr.Program, compileFilter func(expr.Expr) *expr.Filter) *Inserter {
	n := &Inserter{table: i.Table, account: account}
	if r := i.Returning; r != nil && r.Exprs != nil {
		n.returning = projection{r.Exprs, compile(r.Exprs)}
	}
	if c := i.OnConflict; c != nil {
		n.written, n.validator = map[string]struct{}{}, newValidator(i.Table, i.Load, compileFilter)
		if n.lowers = optionalFilter(c.Lowers); c.Where != nil {
			n.where = compileFilter(c.Where)
		}
		if c.Row != nil {
			n.update = projection{c.Row, compile(c.Row)}
		}
	}
	return n
}

// Apply takes proposed rows, with their generated values filled in and no Sel. With ON CONFLICT,
// existing has all of Table.Columns and a row for each of them, which is the stored one where found.
func (n *Inserter) Apply(rows, existing *vector.Batch, found []bool) (effect Effect, err error) {
	if rows.Len == 0 {
		return Effect{}, nil
	}
	if n.written == nil {
		effect.Rows = rows.Clone()
	} else if effect.Rows, err = n.resolve(rows, existing, found); effect.Rows == nil {
		return Effect{}, err
	}
	effect.Count = effect.Rows.Len
	effect.Returning, err = n.returning.of(effect.Rows)
	effect.Rows.Columns = effect.Rows.Columns[:len(n.table.Columns)]
	return effect, err
}

// resolve returns the rows to load, in the order proposed, or nil for none.
func (n *Inserter) resolve(rows, existing *vector.Batch, found []bool) (*vector.Batch, error) {
	// As in PostgreSQL, even a row that is then passed over must be valid.
	if err := n.validator.Validate(rows); err != nil {
		return nil, err
	}
	pairs, err := n.updatable(rows, existing, found)
	if err != nil {
		return nil, err
	}
	picks, err := n.pick(rows, found, pairs.Sel)
	if err != nil || len(picks) == 0 {
		return nil, err
	}
	// With nothing to update, no pick names the second source.
	updates := rows
	if len(pairs.Sel) > 0 {
		if err := checkSequence(n.table, n.lowers, pairs); err != nil {
			return nil, err
		}
		if updates, err = n.update.of(pairs); err != nil {
			return nil, err
		}
	}
	out := vector.NewBatch(rows.Types())
	width := len(n.table.Columns)
	for i, column := range out.Columns[:width] {
		column.AppendPicks([]*vector.Vector{proposed: rows.Columns[i], updated: updates.Columns[i]}, picks)
	}
	// The answers to subqueries stay those of the proposed row.
	for i, pick := range picks {
		if pick.Source == updated {
			picks[i] = vector.Pick{Source: proposed, Row: pairs.Sel[pick.Row]}
		}
	}
	for i, column := range out.Columns[width:] {
		column.AppendPicks([]*vector.Vector{proposed: rows.Columns[width+i]}, picks)
	}
	out.Len = len(picks)
	return out, nil
}

// updatable puts each stored row beside the proposed one. The pairs that DO UPDATE takes are its Sel.
func (n *Inserter) updatable(rows, existing *vector.Batch, found []bool) (pairs *vector.Batch, err error) {
	if n.update.program == nil || !slices.Contains(found, true) {
		return &vector.Batch{}, nil
	}
	pairs = &vector.Batch{Columns: slices.Concat(existing.Columns, rows.Columns), Len: rows.Len}
	for row, conflicts := range found {
		if conflicts {
			pairs.Sel = append(pairs.Sel, int32(row))
		}
	}
	if n.where != nil {
		pairs.Sel, err = n.where.Select(pairs)
	}
	return pairs, err
}

// pick says where each row to load comes from, and remembers its key. toUpdate ascends.
func (n *Inserter) pick(rows *vector.Batch, found []bool, toUpdate []int32) ([]vector.Pick, error) {
	keyColumns := make([]*vector.Vector, len(n.table.Key))
	for i, position := range n.table.Key {
		keyColumns[i] = rows.Columns[position]
	}
	n.keys.Encode(keyColumns, nil, rows.Len)
	var picks []vector.Pick
	var updates int32
	var keyBytes int64
	for row := range rows.Len {
		key := n.keys.At(row)
		switch _, repeated := n.written[string(key)]; {
		case repeated && n.update.program != nil:
			return nil, sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
				WithHint("Give each key only once in the statement.")
		case repeated:
			continue
		case !found[row]:
			picks = append(picks, vector.Pick{Source: proposed, Row: int32(row)})
		case int(updates) < len(toUpdate) && int(toUpdate[updates]) == row:
			picks = append(picks, vector.Pick{Source: updated, Row: updates})
			updates++
		default:
			continue
		}
		n.written[string(key)] = struct{}{}
		keyBytes += int64(len(key)) + keyOverheadBytes
	}
	return picks, n.account.Reserve(keyBytes)
}
