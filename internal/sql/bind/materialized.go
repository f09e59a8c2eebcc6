package bind

import (
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (b *binder) bindCreateMaterializedView(s *parse.CreateMaterializedView) (Statement, error) {
	return b.bindAsyncView(s, nil)
}

func (b *binder) bindDropMaterializedViews(s *parse.DropMaterializedViews) (*Define, error) {
	return nil, sqlerr.Unsupported("DROP MATERIALIZED VIEW").At(s.Position())
}

func (b *binder) bindShowCreateMaterializedView(s *parse.ShowCreateMaterializedView) (*Query, error) {
	return nil, sqlerr.Unsupported("SHOW CREATE MATERIALIZED VIEW").At(s.Position())
}
