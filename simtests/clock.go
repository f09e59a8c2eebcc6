package simtests

import (
	"fmt"
	"time"

	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/simtests/world"
)

const (
	keysPerHour = 2
	mostHours   = 4
)

// ageing has hours pass under a table that has a partition for each, and sheds the old ones.
var ageing = []operation{
	{weight: 10, always: true, write: (*author).load},
	{weight: 6, always: true, write: (*author).read},
	{weight: 2, always: true, write: func(a *author) *statement { return a.pass(time.Hour, mostHours) }},
	{weight: 2, write: (*author).update},
	{weight: 2, write: (*author).delete},
	{weight: 2, write: (*author).reread},
	{weight: 2, write: (*author).compact},
}

// keepHours makes a table's partitions dynamic, or automatic with a retention count.
func (t *table) keepHours(d dice) {
	t.kind = oneOf(d, duplicate, aggregate, unique(true, false), unique(false, false), unique(false, true))
	t.Calendar = model.Calendar{Keeps: int64(d.between(1, 2)), Ahead: int64(d.IntN(3))}
	t.Layout = model.Layout{Width: keysPerHour, Count: t.Keeps + t.Ahead + mostHours + 2}
	t.keys = int(t.Count) * keysPerHour
}

func (t *table) byHour() string {
	if t.Ahead == 0 {
		return "AUTO PARTITION BY RANGE(date_trunc(d, 'hour')) ()"
	}
	return "PARTITION BY RANGE(d) ()"
}

func (t *table) calendarProperties() string {
	if t.Ahead == 0 {
		return fmt.Sprintf(`"partition.retention_count" = "%d"`, t.Keeps)
	}
	return fmt.Sprintf(`"dynamic_partition.time_unit" = "HOUR", "dynamic_partition.prefix" = "p", "dynamic_partition.start" = "-%d", `+
		`"dynamic_partition.end" = "%d", "dynamic_partition.create_history_partition" = "true"`, t.Keeps, t.Ahead)
}

// timeOf returns the column d of a key's rows.
func (t *table) timeOf(key int64) string {
	return world.Dawn.Add(time.Duration(key-t.Keeps*keysPerHour) * time.Hour / keysPerHour).Format(time.DateTime)
}

// recentKey returns one of the hours that a table has by now, or seldom of one just before or after them.
func (a *author) recentKey() int64 {
	first, last := a.passes, a.passes+int(a.Keeps+a.Ahead)
	if a.oneIn(8) {
		first, last = max(first-1, 0), last+1
	}
	return int64(a.between(first*keysPerHour, (last+1)*keysPerHour-1))
}

// pass moves the clock, unless the plan has done that often enough.
func (a *author) pass(by time.Duration, most int) *statement {
	if a.passes == most {
		return nil
	}
	a.passes++
	return &statement{sql: fmt.Sprintf("(%v pass)", by), passes: by}
}

// passTime moves the clock at once, by more than any deadline of the simulation.
func (s *simulation) passTime(by time.Duration) {
	s.observe("%v pass", by)
	s.world.Skip(by)
	s.healedAt, s.hoursPassed, s.happened["wait"] = s.healedAt.Add(by), s.hoursPassed+int64(by.Hours()), true
	for _, t := range s.tables {
		if t.Keeps > 0 {
			op := model.PassHours{Hours: int64(by.Hours())}
			s.calls = append(s.calls, &model.Call{Name: "time passes", Table: t.place, Op: op, Begin: s.world.Tick(), End: s.world.Tick(), Result: model.Success(0, nil)})
		}
	}
}

// checkHoursKept sees that a node at rest has caught up with the clock. The model says only what it may do.
func (c *client) checkHoursKept(t *table) {
	present := c.hoursPassed + t.Keeps
	past := c.ask(fmt.Sprintf("SELECT DISTINCT k / %d FROM %s WHERE k < %d", keysPerHour, t.name, present*keysPerHour))
	if int64(len(past)) > t.Keeps {
		c.fail("upkeep", "%s keeps the hours %v in the hour %d", t.name, past, present)
	}
	names := c.ask("SELECT DISTINCT partition_name FROM sys.tablets WHERE table_name = '" + t.name + "'")
	if t.Ahead > 0 && int64(len(names)) != t.Keeps+1+t.Ahead {
		c.fail("upkeep", "%s has the partitions %v in the hour %d", t.name, names, present)
	}
}
