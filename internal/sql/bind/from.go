package bind

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// fromItem is a part of a FROM clause.
type fromItem struct {
	node  logical.Node
	names *namespace
	// whole lists the sources that stand for all of node.
	whole []*source
}

// from binds a relation. Of its own level, s has the names that LATERAL can see.
func (s scope) from(written parse.Relation) (*fromItem, error) {
	if s.columns.Len() > maxStatementColumns {
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "statement has more than %d columns in all", maxStatementColumns)
	}
	switch n := written.(type) {
	case nil:
		return &fromItem{node: logical.OneRow()}, nil
	case *parse.TableRef:
		return s.namedRelation(n)
	case systemPart:
		return s.systemItem(relation{system: n.view}, n.TableRef, n.table)
	case *parse.Sample:
		return s.sample(n)
	case *parse.Subquery:
		around := s.within("FROM clause of their own query level")
		if !n.Lateral {
			around = around.seeing(nil)
		}
		r, err := around.typedQuery(n.Query, nil)
		if err != nil {
			return nil, err
		}
		return s.derived(r, "", n.Alias)
	case *parse.Values:
		return s.values(n)
	case *parse.Functions:
		return s.functions(n)
	case *parse.Join:
		return s.join(n)
	default:
		panic(fmt.Sprintf("bind: unhandled relation %T", written))
	}
}

// namedRelation decides what a name in FROM stands for.
func (s scope) namedRelation(n *parse.TableRef) (*fromItem, error) {
	if r, err := s.readCTE(n.Name); err != nil {
		return nil, pointAt(n, err)
	} else if r != nil && n.Partitions != nil {
		return nil, hasNoPartitions(n)
	} else if r != nil {
		return s.derived(r, n.Name.Last(), n.Alias)
	}
	named, err := s.resolveFor(n.Name, catalog.Select)
	if err == nil {
		named, err = s.narrowedRelation(named, n)
	}
	s.noteFrom(named, n)
	switch {
	case err != nil:
		return nil, err
	case named.view != nil:
		return s.viewItem(named, n)
	case named.virtual != nil:
		*s.build.Unsteady = true
		return s.catalogItem(named, n)
	case named.table == nil:
		*s.build.Unsteady = true
		return s.systemItem(named, n, nil)
	}
	if err := s.checkPopulated(named.table); err != nil {
		return nil, err
	}
	if s.views.scans != nil {
		s.views.scans[named.table.ID]++
	}
	s.rollups.possible = s.rollups.possible || len(named.table.Rollups) > 0
	// No setting changes what a view means.
	showsHidden := s.env.Settings.ShowHidden() && named.table.Model == catalog.Unique && s.views.reading == nil && s.views.references == nil
	if positions := s.namedPositions(named.table, n); positions != nil {
		return s.partialItem(named.table, positions, n, showsHidden)
	}
	scan := s.scan(named.table)
	scan.ShowDeleted, scan.Alias = showsHidden, n.Alias.Text
	source := s.tableSource(named.table, scan.Columns, showsHidden)
	source.name = n.Name.Last()
	if s.views.reading != nil {
		source.fields = s.knownFields(source, s.views.reading.References[referenceKey(n.Name)])
	} else if s.views.references != nil {
		s.views.track(n.Name, named.table, scan.Columns)
	}
	return s.item(scan, source, n.Alias)
}

// systemItem reads the rows that are about one table, or with nil all.
func (s scope) systemItem(named relation, n *parse.TableRef, about *catalog.Table) (*fromItem, error) {
	scan, source := &logical.SystemScan{View: named.system, Table: about}, &source{name: n.Name.Last(), relation: named}
	for _, column := range named.columns() {
		id := s.newColumn(column.Type, origin{})
		scan.Columns, source.fields = append(scan.Columns, id), append(source.fields, field{name: column.Name, id: id})
	}
	source.fields = source.fields[:s.knownColumns(named, n.Name)]
	if view, isListed := listedViews[named.system]; isListed {
		return s.item(&logical.Values{Rows: view.rows(s.binder), Columns: scan.Columns}, source, n.Alias)
	}
	if named.sequence != nil {
		row, err := s.sequenceRow(named.sequence)
		if err != nil {
			return nil, err
		}
		return s.item(&logical.Values{Rows: row, Columns: scan.Columns}, source, n.Alias)
	}
	return s.item(scan, source, n.Alias)
}

