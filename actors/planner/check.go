package planner

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

const (
	checkTag = "ADMIN CHECK"
	// detailedProblems is the most that an error lists.
	detailedProblems = 1000
)

// check is an ADMIN CHECK TABLE. It takes one tablet at a time, which bounds its memory and its share of the disk.
// It reads what is stored and asks no tablet, so it also works for one that cannot start.
type check struct {
	*statement
	*bind.CheckTable
	// left are the tablets that have been written, and are yet to be checked.
	left     []checkedTablet
	problems []problem

	tablets, files, rows, bytes int64
}

type checkedTablet struct {
	id        catalog.TabletID
	index     *catalog.Table
	partition string
}

type problem struct {
	checkedTablet
	rowset.Problem
}

func (t checkedTablet) indexName() string {
	if t.index.Rollup != nil {
		return t.index.Rollup.Name
	}
	return t.index.Name
}

func (s *statement) checkTable(b *bind.CheckTable) {
	if len(s.txn.steps) > 0 {
		s.abort(sqlerr.New(sqlerr.ActiveTransaction, "%s cannot run in a transaction that has written", checkTag))
		return
	}
	c := &check{statement: s, CheckTable: b}
	s.offload(c.listTablets, c.nextTablet)
}

func (c *check) listTablets() error {
	for _, index := range catalog.WithIndexes(c.Table) {
		for _, p := range c.Partitions {
			for bucket := range p.Buckets {
				if id := p.Tablet(bucket).InPlane(index.Plane); c.env.Meta.IsWritten(id) {
					c.left = append(c.left, checkedTablet{id, index, p.Name})
				}
			}
		}
	}
	return nil
}

func (c *check) nextTablet() {
	c.progress().Show(c.tablets, c.tablets+int64(len(c.left)))
	if len(c.left) == 0 {
		c.answer()
		return
	}
	c.advance(c.env.Loads.Rowsets.NewChecker(c.env.Meta, c.left[0].id, c.left[0].index, c.snapshot.Commit, c.account))
}

// advance gives the checker's next steps to the pool that they belong on.
func (c *check) advance(checker *rowset.Checker) {
	again := func() { c.advance(checker) }
	switch {
	case checker.Done():
		c.takeFindings(checker)
	case checker.Waits():
		c.jobs++
		c.self.IO(func() host.Message { return jobEvent{c.statement, offloaded{again, checker.Step()}} })
	default:
		c.compute(func() host.Message {
			if err := checker.Step(); err != nil || checker.Done() || checker.Waits() || c.stopped.Load() {
				return offloaded{again, err}
			}
			return nil
		})
	}
}

func (c *check) takeFindings(checker *rowset.Checker) {
	for _, p := range checker.Problems {
		// It is held as it is here, and as a row.
		const fixedBytes = 128
		if err := c.account.Reserve(2 * int64(fixedBytes+len(p.File)+len(p.Detail))); err != nil {
			c.abort(err)
			return
		}
		c.problems = append(c.problems, problem{c.left[0], p})
	}
	c.tablets, c.files, c.rows, c.bytes = c.tablets+1, c.files+checker.Files, c.rows+checker.Rows, c.bytes+checker.Bytes
	c.left = c.left[1:]
	c.nextTablet()
}

func (c *check) answer() {
	counts := fmt.Sprintf("problems=%d tablets=%d files=%d rows=%d bytes=%d", len(c.problems), c.tablets, c.files, c.rows, c.bytes)
	verdict := sqlerr.Noticef(sqlerr.Success, "table %q is sound: %s", c.Table.Name, counts)
	if len(c.problems) > 0 {
		verdict = sqlerr.Notice{State: sqlerr.Warning, Warning: true, Message: fmt.Sprintf("table %q is damaged: %s", c.Table.Name, counts)}
	}
	c.result = Result{Command: checkTag, Notices: []sqlerr.Notice{verdict}}
	switch {
	case c.Columns != nil:
		c.tellBegun(Begun{Columns: c.Columns})
		c.stream(&plan.Values{Rows: c.problemRows()})
	case len(c.problems) > 0:
		// Clients drop the rows that come before an error, so the error itself lists them.
		c.abort(sqlerr.New(sqlerr.DataCorrupted, "%s", verdict.Message).WithDetail("%s", c.problemLines()).
			WithHint("Add AS ROWS for a row for each problem. A file can be put back from a backup, or given up by the setting skip_files."))
	default:
		c.end(Ended{})
	}
}

func (c *check) problemRows() *vector.Batch {
	rows := &vector.Batch{}
	for _, column := range c.Columns {
		rows.Columns = append(rows.Columns, vector.New(column.Type))
	}
	for _, p := range c.problems {
		rows.AppendValues(types.TextValue(p.partition), types.TextValue(p.indexName()), number(p.id),
			textOrNull(p.File), types.TextValue(string(p.Kind)), types.TextValue(p.Detail))
	}
	return rows
}

func (c *check) problemLines() string {
	var lines []string
	for _, p := range c.problems[:min(len(c.problems), detailedProblems)] {
		place := fmt.Sprintf("partition %q, index %q, tablet %d", p.partition, p.indexName(), p.id)
		if p.File != "" {
			place += fmt.Sprintf(", file %q", p.File)
		}
		// A key may have line ends.
		lines = append(lines, strings.ReplaceAll(fmt.Sprintf("%s: %s: %s", p.Kind, place, p.Detail), "\n", `\n`))
	}
	if more := len(c.problems) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}
