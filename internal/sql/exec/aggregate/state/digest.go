package state

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// digests is percentile_approx, by Dunning's t-digest. Neighbouring values are pooled
// into centroids, which are smaller towards either end, so the tails stay precise.
// With fewer values than twice the compression none are pooled, and the result is exact.
type digests struct {
	piles[digestHeader, centroid]
}

type digestHeader struct {
	fraction    float64
	compression int
}

type centroid struct{ mean, weight float64 }

func (d *digests) scatter(slots, rows []int32, args []*vector.Vector) error {
	for i, row := range rows {
		header := digestHeader{args[1].Floats[row], int(args[2].Ints[row])}
		if header.compression < expr.MinCompression || header.compression > expr.MaxCompression {
			return sqlerr.New(sqlerr.InvalidParameterValue, "compression %d is not between %d and %d",
				header.compression, expr.MinCompression, expr.MaxCompression)
		}
		if err := d.add(slots[i], header, centroid{args[0].Floats[row], 1}); err != nil {
			return err
		}
	}
	return nil
}

func (d *digests) add(slot int32, header digestHeader, more ...centroid) error {
	if err := CheckFraction(header.fraction); err != nil {
		return err
	}
	if len(d.items[slot]) > 0 && d.headers.cells[slot] != header {
		return varyingFraction(expr.PercentileApprox)
	}
	d.headers.cells[slot] = header
	if d.push(slot, more...); len(d.items[slot]) >= 2*header.compression {
		d.items[slot] = pooled(d.items[slot], float64(header.compression))
	}
	return nil
}

func sortCentroids(centroids []centroid) (weight float64) {
	slices.SortFunc(centroids, func(a, b centroid) int { return compareFloats(a.mean, b.mean) })
	for _, c := range centroids {
		weight += c.weight
	}
	return weight
}

// pooled merges neighbours in place, into about half as many as the compression.
// Each may span one step along the arcsine of its rank. The least and the greatest stay alone.
func pooled(centroids []centroid, compression float64) []centroid {
	total, last := sortCentroids(centroids), len(centroids)-1
	kept, seen, limit := centroids[:1], centroids[0].weight, 0.0
	for _, c := range centroids[1:last] {
		open := &kept[len(kept)-1]
		switch gap := c.mean - open.mean; {
		case seen+c.weight <= limit && compareFloats(c.mean, open.mean) == 0:
			open.weight += c.weight
		case seen+c.weight <= limit && math.Abs(gap) <= math.MaxFloat64:
			open.weight += c.weight
			open.mean += gap * (c.weight / open.weight)
		default:
			kept = append(kept, c)
			limit = total * (math.Sin(min(math.Asin(2*seen/total-1)+2*math.Pi/compression, math.Pi/2)) + 1) / 2
		}
		seen += c.weight
	}
	return append(kept, centroids[last])
}

func (d *digests) merge(slots, rows []int32, from state) (err error) {
	other := from.(*digests)
	for i := 0; i < len(rows) && err == nil; i++ {
		if more := other.items[rows[i]]; len(more) > 0 {
			err = d.add(slots[i], other.headers.cells[rows[i]], more...)
		}
	}
	return err
}

func (d *digests) appendResults(out *vector.Vector, _ *expr.Aggregate, from int, counts []int64) error {
	for slot := from; slot < from+len(counts); slot++ {
		out.AppendFloat(quantile(d.items[slot], d.headers.cells[slot].fraction))
	}
	return nil
}

// quantile takes each centroid to stand at the middle of its ranks, and interpolates between them.
func quantile(centroids []centroid, fraction float64) float64 {
	rank := fraction * (sortCentroids(centroids) - 1)
	at := (centroids[0].weight - 1) / 2
	for i, c := range centroids[:len(centroids)-1] {
		step := (c.weight + centroids[i+1].weight) / 2
		if rank <= at {
			return c.mean
		}
		if rank < at+step {
			return Between(c.mean, centroids[i+1].mean, (rank-at)/step)
		}
		at += step
	}
	return centroids[len(centroids)-1].mean
}
