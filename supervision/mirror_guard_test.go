package supervision

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (c client) script(sql string) {
	c.t.Helper()
	for statement := range strings.SplitSeq(sql, ";") {
		c.run(statement)
	}
}

// adopt makes mirrors of tables, with the rows and the columns that they have.
func (c client) adopt(name string, tables ...string) error {
	s := catalog.Subscription{Database: c.seen().Database(catalog.FirstDatabase).ID, Name: name}
	for _, name := range tables {
		table := c.tableNamed(name)
		m := catalog.Mirror{Table: table.ID, Source: catalog.SourceTable{Schema: catalog.PublicSchema, Name: name}}
		for _, column := range table.Visible() {
			m.Source.Columns = append(m.Source.Columns, catalog.SourceColumn{Name: column.Name, Type: column.Type})
		}
		s.Mirrors = append(s.Mirrors, m)
	}
	return c.amend(parse.Amend{Edits: []catalog.Edit{catalog.CreateSubscription{Subscription: s}}})
}

func (c client) refuses(sql string, state sqlerr.State, words string) {
	c.t.Helper()
	_, err := c.try(sql)
	if !sqlerr.Is(err, state) || !strings.Contains(err.Error(), words) || sqlerr.From(err).Hint == "" {
		c.t.Errorf("%s: got %v, want %s about %s and a hint", sql, err, state, words)
	}
}

const mirroredTables = `CREATE TABLE keyed (k INT PRIMARY KEY, v INT, w BIGINT); CREATE TABLE plain (k INT, v INT);
	CREATE TABLE upserted (k INT, j INT, v INT) UNIQUE KEY (k, j) DISTRIBUTED BY HASH (k) BUCKETS 1;
	CREATE TABLE days (d DATE, v INT) DUPLICATE KEY (d) PARTITION BY RANGE (d) (PARTITION a VALUES LESS THAN ('2020-01-01'), PARTITION b VALUES LESS THAN ('2021-01-01'));
	INSERT INTO plain VALUES (0, 0); TRUNCATE plain; ALTER TABLE days DROP PARTITION b;
	INSERT INTO keyed VALUES (1, 1, 1); INSERT INTO days VALUES ('2019-01-01', 1)`

func startMirrors(t *testing.T) (*testNode, client) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.script(mirroredTables)
	must(t, c.adopt("shop", "keyed", "plain", "upserted", "days"))
	return n, c
}

