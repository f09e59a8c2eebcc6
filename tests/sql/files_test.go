package sql

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// folder is a node and a folder of files, for which @ stands in statements.
type folder struct {
	*testing.T
	conn *pgconn.PgConn
	path string
}

func newFolder(t *testing.T) folder {
	t.Parallel()
	return folder{t, newRunner(t, configuration{threads: 4}).conn, t.TempDir()}
}

func (f folder) write(name, text string) {
	path := filepath.Join(f.path, name)
	harness.Check(f, os.MkdirAll(filepath.Dir(path), 0o700))
	harness.Check(f, os.WriteFile(path, []byte(text), 0o600))
}

var typeNames = pgtype.NewMap()

// outcome returns a statement's columns and rows, or all that its error says.
func (f folder) outcome(sql string, params ...[]byte) string {
	reader := f.conn.ExecParams(f.Context(), strings.ReplaceAll(sql, "@", f.path), params, nil, nil, nil)
	var columns []string
	for _, field := range reader.FieldDescriptions() {
		t, _ := typeNames.TypeForOID(field.DataTypeOID)
		columns = append(columns, field.Name+" "+t.Name)
	}
	result := reader.Read()
	if e, failed := errors.AsType[*pgconn.PgError](result.Err); failed {
		return strings.ReplaceAll(fmt.Sprintf("ERROR %s %s | %s | %s %s", e.Code, e.Message, e.Where, e.Detail, e.Hint), f.path, "@")
	}
	harness.Check(f, result.Err)
	return strings.ReplaceAll(strings.Join(columns, ", ")+": "+strings.Join(harness.Lines(result.Rows), " | "), f.path, "@")
}

