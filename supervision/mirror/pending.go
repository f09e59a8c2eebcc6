package mirror

import (
	"encoding/binary"
	"slices"

	"github.com/troupe-db/troupe/internal/replication"
)

type fields = []replication.Field

// pending is the net effect of some changes on a table: stored rows that go, and rows that come.
// The first are all from before the second, so the order within each does not matter.
type pending struct {
	// identity has the positions of the columns by which a change finds its row.
	identity []int
	// replaces says that a row which comes takes the place of a stored one of its identity.
	replaces bool

	// Only the identities of gone count.
	gone []fields
	rows []row
	// last has, for each identity among the first so many rows as are indexed, the newest that is live. Inserts alone need no index.
	last    map[string]int32
	indexed int
	key     []byte
}

type row struct {
	// fields is nil once a later change has taken the row back.
	fields fields
	// lender, unless nil, has the identity of the stored row whose values the Unchanged fields keep.
	lender fields
	// twin is the live row before it that has the same identity, or -1.
	twin int32
}

func (p *pending) isEmpty() bool { return len(p.rows) == 0 && len(p.gone) == 0 }

func (p *pending) clear() { *p = pending{identity: p.identity, replaces: p.replaces} }

func (p *pending) insert(values fields) error {
	if slices.ContainsFunc(values, isUnchanged) {
		// An update that brings a row into a row filter is sent as an insert.
		return outdated("a row came into its row filter without its large values")
	}
	p.rows = append(p.rows, row{fields: values})
	return nil
}

func (p *pending) delete(old fields) {
	if _, isPending := p.take(old); !isPending || p.replaces {
		p.gone = append(p.gone, old)
	}
}

// update takes nil for an old identity that is the new one.
func (p *pending) update(old, values fields) {
	if old == nil {
		old = values
	}
	was, isPending := p.take(old)
	next := row{fields: values}
	for i := range values {
		switch {
		case !isUnchanged(values[i]):
		case old[i].Form == replication.Given:
			values[i] = old[i]
		case !isPending:
			next.lender = old
		case isUnchanged(was.fields[i]):
			next.lender = was.lender
		default:
			values[i] = was.fields[i]
		}
	}
	if p.replaces && !p.areAlike(old, values) || !p.replaces && !isPending {
		p.gone = append(p.gone, old)
	}
	p.rows = append(p.rows, next)
}

func isUnchanged(f replication.Field) bool { return f.Form == replication.Unchanged }

func (p *pending) areAlike(a, b fields) bool {
	return !slices.ContainsFunc(p.identity, func(i int) bool { return a[i].Form != b[i].Form || string(a[i].Text) != string(b[i].Text) })
}

// borrowers returns the rows that have a lender.
func (p *pending) borrowers() (rows []row) {
	if p.last != nil {
		p.index() // They are loaded last, and so must not replace a later row.
	}
	for _, r := range p.rows {
		if r.lender != nil {
			rows = append(rows, r)
		}
	}
	return rows
}

func (p *pending) index() {
	if p.last == nil {
		p.last = map[string]int32{}
	}
	for ; p.indexed < len(p.rows); p.indexed++ {
		r := &p.rows[p.indexed]
		key := p.keyOf(r.fields)
		twin, hasTwin := p.last[string(key)]
		if r.twin = -1; hasTwin && p.replaces { // The publication has left out a delete.
			p.rows[twin] = row{}
		} else if hasTwin {
			r.twin = twin
		}
		p.last[string(key)] = int32(p.indexed)
	}
}

// take removes a pending row of an identity, if there is one.
func (p *pending) take(identity fields) (_ row, isPending bool) {
	p.index()
	key := p.keyOf(identity)
	at, isPending := p.last[string(key)]
	if !isPending {
		return row{}, false
	}
	taken := p.rows[at]
	if p.rows[at] = (row{}); taken.twin >= 0 {
		p.last[string(key)] = taken.twin
	} else {
		delete(p.last, string(key))
	}
	return taken, true
}

// keyOf returns bytes that hold until the next call.
func (p *pending) keyOf(values fields) []byte {
	p.key = p.key[:0]
	for _, i := range p.identity {
		p.key = binary.AppendUvarint(append(p.key, byte(values[i].Form)), uint64(len(values[i].Text)))
		p.key = append(p.key, values[i].Text...)
	}
	return p.key
}
