package simtests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/simtests/model"
)

func (a *author) value(most int) int64 {
	if a.oneIn(10) {
		return model.Null
	}
	return int64(a.between(1, most))
}

func (a *author) rows() []model.Row {
	rows := make([]model.Row, oneOf(a.dice, 1, 1, 2, a.between(1, a.keys), a.between(1, 2*a.keys)))
	if a.kind == primary {
		rows = rows[:min(len(rows), oneOf(a.dice, 1, 2, a.keys))] // More would seldom all be new.
	}
	first, ascends := a.IntN(a.keys), a.oneIn(3)
	if a.kind == primary && a.oneIn(2) {
		first, ascends = a.keys+int(a.lastNote)/8, true // New keys, which the statements around it race for.
	}
	for i := range rows {
		a.lastNote++
		rows[i] = model.Row{K: int64(a.IntN(a.keys)), A: a.value(100), B: a.value(9), S: a.value(6 + int(a.lastNote)/a.keys), Note: a.lastNote}
		switch {
		case a.kind == keyless:
			rows[i].K = a.lastNote // So that it can become a primary key.
		case a.Keeps > 0:
			rows[i].K = a.recentKey()
		case ascends:
			rows[i].K = int64(first + i)
		}
		if a.hasWideValues && a.oneIn(30) {
			rows[i].B = model.Wide
		}
	}
	return rows
}

// The fields of a row that follow k, a, b, s and note.
const (
	deleteSignField = iota + 5
	addedField
	timeField
)

// addedPlaceholder stands for the name of an added column.
const addedPlaceholder = "(added)"

// send makes an INSERT or a COPY of some of the fields of rows.
func (a *author) send(rows []model.Row, fields []int, copies bool) *statement {
	names := slices.Concat(fieldNames, []string{"__doris_delete_sign__", addedPlaceholder, "d"})
	fields = slices.Concat(fields, when(a.Keeps > 0, timeField))
	var columns, lines []string
	for _, field := range fields {
		columns = append(columns, names[field])
	}
	for _, r := range rows {
		all, line := append(r.Fields(), "0", model.Text(r.Added()), a.timeOf(r.K)), make([]string, len(fields))
		if r.Deleted {
			all[deleteSignField] = "1"
		}
		if !copies {
			all[4], all[timeField] = "'"+all[4]+"'", "'"+all[timeField]+"'"
		}
		for i, field := range fields {
			line[i] = all[field]
		}
		lines = append(lines, strings.Join(line, ","))
	}
	target := fmt.Sprintf("%s (%s)", a.name, strings.Join(columns, ", "))
	if copies {
		return &statement{sql: "COPY " + target + " FROM STDIN (FORMAT csv, NULL 'NULL')", input: strings.Join(lines, "\n")}
	}
	return &statement{sql: "INSERT INTO " + target + " VALUES (" + strings.Join(lines, "), (") + ")"}
}

func (a *author) load() *statement {
	rows, fields := a.rows(), []int{0, 1, 2, 3, 4}
	if a.Keying == model.Replaces && a.oneIn(3) {
		fields = append(fields, deleteSignField)
		for i := range rows {
			rows[i].Deleted = a.oneIn(2)
		}
	}
	s := a.send(rows, fields, a.oneIn(2))
	// A query's rows come in any order, so their keys must differ.
	if len(fields) == 5 && a.Keeps == 0 && s.input == "" && len(distinctKeys(rows)) == len(rows) && a.oneIn(3) {
		s.sql = byQuery(s.sql, rows)
	}
	s.op = model.Load{Rows: rows}
	return s
}

func distinctKeys(rows []model.Row) []model.Row {
	sorted := slices.SortedStableFunc(slices.Values(rows), func(x, y model.Row) int { return int(y.K - x.K) })
	return slices.CompactFunc(sorted, func(x, y model.Row) bool { return x.K == y.K })
}

// byQuery makes an INSERT take its rows from a query, so that their keys are not known beforehand.
func byQuery(sql string, rows []model.Row) string {
	insert, _, _ := strings.Cut(sql, " VALUES ")
	return insert + " SELECT DISTINCT * FROM " + given(rows)
}

