package meter

import "sync/atomic"

// Fraction is so much Done Of a whole, in any unit. The zero value is unknown.
type Fraction struct{ Done, Of int64 }

// Whole is the Fraction of finished work.
var Whole = Fraction{1, 1}

// Value returns 0 to 1, if that is known.
func (f Fraction) Value() (value float64, isKnown bool) {
	if f.Of <= 0 {
		return 0, false
	}
	return min(float64(f.Done)/float64(f.Of), 1), true
}

// Progress is how far a statement has come. Any thread may use it. Nil counts nothing.
type Progress struct {
	// AllRead, unless nil, counts the rows that this and other statements read.
	AllRead *atomic.Int64

	read atomic.Int64
	// Of the planned scans, those that have begun have so many rows, of which some are passed.
	planned, begun, rows, passed atomic.Int64
}

// Plan announces scans, whose sizes are known only once they begin.
func (p *Progress) Plan(scans int) {
	if p != nil {
		p.planned.Add(int64(scans))
	}
}

// Begin says how many rows a scan has before it.
func (p *Progress) Begin(rows int64) {
	if p != nil {
		p.rows.Add(rows)
		p.begun.Add(1)
	}
}

// Pass says that a scan has left rows behind, whether it has read or skipped them.
func (p *Progress) Pass(rows int64) {
	if p != nil {
		p.passed.Add(rows)
	}
}

// Read counts stored rows that were looked at.
func (p *Progress) Read(rows int64) {
	if p == nil || rows == 0 {
		return
	}
	if p.read.Add(rows); p.AllRead != nil {
		p.AllRead.Add(rows)
	}
}

// Show is for work other than scans, in any unit.
func (p *Progress) Show(done, of int64) {
	if p != nil {
		p.rows.Store(of)
		p.passed.Store(done)
		p.begun.Store(1)
	}
}

// Counts are those of a Progress on another node.
type Counts struct{ Read, Begun, Rows, Passed int64 }

// Counts returns them for Add.
func (p *Progress) Counts() Counts {
	return Counts{p.read.Load(), p.begun.Load(), p.rows.Load(), p.passed.Load()}
}

// Add takes what another Progress has counted since it had some counts. Its scans count as begun only if asked, since several may share one.
func (p *Progress) Add(now, was Counts, begins bool) {
	if p == nil {
		return
	}
	if begins {
		p.begun.Add(now.Begun - was.Begun)
	}
	p.rows.Add(now.Rows - was.Rows)
	p.Pass(now.Passed - was.Passed)
	p.Read(now.Read - was.Read)
}

// RowsRead returns the sum of Read.
func (p *Progress) RowsRead() int64 { return p.read.Load() }

// Fraction takes each scan that has not begun to be as large as the mean of the others.
func (p *Progress) Fraction() Fraction {
	passed, begun, rows := p.passed.Load(), p.begun.Load(), p.rows.Load()
	if begun == 0 {
		return Fraction{}
	}
	return Fraction{passed, rows + rows/begun*max(p.planned.Load()-begun, 0)}
}
