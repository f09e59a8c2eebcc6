package meta

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
)

// prepared is a record for replicas, with what its writer alone would otherwise know.
type prepared struct {
	body     []byte
	outcomes []Outcome
	// garbage and losses are a reclamation's.
	garbage int
	losses  []loss
}

// The fields of a prepared record.
const (
	preparedBody = iota + 1
	preparedTxn
	preparedNumber // of the transaction before it
	preparedGarbage
	preparedLoss
)

// The fields of a loss.
const (
	lossTablet = iota + 1
	lossDigest
	lossBytes
	lossFileBytes
	lossWriter
	lossSeq // of the writer before it
)

func (p prepared) encode() []byte {
	dst := appendBytes(nil, preparedBody, p.body)
	for _, o := range p.outcomes {
		dst = appendNumber(appendNumber(dst, preparedTxn, o.Txn), preparedNumber, o.Number)
	}
	dst = appendNumber(dst, preparedGarbage, int64(p.garbage))
	for _, l := range p.losses {
		dst = appendBytes(dst, preparedLoss, l.encode())
	}
	return dst
}

func (l loss) encode() []byte {
	dst := appendNumber(appendNumber(nil, lossTablet, l.tablet), lossDigest, l.digest)
	dst = appendNumber(appendNumber(dst, lossBytes, l.sizeBytes), lossFileBytes, l.fileBytes)
	for _, id := range l.files {
		dst = appendNumber(appendNumber(dst, lossWriter, id.Writer), lossSeq, id.Seq)
	}
	return dst
}

func decodePrepared(record []byte) (p prepared, err error) {
	f := fields{rest: record}
	for err == nil && f.next() {
		switch {
		case f.tag == preparedBody:
			p.body = f.bytes
		case f.tag == preparedTxn:
			p.outcomes = append(p.outcomes, Outcome{Txn: TxnID(f.number)})
		case f.tag == preparedNumber && p.outcomes != nil:
			p.outcomes[len(p.outcomes)-1].Number = CommitNumber(f.number)
		case f.tag == preparedGarbage:
			p.garbage = int(f.number)
		case f.tag == preparedLoss:
			var l loss
			l, err = decodeLoss(f.bytes)
			p.losses = append(p.losses, l)
		}
	}
	return p, cmp.Or(err, f.err)
}

func decodeLoss(value []byte) (l loss, err error) {
	f := fields{rest: value}
	for f.next() {
		switch {
		case f.tag == lossTablet:
			l.tablet = catalog.TabletID(f.number)
		case f.tag == lossDigest:
			l.digest = f.number
		case f.tag == lossBytes:
			l.sizeBytes = int64(f.number)
		case f.tag == lossFileBytes:
			l.fileBytes = int64(f.number)
		case f.tag == lossWriter:
			l.files = append(l.files, blob.ID{Writer: f.number})
		case f.tag == lossSeq && l.files != nil:
			l.files[len(l.files)-1].Seq = uint32(f.number)
		}
	}
	return l, f.err
}
