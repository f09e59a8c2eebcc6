package simtests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/simtests/model"
)

// partitionOperations are for tables whose partitions have names.
var partitionOperations = []operation{
	{weight: 3, write: (*author).dropPartition},
	{weight: 1, write: (*author).addPartition},
	{weight: 2, write: (*author).truncatePartition},
	{weight: 1, write: (*author).recoverPartition},
	{weight: 2, write: (*author).readPartition},
	{weight: 2, write: (*author).overwrite},
	{weight: 1, write: (*author).overwriteWritten},
	{weight: 2, write: (*author).replacePartition},
	{weight: 2, write: (*author).renameLastPartition},
}

// listedKeys is how many keys the partitions of a list have between them.
const listedKeys = 60

// divide gives a table partitions with names.
func (t *table) divide(d dice, mayList bool) {
	t.Count = int64(d.between(2, 4))
	if t.Width = max(1, int64(t.keys)/t.Count); mayList && t.kind != keyless && d.oneIn(3) {
		t.Listed = listedKeys
	}
}

func (t *table) partitioning() string {
	var partitions []string
	for p := range t.Count {
		partitions = append(partitions, fmt.Sprintf("PARTITION p%d %s", p, t.values(p)))
	}
	switch {
	case t.Keeps > 0:
		return t.byHour()
	case t.partitionPerKey:
		return "AUTO PARTITION BY LIST(k) ()"
	case t.Listed > 0:
		return "PARTITION BY LIST(k) (" + strings.Join(partitions, ", ") + ")"
	case t.Count > 0:
		return "PARTITION BY RANGE(k) (" + strings.Join(partitions, ", ") + ")"
	default:
		return ""
	}
}

func (t *table) values(p int64) string {
	var keys []string
	for key := p; key < t.Listed; key += t.Count {
		keys = append(keys, fmt.Sprintf(`"%d"`, key))
	}
	switch {
	case keys != nil:
		return "VALUES IN (" + strings.Join(keys, ", ") + ")"
	case p == t.Count-1:
		return fmt.Sprintf(`VALUES [("%d"), (MAXVALUE))`, p*t.Width)
	default:
		return fmt.Sprintf(`VALUES [("%d"), ("%d"))`, p*t.Width, (p+1)*t.Width)
	}
}

func (a *author) partition() int64 {
	if a.renamesLast {
		return a.Int64N(a.Count - 1)
	}
	return a.Int64N(a.Count)
}

func (a *author) alter(op model.Op, format string, args ...any) *statement {
	return &statement{sql: "ALTER TABLE " + a.name + " " + fmt.Sprintf(format, args...), op: op}
}

func (a *author) addPartition() *statement { return a.adding(a.partition()) }

func (a *author) adding(p int64) *statement {
	return a.alter(model.AddPartition{Partition: p}, "ADD PARTITION p%d %s", p, a.values(p))
}

// dropPartition mostly fills the gap again, as most loads fail meanwhile.
func (a *author) dropPartition() *statement {
	op := model.ClearPartition{Partition: a.partition(), Drops: true, Force: a.oneIn(3)}
	s := a.alter(op, "DROP PARTITION p%d%s", op.Partition, force(op.Force))
	if a.oneIn(2) {
		s.then = append(s.then, a.recovering(op.Partition))
	}
	if op.Force || s.then == nil {
		s.then = append(s.then, a.adding(op.Partition))
	}
	s.then[0].pause = a.pause()
	return s
}

func (a *author) truncatePartition() *statement {
	op := model.ClearPartition{Partition: a.partition(), Force: a.oneIn(3)}
	return &statement{sql: fmt.Sprintf("TRUNCATE TABLE %s PARTITION (p%d)%s", a.name, op.Partition, force(op.Force)), op: op}
}

func partitionName(p int64, renamed bool) string {
	if renamed {
		return fmt.Sprint("renamed", p)
	}
	return fmt.Sprint("p", p)
}

func (a *author) readPartition() *statement { return a.readingPartition(a.partition(), false) }

