package parquet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func columnOf(t testing.TB, typ types.Type, texts ...string) *vector.Vector {
	v := vector.New(typ)
	for _, text := range texts {
		value, err := types.Null, error(nil)
		if text != "NULL" {
			value, err = types.ParseText(typ, []byte(text))
		}
		must(t, err)
		v.Append(value)
	}
	return v
}

// written returns a file of columns. Under a small memory limit each batch is a row group.
func written(c Compression, limitBytes int64, batchRows int, vectors ...*vector.Vector) ([]byte, error) {
	var columns []catalog.Column
	for i, v := range vectors {
		columns = append(columns, catalog.Column{Name: fmt.Sprint("c", i), Type: v.Type})
	}
	var out bytes.Buffer
	w, all := NewWriter(&out, columns, c, types.Clock{}, memory.NewBudget(limitBytes).NewAccount()), &vector.Batch{Columns: vectors, Len: vectors[0].Len()}
	for from := 0; from < all.Len; from += batchRows {
		if err := w.Write(all.Slice(from, min(from+batchRows, all.Len))); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

func open(data []byte) (*File, error) { return Open(bytes.NewReader(data), int64(len(data))) }

// printed returns each row's values with a bar between them.
func printed(data []byte) (rows []string, err error) {
	f, err := open(data)
	if err != nil {
		return nil, err
	}
	var all []int
	for i := range f.Columns() {
		all = append(all, i)
	}
	for group := range f.Groups() {
		for source := f.Read(group, all); len(rows) < 1<<20; {
			batch, err := source.Next()
			if err != nil {
				return rows, err
			} else if batch == nil {
				break
			}
			rows = appendRows(rows, batch)
		}
	}
	return rows, nil
}

func appendRows(rows []string, batch *vector.Batch) []string {
	for row := range batch.Len {
		var text []byte
		for _, v := range batch.Columns {
			if text = append(text, '|'); v.IsNull(row) {
				text = append(text, "NULL"...)
			} else {
				text = types.AppendText(text, v.Type, v.Value(row))
			}
		}
		rows = append(rows, string(bytes.TrimPrefix(text, []byte("|"))))
	}
	return rows
}

func expectRows(t *testing.T, data []byte, want ...string) {
	t.Helper()
	if got, err := printed(data); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.300q, %v; want %.300q", strings.Join(got, " ; "), err, strings.Join(want, " ; "))
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want an error with %q", err, want)
	}
}

func TestEveryTypeComesBack(t *testing.T) {
	of, nines := types.Of, strings.Repeat("9", 38)
	for i, test := range []struct {
		typ            types.Type
		readAs, values string
	}{
		{of(types.Bool), "boolean", "t|f|t"},
		{of(types.TinyInt), "tinyint", "-128|127"},
		{of(types.SmallInt), "smallint", "-32768|32767"},
		{of(types.Int), "integer", "-2147483648|2147483647"},
		{of(types.BigInt), "bigint", "-9223372036854775808|9223372036854775807"},
		{of(types.LargeInt), "numeric(38,0)", "-" + nines + "|1"},
		{of(types.LargeInt), "text", "1" + strings.Repeat("0", 38)},
		{of(types.OID), "bigint", "4294967295"},
		{of(types.Real), "real", "1.1|NaN|-Infinity|-0"},
		{of(types.Double), "double precision", "1e-300|NaN|Infinity|0"},
		{types.DecimalOf(9, 2), "numeric(9,2)", "-9999999.99|0.01"},
		{types.DecimalOf(18, 0), "numeric(18,0)", "999999999999999999|-1"},
		{types.DecimalOf(38, 38), "numeric(38,38)", "0." + nines + "|-0." + nines},
		{of(types.Numeric), "numeric(38,3)", "1.125|-70000.001"},
		{of(types.Numeric), "text", nines + "|0.5"},
		{of(types.Text), "text", "|é\n"},
		{types.Type{Kind: types.Varchar, Length: 2}, "text", "ab"},
		{types.Type{Kind: types.Char, Length: 3}, "text", "a  |abc"},
		{of(types.Date), "date", "4714-11-24 BC|5874897-12-31|infinity|-infinity|1969-12-31"},
		{of(types.Timestamp), "timestamp without time zone", "4714-11-24 00:00:00 BC|1969-12-31 23:59:59.999999|infinity|-infinity"},
		{of(types.TimestampTZ), "timestamp with time zone", "2024-02-29 12:00:00+00"},
		{of(types.Time), "time without time zone", "00:00:00.000001|24:00:00"},
		{of(types.Interval), "text", "1 year -2 days +00:00:00.000001"},
		{of(types.UUID), "uuid", "00112233-4455-6677-8899-aabbccddeeff"},
		{of(types.Bytea), "bytea", `\x|\x00ff`},
		{of(types.JSON), "json", `{"a" :1}|null`},
		{of(types.JSONB), "json", `{"a": [1.50]}|"x"`},
		{types.ArrayOf(of(types.Int)), "integer[]", "{}|{NULL}|{1,NULL,3}"},
		{types.ArrayOf(of(types.Bool)), "boolean[]", "{t,f,NULL,t,t,t,t,t,t,f}"},
		{types.ArrayOf(of(types.Text)), "text[]", `{"","a b"}|{}`},
		{types.ArrayOf(of(types.Numeric)), "numeric(38,1)[]", "{1.5,-2.5}"},
		{types.ArrayOf(of(types.Date)), "date[]", "{2024-01-01,infinity}"},
	} {
		// Many rows get a dictionary, and a few do not.
		for _, copies := range []int{1, 50} {
			texts := slices.Repeat(append(strings.Split(test.values, "|"), "NULL"), copies)
			data, err := written(Compression(i%len(compressors)), 1<<30, 7, columnOf(t, test.typ, texts...))
			must(t, err)
			expectRows(t, data, texts...)
			if f, _ := open(data); f.Columns()[0].Type.String() != test.readAs {
				t.Errorf("%s is read as %s", test.typ, f.Columns()[0].Type)
			}
		}
		data, err := written(Snappy, 1<<30, 1, vector.New(test.typ))
		must(t, err)
		expectRows(t, data)
	}
}

func TestRowsSpanPagesAndGroups(t *testing.T) {
	var numbers, texts, lists []string
	for i := range 9000 {
		numbers = append(numbers, []string{"NULL", fmt.Sprint(i), fmt.Sprint(-i)}[i%3])
		texts = append(texts, strings.Repeat(fmt.Sprint(i), i%300))
		lists = append(lists, "{"+strings.Repeat(fmt.Sprint(i, ","), i%50)+"NULL}")
	}
	all := &vector.Batch{Len: len(numbers), Columns: []*vector.Vector{
		columnOf(t, types.Of(types.Int), numbers...), columnOf(t, types.Of(types.Text), texts...), columnOf(t, types.ArrayOf(types.Of(types.BigInt)), lists...),
	}}
	data, err := written(Snappy, 64<<20, 1000, all.Columns...)
	must(t, err)
	if f, _ := open(data); f.Groups() != 2 || f.Rows() != 9000 {
		t.Errorf("%d rows in %d groups", f.Rows(), f.Groups())
	}
	expectRows(t, data, appendRows(nil, all)...)
}

func TestWhatParquetCannotHoldIsRefused(t *testing.T) {
	ints, early := types.ArrayOf(types.Of(types.Int)), slices.Repeat([]string{"1.5"}, 1000)
	for want, v := range map[string]*vector.Vector{
		`bounds [1:1][1:2] as a Parquet list is not supported (column "c0"`: columnOf(t, ints, "{{1,2}}"),
		"bounds [0:0]":              columnOf(t, ints, "[0:0]={1}"),
		"out of Parquet's range":    columnOf(t, types.Of(types.Timestamp), "294276-01-01"),
		"not fit numeric(38,19)":    columnOf(t, types.Of(types.Numeric), append(early, "1e-20")...),
		"10000000000000000000 does": columnOf(t, types.Of(types.Numeric), append(early[:1000:1000], "1e19")...),
	} {
		_, err := written(Snappy, 128<<10, 1000, v)
		expectError(t, err, want)
	}
}

func BenchmarkParquet(b *testing.B) {
	const rows = 1 << 17
	keys, prices, modes, comments := vector.New(types.Of(types.BigInt)), vector.New(types.DecimalOf(38, 2)), vector.New(types.Of(types.Text)), vector.New(types.Of(types.Text))
	for i := range int64(rows) {
		keys.Append(types.IntValue(i))
		prices.Append(types.IntValue(i * 7919 % 100_003))
		modes.Append(types.TextValue(fmt.Sprint("mode ", i%7)))
		comments.Append(types.TextValue(fmt.Sprint("a comment of some length ", i*7919)))
	}
	var data []byte
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			data, _ = written(Snappy, 1<<30, vector.BatchRows, keys, prices, modes, comments)
		}
	})
	for column, name := range []string{"bigint", "decimal", "dictionary", "text"} {
		b.Run(name, func(b *testing.B) {
			f, err := open(data)
			must(b, err)
			for b.Loop() {
				for source, batch := f.Read(0, []int{column}), new(vector.Batch); batch != nil; must(b, err) {
					batch, err = source.Next()
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/value")
		})
	}
}
