package generate

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// Schema is some tables and their rows.
type Schema struct {
	// Setup creates and fills them, and sets the time zone.
	Setup  []string
	tables []table
}

// table has a first column id, which counts its rows from 1.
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

// NewSchema makes tables whose names begin with a prefix. One is empty, and at times one has more rows than a batch.
func NewSchema(seed uint64, prefix string) *Schema {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := &Schema{Setup: []string{"SET TIME ZONE " + quoted(d.word("UTC", "America/New_York", "Asia/Kolkata"))}}
	sizes := []int{0, 1, d.between(2, 5), d.between(3, 8), d.between(5, 12), d.between(8, 30)}
	if d.oneIn(3) {
		sizes = append(sizes, d.between(300, 2500))
	}
	for i, rows := range sizes {
		s.add(d, table{name: fmt.Sprintf("%st%d", prefix, i), rows: rows})
	}
	return s
}

func (s *Schema) add(d dice, t table) {
	t.columns = []column{{"id", intKind}}
	definitions, nullable := []string{"id int" + d.word("", " NOT NULL", " PRIMARY KEY")}, []bool{false}
	for i, k := range append([]*kind{intKind, intKind}, d.kinds(d.between(3, 8))...) {
		c := column{fmt.Sprintf("c%d", i), k}
		t.columns, nullable = append(t.columns, c), append(nullable, !d.oneIn(4))
		definition := c.sql + " " + d.word(k.columns...)
		if !nullable[i+1] {
			definition += " NOT NULL"
		}
		definitions = append(definitions, definition)
	}
	s.Setup = append(s.Setup, fmt.Sprintf("CREATE TABLE %s (%s)", t.name, strings.Join(definitions, ", ")))
	for done := 0; done < t.rows; {
		count := d.between((t.rows-done+1)/2, t.rows-done)
		s.Setup = append(s.Setup, "INSERT INTO "+t.name+" VALUES "+list(count, ", ", func(row int) string {
			return "(" + list(len(t.columns), ", ", func(i int) string {
				switch {
				case i == 0:
					return strconv.Itoa(done + row + 1)
				case nullable[i] && d.oneIn(5):
					return "NULL"
				default:
					return quoted(d.word(t.columns[i].kind.values...))
				}
			}) + ")"
		}))
		done += count
	}
	s.tables = append(s.tables, t)
}
