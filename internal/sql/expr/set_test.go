package expr

import (
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// A generator is stopped after any number of rows, and started again for each row of its arguments.
func TestGeneratorsResumeAndRestart(t *testing.T) {
	integer, numeric := types.Of(types.Int), types.Of(types.Numeric)
	for _, c := range []struct {
		name    string
		first   types.Type
		args    []string
		columns []string
		want    string
	}{
		{"generate_series", integer, []string{"5", "-2", "-3"}, nil, "5|2|-1|"},
		{"generate_series", types.Of(types.BigInt), []string{"9223372036854775806", "9223372036854775807"}, nil, "9223372036854775806|9223372036854775807|"},
		{"generate_series", numeric, []string{"1", "2.6", "0.75"}, nil, "1|1.75|2.50|"},
		{"generate_series", types.Of(types.Timestamp), []string{"2020-01-31", "2020-03-01", "1 mon"}, nil, "2020-01-31 00:00:00|2020-02-29 00:00:00|"},
		{"generate_subscripts", types.ArrayOf(integer), []string{"[2:4]={1,1,1}", "1", "t"}, nil, "4|3|2|"},
		{"unnest", types.ArrayOf(numeric), []string{"{1.0,NULL,2}"}, nil, "1.0|NULL|2|"},
		{"string_to_table", textType, []string{"a,b,", ",", "b"}, nil, "a|NULL||"},
		{"json_each_text", types.Of(types.JSON), []string{`{"\u0062":"\n", "a":[ ], "b":null}`}, nil, "b|\n|a|[ ]|b|NULL|"},
		{"jsonb_object_keys", types.Of(types.JSONB), []string{`{"bb":1, "c":2, "a":3}`}, nil, "a|c|bb|"},
		{"jsonb_array_elements", types.Of(types.JSONB), []string{`[1,"a",null]`}, nil, `1|"a"|null|`},
		{"json_to_record", types.Of(types.JSON), []string{`{"a":[["x\"",null]]}`}, []string{"a", "b"}, `{{"x\"",NULL}}|NULL|`},
		{"jsonb_to_recordset", types.Of(types.JSONB), []string{`[{"a":[1]},{},{"a":"{2}"}]`}, []string{"a"}, "{1}|NULL|{2}|"},
	} {
		var args []Expr
		for _, text := range c.args {
			args = append(args, &Const{Value: types.TextValue(text)})
		}
		args[0], _ = Builder{}.Cast(args[0], c.first, Explicit)
		var columns []types.Type
		for range c.columns {
			columns = append(columns, types.ArrayOf(textType))
		}
		call, err := Builder{}.SetFunction(c.name, args, c.columns, columns)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		generator := (*Workspace)(nil).Open(call)
		for limit := 1; limit <= 4; limit++ {
			if got := drainGenerator(t, call, generator, limit); got != c.want {
				t.Errorf("%s%v, %d at a time: got %q, want %q", c.name, c.args, limit, got, c.want)
			}
		}
	}
}

func drainGenerator(t *testing.T, call SetCall, generator Generator, limit int) string {
	t.Helper()
	in, err := Compile(call.Args).Eval(&vector.Batch{Len: 1})
	if err == nil {
		err = generator.Start(in.Columns, 0)
	}
	out := vector.NewBatch(call.Columns)
	for rows := 1; rows > 0 && rows <= limit && err == nil; out.Len += rows {
		rows, err = generator.Append(out.Columns, limit)
	}
	if err != nil {
		t.Fatalf("%s: %v", call.Name, err)
	}
	var text strings.Builder
	for row := range out.Len {
		for _, column := range out.Columns {
			if column.IsNull(row) {
				text.WriteString("NULL|")
			} else {
				text.Write(append(types.AppendText(nil, column.Type, column.Value(row)), '|'))
			}
		}
	}
	return text.String()
}
