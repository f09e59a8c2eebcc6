package simtests

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/simtests/model"
)

const allColumns = "k, a, b, s, note"

// statement is one thing that a client sends.
type statement struct {
	number, client int
	table          *table
	sql            string
	// input is the text of a COPY.
	input string
	// op is what the model makes of it, or nil if it changes and shows no row.
	op model.Op
	// join is set in place of op for a read of two tables.
	join *leftJoin
	// makes or reads is set in place of op for a statement about a copy of the table.
	makes, reads *tableCopy
	// throughView says that there may be nothing to read even though the table is there.
	throughView bool
	// want, unless empty, is the only right result.
	want model.Result
	// partial says that enable_unique_key_partial_update must be on.
	partial bool
	// timeout is its statement_timeout.
	timeout time.Duration

	// pause comes before the statement.
	pause  time.Duration
	manner manner
}

// String has the form of a script's line, but for the client.
func (s *statement) String() string {
	text := s.sql
	if s.input != "" {
		text += " < " + strings.ReplaceAll(s.input, "\n", " ")
	}
	if s.partial {
		text = "(partial) " + text
	}
	if s.timeout > 0 {
		text = fmt.Sprintf("(within %v) %s", s.timeout, text)
	}
	return [...]string{dawdles: "(dawdles) ", abandons: "(abandons) ", vanishes: "(vanishes) "}[s.manner] + text
}

// manner is how a client behaves in the middle of a COPY or a result.
type manner int

const (
	prompt manner = iota
	dawdles
	abandons
	vanishes
)

// operation is a sort of statement. Its write returns nil for a table that does not take it.
type operation struct {
	weight int
	always bool
	write  func(*author) *statement
}

var operations = []operation{
	{weight: 8, always: true, write: (*author).load},
	{weight: 3, write: (*author).partialUpdate},
	{weight: 3, write: (*author).onConflict},
	{weight: 4, write: (*author).update},
	{weight: 3, write: (*author).delete},
	{weight: 6, always: true, write: (*author).read},
	{weight: 3, write: (*author).reread},
	{weight: 2, write: (*author).join},
	{weight: 1, write: (*author).total},
	{weight: 1, write: (*author).selfCheck},
	{weight: 2, write: (*author).compact},
	{weight: 1, write: (*author).define},
	{weight: 1, write: (*author).copyTable},
	{weight: 1, write: (*author).rereadCopy},
	{weight: 1, write: (*author).view},
}

// author writes the statements of a plan.
type author struct {
	dice
	*table
	tables   []*table
	copies   []*tableCopy
	lastNote int64
}

func randomStatements(d dice, tables []*table) (statements, closing []*statement) {
	// Each run leans on some operations and leaves others out, which reaches further than an even mix.
	weights := make([]int, len(operations))
	for i, op := range operations {
		if weights[i] = op.weight * oneOf(d, 0, 1, 1, 3); op.always {
			weights[i] = max(weights[i], op.weight)
		}
	}
	a, clients, longestPause := &author{dice: d, tables: tables}, d.between(2, 5), oneOf(d, 0, 2*ms, 30*ms)
	hasTimeouts := d.oneIn(5)
	for count := d.between(20, 80); len(statements) < count; {
		a.table = oneOf(d, tables...)
		s := operations[d.weighted(weights)].write(a)
		if s == nil {
			continue
		}
		s.client, s.table, s.pause = d.IntN(clients), a.table, time.Duration(d.Int64N(int64(longestPause)+1))
		if d.oneIn(6) {
			s.manner = oneOf(d, dawdles, dawdles, abandons, vanishes)
		}
		if hasTimeouts && d.oneIn(3) {
			s.timeout = oneOf(d, ms, 3*ms, 20*ms)
		}
		statements = append(statements, s)
		if s.makes != nil {
			read := readCopy(s.makes)
			read.client, statements = s.client, append(statements, read)
		}
		if s.op == (model.Drop{}) {
			statements = append(statements, &statement{client: s.client, table: a.table, sql: a.create, op: model.Create{}})
		}
	}
	for _, a.table = range tables {
		for _, s := range []*statement{a.load(), a.update(), a.load(), a.delete()} {
			if s != nil {
				s.table, closing = a.table, append(closing, s)
			}
		}
	}
	for i, s := range slices.Concat(statements, closing) {
		s.number = i + 1
	}
	return statements, closing
}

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
	for i := range rows {
		a.lastNote++
		rows[i] = model.Row{K: int64(a.IntN(a.keys)), A: a.value(100), B: a.value(9), S: a.value(6 + int(a.lastNote)/a.keys), Note: a.lastNote}
		if a.kind == keyless {
			rows[i].K = a.lastNote // So that it can become a primary key.
		} else if ascends {
			rows[i].K = int64(first + i)
		}
	}
	return rows
}

