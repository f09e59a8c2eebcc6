package aggregate

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// freeCells is as large as a map may be that is cleared for every batch, as when dictionaries change.
	freeCells = 1 << 16
	// A larger one, up to directCells, is paid for with cells that rows have earned. The first batch
	// earns more, since one layout may well last.
	directCells      = 1 << 20
	cellsPerRow      = 8
	cellsPerFirstRow = 128
	// directRows is the fewest rows that are worth a new layout.
	directRows = 64
	// directRest is how many batches are hashed after one whose keys did not fit.
	directRest = 16

	unknownGroup = -1
	pendingGroup = -2
)

// directMap finds groups without hashing, while every key is a dictionary's
// code or an integer of a small range. It is only a cache of a table's index:
// each combination is looked up there once for as long as the layout holds.
type directMap struct {
	// mayRepeat lets a lasting layout do without the index. A key then has a group for each layout, which the merge unites.
	mayRepeat bool
	axes      []axis
	// cells has the group of each combination.
	cells []int32
	// settled is set once a further batch has fitted the layout.
	settled bool
	// resting counts the batches until the next try.
	resting int
	// earned is what the next layout may spend, once started.
	earned  uint64
	started bool

	places, groups, missing, missingPlaces []int32
}

// axis lays out one key: size values from low on, and then NULL.
type axis struct {
	dict   *vector.Vector
	low    int64
	size   uint64
	stride int32
}

func (d *directMap) sizeBytes() int64 {
	return int64(4 * (cap(d.cells) + cap(d.places) + cap(d.groups) + cap(d.missing) + cap(d.missingPlaces)))
}

// forget drops the layout, whose groups are gone.
func (d *directMap) forget() { d.axes = d.axes[:0] }

// find returns the group in t of each of rows, which have been located.
func (d *directMap) find(t *table, columns []*vector.Vector, rows []int32, s *scratch) (groups []int32, err error) {
	d.groups = operator.Resized(d.groups, len(rows))
	if lookUp(d.groups, d.cells, d.places) {
		return d.groups, nil
	}
	d.listMissing(rows)
	if err := d.findMissing(t, columns, s); err != nil {
		return nil, err
	}
	lookUp(d.groups, d.cells, d.places)
	return d.groups, nil
}

// findMissing gives the cells at missingPlaces the groups of the missing rows.
func (d *directMap) findMissing(t *table, columns []*vector.Vector, s *scratch) (err error) {
	var found []int32
	if d.mayRepeat && d.isLasting() {
		found = t.add(columns, d.missing, s)
	} else if found, err = t.find(columns, d.missing, s); err != nil {
		return err
	}
	for i, place := range d.missingPlaces {
		d.cells[place] = found[i]
	}
	return nil
}

// listMissing lists the first row of each place that has no group, with no branch to mispredict.
//
//go:noinline
func (d *directMap) listMissing(rows []int32) {
	cells, missing, count := d.cells, operator.Resized(d.missing, len(rows)), int32(0)
	for i, place := range d.places {
		isNew := asInt(cells[place] == unknownGroup)
		cells[place] += isNew * (pendingGroup - unknownGroup)
		missing[count] = int32(i)
		count += isNew
	}
	d.missing, d.missingPlaces = missing[:count], operator.Resized(d.missingPlaces, int(count))
	for i, at := range d.missing {
		d.missing[i], d.missingPlaces[i] = rows[at], d.places[at]
	}
}

// isLasting reports whether the layout is one that seldom changes, and has one cell for each key.
func (d *directMap) isLasting() bool {
	return len(d.cells) > freeCells && !slices.ContainsFunc(d.axes, func(a axis) bool { return a.dict != nil })
}

// lookUp is a function of its own so that its loop stays in registers.
//
//go:noinline
func lookUp(groups, cells, places []int32) (allKnown bool) {
	groups = groups[:len(places)]
	var signs int32
	for i, place := range places {
		group := cells[place]
		groups[i] = group
		signs |= group
	}
	return signs >= 0
}

