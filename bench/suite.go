package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// suite is tables that every engine loads from the same files, and queries that every engine is sent as they are.
type suite struct {
	// dir keeps the files between runs.
	title, dir string
	tables     []table
	// queries without an answer take that of the last engine.
	queries []query
}

// suiteDir returns the folder of a workload at the configured scale.
func suiteDir(c config, workload string) string {
	return filepath.Join(c.workDir, fmt.Sprintf("%s-sf%g", workload, c.scale))
}

// generate adds a table, and writes its file unless an earlier run did.
func (s *suite) generate(name, columns string, write func(*bufio.Writer)) error {
	t := table{name: name, ddl: fmt.Sprintf("CREATE TABLE %s (%s);", name, columns), path: filepath.Join(s.dir, name+".csv")}
	s.tables = append(s.tables, t)
	if _, err := os.Stat(t.path); err == nil {
		return nil
	}
	progress("writing %s", t.path)
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	unfinished := t.path + ".part"
	if err := writeFile(unfinished, write); err != nil {
		return err
	}
	return os.Rename(unfinished, t.path)
}

// ask adds the statements, numbered from 1.
func (s *suite) ask(statements []string) {
	for i, sql := range statements {
		s.queries = append(s.queries, query{name: fmt.Sprintf("Q%d", i+1), sql: sql})
	}
}

func (s *suite) run(ctx context.Context, c config) (r *report, err error) {
	if err := s.writeStatements(); err != nil {
		return nil, err
	}
	if err := s.choose(c.queries); err != nil {
		return nil, err
	}
	r = &report{title: fmt.Sprintf("%s; medians of %d runs; every answer checked", s.title, c.runs)}
	if c.keep {
		r.contenders, err = s.startKept(ctx, c)
	} else if r.contenders, err = startAll(ctx, c); err == nil {
		err = measureLoad(ctx, r, r.contenders, s.tables)
	}
	all := r.contenders
	defer stopAll(all)
	if err != nil {
		return nil, err
	}
	if err := s.answer(ctx, all[len(all)-1]); err != nil {
		return nil, err
	}
	if err := measureWarm(ctx, r, all, s.queries, c.runs); err != nil || c.keep {
		return r, err
	}
	if err := measureFootprint(r, all); err != nil {
		return nil, err
	}
	return r, measureCold(ctx, r, all, s.queries)
}

// writeStatements leaves them in files for whoever profiles one.
func (s *suite) writeStatements() error {
	var schema string
	for _, t := range s.tables {
		schema += t.ddl + "\n"
	}
	for i, q := range s.queries {
		if err := os.WriteFile(filepath.Join(s.dir, fmt.Sprintf("q%02d.sql", i+1)), []byte(q.sql), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(s.dir, "schema.sql"), []byte(schema), 0o644)
}

// choose keeps the queries of the given numbers, if there are any.
func (s *suite) choose(numbers []int) error {
	if numbers == nil {
		return nil
	}
	var chosen []query
	for _, number := range numbers {
		if number < 1 || number > len(s.queries) {
			return fmt.Errorf("the queries are numbered from 1 to %d, and -queries has %d", len(s.queries), number)
		}
		chosen = append(chosen, s.queries[number-1])
	}
	s.queries = chosen
	return nil
}

func (s *suite) answer(ctx context.Context, reference contender) (err error) {
	for i := range s.queries {
		q := &s.queries[i]
		if q.want != nil {
			continue
		}
		if q.want, _, err = reference.query(ctx, q.sql); err != nil {
			return fmt.Errorf("%s: %s: %w", reference.name, q.name, err)
		}
		if len(q.want) == 0 {
			return fmt.Errorf("%s: %s finds nothing", reference.name, q.name)
		}
	}
	return nil
}

// startKept loads only the engines that no earlier run has. A file made last, beside an engine's folder, says that one did.
func (s *suite) startKept(ctx context.Context, c config) ([]contender, error) {
	dir := filepath.Join(s.dir, "kept")
	mark := func(name string) string { return filepath.Join(dir, name+".loaded") }
	var empty []string
	for _, name := range c.engines {
		if _, err := os.Stat(mark(name)); err != nil {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return nil, err
			}
			empty = append(empty, name)
		}
	}
	all, err := startAllIn(ctx, c, dir)
	if err != nil {
		return all, err
	}
	for _, one := range all {
		if !slices.Contains(empty, one.name) {
			continue
		}
		loading := new(report)
		if err := measureLoad(ctx, loading, []contender{one}, s.tables); err != nil {
			return all, err
		}
		progress("%s loaded in %.1f s", one.name, loading.lines[0].figures[0])
		if err := os.WriteFile(mark(one.name), nil, 0o644); err != nil {
			return all, err
		}
	}
	return all, nil
}
