package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Schema is some tables and their rows.
type Schema struct {
	// Plain creates and fills them in PostgreSQL's SQL, and sets the time zone.
	// Modelled leaves the same rows in tables of Troupe's other models.
	Plain, Modelled []string

	small, large []table
	// scratch is the table that writes change. It has the columns and the rows of the last small one.
	scratch table
}

// table has the integer columns id, which counts its rows from 1, c0 and c1, and then c2, a number of another type.
// In a large one, c0 and c2 have nearly as many values as there are rows.
type table struct {
	name    string
	columns []column
	rows    int
}

// column is a value that expressions can name.
type column struct {
	sql  string
	kind *kind
}

// model is a way for Troupe to hold a table.
type model struct {
	// key follows the type of id, value that of each other column, and clauses the list.
	key, value, clauses string
	property            string
	// replaces says that a row takes the place of an earlier one with its id.
	replaces bool
}

var (
	changeableModels = []model{
		{},
		{key: " PRIMARY KEY"},
		{clauses: " DUPLICATE KEY (c1) DISTRIBUTED BY HASH (c0) BUCKETS 3"},
		{clauses: " DISTRIBUTED BY RANDOM BUCKETS 2"},
		{clauses: " UNIQUE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 2", replaces: true},
		{clauses: " UNIQUE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 2", property: `, "enable_unique_key_merge_on_write" = "false"`, replaces: true},
	}
	aggregateModel = model{value: " REPLACE", clauses: " AGGREGATE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 1", replaces: true}
)

// NewSchema makes tables whose names begin with a prefix. One is empty, and one has more rows than a batch.
func NewSchema(seed uint64, prefix string) *Schema {
	d, s := dice{rand.New(rand.NewPCG(seed, 0))}, &Schema{}
	s.both("SET TIME ZONE " + quoted(d.word("UTC", "America/New_York", "Asia/Kolkata")))
	for i, rows := range []int{0, 1, d.between(3, 5), d.between(5, 8), d.between(7, 12), d.between(12, 30), d.between(300, 1000), d.between(2100, 5000)} {
		t := table{name: fmt.Sprintf("%st%d", prefix, i), columns: []column{{"id", intKind}}, rows: rows}
		kinds := append([]*kind{intKind, intKind, pick(d, otherNumbers)}, d.kinds(d.between(3, 7))...)
		if d.oneIn(3) {
			kinds = append(kinds, jsonKind)
		}
		for i, k := range kinds {
			t.columns = append(t.columns, column{fmt.Sprintf("c%d", i), k})
		}
		if s.add(d, t); t.isLarge() {
			s.large = append(s.large, t)
		} else {
			s.small = append(s.small, t)
		}
	}
	s.scratch = s.small[len(s.small)-1]
	s.scratch.name = prefix + "w"
	s.create(d, s.scratch, pick(d, changeableModels), make([]bool, len(s.scratch.columns)))
	return s
}

func (t table) isLarge() bool { return t.rows > 100 }

func (s *Schema) both(sql string) {
	s.Plain, s.Modelled = append(s.Plain, sql), append(s.Modelled, sql)
}

// add leaves deleted, replaced and updated rows behind in the modelled table.
func (s *Schema) add(d dice, t table) {
	m, notNull := pick(d, append(slices.Clone(changeableModels), aggregateModel)), make([]bool, len(t.columns))
	for i := range notNull {
		notNull[i] = d.oneIn(4)
	}
	s.create(d, t, m, notNull)
	doomed := t.rows + 1
	if m.replaces {
		doomed = t.rows/2 + 1
	}
	s.Modelled = append(s.Modelled, t.insert(d, notNull, doomed, t.rows+3))
	for done := 0; done < t.rows; {
		count := d.between(2*(t.rows-done+1)/3, t.rows-done)
		s.both(t.insert(d, notNull, done+1, done+count))
		done += count
	}
	id := "id"
	if m != aggregateModel {
		id = d.word("id", "id + 0")
		s.both("UPDATE " + t.name + " SET c0 = c0 + 1 WHERE id % 5 = 2")
	}
	s.Modelled = append(s.Modelled, fmt.Sprintf("DELETE FROM %s WHERE %s > %d", t.name, id, t.rows))
}

func (s *Schema) create(d dice, t table, m model, notNull []bool) {
	var plain, modelled []string
	for i, c := range t.columns {
		definition, constraint := c.sql+" "+d.word(c.kind.columns...), ""
		if notNull[i] {
			constraint = " NOT NULL"
		}
		if i == 0 {
			plain, modelled = append(plain, definition+constraint+m.key), append(modelled, definition+constraint+m.key)
		} else {
			plain, modelled = append(plain, definition+constraint), append(modelled, definition+m.value+constraint)
		}
	}
	s.Plain = append(s.Plain, fmt.Sprintf("CREATE TABLE %s (%s)", t.name, strings.Join(plain, ", ")))
	s.Modelled = append(s.Modelled, fmt.Sprintf(`CREATE TABLE %s (%s)%s PROPERTIES ("storage_page_size" = "4096", "disable_auto_compaction" = "%t"%s)`,
		t.name, strings.Join(modelled, ", "), m.clauses, d.oneIn(2), m.property))
}

// insert adds the rows of a range of ids. It computes their values, which is quicker than to list them.
func (t table) insert(d dice, notNull []bool, first, last int) string {
	scattered := func(values int) string {
		return fmt.Sprintf("(n::bigint * n * %d + n * %d + %d) %% 100003 %% %d", d.IntN(100003), d.IntN(100003), d.IntN(100003), values)
	}
	return fmt.Sprintf("INSERT INTO %s SELECT n, %s FROM generate_series(%d, %d) n", t.name, list(len(t.columns)-1, ", ", func(i int) string {
		k := t.columns[i+1].kind
		value := fmt.Sprintf("(ARRAY[%s])[%s + 1]", list(len(k.values), ", ", func(i int) string { return quoted(k.values[i]) }), scattered(len(k.values)))
		if t.isLarge() && (i == 0 || i == 2) {
			value = "(" + scattered(t.rows) + ")"
		}
		if value += "::" + k.sql; notNull[i+1] {
			return value
		}
		return "CASE WHEN " + scattered(6) + " > 0 THEN " + value + " END"
	}), first, last)
}
