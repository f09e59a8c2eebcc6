package simtests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
)

var labelOperations = []operation{
	{weight: 6, always: true, write: (*author).labelledLoad},
	{weight: 8, always: true, write: (*author).retry},
	{weight: 10, always: true, write: (*author).settle},
}

// labelling has clients race to send and settle the same loads, among other writes.
var labelling = slices.Concat(writeOperations, labelOperations, []operation{
	{weight: 8, always: true, write: (*author).read},
	{weight: 2, write: (*author).strand},
	{weight: 2, write: (*author).compact},
})

// labelledLoad is the rows that belong to a label, however often they are sent.
type labelledLoad struct {
	label string
	table *table
	copy  *statement
	// aborts says how the operator settles it, if no client has.
	aborts bool
}

func (a *author) labelledLoad() *statement {
	s := a.load()
	if a.oneIn(3) {
		s = a.partialUpdate()
	} else if a.oneIn(2) {
		s = a.streamLoad()
	} else if a.addsColumns && a.oneIn(2) {
		s = a.loadAdded()
	}
	if s == nil || s.input == "" {
		return nil
	}
	l := &labelledLoad{label: fmt.Sprint("load", len(a.labelled)+1), table: a.table, copy: s, aborts: a.oneIn(2)}
	a.labelled = append(a.labelled, l)
	return a.try(l)
}

func (a *author) try(l *labelledLoad) *statement {
	s, op := *l.copy, &model.Labelled{Label: l.label, Load: l.copy.op, Precommit: (a.kind != primary || l.copy.load != nil) && !a.oneIn(3)}
	s.op, s.sql = op, fmt.Sprintf("%s, LABEL '%s', PRECOMMIT %t)", strings.TrimSuffix(s.sql, ")"), l.label, op.Precommit)
	if s.load != nil {
		load := *s.load
		load.Label, load.Precommit, s.load = l.label, op.Precommit, &load
	}
	return &s
}

// recentLoad returns one of the last few if that is into the author's table, or else nil.
func (a *author) recentLoad() *labelledLoad {
	if i := len(a.labelled) - oneOf(a.dice, 1, 1, 2, 3); i >= 0 && a.labelled[i].table == a.table {
		return a.labelled[i]
	}
	return nil
}

func (a *author) retry() *statement {
	if l := a.recentLoad(); l != nil {
		return a.try(l)
	}
	return nil
}

func (a *author) settle() *statement {
	if l := a.recentLoad(); l != nil {
		return l.settle(a.oneIn(3))
	}
	return nil
}

func (l *labelledLoad) settle(aborts bool) *statement {
	verb := "COMMIT"
	if aborts {
		verb = "ROLLBACK"
	}
	return &statement{table: l.table, sql: fmt.Sprintf("%s PREPARED '%s'", verb, l.label), op: model.Settle{Label: l.label, Abort: aborts}}
}

func (a *author) strand() *statement {
	if a.oneIn(2) {
		return &statement{sql: "TRUNCATE " + a.name, op: model.Stranding{DDL: model.Truncate{}}}
	}
	return &statement{sql: "ALTER TABLE " + a.name + " ADD CHECK (k >= 0)", op: model.Stranding{DDL: model.Alter{}}}
}

// settleLoads leaves none precommitted, so that every file at rest must be a rowset's.
func (c *client) settleLoads() {
	if len(c.labelled) == 0 {
		return
	}
	defer c.disconnect()
	c.world.Sleep(50 * ms) // A precommit whose client has given up may still be on its way to the disk.
	for _, l := range c.labelled {
		for {
			err := c.perform(l.settle(l.aborts)).err
			if err == nil || sqlerr.Is(err, sqlerr.UndefinedObject) || sqlerr.Is(err, sqlerr.ObjectNotInState) {
				break
			}
			c.world.Sleep(10 * ms)
		}
	}
}

// isAboutLabel reports whether an error is one that the model foresees of such an op.
func isAboutLabel(op model.Op, result model.Result) bool {
	switch op.(type) {
	case *model.Labelled:
		return result == model.LabelTaken
	case model.Settle:
		return result == model.NoLabel || result == model.NotPrecommitted
	case model.Stranding:
		return result == model.HasPrecommit
	default:
		return false
	}
}

func isAbort(op model.Op) bool {
	settle, _ := op.(model.Settle)
	return settle.Abort
}

func (s *simulation) watchLabel(op model.Op, result model.Result) {
	_, settles := op.(model.Settle)
	s.reachIf(labelTaken, result == model.LabelTaken)
	s.reachIf(strandingRefused, result == model.HasPrecommit)
	s.reachIf(precommitAborted, isAbort(op) && !result.Failed())
	s.reachIf(precommitFinished, settles && !isAbort(op) && !result.Failed())
}