// scan reads all of Table.Columns.
func (s scope) scan(table *catalog.Table) *logical.Scan {
	return &logical.Scan{Table: table, Positions: firstPositions(len(table.Columns)), Columns: s.tableColumns(table)}
}

func (s scope) tableColumns(table *catalog.Table) []logical.ID {
	ids := make([]logical.ID, len(table.Columns))
	for i := range ids {
		ids[i] = s.newColumn(table.Columns[i].Type, origin{traits: traits{isVariant: table.Columns[i].Variant}})
	}
	s.noteParsers(table, ids)
	return ids
}

// tableSource names columns that hold a table's row.
func (s scope) tableSource(table *catalog.Table, stored []logical.ID, showsHidden bool) *source {
	source := &source{name: table.Name, relation: relation{table: table}, stored: stored, level: s.level}
	source.fields = make([]field, len(stored))
	for i, column := range nameableColumns(table) {
		id := stored[i]
		if column.ID == catalog.SequenceID && table.Sequence != 0 {
			id = stored[table.Position(table.Sequence)]
		}
		hidden := column.Hidden() && !showsHidden || column.Name == ""
		source.fields[i] = field{name: column.Name, id: id, hidden: hidden, isSign: column.ID == catalog.DeleteSignID}
	}
	return source
}

// targetSource is the tableSource of the table that a statement changes. The alias is optional.
func (s scope) targetSource(table *catalog.Table, stored []logical.ID, alias parse.Ident) *source {
	s.guardColumns(table, stored)
	source := s.tableSource(table, stored, false)
	source.name, source.aliased = cmp.Or(alias.Text, table.Name), alias.Text != ""
	s.level.sources = append(s.level.sources, source)
	s.noteBase(source)
	return source
}

// derived makes a source of a query's result.
func (s scope) derived(r *result, name string, alias parse.Alias) (*fromItem, error) {
	node, source := r.node, &source{name: name, within: r.lockable}
	copies, seen := &logical.Compute{Input: node}, map[logical.ID]bool{}
	for i, id := range r.ids() {
		base := s.baseOf(r.items[i])
		// GROUP BY must be able to tell two outputs of one value apart.
		if seen[id] {
			copies.Exprs = append(copies.Exprs, s.columns.Read(id))
			id = s.newColumn(s.columns.Type(id), origin{traits: s.origins[id].traits})
			copies.Columns, node = append(copies.Columns, id), copies
		}
		s.origins[id].base = base
		source.fields, seen[id] = append(source.fields, field{name: r.items[i].name, id: id}), true
	}
	return s.item(node, source, alias)
}

// item makes the columns of a source inputs of this level.
func (s scope) item(node logical.Node, source *source, alias parse.Alias) (*fromItem, error) {
	item, err := s.aliasedItem(node, source, alias)
	for _, f := range slices.Backward(source.fields) {
		s.origins[f.id] = origin{level: s.level, source: source, name: f.name, base: s.origins[f.id].base, traits: s.origins[f.id].traits}
	}
	s.noteBase(source)
	return item, err
}

func (s scope) aliasedItem(node logical.Node, from *source, alias parse.Alias) (*fromItem, error) {
	from.level, s.level.sources = s.level, append(s.level.sources, from)
	if alias.Text != "" {
		from.name, from.aliased = alias.Text, true
	}
	renamed := 0
	for i := range from.fields {
		if renamed < len(alias.Columns) && !from.fields[i].hidden {
			from.fields[i].name = alias.Columns[renamed].Text
			renamed++
		}
	}
	if renamed < len(alias.Columns) {
		return nil, sqlerr.New(sqlerr.InvalidColumnReference, `table "%s" has %d columns available but %d columns specified`,
			alias.Text, renamed, len(alias.Columns)).At(alias.Position())
	}
	return &fromItem{node: node, names: namespaceOf(from), whole: []*source{from}}, nil
}

func firstPositions(count int) []int {
	positions := make([]int, count)
	for i := range positions {
		positions[i] = i
	}
	return positions
}
