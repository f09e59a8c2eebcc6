package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// resolveColumns finds the columns that a statement lists, or the declared ones if names is nil.
func resolveColumns(table *catalog.Table, names []parse.Ident) ([]int, error) {
	if names == nil {
		return firstPositions(len(table.Visible())), nil
	}
	return columnPositions(nameableColumns(table), names, `of relation "`+table.Name+`"`)
}

// columnPosition finds a declared column.
func columnPosition(table *catalog.Table, name parse.Ident) (int, error) {
	positions, err := columnPositions(table.Visible(), []parse.Ident{name}, `of relation "`+table.Name+`"`)
	if err != nil {
		return 0, err
	}
	return positions[0], nil
}

func repeatedColumnError(name parse.Ident) error {
	return sqlerr.New(sqlerr.DuplicateColumn, `column "%s" specified more than once`, name.Text).At(name.Position())
}

// columnPositions finds each of the names, which must all differ, among columns. The owner completes an error's wording.
func columnPositions(columns []catalog.Column, names []parse.Ident, owner string) ([]int, error) {
	byName := make(map[string]int, len(columns))
	for i := range columns {
		byName[columns[i].Name] = i
	}
	var positions []int
	taken := make([]bool, len(columns))
	for _, name := range names {
		position, ok := byName[name.Text]
		switch {
		case !ok:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" %s does not exist`, name.Text, owner).At(name.Position())
		case taken[position]:
			return nil, repeatedColumnError(name)
		}
		positions, taken[position] = append(positions, position), true
	}
	return positions, nil
}

// marked says of each of count positions whether it is listed.
func marked(positions []int, count int) []bool {
	marks := make([]bool, count)
	for _, position := range positions {
		marks[position] = true
	}
	return marks
}
