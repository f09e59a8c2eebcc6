package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func (f folder) run(sql string) []string {
	f.Helper()
	return harness.Query(f, f.conn, strings.ReplaceAll(sql, "@", f.path))
}

func TestReadManyFiles(t *testing.T) {
	f := newFolder(t)
	f.write("d/1.csv", "a,b\n1,x\n")
	f.write("d/2.csv", "Title\n\nB;A\ny;2.5\n")
	f.write("d/3.csv", "")
	f.write("d/.hidden.csv", "z\n1\n")
	f.write("d/e.csv/4.csv", "a,c\n3,true\n")
	f.write("d/.staging/4.csv", "a,c\n4,false\n")
	f.write("j/1.json", `{"a": 1}`)
	f.write("j/2.json", `{"a": 2, "b": 3}`)
	f.run(`COPY (SELECT 4 AS a, 'z' AS b) TO '@/5.csv.gz' (FORMAT csv, HEADER);
		COPY (SELECT 1 AS "A", ARRAY[1.5::float8] AS b) TO '@/1.parquet' (FORMAT parquet);
		COPY (SELECT 'x' AS c, 2 AS a) TO '@/2.parquet' (FORMAT parquet);
		COPY (SELECT repeat('x', n / 3000 + 1) AS c, n / 2.0::float8 AS a FROM generate_series(0, 3000) n) TO '@/halves.pq' (FORMAT parquet);
		COPY (SELECT 'x' AS c, 'y' AS a) TO '@/text.pq' (FORMAT parquet)`)
	harness.Check(t, syscall.Mkfifo(filepath.Join(f.path, "pipe"), 0o600))
	for _, c := range [][2]string{
		{"read_csv('@/d/*.csv', filename => true)", "a numeric, b text, filename text: 1 x @/d/1.csv | 2.5 y @/d/2.csv"},
		{"read_csv(['@/5.csv.gz', '@/d/' || 1 || '.csv'])", "a int8, b text: 4 z | 1 x"},
		{"read_csv('@/d/**/*.csv', union_by_name => true)", "a numeric, b text, c bool: 1 x NULL | 2.5 y NULL | 3 NULL t"},
		{"read_csv('@/d/**/*.csv')", `ERROR 22P04 file "@/d/e.csv/4.csv" has a column "c" … union_by_name`},
		{"read_csv('@/d/*/4.csv')", "a int8, c bool: 3 t"},
		{"read_csv('@/d/../d/.s*/4.csv')", "a int8, c bool: 4 f"},
		{"read_csv('@/d/1.csv', filename => 'a')", "ERROR 42701"},
		{"read_csv('@/d/1.csv', compression => 'gzip')", `ERROR 22P04 … gzip … file "@/d/1.csv"`},
		{"read_json('@/j/*')", `ERROR 22P04 file "@/j/2.json" has a column "b"`},
		{"read_json('@/j/*', union_by_name => true)", "a int8, b int8: 1 NULL | 2 3"},
		{"read_parquet('@/1.parquet')", "a int4, b _float8: 1 {1.5}"},
		{"read_parquet('@/*.parquet')", `ERROR 22P04 file "@/2.parquet" has a column "c"`},
		{"read_parquet('@/*.parquet', union_by_name => true, filename => 'f')", "a int4, b _float8, c text, f text: 1 {1.5} NULL @/1.parquet | 2 NULL x @/2.parquet"},
		{"read_parquet('@/*.parquet') AS t(a text)", "a text: 1 | 2"},
		{"read_parquet(ARRAY['@/2.parquet', '@/text.pq'])", `ERROR 42804 column "a" has type text in file "@/text.pq"`},
		{"read_parquet(['@/2.parquet', '@/text.pq']) AS t(a text, c text)", "a text, c text: 2 x | y x"},
		{"read_parquet('@/halves.pq') AS t(a int)", `ERROR 22P02 … file "@/halves.pq", line 2, column a: "0.5"`},
		{"read_parquet('@/halves.pq') AS t(c varchar(1))", `ERROR 22001 … file "@/halves.pq", line 3001, column c: "xx"`},
		{"read_parquet('@/d/1.csv')", `ERROR 22P04 not a Parquet file … file "@/d/1.csv"`},
		{"read_csv('@/d/1.csv') AS t(k) JOIN read_json('@/j/1.json') ON k = a", "k int8, b text, a int8: 1 x 1"},
		{"read_csv('@/absent.csv')", `ERROR 58P01 … "@/absent.csv"`},
		{"read_csv('@/*.tsv')", `ERROR 58P01 no file matches "@/*.tsv"`},
		{"read_csv('@/d')", "ERROR 42809 … '@/d/*'"},
		{"read_csv('@/pipe')", "ERROR 42809 … not a regular file"},
		{"read_csv('s3://bucket/a.csv')", "ERROR 0A000 reading a URL (s3://)"},
		{"(SELECT read_csv('@/d/1.csv')) t", "ERROR 0A000 read_csv must stand by itself in FROM"},
	} {
		f.expect("SELECT * FROM "+c[0], c[1])
	}
	for n := range 130 {
		f.write(fmt.Sprintf("many/%03d.csv", n), fmt.Sprint("n\n", n))
	}
	f.expect("SELECT sum(n) FROM read_csv('@/many/*')", "sum numeric: 8385")
	path := []byte(f.path + "/d/1.csv")
	f.expect("SELECT * FROM read_csv($1) AS t(a int, b text)", "a int4, b text: 1 x", path)
	f.expect("SELECT * FROM read_csv($1)", "ERROR 42P18 … Define the columns", path)
	if plan := f.outcome("EXPLAIN SELECT b FROM read_csv('@/d/1.csv')"); !strings.Contains(plan, "Scan on read_csv('@/d/1.csv')") {
		t.Error(plan)
	}
}

