package planner

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/actors/worker"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

const (
	// creditPerThread is how many batches a query may run ahead of whoever takes them.
	creditPerThread = 2
	// maxAskedTablets bounds the mailboxes that one scan fills, and the tablets that it starts at once.
	maxAskedTablets = 256
)

// query runs a plan's stages, one after another.
type query struct {
	sink
	run  *exec.Query
	disk worker.SpillDisk
	// layout is nil outside a cluster, and gathering unless an exchange is being read.
	layout    *layout
	gathering *gathering
	// account, unless nil, pays for the operators in place of the statement's, so that the query can start again.
	account    *memory.Account
	hasYielded bool
	// pipeline is the last that had to be fed.
	pipeline   *exec.Pipeline
	pipelineID exec.PipelineID

	// tablets are those that the pipeline reads, by slot. Slots below asked have been sent for, and awaited have not answered.
	tablets   []tablet.Address
	asked     int
	awaited   map[int]bool
	summaries [][]rowset.RowsetSummary
	paths     [][]rowset.StoredPath

	// lanes counts those that are not done. Of them, parked wait for credit.
	lanes    int
	parked   []int
	credit   int
	hasEnded bool
	// prices has what the account holds for each batch that a client has yet to credit, and owedBytes is their sum.
	prices    []int64
	owedBytes int64
}

// sink is where a query's rows go. Each batch that it takes is answered by a call of credited.
type sink struct {
	take func(*vector.Batch)
	end  func()
}

type laneYielded struct {
	lane int
	out  *vector.Batch
	done bool
	err  error
}

// feed gives a sink a plan's rows. A few constant ones need no pipeline.
func (s *statement) feed(root plan.Node, to sink) {
	if values, isValues := root.(*plan.Values); isValues && values.Rows.Len <= vector.BatchRows && s.analysis == nil {
		s.query = nil
		to.take(values.Rows)
		to.end()
		return
	}
	s.startQuery(root, to)
}

// fewRows returns those of a plan that is a few constant ones, or else nil.
func (s *statement) fewRows(root plan.Node) *vector.Batch {
	if values, isValues := root.(*plan.Values); isValues && s.analysis == nil && loader.AreFew(values.Rows) {
		return values.Rows
	}
	return nil
}

// collect takes all the rows of a plan that has few.
func (s *statement) collect(root plan.Node, then func(*vector.Batch)) {
	if rows := s.fewRows(root); rows != nil {
		then(rows)
		return
	}
	rows := vector.NewBatch(root.Types())
	s.feed(root, sink{func(batch *vector.Batch) {
		if err := s.account.Reserve(batch.SizeBytes()); err != nil {
			s.abort(err)
			return
		}
		rows.Append(batch)
		s.credited()
	}, func() {
		if !s.ended {
			then(rows)
		}
	}})
}

func (s *statement) startQuery(root plan.Node, to sink) {
	if s.env.Seat != nil && len(plan.Scans(root)) > 0 {
		s.spreadQuery(root, to)
	} else {
		s.runQuery(root, to, nil)
	}
}

func (s *statement) runQuery(root plan.Node, to sink, layout *layout) {
	threads, disk := s.self.Threads(), worker.NewSpillDisk(s.env.Loads.Rowsets)
	options := exec.Options{Lanes: threads, Account: s.account, Disk: spill.Limited(disk, s.settings.TempFileBytes()), SpillBytes: s.env.SpillBytes, Progress: s.progress()}
	if s.analysis != nil {
		options.Profiler = s.analysis.profiler
	}
	q := &query{sink: to, disk: disk, layout: layout, awaited: map[int]bool{}, credit: creditPerThread * threads}
	if layout != nil && layout.members != nil {
		q.account = s.env.Memory.NewAccount()
		options.Account = q.account
	}
	q.run, s.query = exec.New(root, options), q
	s.startStage()
}

// close removes the query's spill files. No lane may be running.
func (q *query) close() {
	defer q.disk.Close()
	q.run.Close()
	q.closeAccount()
}

func (q *query) closeAccount() {
	if q.account != nil {
		q.account.Close()
	}
}

// closeLater is close for a query that may have to wait for a disk.
func (s *statement) closeLater(q *query) {
	s.env.Pipelines.Remove(q.pipelineID)
	s.self.IO(func() host.Message {
		q.close()
		return nil
	})
}

func (s *statement) startStage() {
	q := s.query
	if q.gathering != nil && q.gathering.hasEnded {
		s.stopGathering()
	}
	if q.pipeline = q.run.Unfed(); q.pipeline == nil {
		s.startLanes()
		return
	}
	q.tablets, q.asked, q.summaries = nil, 0, nil
	switch input := q.pipeline.Input().(type) {
	case *plan.Scan:
		if s.isOutdated(input) {
			s.abort(changedMeanwhile(input.Table))
			return
		}
		for _, id := range s.withoutUnwritten(input.Tablets(q.pipeline.Conditions())) {
			q.tablets = append(q.tablets, tablet.Address{Tablet: id, Table: input.Table.WithoutPaths()})
		}
	case *plan.Exchange:
		s.gather(input)
		return
	case *plan.SystemScan:
		if input.View == plan.SysCompactions {
			s.listCompactions(input)
			return
		}
		q.tablets = s.inspected(input)
		q.summaries, q.paths = s.knownSummaries(q.tablets), make([][]rowset.StoredPath, len(q.tablets))
	}
	if len(q.tablets) > 0 {
		q.pipelineID = exec.PipelineID(s.self.Unique())
		s.env.Pipelines.Add(q.pipelineID, q.pipeline)
	}
	s.scatter()
}

