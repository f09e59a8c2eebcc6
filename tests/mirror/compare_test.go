//go:build clients && unix

package mirror

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// A marker arrives after all that was committed before it, and sooner than the position of an idle source would.
const markerDefinition = `CREATE SCHEMA marker; CREATE TABLE marker.latest (id int PRIMARY KEY, n bigint);
	INSERT INTO marker.latest VALUES (1, 0); CREATE PUBLICATION marker FOR TABLE marker.latest`

func catchUp(source, troupe *client) {
	source.t.Helper()
	want := source.must("UPDATE marker.latest SET n = n + 1 RETURNING n")
	eventually(source.t, func() error {
		rows, err := troupe.rows("SELECT n FROM marker.latest")
		if err == nil && !slices.Equal(rows, want) {
			expectRunning(troupe)
			err = fmt.Errorf("the marker is at %v, not at %v", rows, want)
		}
		return err
	})
}

func expectRunning(troupe *client) {
	troupe.t.Helper()
	if reasons, _ := troupe.rows("SELECT error FROM sys.subscriptions WHERE name = 's' AND state = 'paused'"); len(reasons) > 0 {
		troupe.t.Fatal("the subscription has paused: ", reasons[0])
	}
}

// publishedQueries gives each table of the publication p, or the root of its partitions, with a query of its published rows.
// PostgreSQL 15 lists generated columns, and does not publish them.
const publishedQueries = `
	SELECT format('%I.%I', n.nspname, root.relname), string_agg(format('SELECT %s FROM %s %s WHERE %s',
		(SELECT string_agg(quote_ident(attname), ', ' ORDER BY attname) FROM pg_attribute WHERE attrelid = part.oid AND attname = ANY (attnames)
			AND (attgenerated = '' OR current_setting('server_version_num')::int >= 180000)),
		CASE part.relkind WHEN 'r' THEN 'ONLY' END, part.oid::regclass, coalesce(rowfilter, 'true')), ' UNION ALL ')
	FROM pg_publication_tables
	JOIN pg_class part ON part.oid = to_regclass(format('%I.%I', schemaname, tablename))
	JOIN pg_class root ON root.oid = coalesce(pg_partition_root(part.oid), part.oid)
	JOIN pg_namespace n ON n.oid = root.relnamespace
	WHERE pubname = 'p' GROUP BY 1 ORDER BY 1`

// compare tells how the tables differ, in their columns' names or as multisets of text.
func compare(source, troupe *client) (differences error) {
	tables, err := source.result(publishedQueries)
	harness.Check(source.t, err)
	if len(tables.Rows) == 0 {
		source.t.Fatal("the publication p has no table")
	}
	for _, table := range tables.Rows {
		want, err := source.result(string(table[1]))
		harness.Check(source.t, err)
		got, err := troupe.result("SELECT * FROM " + string(table[0]))
		if err == nil {
			err = difference(tally(got), tally(want))
		}
		if err != nil {
			differences = errors.Join(differences, fmt.Errorf("%s: %w", table[0], err))
		}
	}
	return differences
}

// tally counts each row, and the header, with the columns in the order of their names.
func tally(result *pgconn.Result) map[string]int {
	places := map[string]int{}
	for at, column := range result.FieldDescriptions {
		places[column.Name] = at
	}
	names := slices.Sorted(maps.Keys(places))
	counts := map[string]int{fmt.Sprintf("the columns %q", names): 1}
	var line []byte
	for _, row := range result.Rows {
		line = line[:0]
		for _, name := range names {
			if value := row[places[name]]; value == nil {
				line = append(line, "NULL "...)
			} else {
				line = fmt.Appendf(line, "%d:%s ", len(value), value)
			}
		}
		counts[string(line)]++
	}
	return counts
}

func difference(got, want map[string]int) error {
	for line, count := range want {
		got[line] -= count
	}
	var lines []string
	for line, surplus := range got {
		if surplus != 0 {
			lines = append(lines, fmt.Sprintf("%.200q %+d", line, surplus))
		}
	}
	if slices.Sort(lines); len(lines) > 0 {
		return fmt.Errorf("Troupe has too many or too few of %d rows:\n%s", len(lines), strings.Join(lines[:min(8, len(lines))], "\n"))
	}
	return nil
}
