package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const tpchQueries = 22

var tpchTables = []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"}

// tpchSortedBy has the columns of each ORDER BY that may leave rows tied.
var tpchSortedBy = map[int][]int{3: {1, 2}, 5: {1}, 10: {2}, 11: {1}, 18: {4, 3}}

func runTPCH(ctx context.Context, c config) (*report, error) {
	tables, queries, err := prepareTPCH(ctx, c, "csv")
	if err != nil {
		return nil, fmt.Errorf("preparing TPC-H: %w", err)
	}
	s := suite{title: fmt.Sprintf("TPC-H at scale factor %g", c.scale), dir: suiteDir(c, "tpch"), tables: tables, queries: queries}
	return s.run(ctx, c)
}

// prepareTPCH gets the data, schema, queries and answers from a DuckDB that is not measured.
// It keeps its database and the exported files.
func prepareTPCH(ctx context.Context, c config, format string) ([]table, []query, error) {
	dir := suiteDir(c, "tpch")
	source, err := newDuckDB(ctx, c, dir)
	if err != nil {
		return nil, nil, err
	}
	defer source.stop()
	if err := source.start(ctx); err != nil {
		return nil, nil, err
	}
	if err := generateTPCH(ctx, source, c.scale); err != nil {
		return nil, nil, err
	}
	var tables []table
	for _, name := range tpchTables {
		t, err := exportTable(ctx, source, name, dir, format)
		if err != nil {
			return nil, nil, err
		}
		tables = append(tables, t)
	}
	var queries []query
	for number := 1; number <= tpchQueries; number++ {
		q, err := tpchQuery(ctx, source, number, c.scale)
		if err != nil {
			return nil, nil, fmt.Errorf("query %d: %w", number, err)
		}
		queries = append(queries, q)
	}
	return tables, queries, nil
}

// generateTPCH fills the source unless a table made last says that an earlier run did.
func generateTPCH(ctx context.Context, source engine, scale float64) error {
	done, err := queryText(ctx, source, "SELECT table_name FROM duckdb_tables() WHERE table_name = 'generated'")
	if err != nil || done != "" {
		return err
	}
	progress("generating TPC-H at scale factor %g", scale)
	_, _, err = source.query(ctx, fmt.Sprintf("CALL dbgen(sf = %g, overwrite = true); CREATE TABLE generated (done BOOLEAN)", scale))
	return err
}

func exportTable(ctx context.Context, source engine, name, dir, format string) (t table, err error) {
	t = table{name: name, path: filepath.Join(dir, name+"."+format)}
	if t.ddl, err = queryText(ctx, source, "SELECT sql FROM duckdb_tables() WHERE table_name = "+quote(name)); err != nil {
		return t, err
	}
	if _, err := os.Stat(t.path); err == nil {
		return t, nil
	}
	progress("writing %s", t.path)
	unfinished := t.path + ".part"
	options := map[string]string{"csv": "FORMAT csv, HEADER false", "json": "FORMAT json"}[format]
	if _, _, err := source.query(ctx, fmt.Sprintf("COPY %s TO %s (%s)", name, quote(unfinished), options)); err != nil {
		return t, err
	}
	return t, os.Rename(unfinished, t.path)
}

// tpchQuery takes the source's answer as the reference, and checks it against the official one at the scales that have one.
func tpchQuery(ctx context.Context, source engine, number int, scale float64) (q query, err error) {
	q.name, q.sortedBy = fmt.Sprintf("Q%d", number), tpchSortedBy[number]
	if q.sql, err = queryText(ctx, source, fmt.Sprintf("SELECT query FROM tpch_queries() WHERE query_nr = %d", number)); err != nil {
		return q, err
	}
	if number == 11 && scale > 1 { // TPC-H divides this fraction by the scale factor. DuckDB's text is for 1, and finds no row at 10.
		q.sql = strings.Replace(q.sql, "0.0001000000", fmt.Sprintf("%.10f", 0.0001/scale), 1)
	}
	if q.want, _, err = source.query(ctx, q.sql); err != nil {
		return q, err
	}
	answer, err := queryText(ctx, source, fmt.Sprintf("SELECT answer FROM tpch_answers() WHERE query_nr = %d AND scale_factor = %g", number, scale))
	if err != nil || answer == "" {
		return q, err
	}
	var official result
	for _, line := range slices.Collect(strings.Lines(answer))[1:] {
		var row []cell
		for text := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), "|") {
			row = append(row, cell{Text: text, Null: text == "NULL"})
		}
		official = append(official, row)
	}
	if err := q.check(official); err != nil {
		return q, fmt.Errorf("the official answer differs from DuckDB's: %w", err)
	}
	return q, nil
}
