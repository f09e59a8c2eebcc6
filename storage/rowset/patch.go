package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/vector"
)

// A flexible partial update is loaded as patches: rows that say which columns they lack, and hold defaults there.
// Those of one key cannot be combined ahead of time, as the stored row's sequence decides which of them count.
// So all are kept, in input order, and a search makes rows of them. No rowset ever lists a patch.

// PatchTable returns the table that a Unique table's patches are routed and stored by.
func PatchTable(table *catalog.Table) *catalog.Table {
	patches := *table
	patches.Model, patches.MergeOnWrite, patches.HashedOn = catalog.Duplicate, false, placement.HashColumns(table)
	patches.Columns = append(slices.Clip(table.Columns), catalog.AbsentColumn)
	return &patches
}

func lacks(patches *vector.Batch, row int32, id catalog.ColumnID) bool {
	return catalog.ColumnSet(patches.Columns[len(patches.Columns)-1].Text(int(row))).Has(id)
}

// applyPatches returns a row for each group of patches: the stored row that bases names, or none if that is -1, with each patch on top of the last.
// They all lack the columns from the position `known` on.
func applyPatches(table *catalog.Table, known int, patches *vector.Batch, g groups, stored *vector.Batch, bases []int32) *vector.Batch {
	const ofPatch, ofStored = 0, 1
	sources := [...]*vector.Batch{ofPatch: patches, ofStored: stored}
	sign, sequence := table.Position(catalog.DeleteSignID), table.Position(table.Sequence)
	// row says where each value of the key's row is to be taken from.
	row, picks := make([]vector.Pick, len(table.Columns)), make([][]vector.Pick, len(table.Columns))
	value := func(column int) (*vector.Vector, int32) {
		return sources[row[column].Source].Columns[column], row[column].Row
	}
	losesBySequence := func(patch int32) bool {
		if sequence < 0 || lacks(patches, patch, table.Sequence) {
			return false
		}
		v, at := value(sequence)
		return outranks(v, at, patches.Columns[sequence], patch)
	}
	isDeleted := func() bool {
		v, at := value(sign)
		return !v.IsNull(int(at))
	}
	for group := range g.each {
		base := vector.Pick{Source: ofStored, Row: bases[len(picks[0])]}
		if base.Row < 0 {
			base, group = vector.Pick{Source: ofPatch, Row: group[0]}, group[1:]
		}
		for column := range row {
			row[column] = base
		}
		for _, patch := range group {
			if losesBySequence(patch) {
				continue
			}
			revives := isDeleted()
			for column := range row {
				// A key's sequence never falls, even as its other columns start over.
				if revives && column != sequence || column < known && !lacks(patches, patch, table.Columns[column].ID) {
					row[column] = vector.Pick{Source: ofPatch, Row: patch}
				}
			}
		}
		for column, pick := range row {
			picks[column] = append(picks[column], pick)
		}
	}
	rows := vector.NewBatch(stored.Types())
	for i, column := range rows.Columns {
		column.AppendPicks([]*vector.Vector{ofPatch: patches.Columns[i], ofStored: stored.Columns[i]}, picks[i])
	}
	rows.Len = len(bases)
	return rows
}
