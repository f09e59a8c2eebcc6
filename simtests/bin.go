package simtests

import (
	"fmt"
	"time"

	"github.com/troupe-db/troupe/simtests/model"
)

func force(forces bool) string {
	if forces {
		return " FORCE"
	}
	return ""
}

func (a *author) truncate() *statement {
	op := model.Truncate{Force: a.oneIn(2)}
	return &statement{sql: "TRUNCATE " + a.name + force(op.Force), op: op}
}

func (a *author) drop() *statement {
	op := model.Drop{Force: a.oneIn(3)}
	return &statement{sql: "DROP TABLE IF EXISTS " + a.name + " CASCADE" + force(op.Force), op: op}
}

// undo drops or truncates a table, and recovers it. If that was forced, it gets something older back, or nothing.
func (a *author) undo() *statement {
	s := oneOf(a.dice, (*author).drop, (*author).truncate)(a)
	s.then = []*statement{recovery("TABLE "+a.name, model.WholeTable)}
	s.then[0].pause = a.pause()
	return s
}

func (a *author) recoverPartition() *statement { return a.recovering(a.partition()) }

func (a *author) recovering(p int64) *statement {
	return recovery(fmt.Sprintf("PARTITION p%d FROM %s", p, a.name), p)
}

func recovery(what string, entry int64) *statement {
	return &statement{sql: "RECOVER " + what, op: model.Recover{What: entry}}
}

// instant is a call's beginning on both clocks.
type instant struct {
	moment int64
	time   time.Time
}

// explainMissingEntry tells the model what it does not follow of a RECOVER that has failed: how old is too old, since
// an entry lasts until the janitor comes, and that loads may not have made the table a partition to put in the bin.
func (s *simulation) explainMissingEntry(st *statement, call *model.Call, result model.Result) {
	op, isRecovery := call.Op.(model.Recover)
	if !isRecovery {
		return
	}
	op.PassesEmpty = st.table.partitionPerKey && (result == model.NoTable || result == model.TableExists)
	for _, begin := range s.beginnings {
		if (result == model.NoTable || result == model.NoPartition) && s.world.Now().Sub(begin.time)+s.world.Skew() > s.limits.Bin {
			op.ExpiredBefore = begin.moment + 1
		}
	}
	call.Op = op
}

// expireBin leaves the node to empty it, so that every file at rest must be a table's.
func (c *client) expireBin() {
	if len(c.node.Catalog().Bin()) > 0 {
		c.awaitRest()
		c.passTime(c.limits.Bin + c.world.Skew())
	}
}