func TestAMirrorRefusesOtherWriters(t *testing.T) {
	n, c := startMirrors(t)
	c.script("CREATE TABLE other (k INT PRIMARY KEY, v INT, w BIGINT); CREATE SCHEMA elsewhere; CREATE VIEW seen AS TABLE plain; ALTER TABLE keyed ADD note TEXT")
	must(t, c.adopt("rival"))
	rival := connectMirror(t, n.Node, n.Catalog().Subscriptions()[1].ID)
	for _, sql := range []string{
		"INSERT INTO keyed VALUES (2, 2)", "INSERT INTO keyed VALUES (1, 2) ON CONFLICT DO NOTHING", "INSERT INTO plain SELECT 1", "EXPLAIN ANALYZE DELETE FROM keyed",
		"UPDATE keyed SET note = 'mine' WHERE k = 1", "DELETE FROM days WHERE v = 1", "COPY plain FROM STDIN", "COPY plain FROM STDIN (LABEL 'l', PRECOMMIT)",
		"MERGE INTO keyed USING other ON other.k = keyed.k WHEN NOT MATCHED THEN DO NOTHING WHEN MATCHED THEN DELETE",
		"TRUNCATE other, keyed", "TRUNCATE days PARTITION a", "INSERT OVERWRITE TABLE plain VALUES (1, 1)", "RECOVER TABLE plain", "RECOVER PARTITION b FROM days",
		"CREATE ROUTINE LOAD j ON plain FROM KAFKA (kafka_broker_list = '127.0.0.1:1', kafka_topic = 't')",
		"SELECT * FROM keyed FOR UPDATE", "SELECT * FROM seen FOR KEY SHARE", "LOCK keyed", "LOCK seen IN SHARE MODE", "LOCK plain IN SHARE UPDATE EXCLUSIVE MODE",

		"ALTER TABLE keyed RENAME TO k2", "ALTER TABLE keyed SET SCHEMA elsewhere", "ALTER SCHEMA public RENAME TO private",
		"ALTER TABLE keyed REPLACE WITH TABLE other", "ALTER TABLE other REPLACE WITH TABLE keyed", "ALTER TABLE other REPLACE WITH TABLE keyed PROPERTIES (swap = false)",
		"ALTER TABLE days DROP PARTITION a", "ALTER TABLE days ADD TEMPORARY PARTITION t VALUES LESS THAN ('2020-01-01')",
		`ALTER TABLE days SET ("dynamic_partition.time_unit" = "DAY", "dynamic_partition.prefix" = "p", "dynamic_partition.end" = "1", "dynamic_partition.start" = "-1")`,
		"ALTER TABLE keyed DROP CONSTRAINT keyed_pkey", "ALTER TABLE plain ADD PRIMARY KEY (k)", "ALTER TABLE upserted ADD COLUMN i INT KEY DEFAULT 0",
		"ALTER TABLE keyed DROP v", "ALTER TABLE keyed DROP v, ADD v INT", "ALTER TABLE keyed RENAME v TO x", "ALTER TABLE keyed ALTER v TYPE INT USING v + 1",
		"ALTER TABLE keyed ALTER w TYPE FLOAT8", "ALTER TABLE keyed MODIFY COLUMN v VARCHAR(3)",
		"DROP TABLE keyed", "DROP TABLE other, keyed FORCE", "DROP SCHEMA public CASCADE",
	} {
		c.refuses(sql, sqlerr.ObjectNotInState, `a mirror of subscription "shop"`)
		rival.refuses(sql, sqlerr.ObjectNotInState, `a mirror of subscription "shop"`)
	}
	_, err := c.startLoad("keyed", "")
	expectState(t, err, sqlerr.ObjectNotInState)
	c.expect("SELECT k, v, (SELECT count(*) FROM days), (SELECT count(*) FROM plain) FROM keyed", "1 1 1 0")
}

func TestAMirrorTakesWhatLeavesItsRows(t *testing.T) {
	n, c := startMirrors(t)
	c.script(`CREATE INDEX ON keyed (v) USING INVERTED; ALTER TABLE plain ADD ROLLUP by_v (v); CREATE VIEW seen AS SELECT k FROM plain;
		CREATE MATERIALIZED VIEW sums AS SELECT k, sum(v) FROM plain GROUP BY k; CREATE MATERIALIZED VIEW kept AS SELECT count(*) FROM days WITH DATA;
		REFRESH MATERIALIZED VIEW kept; COMMENT ON TABLE keyed IS 'ours'; CREATE ROLE ann; GRANT ALL ON keyed TO ann; ALTER TABLE days OWNER TO ann;
		ALTER TABLE keyed SET (disable_auto_compaction = true); ADMIN COMPACT TABLE keyed; ADMIN CHECK TABLE keyed;
		ALTER TABLE days ADD PARTITION c VALUES LESS THAN ('2022-01-01'); ALTER TABLE days RENAME PARTITION c later;
		ALTER TABLE days SET ("dynamic_partition.time_unit" = "DAY", "dynamic_partition.prefix" = "p", "dynamic_partition.end" = "1");
		ALTER TABLE keyed ADD CHECK (w > 0), ALTER w SET NOT NULL; ALTER TABLE keyed ADD note INT DEFAULT 7, ADD noise FLOAT8 DEFAULT random();
		ALTER TABLE keyed RENAME note TO remark; ALTER TABLE keyed ALTER remark TYPE INT USING remark + 1; ALTER TABLE keyed DROP noise;
		ALTER TABLE keyed ALTER w TYPE NUMERIC; ALTER TABLE keyed ALTER k TYPE TEXT; ALTER TABLE upserted ALTER v TYPE TEXT USING v::text;
		BEGIN; LOCK keyed IN ROW EXCLUSIVE MODE; LOCK keyed IN ACCESS SHARE MODE; COMMIT; RECOVER TABLE plain AS earlier; DELETE FROM earlier`)
	c.expect("SELECT k || '', v, w, remark FROM keyed", "1 1 1 8")
	if s := n.Catalog().Subscriptions()[0]; s.Generation != 1 {
		t.Errorf("the subscription is in generation %d", s.Generation)
	}
}

