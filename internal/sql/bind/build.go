package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Build gives a table rollups that hold its rows, or rewrites its base, and returns when done.
// Outside a transaction block, reads and writes go on meanwhile.
type Build struct {
	Tag   string
	Table *catalog.Table
	// Rollups have no ids, planes or builders yet. A rewrite comes alone.
	Rollups []catalog.Rollup
	// Edits follow in the commit that makes them visible. They are tried before the work starts.
	Edits   []catalog.Edit
	Notices []sqlerr.Notice
	// UnderClaim keeps writers out throughout, as a transaction block does.
	UnderClaim bool
}

func (*Build) statement() {}
