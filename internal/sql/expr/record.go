package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// rowForm's arguments are each field's name and value.
var rowForm = &function{name: "ROW", body: rowBody, seesNulls: true}

// Row builds a record. It is for the caller to give each shape one list of names and types.
func (b Builder) Row(shape uint16, names []string, fields []Expr) (Expr, error) {
	var args []Expr
	for i, field := range fields {
		field, err := b.castToParam(field, anyAsIs)
		if err != nil {
			return nil, err
		}
		args = append(args, &Const{Value: types.TextValue(names[i]), T: textType}, field)
	}
	return newCall(rowForm, types.Type{Kind: types.Record, Shape: shape}, args...), nil
}

// fieldForm's arguments are a record and a position in it.
var fieldForm = &function{name: "field", body: fieldBody, total: true}

// Field reads a record's field, whose position and type its shape has told.
func Field(record Expr, position int, t types.Type) Expr {
	return newCall(fieldForm, t, record, &Const{Value: types.IntValue(int64(position)), T: types.Of(types.Int)})
}

func fieldBody(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		record := types.ReadRecord(s.args[0].textAt(row))
		_, v := record.Field(int(s.args[1].intAt(row)))
		return v, nil
	})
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
