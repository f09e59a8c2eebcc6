package simtests

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/storage/meta"
)

// doubt is a statement that has had no result, and may yet commit.
type doubt struct {
	*model.Call
	client  string
	machine *machine
	// cluster is nil on a lone node.
	cluster *commons
	// planner runs it. asked says that it has had to ask for the outcome, which may then come long after the commit.
	// sent says that the publisher has had a Commit from it.
	planner     string
	asked, sent bool
	// isApart says that its last Commit only made partitions for it, after which it may find nothing to write.
	isApart  bool
	answered int64
	// txns are those of its Commits, but for the ones that only made partitions.
	txns []meta.TxnID
	// givenUp is the moment from which its client expects no result, and over that from which no later commit can pass it. Each is 0 until then.
	givenUp, over int64
}

// mayCommit reports whether others may see a call's effect before it ends.
func mayCommit(call *model.Call) bool {
	return call.Op != nil && call.In == nil || call.Op == model.Commit{}
}

func (c *client) beginCall(call *model.Call) {
	now := instant{c.world.Tick(), c.world.Now()}
	c.beginnings, c.instants = append(c.beginnings, now), append(c.instants, now)
	for _, d := range c.doubts {
		if d.givenUp != 0 && d.over == 0 && c.cannotCommit(d) {
			d.over = now.moment - 1
		}
	}
	if mayCommit(call) {
		c.calls, c.doubts = append(c.calls, call), append(c.doubts, &doubt{Call: call, client: c.name, machine: c.machine, cluster: c.cluster})
	}
}

func (s *simulation) giveUp(d *doubt) {
	if d.givenUp = s.world.Tick(); s.cluster == nil {
		d.over = d.givenUp
	}
}

// endCall gives the model a statement's result, leaves it in doubt, or takes it away if it failed.
func (c *client) endCall(name string, st *statement, call *model.Call, a answer) {
	result := model.Success(a.count, a.rows)
	if a.err != nil {
		result = c.failure(a.err)
	}
	switch {
	case st.throughView && result == model.NoTable && (st.shows == nil || c.happened[dropsKept]):
		c.observe("%s finds no view", name)
	case a.err == nil || result == st.want || c.isForeseen(call, result) && !c.hasAskedFor(st, call, a.err):
		headline, _, _ := strings.Cut(string(result), "\n")
		c.observe("%s gets %s (%04x)", name, headline, uint16(xxh3.HashString(string(result))))
		if a.err != nil {
			c.observe("%v", a.err)
		}
		c.watchLabel(call.Op, result)
		c.explainMissingEntry(st, call, result)
		c.watchDefinition(st, result)
		c.reachIf(conflictFound, result == model.NotSerializable && call.In != nil)
		c.reachIf(batchRefused, result == model.NotSerializable && call.In == nil)
		c.reachIf(duplicateAtCommit, result == model.DuplicateKey && call.Op == model.Commit{})
		if c.concludeCall(st, call, result); st.join != nil && a.err == nil {
			c.concludeJoin(st, call, a.rows)
		}
		return
	case c.hasAskedFor(st, call, a.err):
		c.observe("%s fails: %v", name, a.err)
		c.reach(rarePath(result))
	default:
		c.excuse(name, a.err)
	}
	if isInDoubt(st, a.err) {
		if d := c.takeDoubt(call); d != nil {
			c.giveUp(d)
			c.doubts = append(c.doubts, d)
		}
		return
	}
	c.dropCall(call)
	c.takeDoubt(call)
}

func errorResult(state sqlerr.State) model.Result { return model.Result("error " + state) }

// isForeseen reports whether an error is for the model to judge.
func (s *simulation) isForeseen(call *model.Call, result model.Result) bool {
	switch result {
	case model.DuplicateKey, model.SecondKey, model.FitsNowhere, model.NoPartition, model.PartitionExists, model.TableExists,
		model.NoColumn, model.ColumnExists, model.OutOfRange, model.NullRefused:
		return call.Op != nil
	case model.HasNewRows:
		_, isRecovery := call.Op.(model.Recover)
		return isRecovery || isAboutLabel(call.Op, result)
	case model.NotSerializable:
		_, isBatch := call.Op.(*model.Batch)
		return (call.In != nil || isBatch) && !s.isExcused(sqlerr.SerializationFailure)
	default:
		return result == model.NoTable || isAboutLabel(call.Op, result)
	}
}

