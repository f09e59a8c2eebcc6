package pg_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
)

const failedBlock = "ERROR 25P02*"

// run is a statement by the extended protocol, which answers "ParseComplete", "BindComplete" and then its own.
func run(sql string) message {
	var data []byte
	for _, m := range []message{parse("", sql), bind("", ""), execute("", 0)} {
		data, _ = m.Encode(data)
	}
	return raw(data)
}

func (c *client) expectRow(sql, values string) {
	c.t.Helper()
	c.send(query(sql)).expect("Columns*", "Row "+values, "SELECT 1", "Ready*")
}

func TestAllBeforeSyncIsAtomic(t *testing.T) {
	s := serve(t)
	c, other := s.connect(createTable), s.connect()
	c.send(run(insertRows), run("SELECT count(*) FROM t"), flush).
		expect("ParseComplete", "BindComplete", "INSERT 0 3", "ParseComplete", "BindComplete", "Row 3", "SELECT 1")
	other.expectRow("SELECT count(*) FROM t", "0")
	c.send(syncMessage).expect("Ready")
	other.expectRow("SELECT count(*) FROM t", "3")

	for _, failing := range []message{run("SELECT 1 / (k - 1) FROM t"), run("SELEC"), run("INSERT INTO t VALUES ('x')"), describe('P', "none")} {
		c.send(run("CREATE TABLE u (k INT)"), run("SET application_name = 'undone'"), run(insertRows), failing, run(insertRows), syncMessage).skipTo("ERROR")
		c.expect("Ready")
		c.expectRow("SELECT count(*) FROM t", "3")
		c.send(query("TABLE u")).expect("ERROR 42P01*", "Ready")
	}

	// A COMMIT keeps what came before it, and a BEGIN takes it over.
	c.send(run(insertRows), run("COMMIT"), run(insertRows), run("SELEC"), syncMessage).skipTo("ERROR")
	c.expect("Ready")
	c.send(run(insertRows), run("BEGIN"), syncMessage).skipTo("Ready T")
	c.send(query("ROLLBACK")).expect("ROLLBACK", "Ready")
	c.expectRow("SELECT count(*) FROM t", "6")
}

func TestOneQueryIsAtomic(t *testing.T) {
	c := serve(t).connect(createTable)
	c.send(query(insertRows+"; SELECT nothing")).expect("INSERT 0 3", "ERROR 42703*", "Ready")
	c.send(query("COPY t FROM STDIN; SELECT nothing"), copyData("1\ta\n"), copyDone).expect("CopyIn*", "COPY 1", "ERROR 42703*", "Ready")
	c.expectRow("SELECT count(*) FROM t", "0")
	c.send(query("BEGIN;"+insertRows+"; COMMIT;"+insertRows+"; SELECT nothing")).
		expect("BEGIN", "INSERT 0 3", "COMMIT", "INSERT 0 3", "ERROR 42703*", "Ready")
	c.expectRow("SELECT count(*) FROM t", "3")
	c.send(query("BEGIN; SELECT nothing; ROLLBACK")).expect("BEGIN", "ERROR 42703*", "Ready E")
}

func TestCommitThatFailsTakesThePlaceOfTheLastTag(t *testing.T) {
	s := serve(t)
	c := s.connect("CREATE TABLE t (k INT) UNIQUE KEY(k)")
	c.send(query("CREATE TABLE u (k INT); COPY t FROM STDIN")).expect("CREATE TABLE", "CopyIn*")
	s.connect("CREATE TABLE u (k INT)")
	c.send(copyData("1\n"), copyDone).expect("ERROR 42P07*", "Ready")
	c.expectRow("SELECT count(*) FROM t", "0")
}

