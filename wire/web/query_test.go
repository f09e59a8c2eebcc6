package web_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/troupe-db/troupe/wire/web"
)

// queryOf takes further members as they are written.
func queryOf(sql string, members ...string) string {
	return fmt.Sprintf(`{"sql":%s}`, strings.Join(append([]string{string(must(json.Marshal(sql)))}, members...), ","))
}

func (s *server) post(body string, headers ...string) answer {
	return s.call("POST", "/api/query", strings.NewReader(body), headers...)
}

func (s *server) ask(sql string, headers ...string) answer { return s.post(queryOf(sql), headers...) }

var elapsed = regexp.MustCompile(`,"elapsed_ms":[0-9.]+\}\n$`)

// gives compares a whole reply, up to its time.
func (s *server) gives(a answer, want string) {
	s.t.Helper()
	if got := elapsed.ReplaceAllString(a.text, ""); a.code != http.StatusOK || got != want || !json.Valid([]byte(a.text)) {
		s.t.Errorf("got %d\n%s\nwant\n%s", a.code, a.text, want)
	}
}

func (s *server) hasRow(a answer, want string) {
	s.t.Helper()
	if lines := strings.Split(a.text, "\n"); a.code != http.StatusOK || len(lines) != 4 || lines[1] != want || !json.Valid([]byte(a.text)) {
		s.t.Errorf("got %d %s\nwant the row %s", a.code, a.text, want)
	}
}

const keyedTable = "CREATE TABLE t (k BIGINT PRIMARY KEY, v VARCHAR(9))"

func TestQueryReplies(t *testing.T) {
	s := serve(t, keyedTable)
	const noRows = `{"columns":[],"rows":[` + "\n],"
	s.gives(s.ask("INSERT INTO t VALUES (1, 'a'), (2, NULL)", "Content-Type:application/x-www-form-urlencoded"), noRows+`"command":"INSERT 0 2","notices":[]`)
	s.gives(s.ask("SELECT * FROM t ORDER BY k"), `{"columns":[{"name":"k","type":"bigint"},{"name":"v","type":"character varying(9)"}],"rows":[
[1,"a"],
[2,null]
],"command":"SELECT 2","notices":[]`)
	s.gives(s.ask("DROP TABLE IF EXISTS u; SELECT 7; UPDATE t SET v = 'b' WHERE k = 2 RETURNING k AS \"\n\";"), `{"columns":[{"name":"\n","type":"bigint"}],"rows":[
[2]
],"command":"UPDATE 1","commands":["DROP TABLE","SELECT 1","UPDATE 1"],"notices":[{"severity":"NOTICE","code":"00000","message":"table \"u\" does not exist, skipping"}]`)
	s.gives(s.ask("SET client_min_messages = error; DROP TABLE IF EXISTS u"), noRows+`"command":"DROP TABLE","commands":["SET","DROP TABLE"],"notices":[]`)
	s.gives(s.post("\uFEFF"+queryOf("-- nothing", `"database":null`, `"parameters":null`)), noRows+`"command":"","notices":[]`)
	s.hasRow(s.ask("SELECT FROM t WHERE k = 1"), "[]")
	s.hasRow(s.call("POST", "/api/query", chunked(queryOf("SELECT 1"))), "[1]")

	s.query("CREATE DATABASE other")
	const who = "SELECT current_database(), application_name FROM pg_stat_activity WHERE pid = pg_backend_pid()"
	s.hasRow(s.post(queryOf(who, `"database":"other"`, `"application_name":"report"`)), `["other","report"]`)
}

