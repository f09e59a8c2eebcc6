package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// defineView returns one that has no schema yet.
func (b *binder) defineView(s *parse.CreateView) (view catalog.View, _ error) {
	if len(s.QuerySQL) > maxViewBytes {
		return view, sqlerr.New(sqlerr.ProgramLimitExceeded, "the query of a view can have at most %d bytes", maxViewBytes)
	}
	view = catalog.View{Name: s.Name.Last(), Query: catalog.Text{SQL: s.QuerySQL}, References: map[string]catalog.Reference{}}
	view.Zone, view.Created = b.env.Settings.Location().String(), b.env.Now.UTC()
	b.params, b.views.references = parameters{}, view.References
	r, err := b.statementScope().typedQuery(s.Query, nil)
	if err != nil {
		return view, err
	}
	if len(s.Columns) > len(r.items) {
		return view, sqlerr.New(sqlerr.SyntaxError, "CREATE VIEW specifies more column names than columns")
	}
	if view.Columns, err = resultColumns(r.items, s.Columns); err != nil {
		return view, err
	}
	view.Keyed = b.views.keyed
	for _, item := range r.items {
		view.Outputs = append(view.Outputs, item.name)
	}
	err = b.noteQuery(&view.Query)
	return view, err
}

func (b *binder) bindCreateView(s *parse.CreateView) (*Define, error) {
	view, err := b.defineView(s)
	if err != nil {
		return nil, err
	}
	define := &Define{Tag: "CREATE VIEW"}
	readsTemporary := slices.ContainsFunc(view.Reads(), b.isTemporary)
	if readsTemporary && !s.Temporary {
		define.Notices = append(define.Notices, sqlerr.Noticef(sqlerr.Success, `view "%s" will be a temporary view`, view.Name))
	}
	at, err := b.creationPlace(s.Name, s.Temporary || readsTemporary)
	view.Schema = at.schema
	define.Edits = []catalog.Edit{catalog.CreateView{View: view, Owner: at.owner, OrReplace: s.OrReplace, IfNotExists: s.IfNotExists, Versions: b.versionsRead(&view)}}
	return define, err
}

func (b *binder) isTemporary(id catalog.ID) bool {
	_, path := b.env.Catalog.Relation(id)
	return path.Parent == b.temporarySchema()
}

// resultColumns returns the columns of a view or a table that a query defines. The names replace those of the first ones.
func resultColumns(items []selectItem, names []parse.Ident) ([]catalog.Column, error) {
	columns, seen := make([]catalog.Column, len(items)), map[string]bool{}
	for i, item := range items {
		name, t := parse.Ident{Text: item.name}, item.value.Type()
		if i < len(names) {
			name = names[i]
		}
		switch {
		case seen[name.Text]:
			return nil, repeatedColumnError(name)
		case t.Kind == types.Record || t.Of == types.Record:
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, name.Text, t.Name())
		}
		if err := checkNameLength(name.Text, name); err != nil {
			return nil, err
		}
		columns[i], seen[name.Text] = catalog.Column{Name: name.Text, Type: t}, true
	}
	return columns, nil
}

func (b *binder) createViewSQL(view *catalog.View) string {
	if view.Base != 0 {
		return b.synchronousViewSQL(view)
	}
	return "CREATE VIEW " + parse.QuoteName(view.Name) + spell.List(spell.Names(view.Columns)) + " AS " + b.env.Speller().Query(view) + ";"
}
