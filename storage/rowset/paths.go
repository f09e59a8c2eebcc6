package rowset

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/segment"
)

// StoredPath describes the values of one kind that a tablet's files hold apart for a path of a column.
type StoredPath struct {
	Column string
	segment.PathUse
}

// PathLister lists a view's stored paths, a file at a time.
type PathLister struct {
	// Paths are whole, and in order, once Step reports the end.
	Paths []StoredPath

	store  *Store
	table  *catalog.Table
	pieces []piece
}

// PathLister starts on the table's VARIANT columns.
func (v *View) PathLister(table *catalog.Table) *PathLister {
	return &PathLister{store: v.store, table: table, pieces: slices.DeleteFunc(slices.Clone(v.pieces), func(p piece) bool { return p.span != nil })}
}

// Step does a little of the work. It is not called again after the end or an error.
func (l *PathLister) Step() (done bool, err error) {
	if len(l.pieces) == 0 {
		return true, nil
	}
	for _, column := range l.table.Columns {
		if !column.Variant {
			continue
		}
		uses, err := l.store.reader(l.pieces[0].file).Paths(column.ID)
		if err != nil {
			return false, err
		}
		for _, use := range uses {
			l.add(StoredPath{column.Name, use})
		}
	}
	l.pieces = l.pieces[1:]
	return false, nil
}

func (l *PathLister) add(path StoredPath) {
	at, found := slices.BinarySearchFunc(l.Paths, path, func(a, b StoredPath) int {
		return cmp.Or(cmp.Compare(a.Column, b.Column), slices.Compare(a.Keys, b.Keys), cmp.Compare(a.Kind, b.Kind))
	})
	if found {
		l.Paths[at].Values += path.Values
		l.Paths[at].Bytes += path.Bytes
	} else {
		l.Paths = slices.Insert(l.Paths, at, path)
	}
}
