package bind

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sql/plan/optimize"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
	"github.com/troupe-db/troupe/internal/vector"
)

// A view is bound anew, from its text, wherever a statement reads it. These limits end that quickly if each view reads the next twice.
const (
	maxViewReadings = 2000
	maxViewBytes    = 4 << 20
)

// viewState is what the binder keeps of views.
type viewState struct {
	// reading is the innermost view whose query is being bound, or nil.
	reading *catalog.View
	// references is set while a view is being defined, and collects what its names stand for.
	references      map[string]catalog.Reference
	readings, bytes int
	// tracked has, while a view is being defined, the columns of the tables that it names.
	tracked map[logical.ID]trackedColumn
	// keyed collects View.Keyed.
	keyed []catalog.ID
	// readsFiles says that the text of reading itself has a function that reads files.
	readsFiles bool
	// scans, unless nil, counts how often each table is read.
	scans map[catalog.ID]int
	// offered are those that the statement's one plan may read in place of their tables.
	offered []optimize.View
}

func referenceKey(name parse.Name) string {
	parts := make([]string, len(name.Parts))
	for i, part := range name.Parts {
		parts[i] = parse.QuoteName(part)
	}
	return strings.Join(parts, ".")
}

// referenced returns what a name stands for in the view that is being read.
func (b *binder) referenced(name parse.Name) (relation, error) {
	switch reference, ok := b.views.reading.References[referenceKey(name)]; {
	case !ok:
		return relation{}, undefinedRelation(name)
	case reference.ID == 0:
		return relation{system: plan.SystemView(name.Last())}, nil
	default:
		return relationByID(b.env.Catalog, reference.ID), nil
	}
}

// knownColumns leaves out those that a relation has gained since the view that is being read was defined.
func (b *binder) knownColumns(named relation, name parse.Name) int {
	if b.views.reading == nil {
		return len(named.columns())
	}
	return len(b.views.reading.References[referenceKey(name)].Columns)
}

func (s scope) viewItem(named relation, n *parse.TableRef) (*fromItem, error) {
	if s.env.Settings.RestrictsViews() && s.views.reading == nil && s.views.references == nil {
		return nil, sqlerr.New(sqlerr.ObjectNotInState, `access to non-system view "%s" is restricted`, named.view.Name)
	}
	r, err := s.readView(named.view)
	if err != nil {
		return nil, err
	}
	r.items = r.items[:s.knownColumns(named, n.Name)]
	if s.views.reading != nil {
		for i, name := range s.views.reading.References[referenceKey(n.Name)].Columns {
			r.items[i].name = name
		}
	}
	item, err := s.derived(r, n.Name.Last(), n.Alias)
	if err == nil {
		item.whole[0].relation = named
		s.noteBase(item.whole[0])
	}
	return item, err
}

func (s scope) readView(view *catalog.View) (*result, error) {
	if s.views.references != nil {
		return s.outline(view), nil
	}
	s.views.readings, s.views.bytes = s.views.readings+1, s.views.bytes+len(view.Query.SQL)
	if s.views.readings > maxViewReadings || s.views.bytes > maxViewBytes {
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "statement expands to more than %d views or %d bytes of their text", maxViewReadings, maxViewBytes)
	}
	query, depth, err := parse.ParseQuery(view.Query.SQL)
	if err != nil {
		return nil, withinView(view, err)
	}
	outer, outerClock, outerDeepest := s.views.reading, s.build.Written, s.deepestRead
	s.build.Written = &types.Clock{Zone: zone.Named(view.Zone), Now: view.Created, Names: s.build.Clock.Names}
	outerText, outerReadsFiles := s.stored, s.views.readsFiles
	s.views.reading, s.stored, s.deepestRead, s.views.readsFiles = view, &view.Query, 0, false
	if s.bindingDepth += depth; s.bindingDepth > maxChainDepth {
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "views are nested more than %d levels deep", maxChainDepth)
	}
	r, err := s.statementScope().typedQuery(query, nil)
	if err == nil && s.views.readsFiles {
		err = checkFileView(view, r.items)
	}
	if err != nil {
		return nil, withinView(view, err)
	}
	s.views.reading, s.stored, s.build.Written, s.views.readsFiles = outer, outerText, outerClock, outerReadsFiles
	s.deepestRead, s.bindingDepth = max(outerDeepest, depth+s.deepestRead), s.bindingDepth-depth
	for i := range r.items {
		r.items[i].name = view.Columns[i].Name
	}
	return r, nil
}

// outline stands in for a view where only its columns matter.
func (s scope) outline(view *catalog.View) *result {
	items, all := make([]selectItem, len(view.Columns)), catalog.TypesOf(view.Columns)
	for i, column := range view.Columns {
		items[i].name = column.Name
	}
	ids := s.newColumns(all)
	return s.resultOf(&logical.Values{Rows: vector.NewBatch(all), Columns: ids}, ids, items)
}

// withinView drops a position in the view's text, which the client has not sent.
func withinView(view *catalog.View, err error) error {
	unplaced := *sqlerr.From(err)
	unplaced.Position, unplaced.Where = 0, cmp.Or(unplaced.Where, fmt.Sprintf(`view "%s"`, view.Name))
	return &unplaced
}
