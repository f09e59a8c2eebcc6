package simtests

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/simtests/world"
)

// doubt is a statement that has had no result, and may yet commit.
type doubt struct {
	*model.Call
	client string
	table  *table
	// planner runs it. asked says that it has had to ask for the outcome, which may then come long after the commit.
	// sent says that the publisher has had a Commit from it.
	planner     string
	asked, sent bool
	answered    int64
	// givenUp is the moment from which its client expects no result, or 0.
	givenUp int64
}

func (s *simulation) beginCall(client string, st *statement, call *model.Call) {
	if st.op != nil {
		s.calls[st.table], s.doubts = append(s.calls[st.table], call), append(s.doubts, &doubt{Call: call, client: client, table: st.table})
	}
}

// endCall gives the model a statement's result, leaves it in doubt, or takes it away if it failed.
func (s *simulation) endCall(name string, st *statement, call *model.Call, a answer) {
	result := model.Success(a.count, a.rows)
	if a.err != nil {
		result = model.Result("error " + sqlerr.From(a.err).State)
	}
	switch {
	case st.throughView && result == model.NoTable:
		s.observe("%s finds no view", name)
	case a.err == nil || result == model.NoTable || st.op != nil && (result == model.DuplicateKey || result == model.SecondKey):
		headline, _, _ := strings.Cut(string(result), "\n")
		s.observe("%s gets %s (%04x)", name, headline, uint16(xxh3.HashString(string(result))))
		if s.concludeCall(st, call, result); st.join != nil && a.err == nil {
			s.concludeJoin(st, call, a.rows)
		}
		return
	default:
		s.excuse(name, a.err)
	}
	if isInDoubt(st, a.err) {
		if d := s.takeDoubt(call); d != nil {
			d.givenUp, s.doubts = s.world.Tick(), append(s.doubts, d)
		}
		return
	}
	s.dropCall(st.table, call)
	s.takeDoubt(call)
}

// isInDoubt reports whether a statement may have committed though it failed. RETURNING begins only after the commit.
func isInDoubt(st *statement, err error) bool {
	return sqlerr.Is(err, sqlerr.CompletionUnknown) || err == errLeft && st.input == ""
}

func (s *simulation) dropCall(t *table, call *model.Call) {
	s.calls[t] = slices.DeleteFunc(s.calls[t], func(c *model.Call) bool { return c == call })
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
	succeeded := !strings.HasPrefix(string(result), "error")
	if d := s.takeDoubt(call); d != nil && succeeded && !d.asked && d.answered > call.Begin {
		call.Committed = d.answered
	}
	if st.want != "" && result != st.want && result != model.NoTable {
		s.fail("result", "%s gave %s", call.Name, result)
	}
	if _, isLoad := st.op.(model.Load); isLoad && succeeded {
		s.settleDoubts(call.Begin)
	}
}

// settleDoubts follows a commit or a start that began at a moment. A statement that was given up before then can commit no more.
func (s *simulation) settleDoubts(since int64) {
	s.doubts = slices.DeleteFunc(s.doubts, func(d *doubt) bool {
		settled := d.givenUp != 0 && d.givenUp <= since
		if settled && d.sent {
			d.End = s.world.Tick()
		} else if settled {
			s.dropCall(d.table, d.Call)
		}
		return settled
	})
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
			d.sent = d.sent || e.Sender() == d.planner
		case publisher.Ask:
			d.asked = d.asked || e.Sender() == d.planner
		case publisher.Outcome:
			if d.givenUp == 0 && e.Actor() == d.planner && m.Err == nil {
				d.answered = e.Moment
			}
		}
	}
}

func isProcessOf(client, name string) bool {
	return name == client || strings.HasPrefix(name, client+"#")
}

func (s *simulation) checkCalls() {
	s.settleDoubts(s.world.Tick())
	for _, t := range s.tables {
		if err := model.Check(t.Schema, s.calls[t]); err != nil {
			s.fail("result", "%v", err)
		}
	}
}