// isInDoubt reports whether a statement may have committed though it failed. RETURNING begins only after the commit.
func isInDoubt(st *statement, err error) bool {
	return sqlerr.Is(err, sqlerr.CompletionUnknown) || err == errLeft && st.input == ""
}

func (s *simulation) dropCall(call *model.Call) {
	s.calls = slices.DeleteFunc(s.calls, func(c *model.Call) bool { return c == call })
}

func (s *simulation) takeDoubt(call *model.Call) (taken *doubt) {
	if i := slices.IndexFunc(s.doubts, func(d *doubt) bool { return d.Call == call }); i >= 0 {
		taken = s.doubts[i]
		s.doubts = slices.Delete(s.doubts, i, i+1)
	}
	return taken
}

func (s *simulation) concludeCall(st *statement, call *model.Call, result model.Result) {
	call.Result, call.End = result, s.world.Tick()
	s.instants = append(s.instants, instant{call.End, s.world.Now()})
	// ROLLBACK PREPARED shows as soon as it is durable, which is before the publisher answers.
	d := s.takeDoubt(call)
	isAnswered := d != nil && !result.Failed() && !d.asked && d.answered > call.Begin && !isAbort(call.Op)
	if isAnswered && s.cluster == nil {
		call.Committed = d.answered
	} else if s.cluster != nil && d != nil && !result.Failed() {
		if moments, areKnown := s.cluster.commits.momentsOf(d); areKnown && len(moments) > 0 {
			call.Committed = moments[len(moments)-1]
		}
	}
	if call.In != nil && !mayCommit(call) && (call.Op != nil || result == model.NotSerializable) {
		s.calls = append(s.calls, call)
	}
	if st.want != "" && result != st.want && !result.IsConflict() {
		s.fail("result", "%s gave %s, not %s", call.Name, result, st.want)
	}
	if _, isLoad := st.op.(model.Load); !result.Failed() && (isLoad && call.In == nil || call.Op == model.Commit{} && isAnswered) {
		s.settleDoubts(call.Begin)
	}
}

// settleDoubts follows a commit or a start that began at a moment. A statement that was over before then can commit no more.
func (s *simulation) settleDoubts(since int64) {
	s.doubts = slices.DeleteFunc(s.doubts, func(d *doubt) bool {
		settled := d.over != 0 && d.over <= since
		if settled {
			s.settle(d)
		}
		return settled
	})
}

func (s *simulation) settle(d *doubt) {
	mayHaveCommitted := d.sent
	if d.cluster != nil {
		if moments, areKnown := d.cluster.commits.momentsOf(d); areKnown && len(moments) == 1 {
			d.Committed = moments[0]
		} else if areKnown && len(moments) == 0 {
			mayHaveCommitted = false
		}
	}
	if mayHaveCommitted {
		d.End = s.world.Tick()
	} else {
		s.dropCall(d.Call)
	}
}

// follow notes when a statement under way commits: the publisher answers in the step that makes it visible.
func (s *simulation) follow(e *world.Event) {
	for _, d := range s.doubts {
		switch m := e.Message.(type) {
		case planner.Execute:
			if d.givenUp == 0 && d.planner == "" && isProcessOf(d.client, e.Sender()) {
				d.planner = e.Actor()
			}
		case publisher.Commit:
			if e.Sender() == d.planner {
				if d.sent, d.isApart = true, onlyEnsuresPartitions(m); !d.isApart && !slices.Contains(d.txns, m.Txn) {
					d.txns = append(d.txns, m.Txn)
				}
			}
		case publisher.Ask:
			d.asked = d.asked || e.Sender() == d.planner
		case publisher.Outcome:
			if d.givenUp == 0 && e.Actor() == d.planner && m.Err == nil && !d.isApart {
				d.answered = e.Moment
			}
		}
	}
}

func onlyEnsuresPartitions(commit publisher.Commit) (ensures bool) {
	if len(commit.Steps) == 1 {
		_, ensures = commit.Steps[0].Edit.(catalog.EnsurePartitions)
	}
	return ensures
}

func isProcessOf(client, name string) bool {
	return name == client || strings.HasPrefix(name, client+"#")
}

func (s *simulation) checkCalls() {
	for _, d := range s.doubts {
		d.over = d.givenUp
	}
	s.settleDoubts(s.world.Tick())
	var schemas []model.Schema
	for _, t := range s.tables {
		schemas = append(schemas, t.schema())
	}
	if err := model.Check(schemas, s.calls); err != nil {
		s.fail("result", "%v", err)
	}
}
