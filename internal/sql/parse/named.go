package parse

import "reflect"

// NamedColumns returns every name by which a query may read a column. It reports false if the query
// may read others too: by a star, a natural join, a list of aliases, a sample, a lock or the row of a join.
func (s *Select) NamedColumns() (names map[string]bool, isComplete bool) {
	names, isComplete = map[string]bool{}, true
	eachNode(reflect.ValueOf(s), func(node any) {
		switch n := node.(type) {
		case *ColumnRef:
			names[n.Column] = true
		case *Join:
			for _, column := range n.Using {
				names[column.Text] = true
			}
			isComplete = isComplete && !n.Natural && n.Alias.Text == ""
		case *Alias:
			isComplete = isComplete && n.Columns == nil
		case *Star, *Sample, *RowLock:
			isComplete = false
		}
	})
	return names, isComplete
}

// eachNode visits a pointer to each struct of a tree.
func eachNode(v reflect.Value, visit func(node any)) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		eachNode(v.Elem(), visit)
	case reflect.Slice:
		for i := range v.Len() {
			eachNode(v.Index(i), visit)
		}
	case reflect.Struct:
		if v.CanAddr() && v.CanInterface() {
			visit(v.Addr().Interface())
		}
		for i := range v.NumField() {
			eachNode(v.Field(i), visit)
		}
	}
}
