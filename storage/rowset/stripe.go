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
		var parts []rowRange
		// Nodes may cut a tail into spans differently, so those take up no place, and one stripe has them all.
		if p.span != nil && first == stripe.Index {
			parts = []rowRange{{}}
		}
		for from := 0; from < int(p.file.Rows); {
			rows := min(int(p.file.Rows)-from, partRows-from%partRows, runRows-passed%runRows)
			if (first+passed/runRows)%stripe.Of == stripe.Index {
				parts = append(parts, rowRange{uint32(from), uint32(from + rows)})
			}
			from, passed = from+rows, passed+rows
		}
		if parts != nil {
			within.pieces, within.stripe = append(within.pieces, p), append(within.stripe, parts)
		}
	}
	return within
}

// rowRange is the rows [from, to) of a file.
type rowRange struct{ from, to uint32 }

// partCount returns how many parts the view has of a piece, and part the rows of one of them.
func (v *View) partCount(piece int) int {
	if v.stripe == nil {
		return v.pieces[piece].parts()
	}
	return len(v.stripe[piece])
}

func (v *View) part(piece, n int) rowRange {
	if v.stripe == nil {
		return rowRange{uint32(n) * partRows, min(uint32(n+1)*partRows, v.pieces[piece].file.Rows)}
	}
	return v.stripe[piece][n]
}

// storedRows counts those that the view has, dead or alive.
func (v *View) storedRows() (rows int) {
	for i := range v.pieces {
		if span := v.pieces[i].span; span != nil {
			rows += span.rows.Len
		}
		for n := range v.partCount(i) {
			rows += int(v.part(i, n).to - v.part(i, n).from)
		}
	}
	return rows
}