func TestAMirroredColumnBecomesTheTextThatItsSourceSends(t *testing.T) {
	t.Parallel()
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	c.script(`CREATE TABLE t (b BOOL, c CHAR(3), at TIMESTAMPTZ, ats TIMESTAMPTZ[]); INSERT INTO t VALUES (true, 'a', '2020-01-01', '{2020-01-01}'), (NULL, NULL, NULL, NULL)`)
	must(t, c.adopt("shop", "t"))
	c.script("SET TimeZone = 'Asia/Tokyo'; ALTER TABLE t ALTER b TYPE TEXT, ALTER c TYPE VARCHAR")
	c.refuses("ALTER TABLE t ALTER at TYPE TEXT", sqlerr.ObjectNotInState, "Asia/Tokyo")
	c.refuses("ALTER TABLE t ALTER ats TYPE TEXT", sqlerr.ObjectNotInState, "Asia/Tokyo")
	c.script("SET TimeZone = 'utc'; ALTER TABLE t ALTER at TYPE TEXT, ALTER ats TYPE TEXT")
	c.expect(`SELECT count(*) FILTER (WHERE (b, c, at, ats) = ('t', 'a  ', '2020-01-01 00:00:00+00', '{"2020-01-01 00:00:00+00"}')), count(b), count(c) FROM t`, "1 1 1")
}

func TestASubscriptionReshapesItsOwnTables(t *testing.T) {
	n, _ := startMirrors(t)
	c := connectMirror(t, n.Node, n.Catalog().Subscriptions()[0].ID)
	c.script(`BEGIN; DELETE FROM keyed WHERE k = 1; TRUNCATE keyed, plain FORCE; ALTER TABLE keyed DROP CONSTRAINT keyed_pkey; ALTER TABLE keyed DROP v;
		ALTER TABLE keyed RENAME w TO x; ALTER TABLE keyed ALTER x TYPE DATE USING NULL; ALTER TABLE keyed ADD y INT DEFAULT 1; ALTER TABLE keyed ALTER y DROP DEFAULT;
		ALTER TABLE keyed ALTER y SET DEFAULT 5; ALTER TABLE keyed ADD PRIMARY KEY (x); ALTER TABLE plain ADD PRIMARY KEY (k); INSERT INTO keyed VALUES (2, '2020-01-01')`)
	must(t, c.copy("plain", pairs(0, 3, 0)))
	c.run("COMMIT")
	c.expect("SELECT *, (SELECT count(*) FROM plain) FROM keyed", "2 2020-01-01 5 3")
}

// The adoptions here wait for no claim, as if a restart had lost those.
func TestNothingBoundBeforeAnAdoptionCommitsAfterIt(t *testing.T) {
	t.Parallel()
	for _, sql := range []string{
		"INSERT INTO plain VALUES (1, 1)", "UPDATE keyed SET v = 2", "DELETE FROM keyed WHERE k = 1", "DELETE FROM days WHERE v + 1 = 2", "DELETE FROM days WHERE v = 1",
		"TRUNCATE keyed", "INSERT OVERWRITE TABLE days SELECT * FROM days WHERE false", "RECOVER TABLE plain", "ALTER TABLE days DROP PARTITION a", "DROP TABLE keyed",
		"ALTER TABLE keyed RENAME TO k2", "ALTER TABLE keyed DROP v", "ALTER TABLE keyed ALTER v TYPE INT USING 5", "ALTER SCHEMA public RENAME TO private",
		"CREATE ROUTINE LOAD j ON plain FROM KAFKA (kafka_broker_list = '127.0.0.1:1', kafka_topic = 't')",
	} {
		n := startNode(t, t.TempDir(), DefaultLimits())
		c, writer := n.client(), n.client()
		c.script(mirroredTables)
		writer.script("BEGIN; " + sql)
		must(t, c.adopt("shop", "keyed", "plain", "days"))
		if _, err := writer.try("COMMIT"); !sqlerr.Is(err, sqlerr.SerializationFailure) && !sqlerr.Is(err, sqlerr.ObjectNotInState) {
			t.Errorf("%s: %v", sql, err)
		}
		c.expect("SELECT k, v, (SELECT count(*) FROM days), (SELECT count(*) FROM plain) FROM keyed", "1 1 1 0")
		n.stop()
	}
}

