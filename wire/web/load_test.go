package web_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/pierrec/lz4/v4"
)

const plainTable = "CREATE TABLE t (k INT NOT NULL, v TEXT)"

func TestOptions(t *testing.T) {
	s := serve(t, "CREATE TABLE t (k INT NOT NULL, v VARCHAR(5), n INT DEFAULT 7) UNIQUE KEY(k)")
	const kept = "0 old 1"
	for _, c := range []struct{ headers, body, rows string }{
		{"", "1\ta\t2\n2\t\\N\t\\N", kept + "; 1 a 2; 2 NULL NULL"},
		{"", "", kept},
		{`column_separator:\x1f|line_delimiter:;;`, "1\x1fa\x1f2;;", kept + "; 1 a 2"},
		{`column_separator:,|enclose:'|escape:\`, `1,'a,\'b',2`, kept + "; 1 a,'b 2"},
		{"trim_double_quotes:true", "1\t\"a\"\t2", kept + "; 1 a 2"},
		{"empty_field_as_null:true", "1\t\t", kept + "; 1 NULL NULL"},
		{"skip_lines:2", "title\n\t\n1\ta\t2", kept + "; 1 a 2"},
		{"columns:v,g,k=g/1000", "a\t3000", kept + "; 3 a 7"},
		{"where:n > 1", "1\ta\t1\n2\tb\t2", kept + "; 2 b 2"},
		{"partitions:t", "1\ta\t2", kept + "; 1 a 2"},
		{"strict_mode:false", "1\tabcdefg\tx", kept + "; 1 abcde NULL"},
		{"max_filter_ratio:0.5", "1\ta\t2\nx\tb\t2", kept + "; 1 a 2"},
		{"merge_type:DELETE", "0\t\\N\t\\N", ""},
		{"merge_type:MERGE|columns:k,v,op|delete:op='D'", "0\tx\tD\n1\ta\tU", "1 a 7"},
		{"hidden_columns:__DORIS_DELETE_SIGN__", "0\tx\t1\t1\n1\ta\t2\t0", "1 a 2"},
		{"partial_columns:true|columns:k,n", "0\t9", "0 old 9"},
		{"unique_key_update_mode:UPDATE_FIXED_COLUMNS|columns:k,v", "0\tnew", "0 new 1"},
		{"format:json|unique_key_update_mode:UPDATE_FLEXIBLE_COLUMNS", `{"k":0,"n":5}` + "\n" + `{"k":1,"v":"a"}`, "0 old 5; 1 a 7"},
		{"format:json|read_json_by_line:true|fuzzy_parse:true", `{"v":"a","k":1}`, kept + "; 1 a 7"},
		{"format:json|strip_outer_array:true|num_as_string:true", `[{"k":1,"v":1.50},{"k":2}]`, kept + "; 1 1.50 7; 2 NULL 7"},
		{`format:json|json_root:$.r|jsonpaths:["$.a[1]","$.b"]|columns:k,v`, `{"r":{"a":[0,4],"b":"x"}}`, kept + "; 4 x 7"},
		{"format:csv_with_names|column_separator:,", "\uFEFF N , K,v\r\n2,1,a\r\n", kept + "; 1 a 2"},
		{"format:csv_with_names", "v\tk\na\t1", kept + "; 1 a 7"},
		{"format:csv_with_names", "", kept},
		{"format:csv_with_names|columns:k,v", "v\tsomething\n1\ta", kept + "; 1 a 7"},
		{"format:csv_with_names|columns:n=k*2", "v\tk\na\t3", kept + "; 3 a 6"},
		{"format:csv_with_names|partial_columns:true", "n\tk\n9\t0", "0 old 9"},
		{"format:csv_with_names", "__DORIS_DELETE_SIGN__\tk\n1\t0", ""},
		{"format:csv_with_names_and_types", "v\tk\ntext\tint\na\t1", kept + "; 1 a 7"},
		{"negative:false|group_commit:off_mode|timeout:600|where:", "1\ta\t2", kept + "; 1 a 2"},
	} {
		s.query("TRUNCATE t; INSERT INTO t VALUES (0, 'old', 1)")
		a := s.load(c.body, split(c.headers)...)
		if rows := s.query("SELECT * FROM t ORDER BY k"); a.Status != "Success" || a.Notices != nil || rows != c.rows {
			t.Errorf("%s: got %q, want %q: %s", c.headers, rows, c.rows, a.text)
		}
	}
}

func split(headers string) []string {
	return strings.FieldsFunc(headers, func(r rune) bool { return r == '|' })
}

func TestRefusals(t *testing.T) {
	s := serve(t, plainTable)
	for headers, cause := range map[string]string{
		"format:orc": "orc", "sql:insert into t": "header sql", "negative:true": "header negative", "temporary_partitions:p": "not partitioned",
		"timeout:0": "timeout", "timeout:soon": "timeout", "timezone:Mars/Olympus": "Mars/Olympus", "two_phase_commit:yes": "two_phase_commit",
		"group_commit:true": "group_commit", "group_commit:sync_mode|label:a": "label and group_commit", "label:a b": "not a label",
		"label:a|label:b": "given twice", "compress_type:lzo": "lzo", "compress_type:gz|Content-Encoding:zstd": "different codecs",
		"where:nope > 1": "nope", "columns:k,(": "syntax", "partitions:p9": "p9", "max_filter_ratio:2": "max_filter_ratio",
		"columns:k,x,v='\xe9'": "not UTF-8",
	} {
		if a := s.fails(s.load("1\ta", split(headers)...), cause); a.TxnID != -1 || a.Label == "" || a.LoadBytes != 0 {
			t.Errorf("%s: %s", headers, a.text)
		}
	}
	s.fails(s.load("k\tw\n1\ta", "format:csv_with_names"), `names "w", which is no column`)
	s.fails(s.load("k\t K\n1\t1", "format:csv_with_names"), `column "k" more than once`)
	s.fails(s.begin("label: none").answer(), "needs a body")
	s.expect("SELECT count(*) FROM t", "0")
}

func TestReply(t *testing.T) {
	s := serve(t, plainTable)
	fields := func(a answer) (names []string) {
		for _, match := range regexp.MustCompile(`(?m)^    "(\w+)":`).FindAllStringSubmatch(a.text, -1) {
			names = append(names, match[1])
		}
		return names
	}
	const counts = "Status Message NumberTotalRows NumberLoadedRows NumberFilteredRows NumberUnselectedRows LoadBytes LoadTimeMs "
	const times = " StreamLoadPutTimeMs ReadDataTimeMs WriteDataTimeMs ReceiveDataTimeMs "

	body := "1\ta\n2\tb\n<b>\tc\n0\td\n"
	a := s.succeeds(s.load(body, "label:first", "comment:a <note>", "where:k > 0", "max_filter_ratio:0.4"))
	got := fmt.Sprintln(a.Label, a.Comment, a.TwoPhaseCommit, a.Message, a.NumberTotalRows, a.NumberLoadedRows, a.NumberFilteredRows, a.NumberUnselectedRows, a.LoadBytes)
	want := "TxnId Label Comment TwoPhaseCommit " + counts + "BeginTxnTimeMs" + times + "CommitAndPublishTimeMs ErrorURL FirstErrorMsg"
	if got != fmt.Sprintln("first a <note> false OK 4 2 1 1", len(body)) || !slices.Equal(fields(a), strings.Fields(want)) {
		t.Error(a.text)
	}
	s.expect("SELECT id, kind, state FROM sys.loads WHERE label = 'first'", fmt.Sprint(a.TxnID, " stream finished"))

	a = s.fails(s.load(body), "too many filtered rows")
	log := answerOf(s.client.Get(a.ErrorURL))
	for _, text := range []string{a.Message, a.FirstErrorMsg, log.text} {
		if !regexp.MustCompile(`line 3, column k: "<b>"`).MatchString(text) {
			t.Errorf("%q does not name the line, the column and the value", text)
		}
	}
	if !strings.Contains(log.text, "src line [<b>\tc]") || log.header.Get("Content-Type") != "text/plain; charset=utf-8" || log.header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("the error log is %v %s", log.header, log.text)
	}
	s.says(answerOf(s.client.Get(a.ErrorURL+"A")), 404, "no such error log")
	many := s.succeeds(s.load(strings.Repeat("x\ty\n", 250), "max_filter_ratio:1"))
	s.says(answerOf(s.client.Get(many.ErrorURL)), 200, "150 more rows")

	for _, mode := range []string{"sync_mode", "ASYNC_MODE"} {
		a = s.succeeds(s.load("3\tg", "group_commit:"+mode))
		if !strings.HasPrefix(a.Label, "group_commit_") || !slices.Equal(fields(a), strings.Fields("TxnId Label Comment GroupCommit "+counts+times)) {
			t.Error(a.text)
		}
	}
	s.succeeds(s.call("PUT", loadPath, chunked("3\tg"), "group_commit:sync_mode", "label:chunked"))
	if a = s.succeeds(s.load("3\tg", "group_commit:sync_mode", "label:bypass", "partitions:t")); a.GroupCommit {
		t.Error(a.text)
	}

	a = s.succeeds(s.load("4\th", "load_to_single_tablet:true", "exec_mem_limit:1", "lable:x", "Merge-Type:DELETE", "X-Request-Id:1", "traceparent:0"))
	if got := strings.Join(a.Notices, "\n"); !regexp.MustCompile(`^.* exec_mem_limit .*\n.* lable is unknown.*\n.* load_to_single_tablet .*\n.* spelt merge_type$`).MatchString(got) {
		t.Errorf("the notices are %s", got)
	}
	s.expect("SELECT k, count(*) FROM t GROUP BY k ORDER BY k", "1 1; 2 1; 3 4; 4 1")
}

func TestSequenceAndTimeZone(t *testing.T) {
	s := serve(t, `CREATE TABLE t (k INT, at TIMESTAMPTZ) UNIQUE KEY(k) PROPERTIES ("function_column.sequence_type" = "int")`)
	for i, c := range []struct{ header, hour string }{
		{"timezone:+08:00", "04:00"}, {"timezone:-03:30", "15:30"}, {"timezone:-00:30", "12:30"}, {"timezone:GMT+8", "04:00"},
		{"timezone:CST", "04:00"}, {"time_zone:Asia/Seoul", "03:00"}, {"timezone:", "12:00"},
	} {
		body := fmt.Sprintf("1\t2031-01-01 12:00:00\t%d\n1\t1999-01-01\t-1", i)
		s.succeeds(s.load(body, c.header, "columns:k,at,version", "function_column.sequence_col:version"))
		s.expect("SELECT at FROM t", "2031-01-01 "+c.hour+":00+00")
	}
}

func TestNames(t *testing.T) {
	s := serve(t, `CREATE DATABASE shop`)
	s.query(`CREATE SCHEMA shop.archive; CREATE SCHEMA logs; CREATE SCHEMA shop;
		CREATE TABLE shop.public.t (k INT); CREATE TABLE shop.archive.t (k INT); CREATE TABLE logs.t (k INT); CREATE TABLE troupe.shop.t (k INT);
		CREATE TABLE "Mixed" (k INT); CREATE TABLE mixed (k INT); CREATE TABLE "a.b/c" (k INT); CREATE VIEW w AS SELECT 1 AS k`)
	for path, table := range map[string]string{
		"shop/t": "shop.public.t", "SHOP/Archive.T": "shop.archive.t", "logs/t": "logs.t", "troupe/shop.t": "troupe.shop.t",
		"troupe/Mixed": `"Mixed"`, "troupe/MIXED": "mixed", "troupe/a.b%2Fc": `"a.b/c"`,
	} {
		s.succeeds(s.call("PUT", "/api/"+path+"/_stream_load", strings.NewReader("1")))
		s.expect("SELECT k FROM "+table, "1")
	}
	for path, cause := range map[string]string{"nowhere/t": `database "nowhere"`, "troupe/t": `table "t"`, "shop/no.t": `table "no.t"`, "troupe/w": `table "w"`} {
		s.fails(s.call("PUT", "/api/"+path+"/_stream_load", strings.NewReader("1")), cause)
	}
}

func TestParquet(t *testing.T) {
	s := serve(t, plainTable)
	type row struct {
		V string `parquet:"v"`
		K int64  `parquet:"K"`
	}
	var file strings.Builder
	must(0, parquet.Write(&file, []row{{"a", 1}, {"b", 2}, {"too large", 1 << 40}}))
	s.fails(s.load(file.String()[:file.Len()-1], "format:parquet"), "")
	s.fails(s.load(file.String(), "format:parquet"), "out of range")
	s.fails(s.load("", "format:parquet"), "not a Parquet file")
	s.succeeds(s.load(file.String(), "format:parquet", "max_filter_ratio:0.5"))
	s.succeeds(s.call("PUT", loadPath, chunked(gzipped(file.String())), "format:parquet", "Content-Encoding:gzip", "columns:v,k,k=k%10", "where:k > 2"))
	s.expect("SELECT * FROM t ORDER BY k", "1 a; 2 b; 6 too large")
}

func packed(text string, writer func(io.Writer) io.WriteCloser) string {
	var out bytes.Buffer
	w := writer(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func gzipped(text string) string {
	return packed(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func TestCompression(t *testing.T) {
	s := serve(t, plainTable)
	text := "k\tv\n" + lines(5000)
	for headers, body := range map[string]string{
		"compress_type:gz":                            gzipped(text),
		"compress_type:GZ|Content-Encoding:gzip":      gzipped(text),
		"Content-Encoding:deflate":                    packed(text, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }),
		"Content-Encoding:zstd":                       packed(text, func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }),
		"Content-Encoding:snappy":                     string(snappy.Encode(nil, []byte(text))),
		"compress_type:lz4|Content-Encoding:identity": packed(text, func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) }),
	} {
		options := split(headers + "|format:csv_with_names")
		for _, cut := range []int{3, len(body) / 2, len(body) - 1} {
			s.fails(s.load(body[:cut], options...), "")
		}
		s.succeeds(s.load("", options...))
		s.expect("SELECT count(*) FROM t", "0")
		if a := s.succeeds(s.load(body, options...)); a.LoadBytes != len(body) {
			t.Errorf("%s: %s", headers, a.text)
		}
		s.expect("SELECT count(*), sum(k) FROM t", "5000 12497500")
		s.query("TRUNCATE t")
	}
}

func TestMissingValuesAreExplained(t *testing.T) {
	s := serve(t, "CREATE TABLE t (k INT PRIMARY KEY, v INT NOT NULL, s TEXT)")
	s.succeeds(s.load("1\t1\ta"))
	s.fails(s.load("1\tb\n99\tb", "columns:k,s", "partial_columns:true"), "Key (k)=(99) is new")
	s.fails(s.load(strings.Repeat("1\tb\n", 50_000)+"99\tb", "columns:k,s", "partial_columns:true"), "Key (k)=(99) is new")
	s.fails(s.load("2\tx\tb", "strict_mode:false"), "a bad value becomes NULL")
	s.expect("SELECT * FROM t", "1 1 a")
}

func TestHeaderLineMayNameWhatOptionsRead(t *testing.T) {
	s := serve(t, `CREATE TABLE pairs (k INT PRIMARY KEY, kg INT, "K" INT)`)
	const path = "/api/troupe/pairs/_stream_load"
	headers := []string{"format:csv_with_names", "column_separator:,", "columns:kg=g/1000", "merge_type:MERGE", "delete:op='D'"}
	s.succeeds(s.call("PUT", path, chunked("Op,K,k,g\nU,7,1,2000\nU,8,2,3000\nD,8,2,\n"), headers...))
	s.expect("SELECT * FROM pairs", "1 2 7")
}

func TestALoadThatNamesPartitionsFiltersTheOtherRows(t *testing.T) {
	s := serve(t, `CREATE TABLE t (k INT NOT NULL) DUPLICATE KEY(k) PARTITION BY RANGE(k) (PARTITION a VALUES LESS THAN (10), PARTITION b VALUES LESS THAN (20));
		ALTER TABLE t ADD TEMPORARY PARTITION q VALUES [(10), (20))`)
	s.fails(s.load("1\n11", "partitions:a"), "too many filtered rows")
	s.fails(s.load("1", "partitions:a", "temporary_partitions:q"), "both")
	for _, header := range []string{"partitions:a", "temporary_partitions:q"} {
		if a := s.succeeds(s.load("1\n11", header, "max_filter_ratio:0.5")); a.NumberFilteredRows != 1 {
			t.Error(a.text)
		}
	}
	s.expect("SELECT (SELECT sum(k) FROM t), (SELECT sum(k) FROM t TEMPORARY PARTITION (q))", "1 11")
}

func TestATolerantLoadFiltersTheRowsThatCanHaveNoPartition(t *testing.T) {
	s := serve(t, `CREATE TABLE t (d DATE) AUTO PARTITION BY RANGE (date_trunc(d, 'year')) ()`)
	if a := s.succeeds(s.load("2001-01-01\ninfinity\n2002-01-01\n\\N", "max_filter_ratio:0.5")); a.NumberFilteredRows != 2 {
		t.Error(a.text)
	}
	s.expect("SELECT partition_name, row_count FROM sys.partitions", "p20010101000000 1; p20020101000000 1")
}
