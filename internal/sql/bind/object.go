package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// editObject binds a statement about one object, which the role must own.
func (b *binder) editObject(tag string, object parse.Object, edits func(catalog.ID) ([]catalog.Edit, error)) (*Define, error) {
	id, err := b.findObject(object)
	if skipped := skipMissing(tag, object.IfExists, object.Name, err); skipped != nil {
		return skipped, nil
	}
	if err == nil {
		err = b.require(id, asOwner)
	}
	if err != nil {
		return nil, err
	}
	define := &Define{Tag: tag}
	define.Edits, err = edits(id)
	return define, err
}

// skipMissing returns what an ALTER does if IF EXISTS excuses the error of looking for its relation, and otherwise nil.
func skipMissing(tag string, ifExists bool, name parse.Name, err error) *Define {
	if !ifExists || !sqlerr.Is(err, sqlerr.UndefinedTable) && !sqlerr.Is(err, sqlerr.InvalidSchemaName) {
		return nil
	}
	return &Define{Tag: tag, Notices: []sqlerr.Notice{sqlerr.Noticef(sqlerr.Success, `relation "%s" does not exist, skipping`, name.Last())}}
}

// findObject takes a relation of any kind for a table, as ALTER TABLE does in PostgreSQL.
func (b *binder) findObject(object parse.Object) (catalog.ID, error) {
	c, name := b.env.Catalog, object.Name
	if object.Kind == "database" || object.Kind == "schema" {
		if object.Kind == "schema" && isSystemSchema(name.Last()) {
			return 0, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied: "%s" is a system schema`, name)
		}
		return b.securable(object.Kind, name)
	}
	schemas, err := b.schemasOf(name)
	if err != nil {
		return 0, err
	}
	for _, schema := range schemas {
		switch kind := c.KindOf(schema, name.Last()); {
		case kind == "":
		case object.Kind != "table" && object.Kind != string(c.SpokenKind(c.Named(schema, name.Last()))):
			return 0, catalog.Kind(object.Kind).Mismatch(name.Last())
		default:
			return c.Named(schema, name.Last()), nil
		}
	}
	if _, err := b.lookUp(name); err != nil {
		return 0, err
	}
	return 0, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, name.Last())
}

// objectColumn returns the position and the id of the column that an object names in a table or a view.
func (b *binder) objectColumn(id catalog.ID, object parse.Object) (int, catalog.ColumnID, error) {
	r := relationByID(b.env.Catalog, id)
	if r.table == nil && r.view == nil {
		return 0, 0, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a table or a view`, object.Name.Last())
	}
	positions, err := columnPositions(r.columns(), []parse.Ident{object.Column}, `of relation "`+object.Name.Last()+`"`)
	if err != nil {
		return 0, 0, err
	}
	return positions[0], r.columns()[positions[0]].ID, nil
}

func (b *binder) checkIsTable(id catalog.ID, name parse.Name) error {
	if b.env.Catalog.TableByID(id) == nil {
		return catalog.TableKind.Mismatch(name.Last())
	}
	return nil
}

func (b *binder) bindComment(s *parse.Comment) (*Define, error) {
	return b.editObject("COMMENT", s.Object, func(id catalog.ID) ([]catalog.Edit, error) {
		if s.Column.Text != "" {
			position, column, err := b.objectColumn(id, s.Object)
			return []catalog.Edit{catalog.CommentColumn{Relation: id, Column: column, Position: position, Text: s.Text}}, err
		}
		var edit catalog.Edit = catalog.Comment{ID: id, Text: s.Text}
		if s.Constraint.Text != "" {
			edit = catalog.CommentConstraint{Table: id, Name: s.Constraint.Text, Text: s.Text}
		}
		if s.Kind == "table" {
			return []catalog.Edit{edit}, b.checkIsTable(id, s.Name)
		}
		return []catalog.Edit{edit}, nil
	})
}

func (b *binder) bindRename(s *parse.Rename) (*Define, error) {
	var warnings []sqlerr.Notice
	define, err := b.editObject("ALTER "+strings.ToUpper(s.Kind), s.Object, func(id catalog.ID) ([]catalog.Edit, error) {
		if s.Column.Text != "" {
			warnings = b.jobWarnings(id)
		}
		edit, err := b.rename(id, s)
		return []catalog.Edit{edit}, cmp.Or(err, checkNameLength(s.To.Text, s.To))
	})
	if err == nil {
		define.Notices = append(define.Notices, warnings...)
	}
	return define, err
}

func (b *binder) rename(id catalog.ID, s *parse.Rename) (catalog.Edit, error) {
	c, edit := b.env.Catalog, catalog.Rename{ID: id, Name: s.To.Text}
	switch {
	case s.Column.Text != "":
		position, column, err := b.objectColumn(id, s.Object)
		return catalog.RenameColumn{Relation: id, Column: column, Position: position, Name: s.To.Text}, cmp.Or(err, checkColumnName(s.To))
	case s.Constraint.Text != "":
		return catalog.RenameConstraint{Table: id, From: s.Constraint.Text, To: s.To.Text}, b.checkIsTable(id, s.Name)
	case s.Kind == "schema":
		return edit, cmp.Or(checkSchemaName(s.To.Text, s.To), b.require(c.SchemaByID(id).Database, catalog.Create))
	case s.Kind != "database":
		if _, path := c.Relation(id); path.Parent != b.temporarySchema() {
			return edit, b.require(path.Parent, catalog.Create)
		}
	case s.Name.Last() == b.env.Settings.Database():
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "current database cannot be renamed")
	case b.mayCreateDatabase() != nil:
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to rename database")
	}
	return edit, nil
}

func (b *binder) bindSetSchema(s *parse.SetSchema) (*Define, error) {
	return b.editObject("ALTER "+strings.ToUpper(s.Kind), s.Object, func(id catalog.ID) ([]catalog.Edit, error) {
		c := b.env.Catalog
		kind, from := c.Relation(id)
		if kind == catalog.IndexKind {
			return nil, sqlerr.New(sqlerr.WrongObjectType, `cannot change schema of index "%s"`, from.Name).WithHint("Change the schema of the table instead.")
		}
		to, err := b.creationPlace(parse.Name{Pos: s.Schema.Pos, Parts: append(slices.Clip(s.Schema.Parts), from.Name)}, false)
		if to.owner != 0 {
			err = sqlerr.New(sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
		}
		return []catalog.Edit{catalog.SetSchema{ID: id, Schema: to.schema}}, err
	})
}
