package planner

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// transaction is what some statements have done and hold, until it commits. Nobody else has seen its steps.
type transaction struct {
	*planner
	// status is Idle if the transaction is one statement's.
	status Status
	began  time.Time
	// start is where a rollback goes.
	start      savepoint
	savepoints []savepoint

	// id is 0 until it writes or claims. writers are its loads.
	id      meta.TxnID
	writers []uint64
	// hasRead is set from the first statement that depends on a snapshot, and with it repeatable.
	hasRead, repeatable bool
	// hasEnded is set once it holds no claims. Only a cursor reads after that.
	hasEnded bool
	// snapshot is every statement's if repeatable. Otherwise it is the first by whose row ids a step marks rows.
	snapshot *publisher.Snapshot

	steps   []publisher.Step
	written map[catalog.TabletID]*tabletWrites
	// tables has those that it has written to, and says whether with files. Jobs share it, so it is replaced and never changed.
	tables map[catalog.ID]bool
	// inlineBytes counts the rows that its loads of text have kept in memory.
	inlineBytes int64
	// isBlind is set once it has written to a table that its role may not read.
	isBlind  bool
	batches  []*batch
	holdings holdings
	// confirmedAfter is how many restarts its claims of whole tables are known to have outlasted.
	confirmedAfter uint64
	// lapses are those of the connection's sequences when it began. After another, it may hold values that are given again.
	lapses uint64
	// label, unless nil, is what its commit acts on.
	label *meta.Label
	act   publisher.LabelAct
	// advance, unless nil, is how its commit moves a job's or a subscription's position.
	advance *catalog.Advance
	// edited is base with so many of the edits as are applied, unless base is nil.
	edits        []catalog.Edit
	base, edited *catalog.Catalog
	applied      int
	// adopted, unless nil, is the catalog of its snapshot with the later partitions that it has written to.
	adopted *catalog.Catalog
	// checked is the last catalog that its steps were found to fit.
	checked *catalog.Catalog
	ids     reservation
	// lastPlane is the greatest that it has reserved, in any table.
	lastPlane catalog.Plane
	account   *memory.Account
}

// savepoint is how far a transaction had come.
type savepoint struct {
	name                  string
	steps, edits, writers int
	heldBytes             int64
	// serial is below those of all later statements and claims.
	serial   uint64
	settings *settings.Settings
	advance  *catalog.Advance
}

// tabletWrites are a transaction's writes to one tablet, and the place of each among its steps.
type tabletWrites struct {
	writes []rowset.Write
	steps  []int
	// claimed counts the leading ones that were made under claims.
	claimed int
	// grant is that of the first that was, which is at grantedAt. It is 0 if there is none.
	grant     tablet.Grant
	grantedAt int
}

func (p *planner) newTransaction(status Status, current *settings.Settings) *transaction {
	if p.env.Seat != nil {
		p.sequences.Enter(p.env.Seat.View().Term)
	}
	return &transaction{planner: p, status: status, began: p.self.Now(), start: savepoint{settings: current}, lapses: p.sequences.Lapses()}
}

func (t *transaction) txnID() meta.TxnID {
	if t.id == 0 {
		t.id = meta.TxnID(t.env.Loads.Rowsets.NewWriter())
	}
	return t.id
}

func (t *transaction) newWriter() uint64 {
	t.writers = append(t.writers, t.env.Loads.Rowsets.NewWriter())
	return t.writers[len(t.writers)-1]
}

// nextSnapshot returns the one that a statement is to read, and to release.
func (t *transaction) nextSnapshot(reads bool, current *settings.Settings) *publisher.Snapshot {
	if reads && !t.hasRead {
		// One statement reads one snapshot anyway, and can run again where more could only fail.
		if t.hasRead, t.repeatable = true, current.RepeatableRead() && t.status != Idle; t.repeatable {
			t.snapshot = t.env.Snapshots.Acquire()
		}
	}
	if t.repeatable {
		return t.snapshot.Retain()
	}
	return t.env.Snapshots.Acquire()
}

// catalogAt returns a snapshot's catalog with the transaction's edits.
func (t *transaction) catalogAt(snapshot *publisher.Snapshot) (*catalog.Catalog, error) {
	if err := t.checkWrites(snapshot.Catalog); err != nil {
		return nil, err
	}
	base := t.unedited(snapshot)
	if len(t.edits) == 0 {
		return base, nil
	}
	if t.base != base {
		t.base, t.edited, t.applied = base, base, 0
	}
	if t.applied < len(t.edits) {
		edited, err := t.edited.Apply(t.edits[t.applied:])
		if err != nil {
			return nil, err
		}
		t.edited, t.applied = edited.Catalog, len(t.edits)
	}
	return t.edited, nil
}

// checkWrites fails a transaction that has written to a table which another has since dropped
// or replaced. It could not commit, and until then would read that table's successor without its own rows.
func (t *transaction) checkWrites(newest *catalog.Catalog) error {
	if t.checked == newest || t.repeatable {
		return nil
	}
	steps := slices.Clip(t.steps)
	for _, b := range t.batches {
		if b.table.Partitioning == nil {
			steps = append(steps, publisher.Step{Address: gateOf(b.table), Through: b.table.NewestPlane()})
		} else if len(t.edits) == 0 && newest.TableByID(b.table.ID) == nil {
			return sqlerr.New(sqlerr.UndefinedTable, "relation %q was dropped by another transaction", b.table.Name)
		}
	}
	_, err := publisher.CheckSteps(newest, steps)
	if err == nil {
		t.checked = newest
	}
	return err
}

