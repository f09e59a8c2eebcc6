package state

import (
	"math"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// regression is the state of corr, the covariances and regr_*. Their arguments are y, then x.
type regression struct{ flat[cloud] }

// cloud sums up some points. Products is to both coordinates what a spread's squares are to one.
type cloud struct {
	x, y     spread
	products float64
}

func (c *cloud) add(x, y float64) error {
	before := *c
	xGap, yGap := c.x.include(x), c.y.include(y)
	if before.x.count > 0 {
		weight := 1 / (c.x.count * before.x.count)
		c.x.squares += float64(xGap * xGap * weight)
		c.y.squares += float64(yGap * yGap * weight)
		c.products += float64(xGap * yGap * weight)
	} else if math.IsNaN(c.x.squares + c.y.squares) {
		c.products = math.NaN()
	}
	if isInf(c.products) {
		if !isInf(before.x.sum) && !isInf(x) && !isInf(before.y.sum) && !isInf(y) {
			return floatOverflow()
		}
		c.products = math.NaN()
	}
	if err := c.x.checkFinite(before.x.sum, x); err != nil {
		return err
	}
	return c.y.checkFinite(before.y.sum, y)
}

// absorb adds another cloud, where neither is empty.
func (c *cloud) absorb(other cloud) error {
	xGap, yGap := c.x.mean()-other.x.mean(), c.y.mean()-other.y.mean()
	products := c.products + other.products + c.x.count*other.x.count*xGap*yGap/(c.x.count+other.x.count)
	if overflowed(c.products, other.products, products) {
		return floatOverflow()
	}
	c.products = products
	if err := c.x.absorb(other.x); err != nil {
		return err
	}
	return c.y.absorb(other.y)
}

func (r *regression) scatter(slots, rows []int32, args []*vector.Vector) (err error) {
	for i := 0; i < len(rows) && err == nil; i++ {
		err = r.cells[slots[i]].add(args[1].Floats[rows[i]], args[0].Floats[rows[i]])
	}
	return err
}

func (r *regression) merge(slots, rows []int32, from state) (err error) {
	clouds := from.(*regression).cells
	for i := 0; i < len(rows) && err == nil; i++ {
		if c, other := &r.cells[slots[i]], clouds[rows[i]]; c.x.count == 0 {
			*c = other
		} else if other.x.count > 0 {
			err = c.absorb(other)
		}
	}
	return err
}

func (r *regression) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) error {
	for i := range counts {
		if result, defined := r.cells[from+i].result(call.Func); defined {
			out.AppendFloat(result)
		} else {
			out.AppendNull()
		}
	}
	return nil
}

func (c *cloud) result(f expr.AggregateFunc) (result float64, defined bool) {
	count, xx, yy, xy := c.x.count, c.x.squares, c.y.squares, c.products
	switch f {
	case expr.RegrAvgX:
		return c.x.mean(), true
	case expr.RegrAvgY:
		return c.y.mean(), true
	case expr.RegrSXX:
		return xx, true
	case expr.RegrSYY:
		return yy, true
	case expr.RegrSXY:
		return xy, true
	case expr.CovarPop:
		return xy / count, true
	case expr.CovarSamp:
		return xy / (count - 1), count > 1
	case expr.RegrSlope:
		return xy / xx, xx != 0
	case expr.RegrIntercept:
		return (c.y.sum - c.x.sum*xy/xx) / count, xx != 0
	case expr.RegrR2:
		if yy == 0 {
			return 1, xx != 0
		}
		return xy * xy / (xx * yy), xx != 0
	default:
		return xy / math.Sqrt(xx*yy), xx != 0 && yy != 0
	}
}
