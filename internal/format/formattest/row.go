// Package formattest prints rows for tests to compare.
package formattest

import (
	"strings"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/vector"
)

// PrintRow returns a row's values with one space between, and NULL as NULL.
func PrintRow(batch *vector.Batch, row int) string {
	values := make([]string, len(batch.Columns))
	for i, column := range batch.Columns {
		if values[i] = "NULL"; !column.IsNull(row) {
			values[i] = string(format.AppendText(nil, column, row))
		}
	}
	return strings.Join(values, " ")
}
