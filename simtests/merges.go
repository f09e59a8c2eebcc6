package simtests

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/simtests/model"
)

// upsertByMerge writes as a MERGE what an ON CONFLICT that adds does.
func (a *author) upsertByMerge(op model.OnConflict) *statement {
	var rows []string
	for _, r := range op.Rows {
		f := r.Fields()
		rows = append(rows, fmt.Sprintf("(%s, %s::bigint, %s::bigint, %s::bigint, '%s')", f[0], f[1], f[2], f[3], f[4]))
	}
	return &statement{op: op, sql: fmt.Sprintf("MERGE INTO %s USING (VALUES %s) given (gk, ga, gb, gs, gnote) ON k = gk "+
		"WHEN MATCHED THEN UPDATE SET a = a + ga WHEN NOT MATCHED THEN INSERT (%s) VALUES (gk, ga, gb, gs, gnote)%s",
		a.name, strings.Join(rows, ", "), allColumns, returning(op.Returning))}
}

// deleteByMerge writes a DELETE with a WHERE clause as a MERGE.
func (a *author) deleteByMerge(op model.Change, where string) *statement {
	return &statement{op: op, sql: fmt.Sprintf("MERGE INTO %s USING (SELECT) one ON%s WHEN MATCHED THEN DELETE%s",
		a.name, strings.TrimPrefix(where, " WHERE"), returning(op.Returning))}
}
