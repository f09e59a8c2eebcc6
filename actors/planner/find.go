package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/exact"
	"github.com/troupe-db/troupe/storage/rowset"
)

// These bound one round of a finder. Each of its tablets may pass the bytes by one row.
const (
	roundTablets = 4
	roundValues  = 16 << 10
	roundBytes   = 1 << 20
)

// finder looks any number of keys up in rounds, and starts the next when its client has taken the rows of the last.
type finder struct {
	*statement
	*bind.FindByKey
	matcher *exact.Matcher
	// left has the keys that have had no answer.
	left []keyShare
	// owedBytes is what the account holds for the rows that the client has yet to credit.
	owedBytes int64
}

func (s *statement) findByKey(b *bind.FindByKey) {
	f := &finder{statement: s, FindByKey: b}
	s.finder, s.streams = f, true
	s.tellBegun(Begun{Columns: b.Columns})
	s.offload(func() error {
		f.matcher, f.left = b.Match.Rows.NewMatcher(), shareKeys(b.Scan.Table, b.Keys)
		for _, share := range f.left {
			slices.Sort(share.keys) // Neighbours share pages.
		}
		return nil
	}, f.nextRound)
}

func (f *finder) nextRound() {
	f.account.Release(f.owedBytes)
	f.owedBytes, f.left = 0, slices.DeleteFunc(f.left, func(share keyShare) bool { return len(share.keys) == 0 })
	if len(f.left) == 0 {
		f.end(Ended{})
		return
	}
	shares := f.left[:min(len(f.left), roundTablets)]
	mostKeys := max(min(vector.BatchRows, roundValues/len(f.Scan.Columns))/len(shares), 1)
	answers := make([]rowset.Got, len(shares))
	askEach(f.statement, len(shares), func(i int, id uint64) tabletRequest {
		share := shares[i]
		wanted := rowset.Wanted{Columns: f.Scan.Columns, MaxBytes: roundBytes / len(shares), TakesPart: true}
		for _, key := range share.keys[:min(len(share.keys), mostKeys)] {
			wanted.Keys = append(wanted.Keys, []byte(key))
		}
		return tabletRequest{share.Tablet, tablet.Get{
			Address: share.Address, ID: id, Snapshot: f.snapshot.Commit, Own: f.own(share.Tablet), Wanted: wanted, ReplyTo: f.self.PID(),
		}}
	}, func(i int, m tablet.Got) error {
		answers[i], shares[i].keys = m.Got, shares[i].keys[min(len(shares[i].keys), mostKeys)-m.Unread:]
		return m.Err
	}, func() {
		var rows *vector.Batch
		f.offload(func() error {
			rows = f.matches(answers)
			return nil
		}, func() { f.yield(rows) })
	})
}

// matches leaves out the rows that have a named one's key, but not its very values.
func (f *finder) matches(answers []rowset.Got) *vector.Batch {
	stored := vector.NewBatch(f.Scan.Types())
	for _, got := range answers {
		for row := range slices.Chunk(got.Values, len(stored.Columns)) {
			stored.AppendValues(row...)
		}
	}
	numbers := vector.New(types.Of(types.BigInt))
	var found []int32
	for row := range stored.Len {
		number, isFound := f.matcher.Take(stored.Columns, row)
		if numbers.Ints = append(numbers.Ints, int64(number)); isFound {
			found = append(found, int32(row))
		}
	}
	rows := stored.Project(f.Match.Columns)
	if rows.Columns = slices.Insert(rows.Columns, 0, numbers); len(found) == rows.Len {
		return rows
	}
	kept := vector.NewBatch(rows.Types())
	kept.AppendRows(rows, found)
	return kept
}

func (f *finder) yield(rows *vector.Batch) {
	if rows.Len == 0 {
		f.nextRound()
		return
	}
	price := printFactor * HugeBytes(rows)
	if price > 0 {
		if err := f.account.Reserve(price); err != nil {
			f.abort(err)
			return
		}
	}
	f.owedBytes, f.result.Rows = price, f.result.Rows+int64(rows.Len)
	f.progress().Read(int64(rows.Len))
	f.self.Send(f.client, Rows{f.Ref, rows})
}
