package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func (b *binder) disposal(force bool) catalog.Disposal {
	return catalog.Disposal{Force: force, At: b.env.StatementBegan.UnixMicro()}
}

// ownEntries keeps those of the recycle bin that are the role's. Of the others it learns nothing.
func (b *binder) ownEntries(entries []*catalog.Discarded) []*catalog.Discarded {
	return slices.DeleteFunc(entries, func(d *catalog.Discarded) bool {
		return !b.env.stillHolds(func(c *catalog.Catalog) bool { return c.OwnsDiscarded(b.env.Settings.Role(), d) })
	})
}

func (b *binder) bindRecover(s *parse.Recover) (*Define, error) {
	entries, err := b.recoverable(s)
	if err == nil && s.Kind == "schema" && s.As.Text != "" {
		err = checkSchemaName(s.As.Text, s.As)
	}
	if err := cmp.Or(err, checkNameLength(s.As.Text, s.As)); err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(b.ownEntries(entries), func(d *catalog.Discarded) bool { return s.ID != 0 && d.ID != catalog.ID(s.ID) })
	if len(entries) == 0 {
		return nil, notInBin(s)
	}
	d := slices.MaxFunc(entries, func(a, b *catalog.Discarded) int { return cmp.Compare(a.Serial, b.Serial) })
	edit, define := catalog.Recover{Entry: d.BinKey, Name: s.As.Text}, b.checkedByEdits("RECOVER "+strings.ToUpper(s.Kind))
	switch table := b.env.Catalog.TableByID(d.Parent); {
	case d.Kind == catalog.DroppedDatabase:
		err = b.mayCreateDatabase()
	case !d.IsPart():
		err = b.require(d.Parent, catalog.Create)
	case d.Kind == catalog.DroppedRows && edit.Name != "":
		err = b.require(table.Schema, catalog.Create)
	default:
		err = b.makeWay(define, &edit, table, d)
	}
	define.Edits = []catalog.Edit{edit}
	return define, err
}

// recoverable returns the entries that have the statement's name.
func (b *binder) recoverable(s *parse.Recover) (entries []*catalog.Discarded, _ error) {
	c, name := b.env.Catalog, s.Name.Last()
	switch s.Kind {
	case "database":
		return c.InBin(catalog.DroppedDatabase, catalog.Path{Name: name}), nil
	case "schema":
		database, err := b.resolveDatabase(s.Name.Qualifiers())
		if err != nil {
			return nil, err
		}
		return c.InBin(catalog.DroppedSchema, catalog.Path{Parent: database.ID, Name: name}), nil
	case "partition":
		table, err := b.resolveTable(s.From)
		if err != nil {
			return nil, err
		}
		// Doris knows the rows of a table without partitions by the name of its only one.
		if table.Partitioning == nil && name == table.Name && s.As.Text == "" {
			return c.InBin(catalog.DroppedRows, catalog.Path{Parent: table.ID}), nil
		}
		return c.InBin(catalog.DroppedPartition, catalog.Path{Parent: table.ID, Name: name}), nil
	}
	schemas, err := b.schemasOf(s.Name)
	for _, schema := range schemas {
		entries = append(entries, c.InBin(catalog.DroppedTable, catalog.Path{Parent: schema, Name: name})...)
		if table := c.Table(schema, name); table != nil {
			entries = append(entries, c.InBin(catalog.DroppedRows, catalog.Path{Parent: table.ID})...)
		}
	}
	return entries, err
}

func notInBin(s *parse.Recover) error {
	state := map[string]sqlerr.State{
		"database": sqlerr.InvalidDatabaseName, "schema": sqlerr.InvalidSchemaName, "table": sqlerr.UndefinedTable, "partition": sqlerr.UndefinedObject,
	}[s.Kind]
	return sqlerr.New(state, `%s "%s" is not in the recycle bin`, s.Kind, s.Name).At(s.Name.Position()).
		WithHint("SHOW CATALOG RECYCLE BIN lists what you can recover.")
}

// makeWay proves that a part takes the place of no row: neither one written after a TRUNCATE, nor one of its keys in the default partition.
func (b *binder) makeWay(define *Define, edit *catalog.Recover, table *catalog.Table, d *catalog.Discarded) error {
	edit.Empty = d.Successors(table)
	define.Excludes = []*catalog.Table{table.Only(edit.Empty)}
	var breaches []breach
	if len(edit.Empty) > 0 {
		refusal := d.Refusal(table, "it has new rows")
		if d.Kind == catalog.DroppedPartition {
			refusal = refusal.WithHint("Copy them elsewhere and delete them first.")
		}
		always := &expr.Const{Value: types.BoolValue(true), T: types.Of(types.Bool)}
		define.Proofs, breaches = []Proof{{Err: refusal}}, []breach{{always, define.Excludes[0]}}
	}
	for i := range d.Partitions {
		if keys := table.Defaulted(&d.Partitions[i]); len(keys) > 0 {
			listed, err := b.hasKey(table, keys)
			if err != nil {
				return err
			}
			fallback := table.DefaultPartition()
			edit.Searched, define.Excludes[0] = fallback.ID, table
			define.Proofs, breaches = append(define.Proofs, Proof{Err: defaultHasRowsOf(&d.Partitions[i], fallback)}), append(breaches, breach{listed, table})
		}
	}
	return b.planBreaches(define.Proofs, breaches)
}

// bindFreeBin frees what SHOW CATALOG RECYCLE BIN lists with that value.
func (b *binder) bindFreeBin(s *parse.FreeBin) (*Define, error) {
	var edit catalog.FreeDiscarded
	for _, d := range b.ownEntries(b.env.Catalog.Bin()) {
		table, partition := idsOf(d)
		var id catalog.ID
		switch s.Column {
		case "dbid":
			id = d.Database
		case "tableid":
			id = table
		case "partitionid":
			id = partition
		case "id":
			id = d.ID
		}
		if s.Column == "name" && b.nameOf(d) == s.Name || id != 0 && id == catalog.ID(s.ID) {
			edit.Entries = append(edit.Entries, d.BinKey)
		}
	}
	if edit.Entries == nil {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "nothing of yours in the recycle bin meets the condition")
	}
	return b.checkedByEdits("DROP CATALOG RECYCLE BIN", edit), nil
}
