package rowset

import "github.com/troupe-db/troupe/internal/vector"

// Stripe is one Of some shares of a tablet's rows, counted from 0. The zero Stripe has them all.
//
// A file's parts are dealt out in turn, from a place that only the file's name decides. So nodes that
// read at one snapshot agree on who has each row, and keep their pages while other files come and go.
type Stripe struct{ Index, Of int }

// Within returns a view, only for scans, of a stripe. Its table must not merge on read.
func (v *View) Within(stripe Stripe) *View {
	if stripe.Of <= 1 {
		return v
	}
	return &View{store: v.store, tablet: v.tablet, pieces: v.pieces, stripe: stripe}
}

// partList is so many parts of a piece, a step apart.
type partList struct{ first, step, count int }

func (v *View) partsOf(p *piece) partList {
	of := v.stripe.Of
	if of <= 1 {
		return partList{0, 1, p.parts()}
	}
	// Nodes may cut a tail into spans differently, so one stripe has them all.
	start := uint64(v.tablet)
	if p.span == nil {
		start = vector.HashInt(int64(p.file.ID.Writer))>>32 + uint64(p.file.ID.Seq)
	}
	first := (v.stripe.Index + int(start%uint64(of))) % of
	return partList{first, of, (p.parts() - first + of - 1) / of}
}

// rowsOf counts the stored rows that the view has of a piece.
func (v *View) rowsOf(p *piece) (rows int) {
	parts := v.partsOf(p)
	if p.span != nil {
		return parts.count * p.span.rows.Len
	}
	for i := range parts.count {
		rows += min(int(p.file.Rows)-(parts.first+i*parts.step)*partRows, partRows)
	}
	return rows
}
