package exchange

import (
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// maxParcelRows bounds the parcels of rows that take no room.
	maxParcelRows = 16 * vector.BatchRows
	// lingerSteps is how long a few rows wait for more. A LIMIT, or a client, may be waiting for them.
	lingerSteps = 16
	// routeSalt keeps a row's node from saying anything about its place in a table there.
	routeSalt = 0x9E3779B97F4A7C15
)

// Sender is what the lanes of one node's fragment know of its exchange.
type Sender struct {
	node       *plan.Exchange
	self, home int
	// parcelBytes is about how much memory a parcel's rows take.
	parcelBytes int64
	// Root yields the columns that travel, and then any other keys. keys are positions there.
	Root plan.Node
	keys []int
}

// NewSender takes the places of this node and the home node among all.
func NewSender(node *plan.Exchange, self, home int, parcelBytes int64) *Sender {
	s, all := &Sender{node: node, self: self, home: home, parcelBytes: parcelBytes, Root: node.Input}, node.Types()
	var outputs expr.List
	for _, column := range node.Columns {
		outputs.Append(&expr.Column{Index: column, T: all[column]})
	}
	for _, key := range node.Keys {
		s.keys = append(s.keys, outputs.Intern(key))
	}
	if len(node.Columns) < len(all) || len(outputs.Exprs) > len(all) {
		s.Root = &plan.Project{Input: node.Input, Exprs: outputs.Exprs}
	}
	return s
}

// Dealt is a parcel for a node.
type Dealt struct {
	To int
	Parcel
}

// Dealer makes parcels of one lane's rows.
type Dealer struct {
	*Sender
	// open has the rows that wait: for each node in a shuffle, and else for all.
	open     []*vector.Batch
	lingered int
	meter    operator.Meter

	encoder encoder
	// encoded is the last parcel's size, which the next is likely to have.
	encoded int
	hasher  operator.Hasher
	rows    []int32
	lists   [][]int32
}

// NewDealer returns a dealer whose waiting rows the account pays for.
func (s *Sender) NewDealer(account *memory.Account) *Dealer {
	piles := 1
	if s.node.Route == plan.Shuffle {
		piles = s.node.Nodes
	}
	return &Dealer{Sender: s, open: make([]*vector.Batch, piles), lists: make([][]int32, piles), meter: operator.Meter{Account: account}}
}

// Copies reports whether Deal leaves the rows that it is given to the caller. Otherwise it takes them over.
func (s *Sender) Copies() bool { return s.node.Route == plan.Shuffle }

// Deal takes what a step of Root has yielded, which may be nil, and returns the parcels that are due. After a lane's last step all are.
func (d *Dealer) Deal(b *vector.Batch, isLast bool) (due []Dealt, err error) {
	switch {
	case b == nil:
	case d.node.Route == plan.Shuffle:
		d.shuffle(b)
	case d.open[0] == nil:
		d.open[0] = b
	default:
		d.open[0].Append(b)
	}
	var heldBytes int64
	d.lingered++
	for pile, rows := range d.open {
		switch {
		case rows == nil:
		case isLast || d.lingered > lingerSteps || rows.Len >= maxParcelRows || usedBytes(rows) >= d.parcelBytes:
			due, d.open[pile] = d.seal(due, pile, rows), nil
		default:
			heldBytes += parcelOverhead + rows.SizeBytes()
		}
	}
	if heldBytes == 0 {
		d.lingered = 0
	}
	return due, d.meter.Set(heldBytes)
}

func usedBytes(b *vector.Batch) (size int64) {
	for _, v := range b.Columns {
		size += v.UsedBytes()
	}
	return size
}

func (d *Dealer) shuffle(b *vector.Batch) {
	for pile := range d.lists {
		d.lists[pile] = d.lists[pile][:0]
	}
	d.rows = operator.Sequence(d.rows, 0, b.Len)
	for row, hash := range d.hasher.Hash(b.Project(d.keys).Columns, d.rows) {
		pile, _ := bits.Mul64(operator.Mix(hash^routeSalt), uint64(len(d.lists)))
		d.lists[pile] = append(d.lists[pile], int32(row))
	}
	b = &vector.Batch{Columns: b.Columns[:len(d.node.Columns)], Len: b.Len}
	for pile, rows := range d.lists {
		if len(rows) > 0 {
			if d.open[pile] == nil {
				d.open[pile] = vector.NewBatch(b.Types())
			}
			d.makeRoom(d.open[pile], b, len(rows))
			d.open[pile].AppendRows(b, rows)
		}
	}
}

// makeRoom lets a pile take so many rows of b, and as many again until it is full, with no further copy.
func (d *Dealer) makeRoom(pile, b *vector.Batch, rows int) {
	if pile.Len > 0 || b.Len < vector.BatchRows {
		return
	}
	rows += min(int(d.parcelBytes*int64(b.Len)/(usedBytes(b)+1)), maxParcelRows, lingerSteps*rows)
	for i, v := range pile.Columns {
		from := b.Columns[i]
		v.Ints, v.Bytes = slices.Grow(v.Ints, len(from.Ints)*rows/b.Len), slices.Grow(v.Bytes, len(from.Bytes)*rows/b.Len)
	}
}

// seal encodes rows once, however many nodes get them, and not at all for this one.
func (d *Dealer) seal(due []Dealt, pile int, rows *vector.Batch) []Dealt {
	first, last := pile, pile
	switch d.node.Route {
	case plan.Gather:
		first, last = d.home, d.home
	case plan.Broadcast:
		last = d.node.Nodes - 1
	}
	var data []byte
	if first != d.self || last != d.self {
		data = d.encoder.encode(slices.Grow(data, d.encoded), rows)
		if d.encoded = len(data); cap(data) > 2*len(data) {
			data = slices.Clone(data)
		}
	}
	for to := first; to <= last; to++ {
		if to == d.self {
			due = append(due, Dealt{to, Parcel{Rows: rows.Len, Batch: rows}})
		} else {
			due = append(due, Dealt{to, Parcel{Rows: rows.Len, Data: data}})
		}
	}
	return due
}