// expect takes the whole outcome or, for an error, its parts with … between them.
func (f folder) expect(sql, want string, params ...[]byte) {
	f.Helper()
	got := f.outcome(sql, params...)
	matches := got == want || strings.HasPrefix(want, "ERROR")
	for part := range strings.SplitSeq(want, " … ") {
		matches = matches && strings.Contains(got, part)
	}
	if !matches {
		f.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

type fileCase struct{ name, text, options, want string }

func (f folder) expectEach(function string, cases []fileCase) {
	f.Helper()
	for _, c := range cases {
		name := strings.ReplaceAll(c.name, " ", "_")
		f.write(name, c.text)
		options, alias, _ := strings.Cut(c.options, "AS ")
		if options != "" {
			options = ", " + options
		}
		f.expect(fmt.Sprintf("SELECT * FROM %s('@/%s'%s) %s", function, name, options, alias), c.want)
	}
}

func TestReadCSVLayouts(t *testing.T) {
	const rows, clean = "1,Rome,2.50\n2,Oslo,13\n", "trip_id int8, city text, km numeric: 1 Rome 2.50 | 2 Oslo 13"
	const plain = "trip_id,city,km\n" + rows
	with := func(old, by string) string { return strings.ReplaceAll(plain, old, by) }
	newFolder(t).expectEach("read_csv", []fileCase{
		{"plain", plain, "", clean},
		{"mark and CRLF", "\uFEFF" + with("\n", "\r\n"), "", clean},
		{"CR", with("\n", "\r"), "", clean},
		{"no last newline", strings.TrimSpace(plain), "", clean},
		{"blank lines", "\n" + with("\n", "\n\n  \n,,\n"), "", clean},
		{"letter case", " Trip ID ,CITY, Km\n" + rows, "", clean},
		{"semicolons", with(",", ";"), "", clean},
		{"tabs", with(",", "\t"), "", clean},
		{"pipes", with(",", "|"), "", clean},
		{"spaces", strings.ReplaceAll(with(",", ", "), "Rome", `"Rome"`), "", clean},
		{"most spaces", "trip_id, city, km\n1,\"Rome\", 2.50\n2,  Oslo, 13\n", "", clean},
		{"decimal commas", "trip_id;city;km\n1;Rome;2,50\n2;Oslo;13\n", "", clean},
		{"last delimiter", with("\n", ",\n"), "", clean},
		{"last delimiter in rows", "trip_id,city,km\n1,Rome,2.50,\n2,Oslo,13,\n", "", clean},
		{"sep line", "sep=:\r\n" + with(",", ":"), "", clean},
		{"title", "Trips, by city\n" + plain, "", clean},
		{"padded title", "Trips,,\n,,\n" + plain, "", clean},
		{"groups", "Trip,,Length\n" + plain, "", clean},
		{"comments", "# From: a, b, c\n# To: \"d\n" + plain, "", clean},
		{"told", "a 'title\n" + with(",", "<>"), "skip = 1, sep = '<>', header => true, quote = ''''", clean},
		{"told tab", with(",", "\t"), `delim => '\t'`, clean},
		{"no header", rows, "", "column0 int8, column1 text, column2 numeric: 1 Rome 2.50 | 2 Oslo 13"},
		{"named", rows, "names => ['trip_id', 'City', 'km']", clean},
		{"renamed", "a,b,km\n" + rows, "names => ['trip_id', 'city']", clean},
		{"header as row", "a,b\nc,d\n", "header => false", "column0 text, column1 text: a b | c d"},
		{"named text", "a,b\nc,d\n", "names => ['x', 'y']", "x text, y text: a b | c d"},
		{"years", "land,2023,2024\nx,1,2\n", "", "land text, 2023 int8, 2024 int8: x 1 2"},
		{"odd names", "a,,A,a_1,a\n1,2,3,4,5\n", "", "a int8, column1 int8, a_2 int8, a_1 int8, a_3 int8: 1 2 3 4 5"},
		{"long names", strings.Repeat(strings.Repeat("é", 40)+",", 2) + "\n", "", strings.Repeat("é", 31) + " text, " + strings.Repeat("é", 30) + "_1 text: "},
		{"kept names", "Trip ID\n1\n", "normalize_names => false", "Trip ID int8: 1"},
		{"only a header", "a,b", "", "a text, b text: "},
		{"one column", "note\nx;y\nz\n\\.\n", "", `note text: x;y | z | \.`},
		{"quotes", "a,b\n\"x,\"\"y\"\"\nz\",5\" disk\n\"\",6\" disk\n", "", "a text, b text: x,\"y\"\nz 5\" disk | NULL 6\" disk"},
		{"backslashes", "a,b\n\"x\\\"y\",1\n", "", `a text, b int8: x"y 1`},
		{"no quotes", "a,b\n\"x\" y,1\n", "quote => ''", `a text, b int8: "x" y 1`},
		{"short rows", "a,b,c\n1,2\n3\n", "null_padding => true", "a int8, b int8, c text: 1 2 NULL | 3 NULL NULL"},
		{"defined", plain, "AS t(a int, b varchar(4), c real)", "a int4, b varchar, c float4: 1 Rome 2.5 | 2 Oslo 13"},
		{"defined by name", plain, "columns => {km: 'numeric(5,1)', 'Trip_ID': 'text'}", "km numeric, trip_id text: 2.5 1 | 13.0 2"},
		{"defined and empty", "", "AS t(a int)", "a int4: "},
		{"without totals", plain + "Total,,15.5\n", "skip_totals => true", clean},

		{"totals", plain + "Total,,15.5\n", "", "ERROR 22P04 … line 4 … skip_totals => true"},
		{"units", "trip_id,city,km\n-,,km\n" + rows, "", "ERROR 22P04 … line 2 … skip => 2"},
		{"mixed first line", "1,x\n2,3\n", "", "ERROR 22P04 … line 1 … header => true"},
		{"short header", "a,b\n1,2,3\n4,5,6\n", "", "ERROR 22P04 wrong number of fields: got 2, expected 3 … line 1"},
		{"short row", plain + "\n3,Bern\n", "", `ERROR 22P04 … file "@/short_row", line 5 … null_padding`},
		{"long row", plain + "3,Bern,1,2\n", "", "ERROR 22P04 wrong number of fields: got 4, expected 3 … line 4"},
		{"open quote", plain + "3,\"Bern,1\n4,Riga,2\n", "", "ERROR 22P04 unterminated … line 4"},
		{"text after quote", plain + "3,\"B\" ern,1\n", "", "ERROR 22P04 … line 4 … quote => ''"},
		{"latin", with("Oslo", "K\xf6ln"), "", "ERROR 22021 … line 3 … UTF-8"},
		{"utf16", "\xff\xfea\x00,\x00b\x00\n\x00", "", "ERROR 22021 … line 1 … UTF-8"},
		{"empty", "\n", "", `ERROR 22P04 file "@/empty" is empty`},
		{"defined too few", plain, "AS t(a int)", "ERROR 22P04 … has 3 columns, but 1 are defined"},
		{"defined elsewhere", plain, "AS t(km real, b text, c int)", `ERROR 22P04 … has no column "b"`},
		{"unknown", plain, "colour => 1", `ERROR 0A000 the option "colour" of read_csv is not supported`},
		{"twice", plain, "sep => ',', delim => ','", `ERROR 42601 the option "delim" is given twice`},
		{"null", plain, "delim => NULL", "ERROR 22004"},
		{"bad flag", plain, "header => 'perhaps'", "ERROR 22023 header must be true or false"},
		{"bad column", plain, "types => {'town': 'text'}", `ERROR 42703 … "town" … trip_id, city, km`},
		{"bad type", plain, "types => ['blob9']", `ERROR 42704 … blob9`},
		{"by position", plain, "';'", "ERROR 42883 … options by name"},
		{"subquery", plain, "delim => (SELECT ',')", "ERROR 0A000 a column or a subquery"},
	})
}

func TestReadCSVTypes(t *testing.T) {
	var cases []fileCase
	for i, c := range []struct{ values, options, want string }{
		{"true|FALSE|", "", "bool: t | f | NULL"},
		{"1| -2 |NA|9223372036854775807", "", "int8: 1 | -2 | NULL | 9223372036854775807"},
		{"1|9223372036854775808", "", "numeric: 1 | 9223372036854775808"},
		{"0.10|1.5e3|\u22122|0.12345678901234567890123", "", "numeric: 0.10 | 1500 | -2 | 0.12345678901234567890123"},
		{"1.5|NaN|-inf|1e300", "", "float8: 1.5 | NaN | -Infinity | 1e+300"},
		{"NaN|9007199254740992", "", "float8: NaN | 9.007199254740992e+15"},
		{"NaN|9007199254740993", "", "text: NaN | 9007199254740993"},
		{"1e300|0.12345678901234567890123", "", "text: 1e300 | 0.12345678901234567890123"},
		{"1|0.1234567890123456789012345678901234567891", "", "text: 1 | 0.1234567890123456789012345678901234567891"},
		{"(1,234.50)|2.5-|(1.5e1)", "", "numeric: -1234.50 | -2.5 | -15"},
		{"1|2-|(3)", "", "text: 1 | 2- | (3)"},
		{"10115|02134", "", "text: 10115 | 02134"},
		{"+4930123456", "", "text: +4930123456"},
		{"0x1F|1_000|12E4", "", "text: 0x1F | 1_000 | 12E4"},
		{"192.168.100.200", "", "text: 192.168.100.200"},
		{"NA| x ", "", "text: NA |  x "},
		{"1|-|NA", "nullstr => ['-', 'NA']", "int8: 1 | NULL | NULL"},
		{"x||-", "nullstr => '-'", "text: x | (empty) | NULL"},
		{"1,234.5|2,000", "", "numeric: 1234.5 | 2000"},
		{"1.234,5|2.000|3\u00a0000", "", "numeric: 1234.5 | 2000 | 3000"},
		{"1.234|5", "", `ERROR 22P02 column "v" is ambiguous: "1.234" … line 2, column v … decimal_separator`},
		{"1,234", "", `ERROR 22P02 … "1,234" … decimal_separator`},
		{"1.234|5", "decimal_separator => '.'", "numeric: 1.234 | 5"},
		{"1.234|5", "decimal_separator => ','", "int8: 1234 | 5"},
		{"1.234|5", "thousands => '.'", "int8: 1234 | 5"},
		{"1'234.5", "thousands => ''''", "numeric: 1234.5"},
		{"2024-01-31|2024-2-1", "", "date: 2024-01-31 | 2024-02-01"},
		{"2024/01/31", "", "date: 2024-01-31"},
		{"01.02.2024", "", "date: 2024-02-01"},
		{"1/2/2024|1/31/2024", "", "date: 2024-01-02 | 2024-01-31"},
		{"01/02/2024|31/01/2024", "", "date: 2024-02-01 | 2024-01-31"},
		{"1/31/24 1:05 PM", "", "timestamp: 2024-01-31 13:05:00"},
		{"31 Jan 2024|1 september 2024", "", "date: 2024-01-31 | 2024-09-01"},
		{"Jan 31, 2024", "", "date: 2024-01-31"},
		{"2023-02-29", "", "text: 2023-02-29"},
		{"2024-01-31 24:00:61", "", "text: 2024-01-31 24:00:61"},
		{"2O24-01-31", "", "text: 2O24-01-31"},
		{"today", "", "text: today"},
		{"01/02/2024", "", `ERROR 22007 column "v" is ambiguous: "01/02/2024" … line 2 … dateformat => '%d/%m/%Y' or dateformat => '%m/%d/%Y'`},
		{"31/01/24", "", "ERROR 22007 … dateformat => '%d/%m/%y' or dateformat => '%y/%m/%d'"},
		{"01/02/2024|2024-03-04", "dateformat => '%d/%m/%Y'", "date: 2024-02-01 | 2024-03-04"},
		{"20240131", "dateformat => '%Y%m%d'", "date: 2024-01-31"},
		{"13h05 31-01-24", "timestampformat => '%Hh%M %d-%m-%y'", "timestamp: 2024-01-31 13:05:00"},
		{"x", "dateformat => '%j'", `ERROR 0A000 the field "%j"`},
		{"2024-01-31|2024-01-31T10:00:00.25", "", "timestamp: 2024-01-31 00:00:00 | 2024-01-31 10:00:00.25"},
		{"2024-01-31T10:00Z|2024-01-31 10:00:00-0530|2024-01-31", "", "timestamptz: 2024-01-31 10:00:00+00 | 2024-01-31 15:30:00+00 | 2024-01-31 00:00:00+00"},
		{"10:30|12:05:01.5 am", "", "time: 10:30:00 | 00:05:01.5"},
		{"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "", "uuid: a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"1|2", "all_varchar => true", "text: 1 | 2"},
		{"007|0x1F", "types => {v: 'int'}", "int4: 7 | 31"},
		{"1,55|2", "types => {v: 'numeric(3,1)'}", "numeric: 1.6 | 2.0"},
		{"31.01.2024 10:00:00.6 -01:30|infinity", "types => {v: 'timestamptz(0)'}", "timestamptz: 2024-01-31 11:30:01+00 | infinity"},
		{"01/02/2024", "types => {v: 'date'}", "ERROR 22007 … dateformat"},
		{"2024-01-31|01/02/2024", "types => {v: 'date'}", "ERROR 22007 … line 3 … dateformat"},
		{"1|x", "types => {v: 'int'}", `ERROR 22P02 … line 3, column v: "x"`},

		// What follows the sample is held to it.
		{"1|1.5", "sample_size => 1", `ERROR 22P02 value does not fit the column's type bigint … line 3, column v: "1.5" … sample_size => -1 … types => {'v': 'text'}`},
		{"1|007", "sample_size => 1", `ERROR 22P02 … "007"`},
		{"1|1,234", "sample_size => 1", `ERROR 22P02 … "1,234"`},
		{"1.5|0.1234567890123456789012345678901234567891", "sample_size => 1", "ERROR 22P02 … line 3"},
		{"true|1", "sample_size => 1", `ERROR 22P02 … "1"`},
		{"2024-01-31|2024-01-31 10:00", "sample_size => 1", `ERROR 22P02 … "2024-01-31 10:00"`},
		{"2024-01-31 10:00|2024-01-31 10:00+01", "sample_size => 1", `ERROR 22P02 … "2024-01-31 10:00+01"`},
		{"1/31/2024|31/1/2024", "sample_size => 1", `ERROR 22P02 … "31/1/2024"`},
		{"1/1/2024|1/2/2024", "sample_size => 1", `ERROR 22007 … "1/2/2024" … dateformat`},
	} {
		if c.want = "k text, v " + c.want; strings.Contains(c.want, "ERROR") {
			c.want = strings.TrimPrefix(c.want, "k text, v ")
		} else {
			c.want = strings.NewReplacer(": ", ": k ", " | ", " | k ").Replace(c.want)
		}
		options := strings.TrimSuffix("header => true, delim => ';', "+c.options, ", ")
		cases = append(cases, fileCase{fmt.Sprint(i), "k;v\nk;" + strings.ReplaceAll(c.values, "|", "\nk;"), options, c.want})
	}
	newFolder(t).expectEach("read_csv", append(cases, []fileCase{
		{"points beside commas", "a,b\n1.234,x\n", "", "a numeric, b text: 1.234 x"},
		{"lists beside points", "a,b\n1.5,\"1,2\"\n", "", "a numeric, b text: 1.5 1,2"},
		{"shown by neighbours", "a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n", "", "a int8, b numeric, c date, d date: 1234 0.5 2024-02-01 2024-02-13"},
	}...))
}

func TestReadJSON(t *testing.T) {
	const first, second = `{"ID": 1, "on": "31.01.2024", "tags": ["a", null]}`, `{"tags": [], "I\u0044": 2}`
	const clean = "id int8, on date, tags _text: 1 2024-01-31 {a,NULL} | 2 NULL {}"
	newFolder(t).expectEach("read_json", []fileCase{
		{"lines", first + "\n" + second + "\n", "", clean},
		{"windows", "\uFEFF" + first + "\r\n\r\n" + second, "format => 'newline_delimited'", clean},
		{"array", "[\n" + first + ",\n" + second + "\n]", "", clean},
		{"indented", strings.ReplaceAll(first+second, ", ", ",\n  "), "", clean},
		{"within", `{"data": [` + first + "," + second + "]}", "json_root => '$.data'", clean},
		{"scalars", `{"a": true, "b": 1.50, "c": 12E4, "d": "12", "e": "", "f": null, "g": "2024-01-31T10:00:00Z", "h": 1e300}`, "",
			"a bool, b numeric, c numeric, d text, e text, f text, g timestamptz, h float8: t 1.50 120000 12 (empty) NULL 2024-01-31 10:00:00+00 1e+300"},
		{"nested", `{"a": {"x": 1}, "b": [[1]], "c": [1, "x"], "d": 1, "e": [1, 2.5]} {"d": "x"}`, "",
			`a jsonb, b jsonb, c jsonb, d jsonb, e _numeric: {"x": 1} [[1]] [1, "x"] 1 {1,2.5} | NULL NULL NULL "x" NULL`},
		{"odd keys", `{"a": 1, "A": 2, "": 3, "a": 4} {}`, "", "a int8, a_1 int8, column2 int8: 4 2 3 | NULL NULL NULL"},
		{"defined", first + second, "AS t(id text, tags jsonb, other int)", `id text, tags jsonb, other int4: 1 ["a", null] NULL | 2 [] NULL`},
		{"typed", `{"Zip": "007", "n": [1]}`, "types => {zip: 'int', n: 'text[]'}", "zip int4, n _text: 7 {1}"},
		{"late value", "{\"a\": 1}\n\n{\"a\": \"2\"}", "sample_size => 1", `ERROR 22P02 … file "@/late_value", line 3, column a: "2" … sample_size => -1`},
		{"late key", "{\"a\": 1}\n{\"b\": 2}", "sample_size => 1", `ERROR 22P04 key "b" was not in the sample … line 2 … sample_size => -1`},
		{"ambiguous", "{}\n{\"a\": \"01/02/2024\"}", "", "ERROR 22007 … line 2, column a … dateformat"},
		{"cut short", "[" + first + ",\n" + second, "", `ERROR 22P04 … file "@/cut_short", line 2`},
		{"malformed", first + "\n{id: 2}\n", "", `ERROR 22P04 invalid JSON … line 2`},
		{"not objects", "[1, 2]", "", "ERROR 22P04 JSON row is not an object"},
		{"empty", "[]", "", "ERROR 22P04 … has no columns"},
		{"of CSV", first, "delim => ','", `ERROR 0A000 the option "delim" of read_json`},
	})
}