func TestAKeptPlanAndAnOldSnapshotDoNotWriteAMirror(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c, old := n.client(), n.client()
	c.script(mirroredTables)
	prepared, err := c.Prepare("p", "INSERT INTO plain VALUES (1, 1)", nil)
	must(t, err)
	insert := func() error {
		e, err := c.Repeat(&prepared.repetition, prepared.Statement, nil)
		if err == nil {
			_, err = drain(e)
		}
		return err
	}
	for range 3 {
		must(t, insert())
	}
	old.script("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE keyed")
	must(t, c.adopt("shop", "keyed", "plain"))
	expectState(t, insert(), sqlerr.ObjectNotInState)
	_, err = old.try("SELECT * FROM keyed FOR UPDATE")
	expectState(t, err, sqlerr.SerializationFailure)
}

func TestATableThatOthersWouldChangeIsNotAdopted(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.script(mirroredTables + `; CREATE MATERIALIZED VIEW kept AS SELECT count(*) FROM keyed WITH DATA;
		CREATE TABLE rotated (d DATE NOT NULL) DUPLICATE KEY (d) AUTO PARTITION BY RANGE (date_trunc(d, 'day')) () PROPERTIES ("partition.retention_count" = "2");
		ALTER TABLE days ADD TEMPORARY PARTITION t VALUES LESS THAN ('2020-01-01');
		CREATE ROUTINE LOAD j ON upserted FROM KAFKA (kafka_broker_list = '127.0.0.1:1', kafka_topic = 't')`)
	for _, table := range []string{"kept", "rotated", "days", "upserted"} {
		expectState(t, c.adopt("shop", table), sqlerr.ObjectNotInState)
	}
	load, err := c.start("COPY plain FROM STDIN (LABEL 'l', PRECOMMIT)")
	must(t, err)
	must(t, load.Write([]byte("1\t1\n")))
	_, err = load.Finish()
	must(t, err)
	expectState(t, c.adopt("shop", "plain"), sqlerr.ObjectInUse)
	c.script("COMMIT PREPARED 'l'; STOP ROUTINE LOAD FOR j")
	must(t, c.adopt("shop", "plain", "upserted"))
}

