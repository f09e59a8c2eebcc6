package pg_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgproto3/v2"
)

const (
	createTable = "CREATE TABLE t (k INT, v TEXT)"
	insertRows  = "INSERT INTO t VALUES (1, 'a'), (2, NULL), (3, 'c')"
)

func TestSimpleQueries(t *testing.T) {
	c := serve(t).connect()
	for _, empty := range []string{"", ";", " -- ping"} {
		c.send(query(empty)).expect("EmptyQueryResponse", "Ready")
	}
	c.send(query(createTable+";"+insertRows+"; SELECT * FROM t WHERE k > 1 ORDER BY k; SELECT k FROM t WHERE k > 5")).expect(
		"CREATE TABLE", "INSERT 0 3", "Columns k:23 v:25", "Row 2 NULL", "Row 3 c", "SELECT 2", "Columns k:23", "SELECT 0", "Ready")
	c.send(query("DROP TABLE t; SELEC")).expect("ERROR 42601*", "Ready")
	c.send(query("SELECT count(*) FROM t; SELECT nothing; DROP TABLE t")).
		expect("Columns count:20", "Row 3", "SELECT 1", "ERROR 42703*", "Ready")
	c.send(query("DROP TABLE IF EXISTS u; DROP TABLE t")).
		expect(`NOTICE 00000 table "u" does not exist, skipping`, "DROP TABLE", "DROP TABLE", "Ready")
	c.send(query("SHOW client_encoding")).expect("Columns client_encoding:25", "Row UTF8", "SHOW", "Ready")
	c.send(query("SELECT $1")).expect("ERROR 42P02*", "Ready")
	c.send(query("SELECT '\xff'")).expect(`ERROR 22021 invalid byte sequence for encoding "UTF8": 0xff`, "Ready")
	long := strings.Repeat("x", 1<<20)
	c.send(query("SELECT '"+long+"' AS a")).expect("Columns a:25", "Row "+long, "SELECT 1", "Ready")
}

func TestErrorPositionsCountCharacters(t *testing.T) {
	c := serve(t).connect()
	expectAt := func(position int32) {
		t.Helper()
		c.skipTo("ERROR")
		if c.expect("Ready"); c.lastError.Position != position {
			t.Errorf("%q is at %d, want %d", c.lastError.Message, c.lastError.Position, position)
		}
	}
	c.send(query("SELECT '한글'; SELECT nothing"))
	expectAt(21)
	c.send(parse("", "SELECT 'é', nothing"), syncMessage)
	expectAt(13)
	c.send(query("SELECT 'é' +"))
	expectAt(13)
}

func TestPreparedStatements(t *testing.T) {
	c := serve(t).connect(createTable)
	c.send(parse("put", "INSERT INTO t VALUES ($1, $2)"), describe('S', "put"), flush).
		expect("ParseComplete", "Parameters [23 25]", "NoData")
	null := bind("", "put", "2", "")
	null.Parameters[1] = nil
	c.send(bind("", "put", "1", ""), describe('P', ""), execute("", 0), null, execute("", 1), syncMessage).
		expect("BindComplete", "NoData", "INSERT 0 1", "BindComplete", "INSERT 0 1", "Ready")
	// Binding alone has no effect.
	c.send(bind("", "put", "3", "never"), syncMessage).expect("BindComplete", "Ready")

	// The unnamed statement outlives Sync, but not a simple query.
	c.send(parse("", "SELECT k, v IS NULL AS b FROM t WHERE k >= $1 ORDER BY k LIMIT $2", 21), describe('S', ""), syncMessage).
		expect("ParseComplete", "Parameters [21 20]", "Columns k:23 b:16", "Ready")
	c.send(bind("", "", "1", "5"), execute("", 0), syncMessage).expect("BindComplete", "Row 1 f", "Row 2 t", "SELECT 2", "Ready")
	c.send(withFormats(bind("", "", "\x00\x02", "5"), []int16{1, 0}, []int16{0, 1}), describe('P', ""), execute("", 0), syncMessage).
		expect("BindComplete", "Columns k:23 b:16b", "Row 2 \x01", "SELECT 1", "Ready")
	c.send(withFormats(bind("", "", "\x00\x01", word(0)+word(1)), []int16{1}, []int16{1}), execute("", 0), syncMessage).
		expect("BindComplete", "Row "+word(1)+" \x00", "SELECT 1", "Ready")
	c.send(query(""), bind("", ""), syncMessage).
		expect("EmptyQueryResponse", "Ready", "ERROR 26000 unnamed prepared statement does not exist", "Ready")

	c.send(parse("", ""), bind("", ""), describe('P', ""), execute("", 0), syncMessage).
		expect("ParseComplete", "BindComplete", "NoData", "EmptyQueryResponse", "Ready")
	closePut := &pgproto3.Close{ObjectType: 'S', Name: "put"}
	c.send(closePut, closePut, describe('S', "put"), syncMessage).
		expect("CloseComplete", "CloseComplete", `ERROR 26000 prepared statement "put" does not exist`, "Ready")
}

