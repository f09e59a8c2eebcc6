package bind

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func (b *binder) bindCreateSequence(s *parse.CreateSequence) (*Define, error) {
	at, err := b.creationPlace(s.Name, s.Temporary)
	if err != nil {
		return nil, err
	}
	sequence, err := newSequence(types.Of(types.BigInt), s.Options)
	if err = cmp.Or(checkUnnamed(s.Options), err); err != nil {
		return nil, err
	}
	if sequence.Schema, sequence.Name = at.schema, s.Name.Last(); s.Options.OwnedBy != nil {
		sequence.Table, sequence.Column, err = b.sequenceOwner(*s.Options.OwnedBy)
	}
	edit := catalog.CreateSequence{Sequence: sequence, Owner: at.owner, IfNotExists: s.IfNotExists}
	return &Define{Tag: "CREATE SEQUENCE", Edits: []catalog.Edit{edit}}, err
}

func checkUnnamed(o parse.SequenceOptions) error {
	if o.Name != nil {
		return sqlerr.New(sqlerr.SyntaxError, "invalid sequence option SEQUENCE NAME").At(o.Name.Position())
	}
	return nil
}

// sequenceOwner returns zeros for NONE.
func (b *binder) sequenceOwner(name parse.Name) (catalog.ID, catalog.ColumnID, error) {
	if len(name.Parts) == 1 {
		if name.Last() == "none" {
			return 0, 0, nil
		}
		return 0, 0, sqlerr.New(sqlerr.SyntaxError, "invalid OWNED BY option").WithHint("Specify OWNED BY table.column or OWNED BY NONE.")
	}
	table, err := b.resolveTable(parse.Name{Pos: name.Pos, Parts: name.Qualifiers()})
	if err != nil {
		return 0, 0, err
	}
	position, err := columnPosition(table, parse.Ident{Pos: name.Pos, Text: name.Last()})
	return table.ID, table.Columns[position].ID, err
}

func (b *binder) bindAlterSequence(s *parse.AlterSequence) (*Define, error) {
	return b.editObject("ALTER SEQUENCE", s.Object, func(id catalog.ID) ([]catalog.Edit, error) {
		edit, err := b.alterSequence(b.env.Catalog.SequenceByID(id), s.Options)
		if err != nil || s.Options.OwnedBy == nil {
			return []catalog.Edit{edit}, err
		}
		own := catalog.OwnSequence{ID: id}
		own.Table, own.Column, err = b.sequenceOwner(*s.Options.OwnedBy)
		return []catalog.Edit{edit, own}, err
	})
}

// alterSequence applies all options but OWNED BY.
func (b *binder) alterSequence(sequence *catalog.Sequence, o parse.SequenceOptions) (catalog.Edit, error) {
	progress, err := b.env.Sequences.Progress(sequence)
	if err != nil {
		return nil, err
	}
	series, value, err := alteredSeries(sequence.Series, progress.Last, o)
	edit := catalog.AlterSequence{ID: sequence.ID, Was: sequence.Series, Now: series}
	if o.Restart != nil {
		edit.Restart = &value
	}
	return edit, cmp.Or(checkUnnamed(o), err)
}
