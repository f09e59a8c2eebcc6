package pg_test

import (
	"testing"

	"github.com/jackc/pgproto3/v2"
)

func TestPortalsLastAsLongAsTheirTransaction(t *testing.T) {
	c := serve(t).connect("BEGIN")
	c.send(parse("s", "SELECT generate_series(1, 1000000)"), bind("p", "s"), execute("p", 1), syncMessage).
		expect("ParseComplete", "BindComplete", "Row 1", "PortalSuspended", "Ready T")
	c.send(execute("p", 1), syncMessage).expect("Row 2", "PortalSuspended", "Ready T")
	c.send(query("MOVE 5000 p; FETCH p")).expect("MOVE 5000", "Columns*", "Row 5003", "FETCH 1", "Ready T")
	c.send(query("COMMIT AND CHAIN"), execute("p", 1), syncMessage).expect("COMMIT", "Ready T", "ERROR 34000*", "Ready E")
}

func TestSQLAndTheProtocolShareNames(t *testing.T) {
	c := serve(t).connect("PREPARE by_sql AS SELECT $1::int + 1 AS n", "BEGIN")
	c.send(bind("", "by_sql", "1"), execute("", 0), parse("by_wire", "SELECT $1::int * 2 AS n"), syncMessage).
		expect("BindComplete", "Row 2", "SELECT 1", "ParseComplete", "Ready T")
	c.send(query("EXECUTE by_wire(4)")).expect("Columns n:23", "Row 8", "SELECT 1", "Ready T")

	c.send(parse("", "DECLARE c CURSOR FOR SELECT generate_series($1::int, 9) AS n"), bind("", "", "7"), execute("", 0), describe('P', "c"), syncMessage).
		expect("ParseComplete", "BindComplete", "DECLARE CURSOR", "Columns n:23", "Ready T")
	c.send(execute("c", 1), parse("", "FETCH ALL c"), withFormats(bind("", ""), nil, []int16{1}), describe('P', ""), execute("", 1), execute("", 0), syncMessage).
		expect("Row 7", "PortalSuspended", "ParseComplete", "BindComplete", "Columns n:23b", "Row "+word(8), "PortalSuspended", "Row "+word(9), "FETCH 1", "Ready T")
	c.send(&pgproto3.Close{ObjectType: 'P', Name: "c"}, query("DECLARE c BINARY CURSOR FOR SELECT 5 AS n; FETCH c")).
		expect("CloseComplete", "DECLARE CURSOR", "Columns n:23b", "Row "+word(5), "FETCH 1", "Ready T")
	c.send(bind("c", "by_sql", "1"), syncMessage).expect("ERROR 42P03*", "Ready E")
	c.send(query("ROLLBACK; DEALLOCATE ALL"), bind("", "by_wire", "1"), syncMessage).expect("ROLLBACK", "DEALLOCATE ALL", "Ready", "ERROR 26000*", "Ready")
}
