package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/types"
)

// trackedColumn is a column of the table that a view's reference stands for.
type trackedColumn struct {
	reference string
	id        catalog.ColumnID
}

// refer notes what a name stands for in the view that is being defined.
func (v *viewState) refer(name parse.Name, r relation) {
	key := referenceKey(name)
	if _, isKnown := v.references[key]; isKnown {
		return
	}
	id, _ := r.identity()
	reference := catalog.Reference{ID: id, Columns: spell.Names(r.columns())}
	if r.table != nil {
		reference.IDs = columnIDs(r.table, firstPositions(len(reference.Columns)))
	}
	v.references[key] = reference
}

func (v *viewState) track(name parse.Name, table *catalog.Table, stored []logical.ID) {
	if v.tracked == nil {
		v.tracked = map[logical.ID]trackedColumn{}
	}
	key := referenceKey(name)
	for i, column := range table.Visible() {
		v.tracked[stored[i]] = trackedColumn{key, column.ID}
	}
}

func (v *viewState) noteUse(id logical.ID) {
	if column, isTracked := v.tracked[id]; isTracked {
		reference := v.references[column.reference]
		reference.Used = reference.Used.With(column.id)
		v.references[column.reference] = reference
	}
}

// versionsRead returns those of the tables that a view reads.
func (b *binder) versionsRead(view *catalog.View) map[catalog.ID]uint32 {
	versions := map[catalog.ID]uint32{}
	for _, id := range view.Reads() {
		if table := b.env.Catalog.TableByID(id); table != nil {
			versions[id] = table.Version
		}
	}
	return versions
}

// knownFields returns a table's columns with the names and the order that they had when a view was defined.
// One that has been dropped since, and so is not used, keeps its place for a list of aliases.
func (s scope) knownFields(source *source, known catalog.Reference) []field {
	fields := make([]field, len(known.Columns))
	for i, name := range known.Columns {
		if at := source.table.Find(known.IDs[i], i); at >= 0 {
			fields[i] = field{name: name, id: source.stored[at]}
		} else {
			fields[i] = field{name: name, id: s.newColumn(types.Of(types.Text), origin{})}
		}
	}
	return append(fields, source.fields[len(source.table.Visible()):]...)
}
