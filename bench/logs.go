package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	logsTable = "CREATE TABLE logs (ts TIMESTAMP, service TEXT, level TEXT, message TEXT, attrs VARIANT%s) DUPLICATE KEY(ts)"
	logsIndex = `INDEX by_message(message) USING INVERTED PROPERTIES("parser" = "english", "lower_case" = "false")`
)

// logsDialect is how an engine is best asked. In all of them a word is a run of letters and digits, whose case counts.
type logsDialect struct {
	ddl string
	// word and phrase return a condition on the message.
	word, phrase func(string) string
	// container and status are paths of attrs, as text and as a number.
	container, status string
}

func formatting(format string) func(string) string {
	return func(text string) string { return fmt.Sprintf(format, text) }
}

// scanFor puts the cheap tests first, which leave the regular expression few rows.
func scanFor(phrase string) (condition string) {
	for word := range strings.FieldsSeq(phrase) {
		condition += fmt.Sprintf("contains(message, '%s') AND ", word)
	}
	return condition + fmt.Sprintf(`regexp_matches(message, '\b%s\b')`, strings.ReplaceAll(phrase, " ", `\W+`))
}

// logsDialects tell the peers the frequent paths and their types, without which both load several times slower. Troupe finds them itself.
var logsDialects = map[string]logsDialect{
	"troupe": {
		ddl:  fmt.Sprintf(logsTable, ", "+logsIndex),
		word: formatting("message MATCH_ANY '%s'"), phrase: formatting("message MATCH_PHRASE '%s'"),
		container: "attrs->'k8s'->>'container'", status: "(attrs->'http'->>'status')::int",
	},
	// Its full-text extension does not follow writes, and knows no phrases.
	"duckdb": {
		ddl: `CREATE TABLE logs (ts TIMESTAMP, service TEXT, level TEXT, message TEXT, attrs STRUCT(
			k8s STRUCT(container TEXT, node TEXT), http STRUCT(status BIGINT, bytes BIGINT), retryable BOOLEAN, flags MAP(TEXT, BOOLEAN)))`,
		word: scanFor, phrase: scanFor,
		container: "attrs.k8s.container", status: "attrs.http.status",
	},
	"clickhouse": {
		ddl: `CREATE TABLE logs (ts DateTime64(6), service LowCardinality(String), level LowCardinality(String), message String,
			attrs JSON(k8s.container LowCardinality(String), k8s.node LowCardinality(String), http.status UInt16, http.bytes UInt32, retryable Bool, max_dynamic_paths = 0),
			INDEX by_message message TYPE text(tokenizer = 'splitByNonAlpha', support_phrase_search = 1))
			ENGINE = MergeTree ORDER BY ts SETTINGS allow_experimental_text_index_phrase_search = 1`,
		word: formatting("hasAnyTokens(message, '%s')"), phrase: formatting("hasPhrase(message, '%s')"),
		container: "attrs.k8s.container", status: "attrs.http.status",
	},
}

const (
	rareTerm   = "rare term"
	textPath   = "JSON path, text"
	countLines = "SELECT count(*) FROM logs WHERE "
	readLines  = "SELECT ts, service, level, message FROM logs WHERE "
)

// statements returns the queries, with their names. The request is one that a few lines name.
func (d logsDialect) statements(request string) [][2]string {
	return [][2]string{
		{rareTerm, readLines + d.word(request) + " ORDER BY ts"},
		{"uncommon term", "SELECT service, count(*) FROM logs WHERE " + d.word(logWord(500)) + " GROUP BY service ORDER BY service"},
		{"common term", countLines + d.word("request")},
		{"phrase", countLines + d.phrase("connection reset")},
		{textPath, countLines + d.container + " = 'payments'"},
		{"JSON path, number", "SELECT service, count(*) FROM logs WHERE " + d.status + " >= 500 GROUP BY service ORDER BY service"},
		{"histogram", "SELECT date_trunc('minute', ts) AS minute, count(*) FROM logs WHERE " + d.word("timeout") + " GROUP BY 1 ORDER BY 1"},
		{"newest 100", readLines + d.word("timeout") + " AND level = 'ERROR' ORDER BY ts DESC LIMIT 100"},
	}
}

