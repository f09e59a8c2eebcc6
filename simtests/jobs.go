package simtests

import (
	"fmt"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/simtests/model"
)

// consuming has clients race to load the same stream for one job, among other writes.
var consuming = slices.Concat(writeOperations, []operation{
	{weight: 30, always: true, write: (*author).batch},
	{weight: 8, always: true, write: (*author).read},
	{weight: 3, write: (*author).pauseJob},
	{weight: 3, write: (*author).streamLoad},
	{weight: 2, write: (*author).compact},
})

// stream is the records that a table's job loads. The job has the table's name.
type stream struct {
	*feed
	partitions [model.Partitions][]model.Patch
}

// batch is a consumer's turn. Which records it loads depends on where the job then stands.
type batch struct {
	// most is how many it takes of each partition.
	most [model.Partitions]int
	// polls is the time from its look at the position to its load.
	polls time.Duration
}

// openStreams gives each table a job. A node has no consumer of its own, so nothing reads the job's source.
func (a *author) openStreams() (statements []*statement) {
	const create = `CREATE ROUTINE LOAD %[1]s ON %[1]s FROM KAFKA ("kafka_broker_list" = "(none):1", "kafka_topic" = "%[1]s")`
	for _, a.table = range a.tables {
		a.stream = &stream{feed: a.feed()}
		statements = append(statements, &statement{table: a.table, sql: fmt.Sprintf(create, a.name)})
	}
	return statements
}

func (a *author) batch() *statement {
	b := &batch{polls: oneOf(a.dice, 0, 0, ms, a.pause())}
	for i := range b.most {
		if !a.oneIn(3) {
			records := a.records(a.stream.feed)
			b.most[i], a.stream.partitions[i] = len(records), append(a.stream.partitions[i], records...)
		}
	}
	return &statement{sql: fmt.Sprintf("CONSUME %s %v", a.name, b.most), batch: b}
}

func (a *author) pauseJob() *statement {
	resume := &statement{table: a.table, sql: "RESUME ROUTINE LOAD FOR " + a.name, op: model.SetPaused{}, pause: a.pause()}
	return &statement{sql: "PAUSE ROUTINE LOAD FOR " + a.name, op: model.SetPaused{Paused: true}, then: []*statement{resume}}
}

// positionOf looks at a table's job as its consumer does.
func (c *client) positionOf(t *table) (*catalog.Job, model.Position) {
	jobs := c.node.Catalog().Jobs()
	job := jobs[slices.IndexFunc(jobs, func(j *catalog.Job) bool { return j.Name == t.name })]
	stored := c.node.Position(job.ID)
	at := model.Position{Changes: job.Generation - 1, Batches: stored.Serial, Paused: job.State == catalog.JobPaused}
	for partition, offset := range stored.Offsets {
		at.Next[partition] = offset
	}
	return job, at
}

// readPosition has the model explain what positionOf sees. It returns no job if the node cannot catch up with its cluster.
func (c *client) readPosition(t *table) (job *catalog.Job, at model.Position) {
	begin := c.world.Tick()
	if c.cluster != nil && c.ask(catchUp) == nil {
		return nil, at
	}
	job, at = c.positionOf(t)
	name := fmt.Sprintf("%s finds the job of %s at %v", c.name, t.name, at)
	c.observe("%s", name)
	c.calls = append(c.calls, &model.Call{Name: name, Table: t.place, Op: model.ReadPosition{}, Begin: begin, End: c.world.Tick(), Result: at.Result()})
	return job, at
}

// consume loads the next records of a stream, unless its job is paused.
func (c *client) consume(turn *statement) {
	job, from := c.readPosition(turn.table)
	if job == nil || from.Paused {
		return
	}
	op := &model.Batch{From: from}
	advance := &catalog.Advance{Job: job.ID, Generation: job.Generation, Serial: from.Batches, Offsets: map[int32]int64{}}
	var records []model.Patch
	for i, partition := range turn.table.stream.partitions {
		op.To[i] = min(from.Next[i]+int64(turn.batch.most[i]), int64(len(partition)))
		advance.Offsets[int32(i)], records = op.To[i], append(records, partition[from.Next[i]:op.To[i]]...)
	}
	s := turn.table.stream.send(records)
	op.Load, s.op, s.load.Advance = s.op, op, advance
	s.number, s.timeout, s.lockTimeout, s.manner = turn.number, turn.timeout, turn.lockTimeout, turn.manner
	if c.world.Sleep(turn.batch.polls); c.stopping {
		return
	}
	a := c.perform(s)
	c.reachIf(emptyBatch, a.err == nil && len(records) == 0)
}
