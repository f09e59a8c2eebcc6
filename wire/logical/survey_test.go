//go:build clients

package logical

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// In a script, "survey" runs its SQL in an empty database and "again" after the last, and both then describe all publications.
// "insert" runs SQL that fills empty tables, and returns the rows that a copy reads. The stream must send the same.
func testSurvey(d *database) {
	s := d.source()
	publications := func() []string { return strings.Fields(d.run("SELECT pubname FROM pg_publication")) }
	run := func(t *testing.T, c *datadriven.TestData) string {
		switch c.Cmd {
		case "insert":
			return insertAndCopy(d, s, publications(), c.Input)
		case "survey":
			for _, name := range publications() {
				d.run("DROP PUBLICATION " + name)
			}
			d.run("DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public; CREATE SCHEMA other")
		}
		d.run(c.Input)
		var text strings.Builder
		for _, table := range d.survey(s, publications()...).Tables {
			describe(&text, table)
		}
		return strings.ReplaceAll(text.String(), fmt.Sprintf("source 127.0.0.1:%s/%s: ", d.server.Port, d.name), "")
	}
	datadriven.RunTest(d.T, "testdata/survey.txt", run)
	datadriven.RunTest(d.T, fmt.Sprintf("testdata/survey_%d.txt", d.version), run)
}

func describe(w *strings.Builder, p *replication.Published) {
	var columns []string
	for _, c := range p.Columns {
		if columns = append(columns, c.Name+" "+c.Type.String()); c.Labels != nil {
			columns[len(columns)-1] += fmt.Sprint(" ", c.Labels)
		}
	}
	if p.Refusal != nil {
		fmt.Fprintf(w, "%s\n  refused: %v\n  hint: %s\n", p, p.Refusal, sqlerr.From(p.Refusal).Hint)
		return
	}
	fmt.Fprintf(w, "%s (%s) identity=%v key=%v%s%s\n", p, strings.Join(columns, ", "), p.Identity, p.Key,
		map[bool]string{true: " via root"}[p.ViaRoot], map[bool]string{false: " some changes"}[p.HasAllChanges])
	for _, part := range p.Parts {
		notes := map[bool]string{true: " began empty"}[p.BeganEmpty[part.OID]]
		if part.Filter != "" {
			notes += " where " + part.Filter
		}
		for _, column := range slices.Sorted(maps.Keys(p.Missing)) {
			if text, has := p.Missing[column][part.OID]; has {
				notes += fmt.Sprintf(" %s=%q", column, text)
			}
		}
		if notes != "" || part.OID != p.OID {
			fmt.Fprintf(w, "  part %s%s\n", part.Name, notes)
		}
	}
	for _, remark := range p.Remarks {
		fmt.Fprintf(w, "  remark: %s\n", remark)
	}
}