// locate sets the place of each of rows, under a new layout if need be, and reports whether it could.
func (d *directMap) locate(columns []*vector.Vector, rows []int32) bool {
	if d.earned += cellsPerRow * uint64(len(rows)); !d.started {
		d.earned, d.started = cellsPerFirstRow*uint64(len(rows)), true
	}
	switch {
	case d.resting > 0:
		d.resting--
		return false
	case len(d.axes) > 0 && d.place(columns, rows):
		d.settled = true
		return true
	case len(rows) < directRows:
		return false
	case d.layOut(columns, rows):
		d.settled = false
		return d.place(columns, rows)
	}
	d.axes, d.resting = d.axes[:0], directRest
	return false
}

// followDictionaries reports whether the map has at most so many cells, and is laid out for the
// dictionaries of columns. If they are all that it takes to lay out such a map, it does that.
func (d *directMap) followDictionaries(columns []*vector.Vector, mostCells int) bool {
	if slices.EqualFunc(d.axes, columns, func(a axis, v *vector.Vector) bool { return a.dict == v.Dict }) {
		return len(d.cells) <= mostCells
	}
	cells := 1
	for _, v := range columns {
		if v.Dict == nil {
			return false
		}
		if cells *= v.Dict.Len() + 1; cells > mostCells {
			return false
		}
	}
	d.settled = false
	return d.layOut(columns, nil)
}

// place is locate under the present layout.
func (d *directMap) place(columns []*vector.Vector, rows []int32) bool {
	d.places = operator.Resized(d.places, len(rows))
	clear(d.places)
	for c, v := range columns {
		a := d.axes[c]
		if v.Dict != a.dict || v.IsWide() || !a.addTo(d.places, v, rows) {
			return false
		}
	}
	return true
}

// addTo moves each row's place along the axis, and reports whether all lie on it.
func (a axis) addTo(places []int32, v *vector.Vector, rows []int32) bool {
	places = places[:len(rows)]
	values, nulls := v.Ints, v.Nulls
	if len(nulls) == 0 {
		for i, row := range rows {
			step := uint64(values[row] - a.low)
			if step >= a.size {
				return false
			}
			places[i] += int32(step) * a.stride
		}
		return true
	}
	for i, row := range rows {
		step := uint64(values[row] - a.low)
		if nulls[row] {
			step = a.size
		} else if step >= a.size {
			return false
		}
		places[i] += int32(step) * a.stride
	}
	return true
}

// layOut empties the map and fits it to a batch, if that can be done.
func (d *directMap) layOut(columns []*vector.Vector, rows []int32) bool {
	widen := len(d.axes) > 0
	if !widen {
		d.axes = operator.Resized(d.axes, len(columns))
	}
	cells, room := uint64(1), min(freeCells+d.earned, directCells)
	for c, v := range columns {
		a := &d.axes[c]
		switch {
		case v.Dict != nil:
			*a = axis{dict: v.Dict, size: uint64(v.Dict.Len())}
		case operator.IsNarrow(v):
			low, high := bounds(v, rows)
			*a = axisOver(low, high, *a, widen, room/cells)
		default:
			return false
		}
		a.stride = int32(cells)
		if cells *= a.size + 1; cells > room {
			return false
		}
	}
	d.earned -= max(cells, freeCells) - freeCells
	d.cells = operator.Resized(d.cells, int(cells))
	for i := range d.cells {
		d.cells[i] = unknownGroup
	}
	return true
}

// axisOver returns an axis from low to high. It covers the old one too if
// there is room, and a long one has margins, so that the layout settles when values come in no order.
func axisOver(low, high int64, old axis, widen bool, room uint64) axis {
	if widen && old.size > 0 {
		wideLow, wideHigh := min(low, old.low), max(high, old.low+int64(old.size-1))
		if uint64(wideHigh-wideLow) < room-1 {
			low, high = wideLow, wideHigh
		}
	}
	if low > high {
		return axis{}
	}
	const longAxis = 1 << 10
	if span := uint64(high - low); span > longAxis && span < room-room/8 {
		margin := int64(span / 32)
		low, high = min(low, low-margin), max(high, high+margin)
	}
	return axis{low: low, size: min(uint64(high-low), directCells) + 1}
}

// bounds returns the least and the greatest of the rows that are not NULL. With none, low > high.
func bounds(v *vector.Vector, rows []int32) (low, high int64) {
	low, high = math.MaxInt64, math.MinInt64
	for _, row := range rows {
		if !v.IsNull(int(row)) {
			low, high = min(low, v.Ints[row]), max(high, v.Ints[row])
		}
	}
	return low, high
}