func TestViewOfAFile(t *testing.T) {
	f := newFolder(t)
	f.write("a.csv", "a,b\n1,x\n")
	f.run(`CREATE VIEW v AS SELECT * FROM read_csv('@/a.csv', types = {'b': 'text'}); CREATE VIEW w AS SELECT a FROM v;
		CREATE VIEW fixed AS SELECT * FROM read_csv('@/a.csv') AS t(a numeric); ALTER VIEW v RENAME COLUMN b TO c`)
	f.run("CREATE VIEW again AS " + f.run("SELECT pg_get_viewdef('v')")[0])
	f.write("a.csv", "a,b\n2,y\n")
	f.expect("SELECT * FROM v, w, again", "a int8, c text, a int8, a int8, c text: 2 y 2 2 y")
	for _, changed := range []string{"a,b\n2.5,y\n", "b,a\ny,2.5\n", "a,b,c\n2.5,y,z\n"} {
		f.write("a.csv", changed)
		f.expect("TABLE w", `ERROR 42804 the files of view "v" have other columns`)
		f.expect("TABLE fixed", "a numeric: 2.5")
	}
}

// The files take many blocks, whose edges fall within quoted fields that look like rows.
func TestLargeFilesKeepTheirOrder(t *testing.T) {
	const rows = 40_000
	f := newFolder(t)
	var csv, json strings.Builder
	csv.WriteString("n,note\n")
	for n := range rows {
		note := strings.Repeat("7,x\n", 30+n%7)
		fmt.Fprintf(&csv, "%d,\"%s\"\n", n, note)
		fmt.Fprintf(&json, "{\"n\": %d,\n\"note\": %q}\n", n, note[:20])
	}
	f.write("a.csv", csv.String())
	f.write("a.json", json.String())
	f.run("COPY (SELECT n FROM generate_series(0, 39999) n) TO '@/a.parquet' (FORMAT parquet)")
	for _, from := range []string{"read_csv('@/a.csv', sample_size => 9)", "read_json('@/a.json', sample_size => 9)", "read_parquet('@/a.parquet')"} {
		got := f.run("SELECT n FROM " + from)
		for n := range rows {
			if len(got) != rows || got[n] != fmt.Sprint(n) {
				t.Fatalf("%s: row %d of %d is out of place", from, n, len(got))
			}
		}
		f.expect("SELECT count(*), sum(n)::int8 FROM "+from, "count int8, sum int8: 40000 799980000")
		f.expect("SELECT n::int FROM "+from+" OFFSET 20000 LIMIT 1", "n int4: 20000")
		f.expect("SELECT count(*) FROM (SELECT n, row_number() OVER () AS r FROM "+from+") t WHERE r = n + 1", "count int8: 40000")
		f.expect("SELECT (array_agg(n::int))[30001] FROM "+from, "array_agg int4: 30000")
		f.run("CREATE TABLE last (k int, n int) UNIQUE KEY (k); INSERT INTO last SELECT n % 2, n FROM " + from)
		f.expect("SELECT n FROM last ORDER BY k", "n int4: 39998 | 39999")
		f.run("DROP TABLE last")
		f.expect("SELECT 1 / (n - 9000) FROM "+from, "ERROR 22012")
	}

	// The sample has a large file's end, but not all of its middle.
	f.write("end.csv", "n,note\n"+strings.Repeat("1,"+strings.Repeat("x", 500)+"\n", 9000)+"1.5,x\n")
	f.run("CREATE TABLE t AS SELECT * FROM read_csv('@/end.csv')")
	f.expect("SELECT sum(n) FROM t", "sum numeric: 9001.5")
	f.write("late.csv", csv.String()+"x,y\n")
	f.expect("SELECT n FROM read_csv('@/late.csv', sample_size => 9)", fmt.Sprintf(`ERROR 22P02 … line %d, column n: "x"`, strings.Count(csv.String(), "\n")+1))
	f.expect("SELECT count(note) FROM read_csv('@/late.csv', sample_size => 9)", "count int8: 40001")

	f.run("BEGIN; DECLARE c CURSOR FOR SELECT * FROM read_csv('@/a.csv', sample_size => 9); FETCH 1 FROM c; ROLLBACK")
	f.run("BEGIN; DECLARE c CURSOR FOR SELECT * FROM read_csv(['@/a.csv', '@/a.csv', '@/a.csv', '@/a.csv', '@/late.csv'], sample_size => 9); FETCH 1 FROM c")
	f.write("late.csv", "n,note\n")
	f.expect("MOVE ALL IN c", `ERROR 58030 file "@/late.csv" was replaced or cut short`)
	if runtime.GOOS == "linux" {
		harness.Eventually(t, f.checkClosed)
	}
}

func (f folder) checkClosed() error {
	links, err := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, f.path+"/") {
			return fmt.Errorf("%s is open", target)
		}
	}
	return err
}