func TestQueryValues(t *testing.T) {
	s := serve(t, plainTable)
	for _, c := range []struct{ sql, asJSON, asText string }{
		{"true, NULL::int, -9223372036854775807", `true,null,-9223372036854775807`, `"t",null,"-9223372036854775807"`},
		{"12345678901234567890123456789.50, 1e300::float8, 0.1::real", `12345678901234567890123456789.50,1e+300,0.1`, `"12345678901234567890123456789.50","1e+300","0.1"`},
		{"'NaN'::float8, '-inf'::real, 'infinity'::date", `"NaN","-Infinity","infinity"`, `"NaN","-Infinity","infinity"`},
		{`E'"é\n<', '\x00ff'::bytea`, `"\"é\n<","\\x00ff"`, `"\"é\n<","\\x00ff"`},
		{`ARRAY[[1,NULL],[3,4]], ARRAY['NaN'::float8], ROW(1,'a')`, `[[1,null],[3,4]],["NaN"],{"f1":1,"f2":"a"}`, `"{{1,NULL},{3,4}}","{NaN}","(1,a)"`},
		{`E'{"a":\n1}'::json, '{"a":[1.50]}'::jsonb, 'null'::jsonb`, `{"a": 1},{"a": [1.50]},null`, `"{\"a\":\n1}","{\"a\": [1.50]}","null"`},
		{"timestamptz '2031-01-02 03:04:05Z', interval '1 day'", `"2031-01-02T12:04:05+09:00","1 day"`, `"2031-01-02 12:04:05+09","1 day"`},
	} {
		sql := "SET TimeZone = 'Asia/Seoul'; SELECT " + c.sql
		s.hasRow(s.ask(sql), "["+c.asJSON+"]")
		s.hasRow(s.post(queryOf(sql, `"values":"text"`)), "["+c.asText+"]")
	}
}

func TestQueryParameters(t *testing.T) {
	s := serve(t, keyedTable)
	with := func(sql, parameters string) answer { return s.post(queryOf(sql, `"parameters":`+parameters)) }
	s.hasRow(with("INSERT INTO t VALUES ($1, $2) RETURNING *", `[9007199254740993, "'); --"]`), `[9007199254740993,"'); --"]`)
	s.hasRow(with("SELECT v FROM t WHERE k = ANY($1)", `[[1, "9007199254740993"]]`), `["'); --"]`)
	s.hasRow(with("SELECT $1::numeric, $2::bool, $3::int, $4::jsonb, $5::jsonb, $6::date, $7, $8::bytea", `[0.10, true, null, {"a":[1]}, "[]", "2031-01-02", 5, "\\x01"]`),
		`[0.10,true,null,{"a": [1]},"[]","2031-01-02","5","\\x01"]`)
	s.says(with("SELECT $1::int, $2::int", `[1, "x"]`), 400, `"context":"parameter $2"`)
	s.says(with("SELECT $1::text", `["\u0000"]`), 400, `"22P05"`)
	s.says(with("SELECT $1::json", "["+strings.Repeat("[", 5000)+strings.Repeat("]", 5000)+"]"), 400, `"54001"`)
	s.says(with("SELECT $1::int", `[1, 2]`), 400, "has 2 parameters, but its statement takes 1")
	s.says(with(";", `[1]`), 400, "takes 0")
	s.says(with("SELECT $1::int", `[]`), 400, `"42P02"`)
	s.says(with("SELECT $1::int; SELECT 2", `[1]`), 400, "multiple commands")
}