func (a *author) readingPartition(p int64, renamed bool) *statement {
	return &statement{sql: fmt.Sprintf("%s PARTITION (%s)", readAll(a.table).sql, partitionName(p, renamed)), op: model.ReadPartition{Partition: p, Renamed: renamed}}
}

func (a *author) renamingPartition(p int64, back bool) *statement {
	return a.alter(model.RenamePartition{Partition: p, Back: back}, "RENAME PARTITION %s %s", partitionName(p, back), partitionName(p, !back))
}

// borrowPartition reads one under its second name. Only in a block does no other statement see that.
func (a *author) borrowPartition() *statement { return a.renamingTwice(a.partition()) }

func (a *author) renamingTwice(p int64) *statement {
	s := a.renamingPartition(p, false)
	s.then = []*statement{a.readingPartition(p, true), a.renamingPartition(p, true)}
	return s
}

func (a *author) renameLastPartition() *statement {
	switch last := a.Count - 1; {
	case !a.renamesLast:
		return nil
	case a.oneIn(2):
		return a.renamingTwice(last)
	default:
		return oneOf(a.dice, a.renamingPartition, a.readingPartition)(last, a.oneIn(2))
	}
}

// rowsOf returns some rows that belong in a partition, if it finds any.
func (a *author) rowsOf(p int64) []model.Row {
	return slices.DeleteFunc(slices.Concat(a.rows(), a.rows()), func(r model.Row) bool { return a.Of(r.K) != p })
}

// into makes an INSERT or a COPY go to some partitions.
func (a *author) into(partitions string, s *statement) *statement {
	s.sql = strings.Replace(s.sql, a.name, a.name+" "+partitions, 1)
	return s
}

func (a *author) overwrite() *statement {
	op, partitions := model.Overwrite{Rows: a.rows()}, ""
	if a.Count > 0 && !a.oneIn(3) {
		p := a.partition()
		op, partitions = model.Overwrite{Partitions: model.Only(p), Rows: a.rowsOf(p)}, fmt.Sprintf("PARTITION (p%d)", p)
	}
	if len(op.Rows) == 0 {
		return nil
	}
	return a.overwriting(partitions, op.Rows, op)
}

func (a *author) overwriteWritten() *statement {
	if a.Count == 0 && !a.partitionPerKey {
		return nil
	}
	rows := a.rows()
	return a.overwriting("PARTITION (*)", rows, model.OverwriteWritten{Rows: rows, PerKey: a.partitionPerKey})
}

func (a *author) overwriting(partitions string, rows []model.Row, op model.Op) *statement {
	s := a.into(partitions, a.send(rows, []int{0, 1, 2, 3, 4}, false))
	s.sql, s.op = strings.Replace(s.sql, "INTO", "OVERWRITE TABLE", 1), op
	return s
}

// replacePartition fills a temporary one, which other clients may be filling too.
func (a *author) replacePartition() *statement {
	p := a.partition()
	temporary := fmt.Sprintf("TEMPORARY PARTITION (q%d)", p)
	s := a.alter(model.AddTemporary{Partition: p}, "ADD TEMPORARY PARTITION q%d %s", p, a.values(p))
	for range a.between(1, 2) {
		if rows := a.rowsOf(p); len(rows) > 0 {
			load := a.into(temporary, a.send(rows, []int{0, 1, 2, 3, 4}, false))
			load.op, load.pause = model.InTemporary{Partition: p, Op: model.Load{Rows: rows}}, a.pause()
			s.then = append(s.then, load)
		}
	}
	if read := readAll(a.table); a.oneIn(2) {
		s.then = append(s.then, &statement{sql: read.sql + " " + temporary, op: model.InTemporary{Partition: p, Op: read.op}})
	}
	if a.oneIn(5) {
		s.then = append(s.then, a.alter(model.DropTemporary{Partition: p}, "DROP TEMPORARY PARTITION q%d", p))
	} else {
		op := model.Replace{Partition: p, Force: a.oneIn(2)}
		s.then = append(s.then, a.alter(op, "REPLACE PARTITION (p%d) WITH %s%s", p, temporary, force(op.Force)))
	}
	return s
}