// keptFactor covers a small write, and its rows in the tablet's overlay.
const keptFactor = 3

// reserve accounts for what the transaction keeps beyond a statement.
func (t *transaction) reserve(bytes int64) error {
	if t.status == Idle {
		return nil
	}
	if t.account == nil {
		t.account = t.env.Memory.NewAccount()
	}
	return t.account.Reserve(bytes)
}

func (t *transaction) heldBytes() int64 {
	if t.account == nil {
		return 0
	}
	return t.account.Held()
}

// add appends steps. If claimed, their writes are of rows that the transaction has claimed.
func (t *transaction) add(steps []publisher.Step, claimed bool) error {
	const stepBytes = 512
	var bytes int64
	for _, step := range steps {
		if step.Txn, step.Held = t.txnID(), t.holdings.grant(step.Tablet); claimed {
			step.Grant = step.Held
		}
		if bytes += stepBytes; meta.IsSmall(step.Segments) {
			bytes += keptFactor * step.Segments[0].Bytes
		}
		switch {
		case t.status == Idle: // Nothing will read it.
		case step.Edit != nil:
			t.edits = append(t.edits, step.Edit)
		default:
			t.noteWrite(step)
		}
		t.steps = append(t.steps, step)
	}
	return t.reserve(bytes)
}

func (t *transaction) noteWrite(step publisher.Step) {
	w := t.written[step.Tablet]
	if w == nil {
		if w = new(tabletWrites); t.written == nil {
			t.written = map[catalog.TabletID]*tabletWrites{}
		}
		t.written[step.Tablet] = w
	}
	if step.Grant != 0 && w.claimed == len(w.writes) {
		w.claimed++
	}
	if w.grant == 0 || w.grantedAt >= len(w.writes) {
		w.grant, w.grantedAt = step.Grant, len(w.writes)
	}
	w.writes, w.steps = append(w.writes, step.Write.Write), append(w.steps, len(t.steps))

	hasFiles := len(step.Segments) > 0 && !meta.IsSmall(step.Segments)
	t.noteTable(step.Table.ID, hasFiles)
	t.noteTable(step.Table.Root(), hasFiles)
}

func (t *transaction) noteTable(id catalog.ID, hasFiles bool) {
	if had, isKnown := t.tables[id]; !isKnown || hasFiles && !had {
		tables := map[catalog.ID]bool{}
		maps.Copy(tables, t.tables)
		t.tables, tables[id] = tables, hasFiles
	}
}

func (t *transaction) hasWritten(table *catalog.Table) bool {
	_, has := t.tables[table.ID]
	return has
}

// own returns the writes to a tablet among the first so many steps.
func (t *transaction) own(id catalog.TabletID, steps int) tablet.Own {
	w := t.written[id]
	if w == nil {
		return tablet.Own{Claimed: true}
	}
	n := sort.SearchInts(w.steps, steps)
	own := tablet.Own{Writes: w.writes[:n:n], Claimed: w.claimed >= n}
	if w.grantedAt < n && !t.hasEnded {
		own.Grant = w.grant
	}
	return own
}

// mark returns a savepoint. No batch may be open.
func (t *transaction) mark(name string, current *settings.Settings) savepoint {
	return savepoint{name, len(t.steps), len(t.edits), len(t.writers), t.heldBytes(), t.self.Unique(), current, t.advance}
}

var errRolledBack = sqlerr.New(sqlerr.InvalidCursorName, "the cursor was closed by a rollback")

// rollBack undoes all that came after a savepoint, and ends the statements since, but for the one that asks.
func (t *transaction) rollBack(to savepoint, asker *statement) {
	for _, s := range slices.Clone(t.statements) {
		if s.txn == t && s.serial > to.serial && s != asker && !s.ended && !s.done {
			s.quit(Ended{Err: errRolledBack})
		}
	}
	// Messages that are under way share the lists, so what is appended next must not take the old places.
	if to.steps < len(t.steps) {
		t.steps = slices.Clip(t.steps[:to.steps])
	}
	for _, w := range t.written {
		n := sort.SearchInts(w.steps, to.steps)
		if n < len(w.writes) {
			w.writes, w.steps, w.claimed = slices.Clip(w.writes[:n]), w.steps[:n], min(w.claimed, n)
		}
	}
	if len(t.edits) > to.edits {
		t.edits, t.base = t.edits[:to.edits], nil
	}
	t.advance = to.advance
	t.letGo(to)
}

// letGo gives up the loads, claims and memory since a savepoint. The janitor removes files that have not committed.
func (t *transaction) letGo(since savepoint) {
	for _, b := range t.batches {
		t.stopLoad(b.load)
	}
	for _, writer := range t.writers[since.writers:] {
		t.env.Loads.Rowsets.EndWriter(writer)
	}
	t.batches, t.writers = nil, t.writers[:since.writers]
	t.releaseClaims(tablet.ClaimID(since.serial))
	if t.account != nil {
		t.account.Release(t.heldBytes() - since.heldBytes)
	}
}

// end lets go of everything. Its steps stay, for the cursors that outlive a commit. It may be called again.
func (t *transaction) end() {
	if t.hasEnded = true; t.id != 0 {
		t.env.Loads.Rowsets.EndWriter(uint64(t.id))
	}
	t.letGo(t.start)
	if t.snapshot != nil {
		t.snapshot.Release()
		t.snapshot = nil
	}
	if t.account != nil {
		t.account.Close()
		t.account = nil
	}
	if t.open == t {
		t.open, t.era = nil, t.era+1
	}
}
