package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Statement is a command that is ready to run.
type Statement interface{ statement() }

// Column is one column of a result.
type Column struct {
	Name string
	Type types.Type
}

// Query returns rows.
type Query struct {
	Plan    plan.Node
	Columns []Column
	// Tag is "SELECT", "SHOW" or "EXPLAIN".
	Tag string
}

// Insert loads the rows of a plan.
type Insert struct {
	Table *catalog.Table
	// Plan yields Table.Visible() in their declared types, with defaults filled in. The loader checks NOT NULL.
	Plan plan.Node
}

// CopyFrom loads rows that the client sends.
type CopyFrom struct {
	Table *catalog.Table
	// Fields are the columns that each line holds, in order.
	Fields  []catalog.Column
	Options format.Options
	// Row computes Table.Visible() from a batch of Fields.
	Row []expr.Expr
}

// CopyTo sends a query's rows as text.
type CopyTo struct {
	Query   *Query
	Options format.Options
}

// Define changes the catalog. It has no Edits if IF EXISTS has already excused them all.
type Define struct {
	Tag     string
	Edits   []catalog.Edit
	Notices []sqlerr.Notice
}

// Set replaces the connection's settings.
type Set struct {
	Tag      string
	Settings *settings.Settings
}

func (*Query) statement()    {}
func (*Insert) statement()   {}
func (*CopyFrom) statement() {}
func (*CopyTo) statement()   {}
func (*Define) statement()   {}
func (*Set) statement()      {}