// fewTablets are asked without a look at which are written, which takes a lock.
const fewTablets = 256

// withoutUnwritten spares the tablets that can have no row the start of an actor. meta knows of a write before any snapshot has it.
func (s *statement) withoutUnwritten(tablets []catalog.TabletID) (kept []catalog.TabletID) {
	if len(tablets) <= fewTablets {
		return tablets
	}
	for _, id := range tablets {
		if _, isUnfinished := s.unfinished[id]; isUnfinished || s.txn.written[id] != nil || s.env.Meta.IsWritten(id) {
			kept = append(kept, id)
		}
	}
	return kept
}

// scatter asks more tablets for their rows, and starts the lanes once all have answered.
func (s *statement) scatter() {
	q := s.query
	for ; q.asked < len(q.tablets) && len(q.awaited) < maxAskedTablets; q.asked++ {
		if q.summaries == nil || q.summaries[q.asked] == nil {
			q.awaited[q.asked] = true
			s.sendFragment(q.asked)
		}
	}
	if len(q.awaited) > 0 {
		return
	}
	s.env.Pipelines.Remove(q.pipelineID)
	if system, isSystem := q.pipeline.Input().(*plan.SystemScan); isSystem {
		q.pipeline.Feed(0, s.systemView(system))
	}
	s.startLanes()
}

func (s *statement) startLanes() {
	q := s.query
	if q.lanes = q.run.Start(); q.lanes == 0 {
		// The statement may go on to another query. This one's operators have removed their files.
		q.disk.Close()
		q.closeAccount()
		q.hasEnded = true
		q.end()
		return
	}
	for lane := range q.lanes {
		s.runLane(lane)
	}
}

func (s *statement) sendFragment(slot int) {
	q := s.query
	read := tablet.Read{Address: q.tablets[slot], Snapshot: s.snapshot.Commit, Pipeline: q.pipelineID, Slot: slot, ReplyTo: s.self.PID()}
	switch scan := q.pipeline.Input().(type) {
	case *plan.Scan:
		s.self.Send(s.env.Tablets, tablet.Fragment{
			Read: read, Own: s.own(read.Tablet), Paths: scan.Table.Paths(),
			Columns: scan.Columns, Conditions: q.pipeline.Conditions(), ShowDeleted: scan.ShowDeleted, Skipped: s.skipped,
		})
	case *plan.SystemScan:
		s.self.Send(s.env.Tablets, tablet.Inspect{Read: read, Outline: scan.View == plan.SysTablets, Paths: scan.View == plan.SysVariantPaths})
	}
}

func (s *statement) scatterAgain() {
	for _, slot := range slices.Sorted(maps.Keys(s.query.awaited)) {
		s.sendFragment(slot)
	}
}

func (s *statement) served(m tablet.Served) {
	q := s.query
	if !q.awaited[m.Slot] || m.Pipeline != q.pipelineID {
		return
	}
	if m.Err != nil {
		s.abort(m.Err)
		return
	}
	delete(q.awaited, m.Slot)
	if q.summaries != nil {
		q.summaries[m.Slot], q.paths[m.Slot] = m.Rowsets, m.Paths
	}
	s.scatter()
}

// runLane steps a lane on the pool until it has something to say.
func (s *statement) runLane(lane int) {
	run := s.query.run
	s.compute(func() host.Message {
		if out, done, err := run.Step(lane); out != nil || done || err != nil || s.sleeper.isAsleep() {
			return laneYielded{lane, out, done, err}
		}
		return nil
	})
}

func (s *statement) laneYielded(m laneYielded) {
	q := s.query
	if m.err != nil {
		s.abort(m.err)
		return
	}
	if m.out != nil {
		q.credit, q.hasYielded = q.credit-1, true
		q.take(m.out)
	}
	switch {
	case s.ended:
	case m.done:
		if q.lanes--; q.lanes == 0 {
			s.startStage()
		}
	case q.hasRoom():
		s.runLane(m.lane)
	default:
		q.parked = append(q.parked, m.lane)
	}
}

// hasRoom reports whether lanes may yield more. They wait while a huge row is printed.
func (q *query) hasRoom() bool { return q.credit > 0 && q.owedBytes == 0 }

func (s *statement) credited() {
	q := s.query
	if q == nil {
		return
	}
	if q.credit++; q.hasRoom() {
		for _, lane := range q.parked {
			s.runLane(lane)
		}
		q.parked = q.parked[:0]
		s.pullIfRoom()
	}
}