// send makes an INSERT or a COPY of some of the fields of rows. The sixth is the delete sign.
func (a *author) send(rows []model.Row, fields []int, copies bool) *statement {
	names := strings.Split(allColumns+", __doris_delete_sign__", ", ")
	var columns, lines []string
	for _, field := range fields {
		columns = append(columns, names[field])
	}
	for _, r := range rows {
		all, line := append(r.Fields(), "0"), make([]string, len(fields))
		if r.Deleted {
			all[5] = "1"
		}
		if !copies {
			all[4] = "'" + all[4] + "'"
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
		fields = append(fields, 5)
		for i := range rows {
			rows[i].Deleted = a.oneIn(2)
		}
	}
	s := a.send(rows, fields, a.oneIn(2))
	s.op = model.Load{Rows: rows}
	return s
}

func (a *author) partialUpdate() *statement {
	if a.Keying != model.Replaces || a.mergesReads {
		return nil
	}
	op := model.Partial{Rows: a.rows(), A: a.oneIn(2), S: a.oneIn(2)}
	op.B = !op.A
	fields := []int{0}
	for i, given := range []bool{op.A, op.B, op.S} {
		if given {
			fields = append(fields, i+1)
		}
	}
	s := a.send(op.Rows, fields, a.oneIn(2))
	s.op, s.partial = op, true
	return s
}

func (a *author) onConflict() *statement {
	if a.Keying == model.KeepsBoth || a.mergesReads {
		return nil
	}
	op := model.OnConflict{Rows: a.rows(), Adds: !a.oneIn(3), Returning: a.oneIn(3)}
	slices.SortStableFunc(op.Rows, func(x, y model.Row) int { return int(y.K - x.K) })
	op.Rows = slices.CompactFunc(op.Rows, func(x, y model.Row) bool { return x.K == y.K })
	if op.Adds && len(op.Rows)%2 == 0 {
		return a.upsertByMerge(op)
	}
	s, action := a.send(op.Rows, []int{0, 1, 2, 3, 4}, false), "NOTHING"
	if op.Adds {
		action = fmt.Sprintf("UPDATE SET a = %s.a + excluded.a", a.name)
	}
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
	if !a.Sequenced && !a.mergesReads && a.oneIn(6) {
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

func readAll(t *table) *statement {
	return &statement{table: t, sql: "SELECT " + allColumns + " FROM " + t.name, op: model.Read{Where: model.Everything}}
}

func (a *author) read() *statement {
	s := readAll(a.table)
	if a.oneIn(3) {
		w, condition := a.where(true)
		s.sql, s.op = s.sql+condition, model.Read{Where: w}
	}
	return s
}

func (a *author) total() *statement {
	w, condition := a.where(true)
	return &statement{sql: "SELECT count(*), sum(a) FROM " + a.name + condition, op: model.Total{Where: w}}
}

// selfCheck asks for what must never be: a generated value twice, or a gap or an overlap between a tablet's versions.
func (a *author) selfCheck() *statement {
	if a.kind == keyless && a.oneIn(2) {
		return &statement{sql: "SELECT id FROM " + a.name + " GROUP BY id HAVING count(*) > 1", want: model.Success(0, nil)}
	}
	const gaps = "SELECT tablet_id FROM sys.rowsets GROUP BY tablet_id HAVING sum(end_version - start_version + 1) <> max(end_version) + 1"
	return &statement{sql: gaps, want: model.Success(0, nil)}
}

func (a *author) compact() *statement {
	return &statement{sql: fmt.Sprintf("ADMIN COMPACT TABLE %s WHERE TYPE = '%s'", a.name, oneOf(a.dice, "CUMULATIVE", "BASE", "FULL", "FULL"))}
}

func (a *author) define() *statement {
	switch {
	case a.kind == keyless && a.oneIn(2):
		return &statement{sql: "ALTER TABLE " + a.name + " ADD PRIMARY KEY (k)", op: model.AddPrimaryKey{}}
	case a.oneIn(4):
		return &statement{sql: "TRUNCATE " + a.name, op: model.Truncate{}}
	case a.oneIn(4):
		// No row breaks it, so all that shows is whether the writes around it get through.
		return &statement{sql: "ALTER TABLE " + a.name + " ADD CHECK (k >= 0)", op: model.Constrain{}}
	case a.oneIn(3):
		return &statement{sql: "DROP TABLE IF EXISTS " + a.name + " CASCADE", op: model.Drop{}}
	default:
		return &statement{sql: fmt.Sprintf(`ALTER TABLE %s SET ("disable_auto_compaction" = "%t")`, a.name, a.oneIn(3))}
	}
}
