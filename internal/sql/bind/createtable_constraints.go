package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// defineNotNulls applies the constraints that have names, or stand apart from their columns.
func (d *tableDraft) defineNotNulls(table *catalog.Table) error {
	named := map[string]bool{table.PrimaryKey: true}
	for _, written := range d.written.NotNulls {
		position, err := columnPosition(table, written.Column)
		if err == nil {
			err = checkNameLength(written.Name.Text, written.Name)
		}
		if err != nil {
			return err
		}
		column, name := &table.Columns[position], written.Name.Text
		switch column.NotNull = true; {
		case d.written.Columns[position].Nullable:
			return sqlerr.New(sqlerr.SyntaxError, `conflicting NULL/NOT NULL declarations for column "%s" of table "%s"`, column.Name, table.Name).At(written.Position())
		case name == "" || name == column.NotNullName:
		case column.NotNullName != "":
			return sqlerr.New(sqlerr.SyntaxError, `conflicting not-null constraint names "%s" and "%s"`, column.NotNullName, name).At(written.Position())
		case named[name]:
			return table.DuplicateConstraint(name)
		default:
			column.NotNullName, named[name] = name, true
		}
	}
	return nil
}

func (d *tableDraft) defineChecks(edit *catalog.CreateTable) error {
	if edit.Table.Checks = d.checks; len(d.checks)+len(d.written.Checks) == 0 {
		return nil
	}
	table, _ := edit.Build(0)
	for _, check := range d.checks {
		if err := checkEnforceable(table, check); err != nil {
			return err
		}
	}
	for _, written := range d.written.Checks {
		check, err := d.defineCheck(table, written)
		if err != nil {
			return err
		}
		// A new table has no rows that could break it.
		check.NotValid = false
		edit.Table.Checks = append(edit.Table.Checks, check)
	}
	return nil
}