func TestReturningWaitsForExecute(t *testing.T) {
	c := serve(t).connect(createTable, insertRows)
	c.send(parse("bump", "UPDATE t SET k = k + 10 WHERE k > $1 RETURNING k"), bind("", "bump", "0"), describe('P', ""), syncMessage).
		expect("ParseComplete", "BindComplete", "Columns k:23", "Ready")
	c.send(bind("", "bump", "2"), execute("", 0), syncMessage).expect("BindComplete", "Row 13", "UPDATE 1", "Ready")
	c.send(bind("", "bump", "20"), execute("", 0), syncMessage).expect("BindComplete", "UPDATE 0", "Ready")
	// The rows change whether or not they are all read.
	c.send(bind("", "bump", "0"), execute("", 1), syncMessage).expect("BindComplete", "Row 1*", "PortalSuspended", "Ready")
	c.send(query("SELECT sum(k) FROM t")).expect("Columns sum:20", "Row 46", "SELECT 1", "Ready")

	c.send(query("DROP TABLE t; CREATE TABLE t (k BIGINT); INSERT INTO t VALUES (1)")).skipTo("Ready")
	c.send(bind("", "bump", "0"), execute("", 0), syncMessage).expect("ERROR 0A000 cached plan must not change result type", "Ready")
	c.send(query("SELECT k FROM t")).expect("Columns k:20", "Row 1", "SELECT 1", "Ready")
}

func TestPortalsSuspend(t *testing.T) {
	c := serve(t).connect(createTable, insertRows)
	c.send(parse("s", "SELECT k FROM t ORDER BY k"), bind("a", "s"), bind("b", "s"), execute("a", 2), execute("b", 1), flush).
		expect("ParseComplete", "BindComplete", "BindComplete", "Row 1", "Row 2", "PortalSuspended", "Row 1", "PortalSuspended")
	c.send(execute("a", 2), execute("a", 2), execute("b", 2), execute("b", 2), flush).
		expect("Row 3", "SELECT 1", "SELECT 0", "Row 2", "Row 3", "PortalSuspended", "SELECT 0")
	c.send(&pgproto3.Close{ObjectType: 'P', Name: "a"}, bind("a", "s"), execute("a", 1), syncMessage, execute("a", 1), syncMessage).
		expect("CloseComplete", "BindComplete", "Row 1", "PortalSuspended", "Ready", `ERROR 34000 portal "a" does not exist`, "Ready")
}

func TestErrorsSkipToSync(t *testing.T) {
	c := serve(t).connect(createTable)
	c.send(parse("s", "SELECT k, v FROM t WHERE k = $1"), parse("set", "SET application_name = ''"), syncMessage).skipTo("Ready")
	for want, messages := range map[string][]message{
		`42P05 prepared statement "s" already exists`:                                     {parse("s", "SELECT 1")},
		`42601 cannot insert multiple commands into a prepared statement`:                 {parse("", "SELECT 1; SELECT 2")},
		`42P18 could not determine data type of parameter $1`:                             {parse("", "SELECT $2::int")},
		`08P01 bind message supplies 0 parameters, but prepared statement "s" requires 1`: {bind("", "s")},
		`08P01 bind message has 2 parameter formats but 1 parameters`:                     {withFormats(bind("", "s", "1"), []int16{0, 0}, nil)},
		`08P01 bind message has 3 result formats but query has 2 columns`:                 {withFormats(bind("", "s", "1"), nil, []int16{0, 0, 0})},
		`22023 unsupported format code: 2`:                                                {withFormats(bind("", "s", "1"), []int16{2}, nil)},
		`22P02 invalid input syntax for type integer: "x"`:                                {bind("", "s", "x")},
		`22021 invalid byte sequence for encoding "UTF8": 0x00`:                           {bind("", "s", "1\x00")},
		`22P03 incorrect binary data format in bind parameter 1`:                          {withFormats(bind("", "s", "12345"), []int16{1}, nil)},
		`08P01 insufficient data left in message`:                                         {withFormats(bind("", "s", "123"), []int16{1}, nil)},
		`42P03 cursor "p" already exists`:                                                 {bind("p", "s", "1"), bind("p", "s", "1")},
		`55000 portal "" cannot be run`:                                                   {bind("", "set"), execute("", 0), execute("", 0)},
		`34000 portal "q" does not exist`:                                                 {describe('P', "q")},
		`08P01 invalid DESCRIBE message subtype 88`:                                       {describe('X', "")},
		`08P01 invalid CLOSE message subtype 88`:                                          {&pgproto3.Close{ObjectType: 'X'}},
	} {
		// The error comes without a Sync or a Flush.
		c.send(messages...).skipTo("ERROR " + want)
		c.send(query("DROP TABLE t"), parse("", "DROP TABLE t"), bind("", ""), execute("", 0), flush, syncMessage).expect("Ready")
	}
}

