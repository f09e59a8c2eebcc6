package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	tpchTables  = []string{"lineitem"}
	tpchQueries = []int{1, 6}
)

func runTPCH(ctx context.Context, c config) (*report, error) {
	tables, queries, err := prepareTPCH(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("preparing TPC-H: %w", err)
	}
	all, err := startAll(ctx, c)
	defer stopAll(all)
	if err != nil {
		return nil, err
	}
	r := &report{title: fmt.Sprintf("TPC-H at scale factor %g; medians of %d runs; every answer checked", c.scale, c.runs), contenders: all}
	if err := measureLoad(ctx, r, all, tables); err != nil {
		return nil, err
	}
	if err := measureWarm(ctx, r, all, queries, c.runs); err != nil {
		return nil, err
	}
	if err := measureFootprint(r, all); err != nil {
		return nil, err
	}
	return r, measureCold(ctx, r, all, queries)
}

// prepareTPCH gets the data, schema, queries and answers from a DuckDB that is not measured. It keeps its database and the CSV files.
func prepareTPCH(ctx context.Context, c config) ([]table, []query, error) {
	dir := filepath.Join(c.workDir, fmt.Sprintf("tpch-sf%g", c.scale))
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
	tables, queries := make([]table, len(tpchTables)), make([]query, len(tpchQueries))
	for i, name := range tpchTables {
		if tables[i], err = exportTable(ctx, source, name, dir); err != nil {
			return nil, nil, err
		}
	}
	for i, number := range tpchQueries {
		if queries[i], err = tpchQuery(ctx, source, number, c.scale); err != nil {
			return nil, nil, fmt.Errorf("query %d: %w", number, err)
		}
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

func exportTable(ctx context.Context, source engine, name, dir string) (t table, err error) {
	t = table{name: name, csvPath: filepath.Join(dir, name+".csv")}
	if t.ddl, err = queryText(ctx, source, "SELECT sql FROM duckdb_tables() WHERE table_name = "+quote(name)); err != nil {
		return t, err
	}
	if _, err := os.Stat(t.csvPath); err == nil {
		return t, nil
	}
	progress("writing %s", t.csvPath)
	unfinished := t.csvPath + ".part"
	if _, _, err := source.query(ctx, fmt.Sprintf("COPY %s TO %s (FORMAT csv, HEADER false)", name, quote(unfinished))); err != nil {
		return t, err
	}
	return t, os.Rename(unfinished, t.csvPath)
}

// tpchQuery takes the source's answer as the reference, and checks it against the official one at the scales that have one.
func tpchQuery(ctx context.Context, source engine, number int, scale float64) (q query, err error) {
	q.name = fmt.Sprintf("Q%d", number)
	if q.sql, err = queryText(ctx, source, fmt.Sprintf("SELECT query FROM tpch_queries() WHERE query_nr = %d", number)); err != nil {
		return q, err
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
	if err := official.differsFrom(q.want); err != nil {
		return q, fmt.Errorf("the official answer differs from DuckDB's: %w", err)
	}
	return q, nil
}