// SET LOCAL warns exactly when it commits by itself.
func TestOnlyStatementBeforeSyncCommitsByItself(t *testing.T) {
	c := serve(t).connect()
	const local = "SET LOCAL statement_timeout = '1min'"
	c.send(run(local), syncMessage).expect("ParseComplete", "BindComplete", "WARNING 25P01*", "SET", "Ready")
	c.send(run(local), run("SHOW statement_timeout"), syncMessage).
		expect("ParseComplete", "BindComplete", "SET", "ParseComplete", "BindComplete", "Row 1min", "SHOW", "Ready")
	c.send(run("SELECT set_config('a.b', 'local', true)"), run("SHOW a.b"), syncMessage).
		expect("ParseComplete", "BindComplete", "Row local", "SELECT 1", "ParseComplete", "BindComplete", "Row local", "SHOW", "Ready")
	c.expectRow("SELECT current_setting('statement_timeout')", "0")
}

func TestBatchOfInsertsIsOneCommit(t *testing.T) {
	s := serve(t)
	c := s.connect()
	conn, err := pgx.Connect(t.Context(), "postgres://troupe@"+s.addr+"/troupe")
	check(t, err)
	defer conn.Close(t.Context())
	for i, model := range []string{"(k INT, v TEXT)", "(k INT PRIMARY KEY, v TEXT)", "(k INT, v TEXT) UNIQUE KEY(k)"} {
		table := fmt.Sprint("t", i)
		c.send(query("CREATE TABLE " + table + model + " DISTRIBUTED BY HASH(k) BUCKETS 1")).skipTo("Ready")
		var batch pgx.Batch
		for k := range 300 {
			batch.Queue("INSERT INTO "+table+" VALUES ($1, $2)", k, "text")
		}
		check(t, conn.SendBatch(t.Context(), &batch).Close())
		c.expectRow("SELECT max(end_version), sum(row_count) FROM sys.rowsets WHERE table_name = '"+table+"'", "2 300")
	}
}

func TestFailedBlockTakesOnlyItsEnd(t *testing.T) {
	c := serve(t).connect(createTable, insertRows)
	c.send(parse("s", "SELECT k FROM t"), run("BEGIN"), bind("p", "s"), syncMessage).skipTo("Ready T")
	c.send(bind("", "none"), syncMessage).expect("ERROR 26000*", "Ready E")
	for _, m := range []message{parse("", "SELECT 1"), bind("", "s"), execute("p", 0), describe('P', "p")} {
		c.send(m, syncMessage).expect(failedBlock, "Ready E")
	}
	c.send(query("SELECT 1"), query("")).expect(failedBlock, "Ready E", "EmptyQueryResponse", "Ready E")
	c.send(run("COMMIT"), syncMessage).expect("ParseComplete", "BindComplete", "ROLLBACK", "Ready")
}

func TestChangedSettingsAreReported(t *testing.T) {
	c := serve(t).connect()
	c.send(query("BEGIN; SET application_name = 'inside'")).expect("BEGIN", "SET", "application_name=inside", "Ready T")
	c.send(query("ROLLBACK")).expect("ROLLBACK", "application_name=", "Ready")
	c.send(query("BEGIN; SET application_name = 'kept'; SAVEPOINT s; SET application_name = 'lost'; SELECT nothing")).skipTo("ERROR")
	c.expect("application_name=kept", "Ready E")
	c.send(query("ROLLBACK")).expect("ROLLBACK", "application_name=", "Ready")
	// A driver that wants one value never asks for the end of the rows.
	c.send(parse("", "SELECT set_config('TimeZone', 'Asia/Seoul', false)"), bind("", ""), execute("", 1), syncMessage).
		expect("ParseComplete", "BindComplete", "Row Asia/Seoul", "PortalSuspended", "TimeZone=Asia/Seoul", "Ready")
	c.send(query("DISCARD ALL")).expect("DISCARD ALL", "TimeZone=UTC", "Ready")
	c.send(query("SET client_min_messages = warning; DROP TABLE IF EXISTS none; COMMIT")).expect("SET", "DROP TABLE", "WARNING 25P01*", "COMMIT", "Ready")
}
