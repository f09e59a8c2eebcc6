package window

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// ranker computes the functions of a row's place in its partition.
type ranker struct {
	call *call
	place
	// tiles is ntile's first argument in the partition that is not NULL, or 0. firstTiled is the row that had it.
	tiles, firstTiled int64
}

func (k *ranker) sizeBytes() int64 { return 0 }

func (k *ranker) next(r *reader, rows interval, out *vector.Vector) error {
	switch k.call.Func {
	case expr.Ntile:
		return k.tile(r, rows, out)
	case expr.PercentRank, expr.CumeDist:
		k.share(r.table, rows, out)
	default:
		k.number(r.table, rows, out)
	}
	return nil
}

func (k *ranker) number(t *table, rows interval, out *vector.Vector) {
	out.Ints = operator.Resized(out.Ints, int(rows.rows()))
	isRank, isDense := k.call.Func == expr.Rank, k.call.Func == expr.DenseRank
	for i := range out.Ints {
		row := rows.from + int64(i)
		switch k.moveTo(t, row); {
		case isRank:
			out.Ints[i] = k.group.from - k.partition.from + 1
		case isDense:
			out.Ints[i] = k.groupNumber + 1
		default:
			out.Ints[i] = row - k.partition.from + 1
		}
	}
}

func (k *ranker) share(t *table, rows interval, out *vector.Vector) {
	out.Floats = operator.Resized(out.Floats, int(rows.rows()))
	withPeers := k.call.Func == expr.CumeDist
	for i := range out.Floats {
		if k.moveTo(t, rows.from+int64(i)); withPeers {
			out.Floats[i] = float64(k.group.to-k.partition.from) / float64(k.partition.rows())
		} else {
			out.Floats[i] = float64(k.group.from-k.partition.from) / float64(max(k.partition.rows()-1, 1))
		}
	}
}

func (k *ranker) tile(r *reader, rows interval, out *vector.Vector) error {
	asked := r.here.column(k.call.args[0])
	for row := rows.from; row < rows.to; row++ {
		if k.moveTo(r.table, row) {
			k.tiles = 0
		}
		if at := int(row - r.here.from); k.tiles == 0 {
			if asked.IsNull(at) {
				out.AppendNull()
				continue
			}
			if k.tiles, k.firstTiled = asked.Ints[at], row; k.tiles <= 0 {
				return sqlerr.New(sqlerr.InvalidNtileArgument, "argument of ntile must be greater than zero")
			}
			if k.call.args[0] < 0 {
				// The part may have started within the partition.
				k.firstTiled = k.partition.from
			}
		}
		// The first tiles have one row more than the others.
		size, larger, before := k.partition.rows()/k.tiles, k.partition.rows()%k.tiles, row-k.firstTiled
		if before < larger*(size+1) {
			out.AppendInt128(types.Int128Of(before/(size+1) + 1))
		} else {
			out.AppendInt128(types.Int128Of((before-larger)/size + 1))
		}
	}
	return nil
}
