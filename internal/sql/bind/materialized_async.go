package bind

import (
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// bindAsyncView defines a view that is refreshed. The notices go with the statement.
func (b *binder) bindAsyncView(s *parse.CreateMaterializedView, notices []sqlerr.Notice) (Statement, error) {
	return nil, sqlerr.Unsupported("CREATE MATERIALIZED VIEW").At(s.Position())
}