func (a *author) partialUpdate() *statement {
	if a.Keying != model.Replaces || a.mergesReads {
		return nil
	}
	rows, gives := a.rows(), a.someColumns()
	s := a.send(rows, slices.DeleteFunc([]int{0, 1, 2, 3}, func(field int) bool { return !gives[field] }), a.oneIn(2))
	s.op, s.partial = patches(rows, gives), true
	return s
}

func patches(rows []model.Row, gives [5]bool) (op model.Partial) {
	for _, r := range rows {
		op.Patches = append(op.Patches, model.Patch{Row: r, Gives: gives})
	}
	return op
}

// someColumns picks those of a fixed partial update.
func (a *author) someColumns() [5]bool {
	givesA := a.oneIn(2)
	return [5]bool{true, givesA, !givesA, a.oneIn(2), false}
}

func (a *author) onConflict() *statement {
	if a.Keying == model.KeepsBoth || a.kind == aggregate {
		return nil
	}
	return a.upsert(model.OnConflict{Rows: distinctKeys(a.rows()), Adds: !a.oneIn(3), Returning: a.oneIn(3)})
}

// upsert says the same by MERGE, or by an INSERT whose keys are or are not known beforehand.
func (a *author) upsert(op model.OnConflict) *statement {
	if a.mergesReads || a.oneIn(4) {
		return a.upsertByMerge(op)
	}
	s, action := a.send(op.Rows, []int{0, 1, 2, 3, 4}, false), "NOTHING"
	if op.Adds {
		action = fmt.Sprintf("UPDATE SET a = %s.a + excluded.a", a.bareName())
	}
	if a.oneIn(4) {
		s.sql = byQuery(s.sql, op.Rows)
	}
	op.TestsAll = true
	s.op, s.sql = op, s.sql+" ON CONFLICT (k) DO "+action+returning(op.Returning)
	return s
}

func returning(returns bool) string {
	if returns {
		return " RETURNING " + allColumns
	}
	return ""
}

func (a *author) where(testsValues bool) (model.Where, string) {
	keys := a.keys
	if a.kind == keyless {
		keys = int(a.lastNote) + 1
	}
	w := model.Where{Low: int64(a.IntN(keys))}
	if w.High = w.Low + int64(oneOf(a.dice, 0, a.IntN(keys))); a.oneIn(4) {
		w.Low = 0
	} else if a.oneIn(5) {
		w.Low, w.High = 0, int64(2*keys)+a.lastNote
	}
	sql := fmt.Sprintf(" WHERE k BETWEEN %d AND %d", w.Low, w.High)
	if w.EvenA = testsValues && a.oneIn(4); w.EvenA {
		sql += " AND a % 2 = 0"
	}
	if testsValues && a.oneIn(4) {
		w.BelowB = int64(a.between(2, 9))
		sql += fmt.Sprint(" AND b < ", w.BelowB)
	}
	return w, sql
}

func (a *author) update() *statement {
	if a.kind == aggregate {
		return nil
	}
	w, condition := a.where(true)
	op := model.Change{Where: w, AddA: int64(a.between(1, 9)) * 1001, Returning: a.oneIn(4)}
	sql := fmt.Sprintf("UPDATE %s SET a = a + %d", a.name, op.AddA)
	if !a.Sequenced && !a.mergesReads && a.Keeps == 0 && a.oneIn(6) {
		op.AddK = int64(a.between(1, a.keys))
		sql += fmt.Sprint(", k = k + ", op.AddK)
	}
	from, joined := a.byOwnKeys("FROM")
	return &statement{sql: sql + from + condition + joined + returning(op.Returning), op: op}
}

func (a *author) delete() *statement {
	w, condition := a.where(a.kind != aggregate)
	op := model.Change{Where: w, Deletes: true, Returning: a.oneIn(4)}
	using, joined := a.byOwnKeys("USING")
	if using != "" && w.High%2 == 0 {
		return a.deleteByMerge(op, condition)
	}
	return &statement{sql: "DELETE FROM " + a.name + using + condition + joined + returning(op.Returning), op: op}
}
