package tablet

import (
	"maps"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// overlaid is the end of a job that has laid a transaction's writes over a view for a request.
type overlaid struct {
	request host.Message
	txn     meta.TxnID
	overlay *rowset.Overlay
	view    *rowset.View
	then    func(*rowset.View)
	err     error
}

// read calls then with the tablet as a request's transaction sees it at a snapshot, unless it defers or refuses the request.
func (t *tablet) read(request addressed, snapshot meta.CommitNumber, own Own, then func(*rowset.View)) {
	view := t.view(snapshot, request)
	if view == nil {
		return
	}
	if len(own.Writes) == 0 {
		then(view)
		return
	}
	txn := own.Writes[0].Txn
	// Others may have replaced the rows that it has changed. Only a cursor reads once it has ended.
	// A visitor has neither the owner's claims nor its maps of row ids, and so takes only writes that rest on no stored row.
	if t.hasLost(Held{txn, own.Grant}) && (t.visit != nil || t.env.Rowsets.Writing(uint64(txn))) {
		t.refuse(request, ErrClaimLost)
		return
	}
	_, isTry := request.(Try)
	overlay := t.history.Overlay(request.address().Table, view, snapshot, own.Writes, t.overlays[txn], own.Claimed, isTry)
	delete(t.overlays, txn) // It is the job's now.
	t.readers++
	t.self.Compute(func() host.Message {
		switch done, err := overlay.Step(); {
		case err != nil:
			return overlaid{request: request, err: err}
		case done:
			return overlaid{txn: txn, overlay: overlay, view: overlay.View(), then: then}
		}
		return nil
	})
}

func (t *tablet) overlaid(m overlaid) {
	t.readers--
	if m.err != nil {
		t.refuse(m.request, m.err)
		return
	}
	t.overlays[m.txn] = m.overlay
	t.dropEndedOverlays()
	m.then(m.view)
}

// dropEndedOverlays needs no word from a transaction that fails. An overlay is only ever a saving.
func (t *tablet) dropEndedOverlays() {
	maps.DeleteFunc(t.overlays, func(txn meta.TxnID, _ *rowset.Overlay) bool { return !t.env.Rowsets.Writing(uint64(txn)) })
}
