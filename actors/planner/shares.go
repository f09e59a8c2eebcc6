package planner

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// keyShare is one tablet's part of some keys.
type keyShare struct {
	tablet.Address
	// keys are encoded, or nil for all. rows say where each was in its batch.
	keys []string
	rows []int32
	// admits makes the claim a Loading, whatever those after it are.
	admits bool
}

// shareKeys deals out a batch of a Unique table's key columns. It leaves out the keys that have no partition.
func shareKeys(table *catalog.Table, key *vector.Batch) []keyShare {
	positions := make([]int, len(key.Columns))
	for i := range positions {
		positions[i] = i
	}
	encoded := rowset.EncodeKeys(key, positions)
	var shares []keyShare
	byTablet := map[catalog.TabletID]int{}
	for row, id := range rowset.NewRouter(table, false).Tablets(key) {
		if id == 0 {
			continue
		}
		i, seen := byTablet[id]
		if !seen {
			i, byTablet[id] = len(shares), len(shares)
			shares = append(shares, keyShare{Address: tablet.Address{Tablet: id, Table: table}})
		}
		shares[i].keys, shares[i].rows = append(shares[i].keys, encoded[row]), append(shares[i].rows, int32(row))
	}
	slices.SortFunc(shares, byTabletID)
	return shares
}

func wholeTable(table *catalog.Table) []keyShare { return wholeTablets(table, table.Tablets()) }

func wholeTablets(table *catalog.Table, tablets []catalog.TabletID) []keyShare {
	shares := make([]keyShare, len(tablets))
	for i, id := range tablets {
		shares[i].Address = tablet.Address{Tablet: id, Table: table}
	}
	return shares
}

// unclaimedShares returns the keys of the writes that no claim covers.
func unclaimedShares(steps []publisher.Step) (shares []keyShare) {
	byTablet := map[catalog.TabletID]int{}
	for _, step := range steps {
		if step.Edit != nil || step.Grant != 0 {
			continue
		}
		keys := step.Keys(step.Table)
		if i, seen := byTablet[step.Tablet]; !seen {
			byTablet[step.Tablet], shares = len(shares), append(shares, keyShare{Address: step.Address, keys: keys})
		} else if keys == nil || shares[i].keys == nil {
			shares[i].keys = nil
		} else {
			shares[i].keys = append(shares[i].keys, keys...)
		}
	}
	slices.SortFunc(shares, byTabletID)
	return shares
}

func byTabletID(a, b keyShare) int { return cmp.Compare(a.Tablet, b.Tablet) }
