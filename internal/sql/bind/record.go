package bind

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// shapes numbers the different lists of fields that a statement's records have, from 1.
type shapes struct {
	fields  [][]Column
	numbers map[string]uint16
}

// number returns 0 once the numbers have run out.
func (s *shapes) number(fields []Column) uint16 {
	key := fmt.Sprintf("%#v", fields)
	if s.numbers[key] == 0 && len(s.fields) < math.MaxUint16 {
		if s.numbers == nil {
			s.numbers = map[string]uint16{}
		}
		s.fields = append(s.fields, fields)
		s.numbers[key] = uint16(len(s.fields))
	}
	return s.numbers[key]
}

// numberedFields names those of a row that is written out.
func numberedFields(at parse.Node, values []expr.Expr) []selectItem {
	items := make([]selectItem, len(values))
	for i, value := range values {
		items[i] = selectItem{at, "f" + strconv.Itoa(i+1), value}
	}
	return items
}

func (b *binder) record(items []selectItem) (expr.Expr, error) {
	names, fields := make([]string, len(items)), make([]Column, len(items))
	for i, item := range items {
		names[i], fields[i] = item.name, Column{Name: item.name, Type: cmp.Or(item.value.Type(), types.Of(types.Text))}
	}
	return b.build.Row(b.shapes.number(fields), names, valuesOf(items))
}

// fieldsOf takes a record apart.
func (b *binder) fieldsOf(record expr.Expr, at parse.Node) (items []selectItem, err error) {
	shape := record.Type().Shape
	if shape == 0 {
		return nil, sqlerr.Unsupported("selecting a field of a record whose fields may differ from row to row")
	}
	for i, field := range b.shapes.fields[shape-1] {
		items = append(items, selectItem{at, field.Name, expr.Field(record, i, field.Type)})
	}
	return items, nil
}
