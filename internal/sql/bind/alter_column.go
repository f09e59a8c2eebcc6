package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// alterColumn finds a column for an action.
func (a *alteration) alterColumn(name parse.Ident, action func(position int, column *catalog.Column) error) error {
	position, err := columnPosition(a.table, name)
	if err != nil {
		return err
	}
	return action(position, &a.table.Columns[position])
}

func (a *alteration) setNotNull(s *parse.NotNull) error {
	if err := checkNameLength(s.Name.Text, s.Name); err != nil {
		return err
	}
	return a.alterColumn(s.Column, func(position int, column *catalog.Column) error {
		edit := catalog.SetNotNull{Table: a.table.ID, Column: column.ID, NotNull: true, Name: s.Name.Text}
		if column.NotNull {
			return a.tryOnly(edit)
		}
		a.prove(expr.Is(&expr.Column{Index: position, T: column.Type}, expr.IsNull),
			sqlerr.New(sqlerr.NotNullViolation, `column "%s" of relation "%s" contains null values`, column.Name, a.table.Name).OfColumn(a.table.Name, column.Name))
		return a.edit(edit)
	})
}

// onlineEdits returns nil unless the statement does nothing but set NOT NULL and defaults.
func (a *alteration) onlineEdits() (edits []catalog.Edit) {
	if len(a.Proofs) == 0 || len(a.stored.Temporary) > 0 {
		return nil
	}
	for _, edit := range a.Edits {
		switch set := edit.(type) {
		case catalog.SetDefault, catalog.CommentColumn:
		case catalog.SetNotNull:
			set.Scanned = a.stored
			edit = set
		default:
			return nil
		}
		edits = append(edits, edit)
	}
	return edits
}

func (a *alteration) dropNotNull(s *parse.DropNotNull) error {
	return a.alterColumn(s.Column, func(_ int, column *catalog.Column) error {
		return a.edit(catalog.SetNotNull{Table: a.table.ID, Column: column.ID})
	})
}

func (a *alteration) setDefault(s *parse.SetDefault) error {
	return a.alterColumn(s.Column, func(_ int, column *catalog.Column) error {
		text, err := a.defineDefault(*column, s.Default, s.DefaultSQL)
		if err != nil {
			return err
		}
		return a.edit(catalog.SetDefault{Table: a.table.ID, Column: column.ID, Default: text})
	})
}

func (a *alteration) addIdentity(s *parse.AddIdentity) error {
	return a.alterColumn(s.Column, func(_ int, column *catalog.Column) error {
		if a.table.Model == catalog.Aggregate {
			return counterInAggregate(s.Column)
		}
		counter, err := newCounter(column, s.Counter)
		if err == nil {
			err = a.checkCounterSchema(s.Counter, a.table.Schema)
		}
		if err != nil {
			return err
		}
		return a.edit(catalog.AddIdentity{Table: a.table.ID, Column: column.ID, Counter: *counter})
	})
}

func (a *alteration) setIdentity(s *parse.SetIdentity) error {
	return a.alterColumn(s.Column, func(_ int, column *catalog.Column) error {
		edit := catalog.SetIdentity{Table: a.table.ID, Column: column.ID, Kind: identityKind(s.Always != nil && *s.Always)}
		if s.Always == nil && column.Counter != nil {
			edit.Kind = column.Counter.Kind
		}
		if err := checkIdentityOptions(s.Options); err != nil {
			return err
		}
		if err := a.edit(edit); err != nil {
			return err
		}
		options, err := a.alterSequence(&column.Counter.Sequence, s.Options)
		if err != nil {
			return err
		}
		return a.edit(options)
	})
}

func (a *alteration) dropIdentity(s *parse.DropIdentity) error {
	return a.alterColumn(s.Column, func(_ int, column *catalog.Column) error {
		return a.edit(catalog.SetIdentity{Table: a.table.ID, Column: column.ID, IfExists: s.IfExists})
	})
}
