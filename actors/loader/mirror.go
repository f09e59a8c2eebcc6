package loader

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Conversion makes a load one of rows that the table has already, which go only to the indexes of its Mirrors.
type Conversion struct {
	// Columns are the table's positions of those that the input has.
	Columns []int
	// Oldest and Unrivalled are those of rowset.Mode.
	Oldest, Unrivalled bool
}

// Stored is a conversion's input: rows of one of the table's tablets, with no Sel and no Dict.
type Stored struct {
	Tablet catalog.TabletID
	Batch  *vector.Batch
}

// mirrorModes returns how the load writes each index.
func (o *Order) mirrorModes() (modes []rowset.Mode, err error) {
	var indexes []*catalog.Table
	for _, mirror := range o.Checks.Mirrors {
		indexes = append(indexes, mirror.Index)
	}
	if o.Precommitted != nil {
		indexes = o.Table.IndexTables()
	} else if o.Converts == nil && len(indexes) != len(o.Table.Rollups) {
		panic("loader: a load lacks its table's rollups")
	}
	for _, index := range indexes {
		if o.Precommitted != nil && index.Plane > o.Through {
			continue
		}
		// The base refuses duplicates, unless a rewrite has taken its place by the time of the commit.
		mode := rowset.Mode{Table: index, MustBeNew: o.MustBeNew && index.Rollup.Purpose == catalog.ForRewrite, Flexible: o.Flexible}
		if mode.Given, err = o.Table.GivenTo(index, o.Given); err != nil {
			return nil, err
		}
		if o.Converts != nil {
			mode.Oldest, mode.Unrivalled = o.Converts.Oldest, o.Converts.Unrivalled
		}
		modes = append(modes, mode)
	}
	return modes, nil
}

func (o *Order) baseMode() rowset.Mode {
	return rowset.Mode{MustBeNew: o.MustBeNew, Given: o.Given, Flexible: o.Flexible, Table: o.Table}
}

// modeOf returns how the load writes a tablet. It has no Table if the tablet's index has gone since a precommit.
func (l *loader) modeOf(id catalog.TabletID) rowset.Mode {
	if id.Plane() == l.Table.Plane {
		return l.baseMode()
	}
	return modeAmong(l.modes, id)
}

func modeAmong(modes []rowset.Mode, id catalog.TabletID) rowset.Mode {
	if at := slices.IndexFunc(modes, func(mode rowset.Mode) bool { return mode.Table.Plane == id.Plane() }); at >= 0 {
		return modes[at]
	}
	return rowset.Mode{}
}

// searchesAhead leaves out a search that could fail on what a hidden index does not hold yet.
func (l *loader) searchesAhead(mode rowset.Mode) bool {
	mayFail := mode.MustBeNew || mode.Given != nil
	return mode.Table.MergeOnWrite && !l.Follows && !mode.Unrivalled && (!mayFail || !mode.Table.IsHidden() || l.Converts != nil)
}

// storedBy returns the table that rows are sorted and written by.
func storedBy(table *catalog.Table, flexible bool) *catalog.Table {
	if flexible {
		return rowset.PatchTable(table)
	}
	return table
}

// mirror has the scratch space for turning rows of a tablet into a run of an index's parallel one.
type mirror struct {
	*change.Mirror
	sorter *rowset.Router
}

// mirroredRun is a run for an index's tablet.
type mirroredRun struct {
	tablet catalog.TabletID
	rows   *vector.Batch
}

// mirror adds to a piece what rows of a tablet become in each index. positions are those of change.Mirror's Apply.
func (w *preparer) mirror(p *piece, tablet catalog.TabletID, rows *vector.Batch, positions []int) error {
	for i, mode := range w.modes {
		if i == len(w.mirrors) {
			sorter := rowset.NewRouter(storedBy(mode.Table.Confined(tablet), mode.Flexible), mode.MustBeNew)
			w.mirrors = append(w.mirrors, mirror{change.NewMirror(w.Table, w.Load, w.Checks.Mirrors[i], mode.Given), sorter})
		}
		mirrored, err := w.mirrors[i].Apply(rows, positions)
		if err != nil {
			return err
		}
		runs, err := w.mirrors[i].sorter.Route(mirrored, 0)
		if err != nil {
			return err
		}
		for _, run := range runs {
			p.mirrored = append(p.mirrored, mirroredRun{tablet.InPlane(mode.Table.Plane), run.Rows})
		}
	}
	return nil
}