func TestWhatASubscriptionDependsOnStays(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	n := startNode(t, dir, DefaultLimits())
	c := n.client()
	c.script(mirroredTables + "; CREATE ROLE boss SUPERUSER; CREATE ROLE ann; ALTER TABLE days OWNER TO ann; CREATE DATABASE spare; SET ROLE boss")
	must(t, c.adopt("shop", "keyed", "plain", "days"))
	c.run("RESET ROLE")
	far := catalog.Subscription{Database: n.Catalog().Database("spare").ID, Name: "far"}
	must(t, c.amend(parse.Amend{Edits: []catalog.Edit{catalog.CreateSubscription{Subscription: far}}}))
	c.refuses("DROP DATABASE spare", sqlerr.ObjectInUse, `subscription "far"`)
	c.refuses("DROP ROLE boss", sqlerr.DependentObjectsExist, "depend on it")
	c.refuses("ALTER ROLE boss NOSUPERUSER", sqlerr.DependentObjectsExist, `subscription "shop"`)
	c.refuses("DROP OWNED BY ann", sqlerr.ObjectNotInState, `subscription "shop"`)
	c.refuses("REASSIGN OWNED BY boss TO ann", sqlerr.InsufficientPrivilege, `subscription "shop"`)
	c.script("REASSIGN OWNED BY boss TO troupe; ALTER ROLE boss NOSUPERUSER; DROP ROLE boss")

	s := n.Catalog().Subscriptions()[0]
	pause := s.Altered()
	pause.Pause = &catalog.Pause{Reason: "a value does not fit", Table: c.tableNamed("keyed").ID}
	must(t, c.amend(parse.Amend{Edits: []catalog.Edit{pause}, Advance: advanceOf(s, 0, 9)}))
	c.refuses(`ALTER TABLE keyed REPLACE WITH TABLE upserted PROPERTIES (swap = false)`, sqlerr.ObjectNotInState, `subscription "shop"`)
	c.script("DROP TABLE keyed; DROP OWNED BY ann; RECOVER TABLE keyed; DELETE FROM keyed")
	n.stop()

	n = startNode(t, dir, DefaultLimits())
	c, s = n.client(), n.Catalog().Subscriptions()[0]
	if s.Owner != catalog.Superuser || s.Generation != 5 || len(s.Mirrors) != 1 || s.Pause.Table != 0 || n.Position(s.ID).Offsets[0] != 9 {
		t.Fatalf("the subscription is %+v, at %v", s, n.Position(s.ID))
	}
	c.refuses("DELETE FROM plain", sqlerr.ObjectNotInState, `subscription "shop"`)
	must(t, c.amend(parse.Amend{Edits: []catalog.Edit{catalog.DropSubscription{ID: s.ID, Generation: s.Generation}}}))
	n.stop()

	n = startNode(t, dir, DefaultLimits())
	if n.client().run("DELETE FROM plain"); len(n.Catalog().Subscriptions()) != 1 || n.Position(s.ID).Serial != 0 {
		t.Fatalf("a dropped subscription leaves %v, at %v", n.Catalog().Subscriptions(), n.Position(s.ID))
	}
}

func TestARoleThatIsNoLongerASuperuserGetsNoSubscription(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.script("CREATE ROLE boss SUPERUSER; SET ROLE boss; BEGIN")
	must(t, c.adopt("shop"))
	n.client().run("ALTER ROLE boss NOSUPERUSER")
	c.refuses("COMMIT", sqlerr.InsufficientPrivilege, `subscription "shop"`)
}

func TestAMirrorsExpressionsHaveOnlyItsOwnersPrivileges(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.script("CREATE ROLE ann; CREATE SEQUENCE secret; CREATE TABLE t (k INT); ALTER TABLE t OWNER TO ann")
	must(t, c.adopt("shop", "t"))
	c.script("ALTER TABLE t ADD id SERIAL; SET ROLE ann; ALTER TABLE t ADD v TEXT")
	subscriber := connectMirror(t, n.Node, n.Catalog().Subscriptions()[0].ID)
	load := func() error {
		e, err := subscriber.Execute(&parse.Load{
			Table: parse.Name{Parts: []string{"t"}}, Format: format.Defaults(format.Text), Columns: []parse.LoadColumn{{Name: parse.Ident{Text: "k"}}},
		}, nil)
		if err != nil {
			return err
		}
		defer e.Close()
		must(t, e.Write([]byte("1\n")))
		if _, err = e.Finish(); len(e.Tally().First) > 0 {
			return e.Tally().First[0].Err
		}
		return err
	}
	for _, call := range []string{"nextval('secret')", "set_config('TimeZone', 'Asia/Tokyo', false)", fmt.Sprintf("pg_cancel_backend(%d)", n.client().PID())} {
		c.run("ALTER TABLE t ALTER v SET DEFAULT " + call + "::text")
		expectState(t, load(), sqlerr.InsufficientPrivilege)
	}
	c.run("ALTER TABLE t ALTER v SET DEFAULT current_user")
	must(t, load())
	c.expect("SELECT k, id > 0, v FROM t", "1 t ann")
}
