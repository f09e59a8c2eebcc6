package web_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/troupe-db/troupe/internal/format/compress"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

const sampleBytes = 4 << 20

type column struct{ Name, Type string }

type inferred struct {
	Format  string
	Columns []column
	Rows    [][]*string
	Headers map[string]string
}

// infer sends of a file what the console does.
func (s *server) infer(name, content, options string, headers ...string) answer {
	sample := content[:min(len(content), sampleBytes)]
	if strings.HasSuffix(name, ".parquet") {
		sample = content[len(content)-len(sample):]
	}
	query := url.Values{"name": {name}, "size": {fmt.Sprint(len(content))}, "options": {options}}
	return s.call("POST", "/api/infer?"+query.Encode(), strings.NewReader(sample), headers...)
}

func (s *server) sortedRows(from string) []string {
	s.t.Helper()
	a := s.post(queryOf("SELECT * FROM "+from, `"values":"text"`))
	if a.code != 200 {
		s.t.Fatal(a.text)
	}
	lines := strings.Split(strings.ReplaceAll(a.text, "],\n", "]\n"), "\n")
	slices.Sort(lines[1 : len(lines)-2])
	return lines[:len(lines)-2] // With the columns, and without the time.
}

// loadsAsRead holds an inferred table against the function that reads the whole file, and returns its rows.
func (s *server) loadsAsRead(name, content, options string) []string {
	s.t.Helper()
	var found inferred
	a := s.infer(name, content, options)
	if must(0, json.Unmarshal([]byte(a.text), &found)); a.code != 200 {
		s.t.Errorf("%s: %s", name, a.text)
		return nil
	}
	var columns, headers []string
	for _, c := range found.Columns {
		columns = append(columns, parse.QuoteName(c.Name)+" "+c.Type)
	}
	for header, value := range found.Headers {
		if headers = append(headers, header+":"+value); strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }) {
			s.t.Errorf("%s: a browser cannot send %q", name, value)
		}
	}
	s.query("DROP TABLE IF EXISTS t; CREATE TABLE t (" + strings.Join(columns, ", ") + ")")
	s.succeeds(s.load(content, headers...))

	path := filepath.Join(s.t.TempDir(), name)
	must(0, os.WriteFile(path, []byte(content), 0o600))
	call := fmt.Sprintf("read_%s(%s)", found.Format, strings.TrimSuffix(parse.QuoteString(path)+", "+options, ", "))
	got, want := s.sortedRows("t"), s.sortedRows(call)
	if !slices.Equal(got, want) {
		s.t.Errorf("%s: loaded %d rows, %.500s\nbut read %d, %.500s", name, len(got)-1, strings.Join(got, "\n"), len(want)-1, strings.Join(want, "\n"))
	}
	return got[1:]
}

func compressed(codec compress.Codec, content string) string {
	var out bytes.Buffer
	w := must(codec.Writer(&out))
	must(w.Write([]byte(content)))
	must(0, w.Close())
	return out.String()
}

func (s *server) parquetOf(query string) string {
	path := filepath.Join(s.t.TempDir(), "out.parquet")
	s.query(fmt.Sprintf("COPY (%s) TO %s", query, parse.QuoteString(path)))
	return string(must(os.ReadFile(path)))
}

func TestInferReply(t *testing.T) {
	s := serve(t, "CREATE USER ann")
	a := s.infer("trips.csv.gz", compressed(compress.Gzip, "Trip ID;Note\n1;"+strings.Repeat("€", 99)+"\n2;\n"), "header=true", "as:ann:")
	s.says(a, 200, `{"format":"csv","columns":[{"name":"trip_id","type":"bigint"},{"name":"note","type":"text"}],"rows":[["1","`+strings.Repeat("€", 85)+`…"],["2",null]],`+
		`"headers":{"compress_type":"gzip","format":"read_csv","read_options":"header => 'true'"}}`)
	s.says(s.infer("a.parquet", s.parquetOf("SELECT generate_series(1, 99) AS n"), ""), 200, `["19"],["20"]],"headers":{"format":"read_parquet"}`)
	s.says(s.call("POST", "/api/infer?name=a", strings.NewReader("n\n1\n")), 200, `"rows":[["1"]]`)
}

