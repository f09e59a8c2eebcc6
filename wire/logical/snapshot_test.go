//go:build clients

package logical

import (
	"fmt"
	"io"
	"strings"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// copyAll returns the text of each table that has had its last chunk.
func copyAll(snapshot replication.Snapshot, width int) (map[string]string, error) {
	snapshot.Copy(snapshot.Survey().Tables, width)
	texts, whole := map[string][]byte{}, map[string]string{}
	for {
		chunk, err := snapshot.Next()
		if err == io.EOF {
			return whole, nil
		} else if err != nil {
			return whole, fmt.Errorf("%v: %w", chunk.Table, err)
		}
		name := chunk.Table.Name
		if texts[name] = append(texts[name], chunk.Data...); chunk.IsLast {
			whole[name] = string(texts[name])
		}
	}
}

func testCopy(d *database) {
	d.run(`CREATE TABLE many AS SELECT n FROM generate_series(1, 100000) n; CREATE TABLE wide AS SELECT repeat('ab', 500000) AS v;
		CREATE TABLE "it's ""odd""" AS SELECT E'a\tb' AS "100%s \"; CREATE TABLE bare (n int) PARTITION BY LIST (n); CREATE PUBLICATION p FOR ALL TABLES`)
	var many strings.Builder
	for n := range 100000 {
		fmt.Fprintln(&many, n+1)
	}
	s := d.source()
	stream := d.stream(s, "p")
	d.run("INSERT INTO many VALUES (100001)")
	snapshot := d.snapshot(s)
	equal(d.T, d.run("SELECT count(*) FROM pg_replication_slots WHERE temporary"), "0")
	d.run("INSERT INTO many VALUES (0); ALTER TABLE wide ADD later int")
	copied, err := copyAll(snapshot, 3)
	check(d.T, err)
	if len(copied) != 4 || copied["many"] != many.String()+"100001\n" || copied["wide"] != strings.Repeat("ab", 500000)+"\n" || copied[`it's "odd"`] != `a\tb`+"\n" {
		d.Errorf("got %.50q", copied)
	}
	before, after := nextTransaction(d.T, stream)[0].(*replication.Begin), nextTransaction(d.T, stream)[0].(*replication.Begin)
	if before.XID == 0 || after.XID <= before.XID {
		d.Errorf("the transactions have the ids %d and %d", before.XID, after.XID)
	}
	if at := snapshot.Survey().At; before.At >= at || after.At < at {
		d.Errorf("the snapshot at %s is not between %s and %s", at, before.At, after.At)
	}
}

func testChangedBeforeCopy(d *database) {
	d.run("CREATE PUBLICATION p FOR ALL TABLES; CREATE TABLE a (n int)")
	s := d.source()
	for _, ddl := range []string{
		"TRUNCATE t", "ALTER TABLE t ALTER x TYPE bigint", "DROP TABLE t", "ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old)", "ALTER TABLE t DROP y",
		"ALTER TABLE t RENAME x TO z; ALTER TABLE t RENAME y TO x; ALTER TABLE t RENAME z TO y",
	} {
		d.run("DROP TABLE IF EXISTS t, old; CREATE TABLE t AS SELECT 1 AS x, 2 AS y")
		snapshot := d.snapshot(s)
		d.run(ddl)
		_, err := copyAll(snapshot, 1)
		if fails(d.T, err, sqlerr.SerializationFailure, "public.t"); !strings.HasPrefix(fmt.Sprint(err), "public.t:") {
			d.Errorf("after %s, the wrong table is at fault: %v", ddl, err)
		}
		snapshot.Close()
	}
}

func testReaders(d *database) {
	d.run("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 2 AS n; CREATE PUBLICATION p FOR ALL TABLES")
	snapshot, locker := d.snapshot(d.source()), d.session()
	locker.run("BEGIN; LOCK a")
	snapshot.Copy(snapshot.Survey().Tables, 2)
	chunk, err := snapshot.Next()
	check(d.T, err)
	equal(d.T, fmt.Sprint(chunk.Table, " ", string(chunk.Data), chunk.IsLast), "public.b 2\ntrue")
	// The reader that is done has let go of its table, and the one that waits gives up.
	locker.run("LOCK b")
	snapshot.Close()
	d.await("SELECT count(*) FROM pg_stat_activity WHERE application_name = current_database() AND backend_type = 'client backend'", "0")
}
