package main

import (
	"bufio"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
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
		if loads[i], err = loadLogs(ctx, c, logsDialects[c.name].ddl, path, lines); err == nil {
			err = c.settle(ctx) // Its merges would slow the next engine.
		}
		if err != nil {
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
		if err := measureOwnRatios(ctx, c, own, all[0], queries, path, request); err != nil {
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

// loadLogs is for an engine that has just started.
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
	return logsLoad{took.Seconds(), used.Seconds()}, err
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
