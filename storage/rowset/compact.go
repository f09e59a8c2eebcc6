package rowset

import (
	"errors"
	"slices"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

type mergeOptions struct {
	writer uint64
	// thorough rewrites every file that has a marked row, or that differs from the table in having a row store.
	thorough bool
	// reindex keeps every file and every row in its place, and only adds structures.
	reindex bool
	// move keeps every file as it is, and only changes where it lies.
	move bool
	// dropSigns drops the rows with the delete sign that were deleted at or before signsThrough.
	dropSigns    bool
	signsThrough int64
}

// MergeLimits shape a merge's files. None changes a result.
type MergeLimits struct {
	// An output file has about FileBytes and FileRows at most. Smaller files would
	// cost a lookup more probes, and larger ones a merge larger indexes in memory.
	FileBytes, FileRows int64
	// A file below both LinkBytes and LinkRows costs more to keep apart than to rewrite with its neighbours.
	LinkBytes int64
	LinkRows  uint32
	// TapeBytes is how much of a tape stays in memory.
	TapeBytes int
}

// DefaultMergeLimits returns the limits of a server.
func DefaultMergeLimits() MergeLimits {
	return MergeLimits{FileBytes: 256 << 20, FileRows: 16 << 20, LinkBytes: 1 << 20, LinkRows: 64 << 10, TapeBytes: 256 << 10}
}

// inspectionsPerStep is about a millisecond of opening files.
const inspectionsPerStep = 16

// Progress is how far a merge has come.
type Progress struct {
	// Done goes from 0 to 1.
	Done float64
	// Rows counts those of the output, linked or written. Bytes are written, and LinkedBytes kept as they were.
	Rows, Bytes, LinkedBytes int64
}

// Merge compacts files into one sorted run, a step at a time. But for Progress, one thread at a time may use it.
type Merge struct {
	store   *Store
	table   *catalog.Table
	pieces  []piece
	options mergeOptions
	limits  MergeLimits
	account *memory.Account
	// heldBytes are charged to the account.
	heldBytes int64

	// inspected counts the pieces that have been looked at, and inputs are those of them that have live rows.
	inspected int
	inputs    []candidate
	// stretches are left to do, and rewrite or else copy is at work on the one before them.
	stretches []stretch
	rewrite   *rewrite
	copy      *fileCopy
	// totalRows are the live rows of all that is rewritten or copied, and doneRows those of the stretches that are.
	totalRows, doneRows int64

	// unmoved are the files that a move has yet to take to its destination, which is nil for the disk.
	unmoved     []meta.Segment
	destination *catalog.Resource

	nextSeq  uint32
	outputs  []meta.Segment
	rowMap   rowMap
	unsynced *blob.Writer
	err      error

	// finished counts the outputs.
	finished Progress
	mu       sync.Mutex
	progress Progress
}

// newMerge prepares to merge files, oldest first. It does no I/O.
func (s *Store) newMerge(table *catalog.Table, pieces []piece, options mergeOptions, account *memory.Account) *Merge {
	return &Merge{
		store: s, table: table, pieces: pieces, options: options, limits: s.MergeLimits, account: account,
		rowMap: rowMap{trails: map[blob.ID]*trail{}, copies: map[blob.ID]blob.ID{}},
	}
}

// Step does about a millisecond of the merge. If NeedsSync then, Sync comes next, even after the last step.
func (m *Merge) Step() (done bool, err error) {
	if m.err != nil {
		return false, m.err
	}
	if m.inspected < len(m.pieces) {
		m.err = m.plan()
	} else {
		m.err = m.advance()
	}
	if m.err == nil {
		m.err = m.charge()
	}
	done = m.err == nil && m.isDone()
	m.report(done)
	return done, m.err
}

func (m *Merge) isDone() bool {
	return m.inspected == len(m.pieces) && m.rewrite == nil && m.copy == nil && len(m.stretches) == 0 && len(m.unmoved) == 0
}

func (m *Merge) plan() error {
	for end := min(m.inspected+inspectionsPerStep, len(m.pieces)); m.inspected < end; m.inspected++ {
		c, err := m.inspect(m.inspected)
		if err == nil {
			err = m.inspectStructures(&c)
		}
		if err != nil {
			return err
		}
		if c.liveRows > 0 {
			m.inputs = append(m.inputs, c)
		}
	}
	if m.inspected < len(m.pieces) {
		return nil
	}
	if m.options.reindex {
		m.stretches = slices.Collect(slices.Chunk(stretch(m.inputs), 1))
	} else {
		m.stretches = divide(m.table, m.inputs, m.limits)
	}
	m.inputs = nil
	for _, s := range m.stretches {
		if rows, _ := s.measure(); !s.isLinked() || s[0].mustCopy {
			m.totalRows += rows
		}
	}
	return nil
}

func (m *Merge) advance() error {
	for ; m.rewrite == nil && m.copy == nil && len(m.stretches) > 0; m.stretches = m.stretches[1:] {
		switch s := m.stretches[0]; {
		case !s.isLinked():
			m.rewrite = newRewrite(m, s)
		case s[0].mustCopy:
			if err := m.startCopy(s[0]); err != nil {
				return err
			}
		default:
			m.link(s[0].file)
		}
	}
	if m.copy != nil {
		return m.stepCopy()
	}
	if m.rewrite == nil {
		return nil
	}
	done, err := m.rewrite.step()
	if done {
		m.rewrite.close()
		m.doneRows, m.rewrite = m.doneRows+m.rewrite.liveRows, nil
	}
	return err
}

// link takes a file that was found to lack no structure.
func (m *Merge) link(file meta.Segment) {
	file.Indexed = max(file.Indexed, m.table.Indexed)
	m.outputs = append(m.outputs, file)
	m.finished.Rows += int64(file.Rows)
	m.finished.LinkedBytes += file.Bytes
}

func (m *Merge) newID() blob.ID {
	m.nextSeq++
	return blob.ID{Writer: m.options.writer, Seq: m.nextSeq - 1}
}

// addOutput takes a file that lacks only its sync.
func (m *Merge) addOutput(output meta.Segment, file *blob.Writer) {
	if m.unsynced != nil {
		panic("rowset: a merge went on without its Sync")
	}
	m.outputs, m.unsynced = append(m.outputs, output), file
	m.finished.Rows += int64(output.Rows)
	m.finished.Bytes += output.Bytes
}

// charge brings the account up to date with the buffers.
func (m *Merge) charge() error {
	size := m.rowMap.sizeBytes()
	if m.rewrite != nil {
		size += m.rewrite.sizeBytes()
	}
	if m.copy != nil {
		size += m.copy.extension.SizeBytes()
	}
	if size <= m.heldBytes {
		m.account.Release(m.heldBytes - size)
	} else if err := m.account.Reserve(size - m.heldBytes); err != nil {
		return err
	}
	m.heldBytes = size
	return nil
}

func (m *Merge) report(done bool) {
	p, rows := m.finished, float64(m.doneRows)
	if m.rewrite != nil {
		rows += m.rewrite.addProgress(&p)
	}
	if p.Done = 1; !done {
		p.Done = min(rows/float64(m.totalRows+1), 1)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p.Done = max(p.Done, m.progress.Done)
	m.progress = p
}

// Progress may be called from any thread.
func (m *Merge) Progress() Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.progress
}

// NeedsSync reports whether a finished file, or one to move, waits for Sync.
func (m *Merge) NeedsSync() bool { return m.unsynced != nil || len(m.unmoved) > 0 }

// Sync waits until the finished file is durable, and closes it.
func (m *Merge) Sync() error {
	if len(m.unmoved) > 0 && m.err == nil {
		m.err = m.moveNext()
	}
	if m.unsynced != nil && m.err == nil {
		if m.err = m.unsynced.Sync(); m.err == nil {
			m.unsynced = nil
		}
	}
	return m.err
}

// Close frees the buffers, and removes the tape and any file that is not synced. It may be called again.
func (m *Merge) Close() {
	if m.rewrite != nil {
		m.rewrite.close()
	}
	if m.copy != nil {
		m.copy.discard()
	}
	if m.unsynced != nil {
		m.unsynced.Discard()
	}
	m.account.Release(m.heldBytes)
	m.rewrite, m.copy, m.unsynced, m.stretches, m.heldBytes, m.err = nil, nil, nil, nil, 0, errMergeClosed
}

var errMergeClosed = errors.New("the merge is closed")

// result returns the files of a merge that is done, in key order. The map is empty where reads merge.
func (m *Merge) result() ([]meta.Segment, rowMap) {
	if !m.isDone() {
		panic("rowset: the result of a merge that is not done") // It would replace its inputs by too few rows.
	}
	return m.outputs, m.rowMap
}
