package optimize

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
)

func (m *match) narrow(rollup *catalog.Rollup, unstated []expr.Expr) bool {
	m.scanned = m.table
	return len(unstated) == 0
}