func TestQueryErrors(t *testing.T) {
	s := serve(t, keyedTable+"; INSERT INTO t VALUES (1, 'a'); CREATE USER ann")
	const insert = "INSERT INTO t VALUES (2, 'é'); "
	for _, c := range []struct {
		body string
		code int
		text string
	}{
		{queryOf(insert + "SELEC 1"), 400, `{"error":{"code":"42601","message":"syntax error at or near \"SELEC\"","position":32}}`},
		{queryOf(insert + "SELECT 1 / (k - 2) FROM t"), 400, `"22012"`},
		{queryOf(insert + "INSERT INTO t VALUES (1, 'b')"), 409, `"constraint":"t_pkey"`},
		{queryOf("BEGIN; " + insert), 400, "left a transaction open"},
		{queryOf(insert + "COMMIT; COPY t FROM STDIN"), 400, "COPY FROM STDIN over HTTP is not supported"},
		{queryOf("COPY t TO STDOUT"), 400, "COPY TO STDOUT over HTTP is not supported"},
		{queryOf("SET statement_timeout = 1; SELECT pg_sleep(60)"), 504, `"57014"`},
		{queryOf(insert, `"database":"nowhere"`), 404, `"3D000"`},
		{queryOf(insert, `"SQL":"SELECT 1"`), 400, `member \"SQL\" is unknown`},
		{queryOf(insert, `"sql":"SELECT 1"`), 400, `member \"sql\" is given twice`},
		{queryOf(insert, `"format":"xml"`), 400, `\"format\" must be \"json\" or \"csv\", not \"xml\"`},
		{queryOf(insert, `"format":"csv"`, `"values":"json"`), 400, `cannot be \"json\"`},
		{queryOf(insert, `"database":1`), 400, `\"database\" must be a string`},
		{queryOf(insert, `"parameters":{}`), 400, "must be an array"},
		{queryOf(insert, `"parameters":[1,}`), 400, "not valid JSON"},
		{queryOf(insert, `"parameters":[`+strings.Repeat("0,", 65535)+"0]"), 400, "at most 65535 parameters"},
		{queryOf(insert) + "{}", 400, "more follows"},
		{strings.TrimSuffix(queryOf(insert), "}"), 400, "not valid JSON"},
		{queryOf(insert + "\x00"), 400, `"22021"`},
		{"{\"sql\":\"SELECT '\xff'\"}", 400, "invalid UTF-8"},
		{insert, 400, "no JSON object"},
		{"", 400, "no JSON object"},
		{"{}", 400, `has no \"sql\"`},
	} {
		s.says(s.post(c.body), c.code, c.text)
	}
	s.says(s.call("POST", "/api/query?database=troupe", strings.NewReader(queryOf(insert))), 400, `\"database\" is unknown`)
	s.says(s.beginTo("POST /api/query", "Content-Length: 67108865").answer(), 413, "limit of 64 MiB")
	s.says(s.ask(insert, "as:ann:"), 403, "permission denied for table t")
	s.says(s.ask(insert, "as:"), 401, `{"error":{"code":"28000"`)
	s.query("ALTER ROLE ann PASSWORD 'secret'")
	s.says(s.ask(insert, "as:ann:wrong"), 401, `{"error":{"code":"28P01"`)
	s.expect("SELECT k, (SELECT count(*) FROM pg_stat_activity) FROM t", "1 1")
}

const failsLate = "SELECT 1 / (100000 - g) AS n FROM generate_series(1, 100000) g"

func TestErrorAfterRows(t *testing.T) {
	s := serve(t, keyedTable)
	endsIn := func(a answer, code string) {
		t.Helper()
		var whole struct {
			Rows     [][]int
			Command  *string
			Commands []string
			Error    struct{ Code string }
		}
		err := json.Unmarshal([]byte(a.text), &whole)
		if a.code != 200 || err != nil || len(whole.Rows) == 0 || whole.Command != nil || whole.Commands != nil || whole.Error.Code != code {
			t.Errorf("got %d, %v and ...%s", a.code, err, a.text[max(len(a.text)-200, 0):])
		}
	}
	endsIn(s.ask("INSERT INTO t VALUES (1, 'a'); "+failsLate), "22012")
	s.expect("SELECT count(*) FROM t", "0")

	response := must(s.do("POST", "/api/query", strings.NewReader(queryOf(failsLate, `"format":"csv"`))))
	defer response.Body.Close()
	if _, err := io.ReadAll(response.Body); err != io.ErrUnexpectedEOF {
		t.Errorf("a CSV file that lacks rows ended with %v", err)
	}

	inOldHTTP := func(sql string) ([]byte, error) {
		socket, body := must(net.Dial("tcp", s.addr)), queryOf(sql, `"format":"csv"`)
		defer socket.Close()
		fmt.Fprintf(socket, "POST /api/query HTTP/1.0\r\nAuthorization: Basic dHJvdXBlOg==\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
		return io.ReadAll(socket)
	}
	if _, err := inOldHTTP(failsLate); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("in HTTP/1.0, a CSV file that lacks rows ended with %v", err)
	}
	if file, err := inOldHTTP("SELECT generate_series(1, 200000)"); err != nil || !strings.HasSuffix(string(file), "\n200000\r\n") {
		t.Errorf("in HTTP/1.0, a whole CSV file ended after %d bytes with %v", len(file), err)
	}

	// The commit follows the last row.
	s.log.fails.Store(true)
	endsIn(s.ask("INSERT INTO t VALUES (1, 'a'); SELECT generate_series(1, 20000)"), "40003")
}

