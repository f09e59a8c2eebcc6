package pgcatalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
)

// builtIn is an object that every database has, under PostgreSQL's oid.
type builtIn struct {
	oid  catalog.ID
	name string
}

const (
	heapMethod        catalog.ID = 2
	defaultCollation  catalog.ID = 100
	defaultTablespace catalog.ID = 1663
)

var (
	accessMethods = []builtIn{{heapMethod, "heap"}, {403, "btree"}, {405, "hash"}, {783, "gist"}, {2742, "gin"}, {3580, "brin"}, {4000, "spgist"}, {9001, catalog.InvertedMethod}, {9002, catalog.NGramMethod}}
	collations    = []builtIn{{defaultCollation, "default"}, {950, "C"}, {951, "POSIX"}, {962, "ucs_basic"}, {811, "pg_c_utf8"}}
	languages     = []builtIn{{12, "internal"}}
	tablespaces   = []builtIn{{defaultTablespace, "pg_default"}}
)

// oidAmong returns 0 if none has the name.
func oidAmong(all []builtIn, name string) catalog.ID {
	if i := slices.IndexFunc(all, func(b builtIn) bool { return b.name == name }); i >= 0 {
		return all[i].oid
	}
	return 0
}

func isAmong(all []builtIn, oid catalog.ID) bool {
	return slices.ContainsFunc(all, func(b builtIn) bool { return b.oid == oid })
}

func builtInColumns(name string) columns[builtIn] {
	return columns[builtIn]{
		"oid": func(b builtIn) value { return number(b.oid) },
		name:  func(b builtIn) value { return text(b.name) },
	}
}

func (r *Reader) pgAM() rows {
	return rowsOf(accessMethods, builtInColumns("amname"), columns[builtIn]{
		"amtype": func(b builtIn) value { return text(either(b.oid == heapMethod, "t", "i")) },
	})
}

func (r *Reader) pgCollation() rows {
	locale := func(b builtIn) value { return only(b.oid != defaultCollation, text("C")) }
	return rowsOf(collations, builtInColumns("collname"), columns[builtIn]{
		"collprovider": func(b builtIn) value { return text(either(b.oid == defaultCollation, "d", "c")) },
		"collencoding": constant[builtIn](number(-1)),
		"collcollate":  locale,
		"collctype":    locale,
	})
}

func (r *Reader) pgLanguage() rows { return rowsOf(languages, builtInColumns("lanname")) }

func (r *Reader) pgTablespace() rows { return rowsOf(tablespaces, builtInColumns("spcname")) }