func TestChangedResultTypeIsRefused(t *testing.T) {
	c := serve(t).connect(createTable)
	c.send(parse("all", "SELECT * FROM t"), parse("key", "SELECT k FROM t"), syncMessage).skipTo("Ready")
	c.send(query("DROP TABLE t; CREATE TABLE t (k INT, v DATE)")).skipTo("Ready")
	const changed = "ERROR 0A000 cached plan must not change result type"
	c.send(bind("", "all"), execute("", 0), syncMessage).expect(changed, "Ready")
	c.send(describe('S', "all"), syncMessage).expect("Parameters []", changed, "Ready")
	c.send(bind("", "key"), execute("", 0), syncMessage).expect("BindComplete", "SELECT 0", "Ready")
}

func TestCopy(t *testing.T) {
	c := serve(t).connect(createTable)
	c.send(query("COPY t FROM STDIN")).expect("CopyIn [0 0]")
	c.send(copyData("1\t\xed\x95"), flush, copyData(""), syncMessage, copyData("\x9c\n2\t\\N\n"), copyDone).expect("COPY 2", "Ready")

	c.send(parse("", "COPY t (k) FROM STDIN"), bind("", ""), describe('P', ""), execute("", 0), syncMessage).
		expect("ParseComplete", "BindComplete", "NoData", "CopyIn [0]")
	c.send(copyData("3\n"), copyDone, syncMessage).expect("COPY 1", "Ready")
	c.send(bind("", ""), execute("", 0), syncMessage, copyData("4\n"), &pgproto3.CopyFail{Message: "oops"}, execute("", 0), syncMessage).
		expect("BindComplete", "CopyIn [0]", "ERROR 57014 COPY from stdin failed: oops", "Ready")

	const out = "COPY (SELECT * FROM t ORDER BY k) TO STDOUT (FORMAT csv, HEADER)"
	c.send(query(out)).
		expect("CopyOut [0 0]", "CopyData k,v\n", "CopyData 1,한\n", "CopyData 2,\n", "CopyData 3,\n", "CopyDone", "COPY 3", "Ready")
	c.send(parse("", out), bind("", ""), describe('P', ""), execute("", 1), syncMessage).
		expect("ParseComplete", "BindComplete", "NoData", "CopyOut [0 0]", "CopyData*", "CopyData*", "CopyData*", "CopyData*", "CopyDone", "COPY 3", "Ready")
}

func TestCopyThatFailsLeavesNothing(t *testing.T) {
	s := serve(t)
	c := s.connect(createTable)
	// The error arrives while the client is still sending, and what follows it is dropped.
	rows := copyData(strings.Repeat("1\tsome text to fill the line\n", 100_000))
	c.send(query("COPY t FROM STDIN"), copyData("1\ta\nx\tb\n")).expect("CopyIn [0 0]")
	for range 20 {
		c.send(rows)
	}
	c.expect("ERROR 22P02*", "Ready")
	if want := `COPY t, line 2, column k: "x"`; c.lastError.Where != want {
		t.Errorf("the context is %q, want %q", c.lastError.Where, want)
	}
	c.send(rows, copyDone)

	s.connect().send(query("COPY t FROM STDIN"), rows, query("SELECT 1")).expect("CopyIn [0 0]", "FATAL 08P01*", "Closed")
	s.connect().send(query("COPY t FROM STDIN"), rows, framed("f", "")).expect("CopyIn [0 0]", "FATAL 08P01*", "Closed")
	cut := s.connect().send(query("COPY t FROM STDIN"), rows)
	check(t, cut.socket.(interface{ CloseWrite() error }).CloseWrite())
	cut.expect("CopyIn [0 0]", "FATAL 08006*", "Closed")
	c.send(query("SELECT count(*) FROM t")).expect("Columns count:20", "Row 0", "SELECT 1", "Ready")
}
