package simtests

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/simtests/model"
)

// rereadings give the rows of a table (1) that meet a condition (2), with all its columns (3).
// Those that scan it twice are right only if both scans have one snapshot.
var rereadings = []string{
	"SELECT %[3]s FROM %[1]s%[2]s AND k IN (SELECT k FROM %[1]s%[2]s)",
	"SELECT %[3]s FROM %[1]s x%[2]s AND NOT EXISTS (SELECT FROM %[1]s y WHERE y.k = x.k AND y.note = x.note AND y.a <> x.a)",
	"SELECT %[3]s FROM %[1]s JOIN (SELECT k, max(a) AS most FROM %[1]s%[2]s GROUP BY k) g USING (k)%[2]s AND (a <= most OR a IS NULL)",
	"SELECT %[3]s FROM %[1]s x%[2]s AND (SELECT count(*) FROM %[1]s y WHERE y.k = x.k) > 0",
	"SELECT %[3]s FROM %[1]s INTERSECT ALL SELECT %[3]s FROM %[1]s%[2]s",
	"SELECT %[3]s FROM %[1]s%[2]s UNION SELECT %[3]s FROM %[1]s%[2]s",
	"SELECT %[3]s FROM (SELECT *, row_number() OVER (PARTITION BY k, note ORDER BY a) AS n FROM %[1]s%[2]s) w WHERE n = 1",
	"SELECT %[3]s FROM %[1]s%[2]s ORDER BY note DESC, a",
}

func (a *author) reread() *statement {
	w, condition := a.where(true)
	return &statement{sql: fmt.Sprintf(oneOf(a.dice, rereadings...), a.name, condition, allColumns), op: model.Read{Where: w}}
}

// byOwnKeys returns what joins an UPDATE or a DELETE to its own table's keys, and so changes nothing of its meaning.
func (a *author) byOwnKeys(keyword string) (clause, condition string) {
	if a.kind == aggregate || !a.oneIn(4) {
		return "", ""
	}
	return fmt.Sprintf(" %s (SELECT k AS own FROM %s) keys", keyword, a.name), " AND k = own"
}

// leftJoin is some rows of a statement's table, each beside the rows of another table that have its key.
type leftJoin struct {
	where model.Where
	right *table
}

func (a *author) join() *statement {
	w, condition := a.where(true)
	right := oneOf(a.dice, a.tables...)
	sql := fmt.Sprintf("SELECT * FROM (SELECT %[1]s FROM %s%s) x LEFT JOIN (SELECT %[1]s FROM %[4]s) y ON x.k = y.k", allColumns, a.name, condition, right.name)
	return &statement{sql: sql, join: &leftJoin{w, right}}
}

// concludeJoin takes a join's result apart into a read of each table, once it has seen that those two make that result.
func (s *simulation) concludeJoin(st *statement, call *model.Call, rows []string) {
	const width, missing = 5, "NULL NULL NULL NULL NULL"
	var left, right, rejoined []string
	for _, row := range rows {
		fields := strings.Fields(row)
		left, right = append(left, strings.Join(fields[:width], " ")), append(right, strings.Join(fields[width:], " "))
	}
	distinct := func(rows []string) []string {
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(rows))), func(row string) bool { return row == missing })
	}
	left, right = distinct(left), distinct(right)
	keys, byKey := map[int64]bool{}, map[int64][]string{}
	for _, row := range right {
		byKey[keyOf(row)] = append(byKey[keyOf(row)], row)
	}
	for _, row := range left {
		matches := byKey[keyOf(row)]
		if keys[keyOf(row)] = true; matches == nil {
			matches = []string{missing}
		}
		for _, match := range matches {
			rejoined = append(rejoined, row+" "+match)
		}
	}
	if model.Success(0, rejoined) != model.Success(0, rows) {
		s.fail("result", "%s gave rows that no two tables would: %.500v", call.Name, rows)
	}
	beside := *call
	beside.Table, beside.Op, beside.Result = st.join.right.place, model.ReadKeys{Keys: keys}, model.Success(len(right), right)
	call.Op, call.Result, call.Beside = model.Read{Where: st.join.where}, model.Success(len(left), left), &beside
	s.calls = append(s.calls, call)
}

// keyOf returns 0 for a key that is no number, which the model then finds fault with.
func keyOf(row string) int64 {
	text, _, _ := strings.Cut(row, " ")
	key, _ := strconv.ParseInt(text, 10, 64)
	return key
}
