package expr

import (
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/types"
)

// rowForm's arguments are each field's name and value.
var rowForm = &function{name: "ROW", body: rowBody, seesNulls: true}

// Row builds a record. Without names, its fields are f1, f2 and so on.
func (b Builder) Row(names []string, fields []Expr) (Expr, error) {
	var args []Expr
	for i, field := range fields {
		name := "f" + strconv.Itoa(i+1)
		if names != nil {
			name = names[i]
		}
		field, err := b.castToParam(field, anyAsIs)
		if err != nil {
			return nil, err
		}
		args = append(args, &Const{Value: types.TextValue(name), T: textType}, field)
	}
	return newCall(rowForm, types.Of(types.Record), args...), nil
}

func rowBody(s *step) error {
	state := kept[struct {
		labels  [][]byte
		builder types.RecordBuilder
	}](s)
	if state.labels == nil {
		for pair := range slices.Chunk(s.args, 2) {
			state.labels = append(state.labels, types.AppendLabel(nil, string(pair[0].textAt(0)), pair[1].Type))
		}
	}
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		for i, label := range state.labels {
			state.builder.Add(label, s.args[2*i+1].borrow(row))
		}
		return state.builder.Finish(dst)
	})
}
