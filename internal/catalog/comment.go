package catalog

import "github.com/troupe-db/troupe/internal/sqlerr"

// Comment sets that of a database, a schema or a relation. An empty Text removes it.
type Comment struct {
	ID   ID
	Text string
}

func (edit Comment) apply(e *editor) error {
	switch c, id := e.Catalog, edit.ID; {
	case c.databases[id] != nil:
		database := *c.databases[id]
		database.Comment = edit.Text
		e.putDatabase(&database)
	case c.schemas[id] != nil:
		schema := *c.schemas[id]
		schema.Comment = edit.Text
		e.putSchema(&schema)
	case c.views[id] != nil:
		view := *c.views[id]
		view.Comment = edit.Text
		e.putView(&view)
	case c.sequences[id] != nil:
		sequence := *c.sequences[id]
		sequence.Comment = edit.Text
		e.putSequence(&sequence)
	case c.indexed[id] != 0:
		return e.alterTable(c.indexed[id], func(table *Table) error {
			if id == table.KeyObjects.Index {
				table.KeyObjects.IndexComment = edit.Text
			} else {
				table.Indexes[table.indexAt(id)].Comment = edit.Text
			}
			return nil
		})
	default:
		return e.alterTable(id, func(table *Table) error {
			table.Comment = edit.Text
			return nil
		})
	}
	return nil
}

// CommentColumn sets that of a Column of a table, or of the one at a Position of a view.
type CommentColumn struct {
	Relation ID
	Column   ColumnID
	Position int
	Text     string
}

func (edit CommentColumn) apply(e *editor) error {
	return e.alterColumns(edit.Relation, edit.Column, edit.Position, func(_ string, columns []Column, at int) error {
		columns[at].Comment = edit.Text
		return nil
	})
}

// CommentConstraint sets that of a primary key or a CHECK.
type CommentConstraint struct {
	Table      ID
	Name, Text string
}

func (edit CommentConstraint) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		switch check := table.CheckNamed(edit.Name); {
		case edit.Name == table.PrimaryKey:
			table.KeyObjects.Comment = edit.Text
		case check >= 0:
			table.Checks[check].Comment = edit.Text
		case table.hasConstraint(edit.Name):
			return sqlerr.Unsupported("a comment on a NOT NULL constraint").WithHint("Comment on its column.")
		default:
			return sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, edit.Name, table.Name)
		}
		return nil
	})
}
