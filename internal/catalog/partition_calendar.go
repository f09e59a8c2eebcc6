package catalog

import (
	"fmt"
	"time"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
)

// Calendar does arithmetic on the finite values of a partition column that holds dates or timestamps.
type Calendar struct {
	kind types.Kind
	// zone is nil unless the column is a timestamptz.
	zone *time.Location
}

// Calendar returns that of the table's first partition column.
func (t *Table) Calendar() Calendar {
	c := Calendar{kind: t.PartitionType(0).Kind}
	if c.kind == types.TimestampTZ {
		c.zone = zone.Named(t.Partitioning.Zone)
	}
	return c
}

// unixMicros is the Unix time from which timestamps count.
const unixMicros = 946_684_800 * types.MicrosPerSecond

// Moment returns what a calendar and a clock show at a value.
func (c Calendar) Moment(value int64) types.Moment {
	switch {
	case c.kind == types.Date:
		return types.Moment{Date: value}
	case c.zone != nil:
		_, east := time.UnixMicro(value + unixMicros).In(c.zone).Zone()
		value += int64(east) * types.MicrosPerSecond
	}
	return types.MomentOf(value)
}

// Start returns when the unit begins that comes so many after the one that a value is in.
func (c Calendar) Start(value int64, unit types.Unit, later int) int64 {
	moment, size := c.Moment(value), unit.Size()
	start := moment.Truncate(unit)
	if size.Micros != 0 {
		return value - (moment.Micros - start.Micros) + int64(later)*size.Micros
	}
	year, month, day := types.CivilDate(start.Date)
	midnight := time.Date(year, time.Month(month+later*int(size.Months)), day+later*int(size.Days), 0, 0, 0, 0, time.UTC)
	switch year, month, day := midnight.Date(); {
	case c.kind == types.Date:
		return types.DateOf(year, int(month), day)
	case c.zone == nil:
		return midnight.UnixMicro() - unixMicros
	default:
		// Where the clocks skip midnight, time.Date may give an hour of the day before.
		local := time.Date(year, month, day, 0, 0, 0, 0, c.zone)
		if local.Day() != day {
			_, local = local.ZoneBounds()
		}
		return local.UnixMicro() - unixMicros
	}
}

// InYears reports whether a value is in the years 1 to 9999, for which partitions have names.
func (c Calendar) InYears(value int64) bool {
	if c.kind != types.Date {
		value = types.FloorDiv(value, types.MicrosPerDay)
	}
	return value >= types.DateOf(1, 1, 1) && value < types.DateOf(10000, 1, 1)
}

// Digits returns a value as yyyyMMddHHmmss.
func (c Calendar) Digits(value int64) string {
	m := c.Moment(value)
	return fmt.Sprintf("%04d%02d%02d%02d%02d%02d", m.Year(), m.Month(), m.Day(), m.Hour(), m.Minute(), m.Second())
}