func TestErrorTellsWhatWasCommitted(t *testing.T) {
	s := serve(t, keyedTable)
	const committed = `"committed":["INSERT 0 1","COMMIT"]}`
	s.says(s.ask("INSERT INTO t VALUES (1, 'a'); COMMIT; INSERT INTO t VALUES (2, 'b'); SELECT 1 / 0"), 400, committed)
	s.says(s.ask("INSERT INTO t VALUES (3, 'c'); COMMIT; "+failsLate), 200, committed)
	s.says(s.ask("INSERT INTO t VALUES (4, 'd'); COMMIT AND NO CHAIN; BEGIN; DELETE FROM t"), 400, committed)
	if a := s.ask("INSERT INTO t VALUES (5, 'e'); SELECT 1 / 0"); strings.Contains(a.text, "committed") {
		t.Error(a.text)
	}
	s.expect("SELECT string_agg(v, '' ORDER BY v) FROM t", "acd")
}

func TestQueryAsCSV(t *testing.T) {
	s := serve(t, plainTable)
	const csv = `"format":"csv"`
	a := s.post(queryOf(`SELECT 'Zoë' AS "größe", '=1+1' AS "=a", -1.5 AS "a,b", '-1' AS "@", '' AS e, NULL AS n
		UNION ALL VALUES (E'a"\nb', E'\tx', -2, ' +x', 'a;=b', E'\r'), ('@x', '＝1', NULL, 'a-b', E'\n=x', '''')`, csv))
	for _, line := range []string{
		"\uFEFFgröße,\"'=a\",\"a,b\",\"'@\",e,n\r\n",
		"Zoë,\"'=1+1\",-1.5,\"'-1\",\"\",\r\n",
		"\"a\"\"\nb\",\"'\tx\",-2,\"' +x\",\"a;=b\",\"'\r\"\r\n",
		"\"'@x\",\"'＝1\",,a-b,\"'\n=x\",'\r\n",
	} {
		s.says(a, 200, line)
	}
	if got := a.header.Get("Content-Type"); got != "text/csv; charset=utf-8" {
		t.Errorf("the type is %s", got)
	}
	s.says(s.post(queryOf("SELECT '-inf'::float8, -1e-9::float8, interval '-1 day'", csv)), 200, "\r\n\"'-Infinity\",-1e-09,\"'-1 days\"\r\n")
	s.says(s.post(queryOf("SELECT 1 / 0", csv)), 400, `"22012"`)
}

// endless has more rows than any memory holds.
const (
	endless = "SELECT g, repeat('x', 100) FROM generate_series(1, 1000000000000) g"
	clients = " FROM pg_stat_activity WHERE application_name = 'client'"
)

func (s *server) open(sql string) upload {
	body := queryOf(sql, `"application_name":"client"`)
	u := s.beginTo("POST /api/query", fmt.Sprint("Content-Length: ", len(body)))
	io.WriteString(u, body)
	return u
}