func runLogs(ctx context.Context, c config) (*report, error) {
	for _, name := range c.engines {
		if _, known := logsDialects[name]; !known {
			return nil, fmt.Errorf("logs does not run on %s", name)
		}
	}
	progress("generating log lines")
	path, lines, writer := filepath.Join(c.scratchDir, "logs.json"), c.scaled(logLines), newLogWriter()
	if err := writeFile(path, func(out *bufio.Writer) { writer.write(out, lines) }); err != nil {
		return nil, err
	}
	request := string(appendRequestID(nil, (writer.lastRequest+1)/2))

	all, err := startAll(ctx, c)
	defer stopAll(all)
	if err != nil {
		return nil, err
	}
	r := &report{contenders: all, title: fmt.Sprintf("%d log lines, loaded from JSON; medians of %d runs; every answer compared with that of %s", lines, c.runs, all[0].name)}
	loads := make([]logsLoad, len(all))
	for i, c := range all {
		if loads[i], err = loadLogs(ctx, c, logsDialects[c.name].ddl, path, lines); err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	addEach(r, "load (s)", loads, func(l logsLoad) float64 { return l.seconds })
	addEach(r, "load (lines/s)", loads, func(l logsLoad) float64 { return float64(lines) / l.seconds })
	addEach(r, "load (processor s)", loads, func(l logsLoad) float64 { return l.processorSeconds })
	queries, err := logsQueries(ctx, all, request)
	if err != nil {
		return nil, err
	}
	if err := measureWarm(ctx, r, all, queries, c.runs); err != nil {
		return nil, err
	}
	own := new(report)
	if all[0].name == "troupe" {
		if err := measureOwnRatios(ctx, c, own, all[0], queries, path, request, loads[0]); err != nil {
			return nil, err
		}
	}
	if err := measureFootprint(r, all); err != nil {
		return nil, err
	}
	err = measureCold(ctx, r, all, []query{named(queries, rareTerm), named(queries, textPath)})
	r.lines = append(r.lines, own.lines...)
	return r, err
}

// logsLoad is what a load took. Other work on the machine hardly changes its processor time.
type logsLoad struct{ seconds, processorSeconds float64 }

// loadLogs is for an engine that has just started. It then lets that settle, since its merges would slow the next.
func loadLogs(ctx context.Context, c contender, ddl, path string, lines int) (load logsLoad, err error) {
	progress("loading logs into %s", c.name)
	if err := readThrough(path); err != nil {
		return load, err
	}
	if _, _, err := c.query(ctx, ddl); err != nil {
		return load, err
	}
	rows, took, err := c.stream(ctx, "logs", path, "json")
	if err == nil && rows != int64(lines) {
		err = fmt.Errorf("loaded %d lines, want %d", rows, lines)
	}
	if err != nil {
		return load, err
	}
	used, err := cpuTime(c.pid())
	return logsLoad{took.Seconds(), used.Seconds()}, errors.Join(err, c.settle(ctx))
}

// logsQueries takes the first engine's answers as the ones that all must give.
func logsQueries(ctx context.Context, all []contender, request string) (queries []query, err error) {
	for i, statement := range logsDialects[all[0].name].statements(request) {
		q := query{name: statement[0], sql: statement[1], dialects: map[string]string{}}
		for _, peer := range all[1:] {
			q.dialects[peer.name] = logsDialects[peer.name].statements(request)[i][1]
		}
		if q.want, _, err = all[0].query(ctx, q.sql); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", all[0].name, q.name, err)
		}
		if len(q.want) == 0 || q.want[0][0].Text == "0" {
			return nil, fmt.Errorf("%s: %s finds nothing", all[0].name, q.name)
		}
		queries = append(queries, q)
	}
	return queries, nil
}

func named(queries []query, name string) query {
	return queries[slices.IndexFunc(queries, func(q query) bool { return q.name == name })]
}

// leastPairTime gives short queries many more turns, since one time slice that is lost would else decide their ratio.
const leastPairTime = 3 * time.Second

// measureOwnRatios sets Troupe against itself: a path against a column of the same values, and the index against another server that has none.
func measureOwnRatios(ctx context.Context, c config, r *report, indexed contender, queries []query, path, request string, load logsLoad) error {
	c.engines = []string{indexed.name}
	others, err := startAllIn(ctx, c, filepath.Join(c.scratchDir, "unindexed"))
	defer stopAll(others)
	if err != nil {
		return err
	}
	plain := others[0]
	plainLoad, err := loadLogs(ctx, plain, fmt.Sprintf(logsTable, ""), path, c.scaled(logLines))
	if err != nil {
		return err
	}
	r.addRatio("load with the index", "load without it", load.seconds*1e3, plainLoad.seconds*1e3)
	r.addRatio("processor time with the index", "without it", load.processorSeconds*1e3, plainLoad.processorSeconds*1e3)
	rare, byPath := named(queries, rareTerm), named(queries, textPath)
	byLike, byColumn := rare, byPath
	byLike.sql, byColumn.sql = readLines+"message LIKE '%"+request+"%' ORDER BY ts", countLines+"service = 'payments'"
	type side struct {
		label string
		on    contender
		query
	}
	for _, pair := range [][2]side{
		{{"rare term by MATCH, with no index", plain, rare}, {"with the index", indexed, rare}},
		{{"rare term by LIKE, with no index", plain, byLike}, {"by MATCH, with the index", indexed, rare}},
		{{"filter on a JSON path", indexed, byPath}, {"on a column", indexed, byColumn}},
	} {
		var times [2][]float64
		for i, began := 0, time.Now(); i < 2*(1+c.runs) || time.Since(began) < leastPairTime; i++ {
			took, err := pair[i%2].timeOn(ctx, pair[i%2].on)
			if err != nil {
				return fmt.Errorf("%s: %w", pair[i%2].label, err)
			}
			times[i%2] = append(times[i%2], took)
		}
		r.addRatio(pair[0].label, pair[1].label, median(times[0][1:]), median(times[1][1:]))
	}
	return measureIndexBuild(ctx, r, plain, queries)
}

// measureIndexBuild adds the index to a table that has its rows, which must then give the same answers.
func measureIndexBuild(ctx context.Context, r *report, plain contender, queries []query) error {
	progress("building the index")
	_, took, err := plain.query(ctx, "ALTER TABLE logs ADD "+logsIndex)
	for i := 0; i < len(queries) && err == nil; i++ {
		_, err = queries[i].timeOn(ctx, plain)
	}
	r.add("building the index afterwards (s)", []float64{took.Seconds()})
	return err
}
