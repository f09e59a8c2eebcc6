package rowset

// Stripe is one Of some shares of a tablet's rows, counted from 0. The zero Stripe has them all.
//
// The files' rows, oldest first, are dealt out in long runs. So nodes that read at one
// snapshot agree on who has each row, and each fetches and caches little but its own.
type Stripe struct{ Index, Of int }

// maxRunRows lets nodes share a range of a large tablet too, and keeps its runs in place as it grows.
const maxRunRows = 32 * partRows

// Within returns a view, only for scans, of a stripe. Its table must not merge on read.
func (v *View) Within(stripe Stripe) *View {
	if stripe.Of <= 1 {
		return v
	}
	var total, passed int
	for i := range v.pieces {
		total += int(v.pieces[i].file.Rows)
	}
	runRows, first := min(total/stripe.Of+1, maxRunRows), int(uint64(v.tablet)%uint64(stripe.Of))
	within := &View{store: v.store, tablet: v.tablet}
	for _, p := range v.pieces {
		var parts []int
		for part := range p.parts() {
			rows := p.rowsIn(part)
			// Nodes may cut a tail into spans differently, so those take up no place, and one stripe has them all.
			if run := (passed + rows/2) / runRows; p.span == nil && (first+run)%stripe.Of == stripe.Index || p.span != nil && first == stripe.Index {
				parts = append(parts, part)
			}
			passed += rows
		}
		if parts != nil {
			within.pieces, within.stripe = append(within.pieces, p), append(within.stripe, parts)
		}
	}
	return within
}

// rowsIn counts those of a part of the piece's file.
func (p *piece) rowsIn(part int) int { return min(int(p.file.Rows)-part*partRows, partRows) }

// partCount returns how many parts the view has of a piece, and partAt which of the piece's the n-th of those is.
func (v *View) partCount(piece int) int {
	if v.stripe == nil {
		return v.pieces[piece].parts()
	}
	return len(v.stripe[piece])
}

func (v *View) partAt(piece, n int) int {
	if v.stripe == nil {
		return n
	}
	return v.stripe[piece][n]
}

// storedRows counts those that the view has, dead or alive.
func (v *View) storedRows() (rows int) {
	for i := range v.pieces {
		p := &v.pieces[i]
		if p.span != nil {
			rows += p.span.rows.Len
		}
		for n := range v.partCount(i) {
			rows += p.rowsIn(v.partAt(i, n))
		}
	}
	return rows
}
