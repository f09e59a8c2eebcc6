package bind

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// structureDraft works out what segments are to store for an index.
type structureDraft struct {
	table *catalog.Table
	index *catalog.Index
	// model is the structure of each key, but for its column.
	model   catalog.Structure
	notices []sqlerr.Notice
}

func draftStructures(table *catalog.Table, index *catalog.Index, written []parse.Property) (*structureDraft, error) {
	properties, notices, err := effectiveProperties(written, func(name string) bool { return index.IsDoris() && !isIdle(name) })
	if err != nil {
		return nil, err
	}
	for _, p := range properties {
		index.Properties = append(index.Properties, p.Property)
	}
	d := &structureDraft{table: table, index: index}
	var invalid *sqlerr.Error
	if index.Method == catalog.NGramMethod {
		d.model, invalid = catalog.NGramBy(index.Properties)
	} else {
		d.model, d.notices, invalid = catalog.InvertedBy(index.Properties, "")
	}
	if d.notices = append(notices, d.notices...); invalid != nil {
		return nil, invalid
	}
	return d, nil
}

func (d *structureDraft) notice(format string, args ...any) {
	d.notices = append(d.notices, sqlerr.Noticef(sqlerr.Success, format, args...))
}

// add takes a key with its value. What one of Doris's methods cannot index is an error, but PostgreSQL's scripts must go on working.
func (d *structureDraft) add(key catalog.IndexKey, value expr.Expr) error {
	s := d.model
	if strings.HasSuffix(key.Class, "_trgm_ops") {
		s, _ = catalog.NGramBy(nil)
	}
	whole, path := d.indexed(value)
	column, isColumn := whole.(*expr.Column)
	switch {
	case d.index.Method == "brin":
		return nil
	case isColumn && (key.Column != 0 || column.T.IsText() || path != nil && s.Kind == catalog.Inverted):
	case d.index.IsDoris():
		return sqlerr.New(sqlerr.FeatureNotSupported, `access method "%s" does not support this expression`, d.index.Method).
			WithDetail("An inverted index takes columns, paths in a jsonb or VARIANT column, and their casts to integers. An n-gram filter takes only columns.")
	case isColumn && path != nil:
		d.notice("the index builds nothing for %s, as an n-gram filter takes only a column", spell.Speller{}.Expr(d.table, key.Expr))
		return nil
	default:
		d.notice("the index builds nothing for %s, which is neither a column nor a path in one", spell.Speller{}.Expr(d.table, key.Expr))
		return nil
	}
	stored := &d.table.Columns[column.Index]
	if s.Column, s.Path = stored.ID, path; s.Analyzer == (search.Analyzer{Parser: search.Whole}) && !s.Fits(stored.Type) {
		s.Analyzer = search.Analyzer{} // Where there is no text to cut, "none" is no parser.
	}
	switch err := checkFit(d.table, s); {
	case err != nil && d.index.IsDoris():
		return err
	case err != nil:
		d.notice(`the index builds nothing for column "%s", of type %s`, stored.Name, stored.Type.Name())
	case !d.table.CanIndex(column.Index):
		d.notices = append(d.notices, mergedNotice(stored))
	}
	// One that is left out now may fit after a change of the column's type, or of the key.
	if !slices.ContainsFunc(d.index.Structures, func(other catalog.Structure) bool {
		return other.Kind == s.Kind && other.Column == s.Column && slices.Equal(other.Path, s.Path)
	}) {
		d.index.Structures = append(d.index.Structures, s)
	}
	return nil
}

// indexed returns what an index must hold to serve tests of a value. That of a path has its integers too.
func (d *structureDraft) indexed(value expr.Expr) (whole expr.Expr, path []string) {
	within, cast, isCast := expr.AsJSONCast(value)
	if !isCast || len(within.Keys) == 0 || !cast.To.IsInteger() {
		return expr.Beneath(value)
	}
	// It is no error, as a dump restores a VARIANT as jsonb.
	column := &d.table.Columns[within.Column]
	if !column.Variant {
		d.notice(`the index serves the path's text, and its cast only once column "%s" is a VARIANT`, column.Name)
	}
	return &expr.Column{Index: within.Column, T: column.Type}, within.Keys
}

func (d *structureDraft) finish() []sqlerr.Notice {
	if d.index.Method == "brin" {
		d.notice("a brin index builds nothing, as every page already has the bounds of its values")
	} else if !d.index.Where.IsZero() && d.index.Structures != nil {
		d.notice("the index is built for all rows, whatever its WHERE")
	}
	return d.notices
}

func mergedNotice(column *catalog.Column) sqlerr.Notice {
	return sqlerr.Noticef(sqlerr.Success, `nothing is built for column "%s": a table that merges on read can index only its key`, column.Name)
}

// checkFit refuses structures that cannot be built on their columns.
func checkFit(table *catalog.Table, structures ...catalog.Structure) error {
	for _, s := range structures {
		column, what := &table.Columns[table.Position(s.Column)], "an inverted index"
		switch {
		case s.Fits(column.Type):
			continue
		case s.Kind == catalog.Bloom:
			what = "a Bloom filter"
		case s.Kind == catalog.NGram:
			what = "an n-gram filter"
		case s.Path != nil:
			what = "an index on a path"
		case s.Parses():
			what = "an index with a parser"
		}
		return sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" of type %s cannot have %s`, column.Name, column.Type.Name(), what)
	}
	return nil
}
