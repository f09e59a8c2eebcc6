package simtests

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/simtests/model"
)

// given writes rows as an item of FROM.
func given(rows []model.Row) string {
	var lines []string
	for _, r := range rows {
		f := r.Fields()
		lines = append(lines, fmt.Sprintf("(%s, %s::bigint, %s::bigint, %s::bigint, '%s')", f[0], f[1], f[2], f[3], f[4]))
	}
	return "(VALUES " + strings.Join(lines, ", ") + ") given (gk, ga, gb, gs, gnote)"
}

// upsertByMerge writes as a MERGE what an ON CONFLICT does.
func (a *author) upsertByMerge(op model.OnConflict) *statement {
	action := "DO NOTHING"
	if op.Adds {
		action = "UPDATE SET a = a + ga"
	}
	return &statement{op: op, sql: fmt.Sprintf("MERGE INTO %s USING %s ON k = gk WHEN MATCHED THEN %s WHEN NOT MATCHED THEN INSERT (%s) VALUES (gk, ga, gb, gs, gnote)%s",
		a.name, given(op.Rows), action, allColumns, returning(op.Returning))}
}

// deleteByMerge writes a DELETE with a WHERE clause as a MERGE.
func (a *author) deleteByMerge(op model.Change, where string) *statement {
	return &statement{op: op, sql: fmt.Sprintf("MERGE INTO %s USING (SELECT) one ON%s WHEN MATCHED THEN DELETE%s",
		a.name, strings.TrimPrefix(where, " WHERE"), returning(op.Returning))}
}
