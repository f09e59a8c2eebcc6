package janitor

import (
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// Disconnected says that a connection with a temporary schema has ended. It only saves the wait for the next tick.
type Disconnected struct{}

// dropUnwanted drops what has expired in the recycle bin, and the schemas of the connections that have ended. A connection
// is a writer for as long as it lasts, so those of an earlier start need no other care. So is the builder of a hidden rollup.
func (j *janitor) dropUnwanted() {
	if j.dropping != 0 || !j.env.Seat.Leads() {
		return
	}
	snapshot := j.env.Snapshots.Acquire()
	defer snapshot.Release()
	steps := j.abandonedRollups(snapshot.Catalog)
	for _, schema := range snapshot.Catalog.TemporarySchemas() {
		if !j.env.Rowsets.Writing(uint64(schema.Owner)) {
			steps = append(steps, publisher.Step{Edit: catalog.DropTemporary{Owner: schema.Owner}})
		}
	}
	if before := j.self.Now().Add(-j.env.Bin).UnixMicro(); snapshot.Catalog.BinHasOlder(before) {
		steps = append(steps, publisher.Step{Edit: catalog.ExpireBin{Before: before}})
	}
	if steps != nil {
		j.dropping = meta.TxnID(j.env.Rowsets.NewWriter())
		j.self.Send(j.env.Publisher, publisher.Commit{Txn: j.dropping, Steps: steps, ReplyTo: j.self.PID()})
	}
}

func (j *janitor) dropped(m publisher.Outcome) {
	if m.Txn != j.dropping {
		return
	}
	if j.endDrop(); !j.failed("drop temporary or expired tables", m.Err) {
		j.dropUnwanted()
	}
}

// endDrop needs no outcome: the next look at the catalog shows what is left to do.
func (j *janitor) endDrop() {
	j.env.Rowsets.EndWriter(uint64(j.dropping))
	j.dropping = 0
}
