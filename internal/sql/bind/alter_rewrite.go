package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// method is how an ALTER TABLE deals with the stored rows. Each can do all that those before it can.
type method uint8

const (
	// inPlace leaves them as they are.
	inPlace method = iota
	// online converts each in its bucket, while reads and writes go on.
	online
	// underClaim does the same while writers wait.
	underClaim
	// byCopy loads them anew while writers wait, so they may change buckets, and keys that have become equal are found.
	byCopy
)

// convert has a column of every row computed from the stored row. A zero source is NULL.
func (a *alteration) convert(column catalog.ColumnID, source catalog.Text, how method) {
	a.sources[column], a.method = source, max(a.method, how)
}

func (a *alteration) rewrite() (Statement, error) {
	return nil, sqlerr.Unsupported("a change of columns that rewrites the table")
}