func insertAndCopy(d *database, s replication.Source, publications []string, sql string) (text string) {
	stream := d.stream(s, publications...)
	d.run(sql)
	snapshot, err := s.Snapshot(publications)
	check(d.T, err)
	defer snapshot.Close()
	owners := map[uint32]*replication.Published{}
	for _, p := range snapshot.Survey().Tables {
		for _, part := range p.Parts {
			owners[map[bool]uint32{true: p.OID, false: part.OID}[p.ViaRoot]] = p
		}
	}
	layouts, streamed := map[uint32][]replication.Column{}, map[string]string{}
	for _, event := range nextTransaction(d.T, stream) {
		switch e := event.(type) {
		case *replication.Relation:
			layouts[e.OID] = e.Columns
		case *replication.Change:
			p := owners[e.OID]
			if p == nil || len(e.New) != len(p.Columns) {
				d.Fatalf("the survey does not foresee %s", spell(e))
			}
			values := make([]string, len(e.New))
			for i, c := range p.Columns {
				at := slices.IndexFunc(layouts[e.OID], func(sent replication.Column) bool {
					return sent.Name == c.Name && sent.TypeOID == c.TypeOID && sent.Modifier == c.Modifier
				})
				if values[i] = strings.ReplaceAll(string(e.New[at].Text), `\`, `\\`); e.New[at].Form == replication.Null {
					values[i] = `\N`
				}
			}
			streamed[p.Name] += strings.Join(values, "\t") + "\n"
		}
	}
	stream.Close()
	check(d.T, s.DropSlot(d.name))
	copied, err := copyAll(snapshot, 1)
	check(d.T, err)
	for _, p := range snapshot.Survey().Tables {
		equal(d.T, streamed[p.Name], copied[p.Name])
		for line := range strings.Lines(copied[p.Name]) {
			text += p.Name + ": " + strings.ReplaceAll(line, "\t", " | ")
		}
	}
	return text
}

// The stream tells of none of these, so two surveys must differ exactly when rows may have changed unseen.
func testUnseenChanges(d *database) {
	d.run(`CREATE SCHEMA other; CREATE TABLE other.u (id int PRIMARY KEY); CREATE TABLE spare ();
		CREATE TABLE t (id int PRIMARY KEY, v varchar(5)) PARTITION BY LIST (id); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
		CREATE PUBLICATION p FOR TABLE t, TABLES IN SCHEMA other`)
	s := d.source()
	facts := func() map[string]string {
		tables := d.survey(s, "p").Tables
		u, t := tables[0], tables[len(tables)-1]
		return map[string]string{"u.terms": u.Terms, "terms": t.Terms, "file": fmt.Sprint(t.Parts[0].File), "attached": fmt.Sprint(t.Parts[0].Attached),
			"version": fmt.Sprint(t.Columns[1].Version), "last": fmt.Sprint(t.LastNumber)}
	}
	for _, c := range [][2]string{
		{"CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)", ""},
		{"ALTER PUBLICATION p SET TABLE t, spare, TABLES IN SCHEMA other", ""},
		{"ANALYZE; CREATE INDEX ON t (v); GRANT SELECT ON t TO PUBLIC", ""},
		{"ALTER PUBLICATION p DROP TABLE t; ALTER PUBLICATION p ADD TABLE t", "terms"},
		{"ALTER TABLE other.u SET SCHEMA public; ALTER TABLE u SET SCHEMA other", "u.terms"},
		{"ALTER PUBLICATION p SET (publish = 'insert')", "terms u.terms"},
		{"ALTER PUBLICATION p SET (publish = 'delete'); ALTER PUBLICATION p SET (publish = 'insert')", "terms u.terms"},
		{"DROP PUBLICATION p; CREATE PUBLICATION p FOR TABLE t, TABLES IN SCHEMA other WITH (publish = 'insert')", "terms u.terms"},
		{"TRUNCATE t1", "file"},
		{"ALTER TABLE t DETACH PARTITION t1; INSERT INTO t1 VALUES (1); ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1)", "attached"},
		{"ALTER TABLE t ALTER v TYPE varchar(5) USING upper(v)", "file version"},
		{"ALTER TABLE t ADD w int; ALTER TABLE t DROP w", "last"},
	} {
		before := facts()
		d.run(c[0])
		after := facts()
		maps.DeleteFunc(after, func(name, value string) bool { return before[name] == value })
		equal(d.T, c[0]+": "+strings.Join(slices.Sorted(maps.Keys(after)), " "), c[0]+": "+c[1])
	}
	d.run("INSERT INTO t VALUES (2); ANALYZE t")
	flushed, survey := parseLSN(d.run("SELECT pg_current_wal_flush_lsn()")), d.survey(s, "p")
	if t := survey.Tables[1]; survey.At < flushed || flushed == 0 || t.Rows != 2 || t.Bytes != 2*8192 {
		d.Errorf("at %s after %s, with %d rows in %d bytes", survey.At, flushed, t.Rows, t.Bytes)
	}
}

func testSurveyBesideDDL(d *database) {
	d.run(`CREATE TABLE f (id int PRIMARY KEY); CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE PUBLICATION p FOR TABLE t, f WHERE (id > 0)`)
	s := d.source()
	d.survey(s, "p")
	d.run("CREATE TABLE t1 (LIKE t); ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1)")
	d.run("BEGIN; LOCK f, t")
	var locker replication.Begin
	_, err := fmt.Sscan(d.run("SELECT pg_current_xact_id()::xid"), &locker.XID)
	during := d.survey(s, "p")
	d.run("COMMIT")
	later := d.survey(s, "p")
	if err != nil || during.Sees(&locker) || !later.Sees(&locker) {
		d.Errorf("transaction %d (%v) is seen while it runs: %t, and after: %t", locker.XID, err, during.Sees(&locker), later.Sees(&locker))
	}
	beside, after := during.Tables, later.Tables
	equal(d.T, len(after[1].BeganEmpty), 1)
	if after[1].BeganEmpty = nil; !reflect.DeepEqual(beside, after) {
		d.Errorf("got %+v beside the locks, and %+v after", beside, after)
	}
}
