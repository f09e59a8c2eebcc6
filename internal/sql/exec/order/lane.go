package order

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// lane is one thread's share of the input, as runs.
type lane struct {
	sort     *Sort
	gathered *vector.Batch
	runs     []*run
	cutoff   cutoff
	// unpausedRows counts the rows sorted since the lane last paused.
	unpausedRows int
	pagesMade    int

	// resident lists the runs that are in memory, oldest first.
	resident      []*run
	residentBytes int64
	file          *spill.File

	meter   meter
	encoder encoder
	keys    keys.Block
	sorter  keys.Sorter
	order   []int32
	// outgoing is a page on its way to disk.
	outgoing *vector.Batch
}

func newLane(s *Sort) *lane {
	return &lane{
		sort: s, gathered: vector.NewBatch(s.types), outgoing: vector.NewBatch(s.types),
		file: s.env.Spill.NewFile(), meter: meter{sort: s},
	}
}

func (l *lane) add(b *vector.Batch) (pause bool, err error) {
	s := l.sort
	if l.cutoff.key == nil {
		l.gathered.Append(b)
	} else {
		l.gathered.AppendRows(b, l.cutoff.admit(s, b))
	}
	// Short runs tighten a cutoff sooner. The first are the shortest, since a filter may pass few rows in all.
	limit := runRows
	if s.top > 0 && s.top < runRows/2 {
		limit = min(max(2*int(s.top), vector.BatchRows/2), int(s.top)*(1+min(l.pagesMade, vector.BatchRows)))
	}
	if size := usedBytes(l.gathered); l.gathered.Len >= limit || size >= s.runBytes {
		l.unpausedRows += l.gathered.Len
		if pause = l.unpausedRows >= runRows/2 || size >= s.runBytes; pause {
			l.unpausedRows = 0
		}
		err = l.seal()
	}
	if err == nil && len(l.resident) > 0 && s.env.ShouldSpill(l.residentBytes) {
		pause, err = true, l.spillOldest()
	}
	if err != nil {
		return false, err
	}
	const sorterBytesPerRow = 36 // Two entries and the order.
	return pause, l.meter.set(l.gathered.SizeBytes() + l.outgoing.SizeBytes() + l.keys.SizeBytes() +
		int64(sorterBytesPerRow*cap(l.order)) + l.cutoff.sizeBytes())
}

// seal turns the gathered rows into a run.
func (l *lane) seal() error {
	s := l.sort
	if l.gathered.Len == 0 {
		return nil
	}
	l.encoder.encode(s, l.gathered, &l.keys)
	l.order = operator.Sequence(l.order, 0, l.gathered.Len)
	l.sorter.Sort(&l.keys, l.order)
	if s.top > 0 && s.top < int64(len(l.order)) {
		l.order = l.order[:s.top]
	}
	r := &run{}
	if s.env.ShouldSpill(l.residentBytes + int64(fixedBytes*len(s.types)*len(l.order))) {
		r.file = l.file
	} else {
		l.resident = append(l.resident, r)
	}
	l.runs = append(l.runs, r)
	for rows := l.order; len(rows) > 0; {
		length := l.pageRows(rows)
		if len(r.pages) == 0 && length < len(rows) {
			// A merge takes from like runs at a like pace. Were their pages in step, it would read and free them all at once.
			length -= scatter(len(l.runs), length)
		}
		if err := l.addPage(r, rows[:length]); err != nil {
			return err
		}
		rows = rows[length:]
	}
	if s.top > 0 && l.cutoff.tighten(s, l.gathered, &l.keys, l.order) {
		l.dropBeaten()
	}
	l.gathered.Reset()
	return nil
}

// pageRows returns how many of the gathered rows make the next page.
func (l *lane) pageRows(rows []int32) int {
	rows = rows[:min(len(rows), vector.BatchRows)]
	fixed, size := max(fixedBytes*len(l.sort.types), 1), 0
	if total := usedBytes(l.gathered); total <= l.sort.pageBytes || total == fixed*l.gathered.Len {
		return min(len(rows), max(l.sort.pageBytes/fixed, 1))
	}
	for i, row := range rows {
		if size += fixed + textBytes(l.gathered, int(row)); size >= l.sort.pageBytes {
			return i + 1
		}
	}
	return len(rows)
}

func (l *lane) addPage(r *run, rows []int32) error {
	b := l.outgoing
	if b.Reset(); r.file == nil {
		b = vector.NewBatch(l.sort.types)
		for i, v := range l.gathered.Columns {
			if v.Type.Class() == types.Textual {
				b.Columns[i].Bytes = make([]byte, 0, totalBytes(v.Offsets, rows))
			}
		}
	}
	b.AppendRows(l.gathered, rows)
	p := l.sort.newPage(b)
	l.pagesMade++
	p.mark(func(row int) []byte { return l.keys.At(int(rows[row])) }, l.pagesMade)
	r.pages = append(r.pages, p)
	if r.file != nil {
		return p.write(b, r.file)
	}
	p.keys = keys.Block{Offsets: make([]uint32, 1, len(rows)+1), Bytes: make([]byte, 0, totalBytes(l.keys.Offsets, rows))}
	for _, row := range rows {
		p.keys.Append(l.keys.At(int(row)))
	}
	err := p.keep(b)
	l.residentBytes += p.meter.heldBytes
	return err
}

func totalBytes(offsets []uint32, rows []int32) (total int) {
	for _, row := range rows {
		total += int(offsets[row+1] - offsets[row])
	}
	return total
}

func (l *lane) spillOldest() error {
	r := l.resident[0]
	l.resident, r.file = l.resident[1:], l.file
	for _, p := range r.pages {
		l.residentBytes -= p.meter.heldBytes
		if err := p.write(p.batch, r.file); err != nil {
			return err
		}
	}
	return nil
}