func TestInferredLoadsEqualTheFunctions(t *testing.T) {
	s := serve(t, plainTable)
	const objects = `{"Größe m²":1.50,"a":"2031-01-02","A":[1,2],"o":{"x":1}}` + "\r\n" + `{"Größe m²":null,"日本":"x"}`
	objectRows := `["1.50","2031-01-02","{1,2}","{\"x\": 1}",null] [null,null,null,null,"x"]`
	for _, c := range []struct{ name, content, options, want string }{
		{"plain.csv", "id,name\n1,\"a, \"\"b\"\"\nc\"\n2,\\N\n3,\"\"", "", `["1","a, \"b\"\nc"] ["2","\\N"] ["3",null]`},
		{"excel.csv", "\uFEFFUmsatz 2031;;\r\n;;\r\nTag;Preis €;PLZ\r\n31.01.2031;1.234,50;01067\r\n;;\r\n01.02.2031;NA;80331\r\n", "",
			`["2031-01-31","1234.50","01067"] ["2031-02-01",null,"80331"]`},
		{"names.tsv", "a\ta\t\t`b`,\"c\"=\tselect\tx.y\t名前\n1\t2\t3\t4\t5\t6\t7\n", "", `["1","2","3","4","5","6","7"]`},
		{"bare.txt", "1|true|\r2|false|\r", "", `["1","t"] ["2","f"]`},
		{"header.csv", "a,b\n", "", ""},
		{"told.csv", "day§n\n01/02/2031§–\n", `dateformat => '%d/%m/%Y', delim = '§', nullstr => ['–', 'it''s \é'], header => true`, `["2031-02-01",null]`},
		{"total.csv.zst", compressed(compress.Zstd, "shop,n\na,1\nb,2\nTotal,3\n"), "skip_totals => true", `["a","1"] ["b","2"]`},
		{"lines.jsonl", "\uFEFF" + objects, "", objectRows},
		{"array.JSON.gz", compressed(compress.Gzip, "[\n"+strings.Replace(objects, "\r\n", ",", 1)+"\n]"), "", objectRows},
		{"events.log", objects, "", objectRows},
		{"reply.json", `{"data":[{"N":1},{"N":2}]}`, "json_root => '$.data', normalize_names => false", `["1"] ["2"]`},
		{"lake.parquet", s.parquetOf(`SELECT 1 AS "Trip ID", 1.5::numeric(4,1) AS "É", ARRAY['x'] AS a, '{"k": 1}'::jsonb AS "A"`), "", `["1","1.5","{x}","{\"k\": 1}"]`},
	} {
		if got := strings.Join(s.loadsAsRead(c.name, c.content, c.options), " "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

// longRows has more than a sample. Each row takes its number and a text of characters of three bytes.
func longRows(layout string) (rows string, count int) {
	var text []byte
	for ; len(text) < sampleBytes+50_000; count++ {
		text = fmt.Appendf(text, layout, count, strings.Repeat("語", 700))
	}
	return string(text), count
}

func TestInferFromSampleThatIsCut(t *testing.T) {
	s := serve(t, plainTable)
	expect := func(name, content string, count int) {
		t.Helper()
		if got := len(s.loadsAsRead(name, content, "")); got != count || len(content) <= sampleBytes {
			t.Errorf("%s: %d bytes gave %d rows, want %d", name, len(content), got, count)
		}
	}
	rows, count := longRows("%d,5;\"a\r\n%s\"\r\n")
	for rows = "n;text\r\n" + rows; rows[sampleBytes]&0xc0 != 0x80; {
		rows = "\n" + rows // Until the cut is within a character.
	}
	expect("quoted.csv", rows, count)
	s.fails(s.load(rows+"x;y\r\n", "format:read_csv"), fmt.Sprintf(`line %d, column n: "x"). The first 4 MiB have no such value`, strings.Count(rows, "\n")+1))
	s.query("CREATE TABLE sums (n TEXT, text TEXT)")
	s.fails(s.call("PUT", "/api/troupe/sums/_stream_load", strings.NewReader(rows+"Total;y\r\n"), "format:read_csv"), "skip_totals")
	s.expect("SELECT count(*), (SELECT count(*) FROM sums) FROM t", fmt.Sprint(count, " 0"))

	rows, count = longRows(`{"n":%d,"text":"}%s"},`)
	expect("array.json", "["+rows+"{}]", count+1)
	s.fails(s.load("["+rows+`{"late":1}]`, "format:read_json"), `key "late" was not in the sample`)
	s.says(s.infer("wrapped.json", `{"data":[`+rows+"{}]}", ""), 400, "too few rows end within the first 4 MiB")

	noise, random := []byte("n,text\n"), rand.New(rand.NewPCG(1, 2))
	for count = 0; len(noise) < 6<<20; count++ {
		noise = fmt.Append(noise, count, ",")
		for range 2000 {
			noise = append(noise, byte('0'+random.IntN(75)))
		}
		noise = append(noise, '\n')
	}
	expect("noise.csv.gz", compressed(compress.Gzip, string(noise)), count)
	expect("noise.parquet", s.parquetOf("SELECT * FROM t"), count)
}

func TestLoadAsReadIntoOtherColumns(t *testing.T) {
	s := serve(t, "CREATE TABLE t (zip INT NOT NULL, price NUMERIC(6,1), day TEXT)")
	const asCSV, file = "format:read_csv", "PLZ;Preis;Tag\n01067;1.234,5;31.01.2031\n"
	s.succeeds(s.load(file, asCSV))
	s.succeeds(s.load("Day,Zip,Price\nx,2,0.5\n", asCSV))
	s.succeeds(s.load(`{"z":"3","p":1,"d":{"a":1}}`, "format:READ_JSON"))
	s.succeeds(s.load(s.parquetOf("SELECT 4 AS a, 2.5::float8 AS b, date '2031-01-02' AS c"), "format:read_parquet"))
	s.succeeds(s.load("a,b\n5,x\n6,y\n", asCSV, "columns:n,day,zip=n*10", "where:zip=50"))
	s.expect("SELECT * FROM t ORDER BY zip", `2 0.5 x; 3 1.0 {"a":1}; 4 2.5 2031-01-02; 50 NULL x; 1067 1234.5 31.01.2031`)

	s.fails(s.load(file+"x;1,5;y\n", asCSV), `line 3, column plz: "x"`)
	s.fails(s.load(file+"\n;1,5;y\n", asCSV), "not-null constraint (line 4")
	s.fails(s.load(`{"z":1,"p":1,"d":1}`+"\n\n"+`{"p":2}`, "format:read_json"), "not-null constraint (line 3")
	s.fails(s.load("a,b\n1,2\n", asCSV), "the file has 2 columns, but the load takes 3")
	s.fails(s.load(s.parquetOf("SELECT 1 AS price, 2 AS b, 3 AS c"), "format:read_parquet"), `"price" is column 1 of the file but field 2`)
	s.fails(s.load(file, asCSV, "column_separator:;"), "column_separator with the format read_csv")
	s.fails(s.load(file, "read_options:header => true"), "read_options requires")
	s.fails(s.load(file, asCSV, "read_options:filename => true"), `"filename"`)
	s.fails(s.load("zip,day\n1,x\n", asCSV, "columns:zip,day,price"), "the file has 2 columns, but the load takes 3")
	s.expect("SELECT count(*) FROM t", "5")

	s.query(`DROP TABLE t; CREATE TABLE t (id BIGSERIAL, "Größe" INT, note TEXT DEFAULT 'none', trip_id INT)`)
	s.succeeds(s.load("Trip ID,Größe\n1,2\n", asCSV))
	s.succeeds(s.load(`{"größe":4,"Trip ID":3}`, "format:read_json"))
	s.succeeds(s.load(s.parquetOf(`SELECT 5 AS "Trip ID", 6 AS "Größe"`), "format:read_parquet"))
	s.expect(`SELECT trip_id, "Größe", note FROM t WHERE id > 0 ORDER BY id`, "1 2 none; 3 4 none; 5 6 none")
}

func TestInferRefusals(t *testing.T) {
	s := serve(t, plainTable)
	zipped := compressed(compress.Gzip, lines(100))
	for _, c := range []struct{ name, content, options, text string }{
		{"a.csv", "", "", "is empty"},
		{"a.json", "[]", "", "is empty"},
		{"a.csv", "day,n\n01/02/2031,1\n", "", "dateformat => "},
		{"a.csv", "\xff\xfea\x00,\x00b\x00\n\x001\x00,\x002\x00\n\x00", "", "Save the file as UTF-8. If it is compressed, its extension"},
		{"a.json", `{"a":"\u0000"}`, "", `cannot be converted to text.","context"`},
		{"a.csv", "a,b\n1,2\n3,4\n5\n", "", `"context":"file \"a.csv\", line 4"`},
		{"a.csv", "a,b\n1,\"" + strings.Repeat("x\n", sampleBytes/2), "", "too few rows end within the first 4 MiB"},
		{"a.json", `[{"a":1},`, "", "line 1"},
		{"a.csv.gz", zipped[:len(zipped)/2], "", "cut short"},
		{"a.parquet", "a,b\n1,2\n3,4\n5,6\n", "", "not a Parquet file"},
		{"a.parquet", strings.Repeat("x", 2*sampleBytes) + "\x01\x00\x40\x00PAR1", "", "footer of 4194305 bytes exceeds the limit of 4 MiB"},
		{"a.parquet.gz", zipped, "", "compressed as a whole"},
		{"a.csv", "a\n1\n", "header", "the options cannot be read"},
		{"a.csv", "a\n1\n", "headers => true", `option \"headers\" of read_csv`},
		{"a.csv", "a\n1\n", "sample_size => 1", `option \"sample_size\"`},
		{"", "a\n1\n", "", "name is required"},
	} {
		s.says(s.infer(c.name, c.content, c.options), 400, c.text)
	}
	for query, text := range map[string]string{"size=9": "must have 9 of them, not 2", "size=x": "size must be", "name=b": "given twice", "path=b": "unknown"} {
		s.says(s.call("POST", "/api/infer?name=a&"+query, strings.NewReader("1\n")), 400, text)
	}
	s.says(s.call("POST", "/api/infer?name=a", chunked(strings.Repeat("1", sampleBytes+1))), 413, "limit of 4 MiB")
	s.says(s.infer("a.csv", "a\n1\n", "", "as:"), 401, `"28000"`)
}