// rowsOf returns once the first has come.
func (s *server) rowsOf(u upload) *bufio.Reader {
	s.t.Helper()
	rows := bufio.NewReader(must(http.ReadResponse(u.in, nil)).Body)
	must(rows.ReadString('\n'))
	if first := must(rows.ReadString('\n')); !strings.HasPrefix(first, `[1,"xxx`) {
		s.t.Errorf("the first row is %s", first)
	}
	return rows
}

func TestQueryEndsWithItsClient(t *testing.T) {
	s := serve(t, keyedTable+"; INSERT INTO t VALUES (1, 'a')")
	u := s.open("INSERT INTO t VALUES (2, 'b'); " + endless)
	s.rowsOf(u)
	u.Close()
	s.await("SELECT count(*)"+clients, "0")

	holder := s.connect("troupe")
	must(holder.Exec(t.Context(), "BEGIN; UPDATE t SET v = 'held'").ReadAll())
	u = s.open("UPDATE t SET v = 'late'")
	s.await("SELECT query"+clients, "UPDATE t SET v = 'late'")
	u.Close()
	s.await("SELECT count(*)"+clients, "0")
	must(holder.Exec(t.Context(), "ROLLBACK").ReadAll())
	s.expect("SELECT * FROM t", "1 a")
}

func TestQueryIsEndedByOthers(t *testing.T) {
	s := serve(t, plainTable)
	for function, code := range map[string]string{"pg_cancel_backend": "57014", "pg_terminate_backend": "57P01"} {
		rows := s.rowsOf(s.open(endless))
		s.expect("SELECT "+function+"(pid)"+clients, "t")
		if rest := string(must(io.ReadAll(rows))); !strings.Contains(rest, "\n"+`],"error":{"code":"`+code) {
			t.Errorf("after %s: ...%s", function, rest[max(len(rest)-200, 0):])
		}
	}
	// Neither a client that reads nothing nor one that sends nothing holds up Close.
	s.rowsOf(s.open(endless))
	silent := s.beginTo("POST /api/query", "Content-Length: 9", "Expect: 100-continue")
	s.says(silent.answer(), 100, "")
	if err := s.web.Close(); err != nil {
		t.Error(err)
	}
	s.says(silent.answer(), 503, `"57P01"`)
	s.expect("SELECT count(*)"+clients, "0")
}

func TestQueryOfStalledClientEnds(t *testing.T) {
	t.Parallel()
	s := serveFolder(t, t.TempDir(), web.Admission{StallTimeout: 300 * time.Millisecond})
	s.rowsOf(s.open(endless))
	s.hasRow(s.ask("SELECT 1 FROM pg_sleep(0.6)"), "[1]") // A slow statement is no stall.
	s.await("SELECT count(*)"+clients, "0")
}

func TestExplainedTimesAddUp(t *testing.T) {
	s := serve(t, plainTable+"; INSERT INTO t SELECT g, 'a' FROM generate_series(1, 5000) g")
	type node struct {
		Self  float64 `json:"Self Time"`
		Total float64 `json:"Actual Total Time"`
		Plans []node
	}
	var reply struct {
		Rows [][][]struct {
			Plan    node
			Elapsed float64 `json:"Execution Time"`
		}
	}
	a := s.ask("EXPLAIN (ANALYZE, FORMAT JSON) SELECT count(*) FROM t a JOIN t b USING (k)")
	must(0, json.Unmarshal([]byte(a.text), &reply))
	var check func(node) float64
	check = func(n node) float64 {
		sum := n.Self
		for _, input := range n.Plans {
			sum += check(input)
		}
		if rounding := 0.005; n.Total < sum-rounding || n.Total > sum+rounding {
			t.Errorf("%v is not the sum of its parts in %s", n.Total, a.text)
		}
		return n.Total
	}
	if top := reply.Rows[0][0][0]; check(top.Plan) <= top.Plan.Self || top.Elapsed <= 0 {
		t.Errorf("times are missing in %s", a.text)
	}
}
