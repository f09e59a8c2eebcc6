package simtests

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/simtests/model"
)

// documentOperations write and check the VARIANT, BITMAP and HLL columns that some tables have. The model does not know those.
// Each is instead written only together with a plain column that says what it must hold.
var documentOperations = []operation{
	{weight: 8, always: true, write: (*author).loadDocuments},
	{weight: 5, always: true, write: (*author).checkDocuments},
}

// documentColumns follow a table's others.
func (t *table) documentColumns() string {
	if t.kind == aggregate {
		return ", doc VARIANT REPLACE, echo TEXT REPLACE, notes BITMAP BITMAP_UNION, sketch HLL HLL_UNION, oldest BIGINT MIN, newest BIGINT MAX"
	}
	return ", doc VARIANT, echo TEXT"
}

// documentForms give a path several types, and have keys that only one row has. Each takes a note.
var documentForms = []string{
	`{"n": %d}`, `{"n": %d, "o": {"p": true}}`, `{"n": "%d", "o": {"p": null}}`, `{"n": %d.5, "o": {}}`, `{"key%d": [1], "o.p": 1}`, `%d`,
}

func (a *author) loadDocuments() *statement {
	rows, columns := a.rows(), allColumns+", doc, echo"
	if a.kind == aggregate {
		columns += ", notes, sketch, oldest, newest"
	}
	var lines []string
	for _, r := range rows {
		fields := r.Fields()
		line := fmt.Sprintf("%s, '%s', '%s', '%[3]s'", strings.Join(fields[:4], ", "), fields[4], fmt.Sprintf(oneOf(a.dice, documentForms...), r.Note))
		if a.kind == aggregate {
			line += fmt.Sprintf(", to_bitmap(%d), hll_hash(%[1]d), %[1]d, %[1]d", r.Note)
		}
		lines = append(lines, line)
	}
	return &statement{sql: fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", a.name, columns, strings.Join(lines, "), (")), op: model.Load{Rows: rows}}
}

// Each of these finds the rows in which such a column has strayed from its plain one.
var (
	strayDocuments = []string{
		"doc IS DISTINCT FROM echo::jsonb",
		"doc->>'n' IS DISTINCT FROM echo::jsonb->>'n'",
		"doc->'o' IS DISTINCT FROM echo::jsonb->'o' OR doc->'o'->'p' IS DISTINCT FROM echo::jsonb->'o'->'p'",
		"doc->'o'->>'p' = 'true' AND echo NOT LIKE '%true%' OR doc->'o'->>'p' IS NULL AND echo LIKE '%true%'",
	}
	straySketches = []string{
		"bitmap_min(notes) IS DISTINCT FROM oldest OR bitmap_max(notes) IS DISTINCT FROM newest",
		"hll_cardinality(sketch) <> bitmap_count(notes)",
	}
)

func (a *author) checkDocuments() *statement {
	conditions := strayDocuments
	if a.kind == aggregate && a.oneIn(2) {
		conditions = straySketches
	}
	return &statement{sql: "SELECT k FROM " + a.name + " WHERE " + oneOf(a.dice, conditions...), want: model.Success(0, nil)}
}
