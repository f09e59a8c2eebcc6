package bind

import (
	"fmt"
	"strconv"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxSeriesUnits keeps a series' arithmetic on dates from overflowing.
const maxSeriesUnits = 100_000

// seriesStep returns the name and the end of the range that starts at low, in a series that ends at last.
type seriesStep func(low, last types.Int128) (name string, high types.Int128)

// addSeries adds the ranges of FROM ... TO ... INTERVAL, under Doris's names. They are otherwise like a pattern.
func (d *partitionDraft) addSeries(def *parse.PartitionDef, pattern catalog.Partition) error {
	if len(d.table.Partitioning.Columns) > 1 {
		return invalidDefinition(def, "a series of partitions needs a partition key of one column")
	}
	step, err := d.seriesStep(def)
	if err != nil {
		return err
	}
	var ends [2]types.Int128
	for i, written := range [][]parse.PartitionValue{def.Low, def.High} {
		if ends[i], err = d.seriesEnd(written); err != nil {
			return err
		}
	}
	if ends[0].Cmp(ends[1]) >= 0 {
		return invalidDefinition(def, "a series of partitions must start below its end")
	}
	for low := ends[0]; low != ends[1]; {
		if len(d.partitions) >= catalog.MaxPartitions {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a table can have at most %d partitions", catalog.MaxPartitions).At(def.Position())
		}
		name, high := step(low, ends[1])
		pattern.Name, pattern.Low, pattern.High = name, catalog.PartitionKey{{Int: low}}, catalog.PartitionKey{{Int: high}}
		d.partitions = append(d.partitions, pattern)
		low = high
	}
	return nil
}

func (d *partitionDraft) seriesEnd(written []parse.PartitionValue) (types.Int128, error) {
	value, dated := written[0], isDated(d.table.PartitionType(0))
	if len(written) > 1 || value.Null || value.Min || value.Max {
		return types.Int128{}, invalidDefinition(value, "a series of partitions must start and end at one value each")
	}
	end, err := d.datum(0, value)
	if err == nil && dated && !d.table.Calendar().InYears(end.Int.Int64()) {
		err = invalidDefinition(value, "a series of partitions must lie in the years 1 to 9999")
	}
	return end.Int, err
}

func (d *partitionDraft) seriesStep(def *parse.PartitionDef) (seriesStep, error) {
	count, err := strconv.ParseInt(def.Step.Text, 10, 64)
	if err != nil || count < 1 || def.Unit.Text != "" && count > maxSeriesUnits {
		return nil, invalidDefinition(def.Step, "the interval of a series of partitions is out of range")
	}
	if def.Unit.Text == "" && isDated(d.table.PartitionType(0)) {
		return nil, invalidDefinition(def.Step, "the interval of a series of dates needs a unit").WithHint("Add YEAR, QUARTER, MONTH, WEEK, DAY or HOUR.")
	} else if def.Unit.Text == "" {
		return func(low, last types.Int128) (string, types.Int128) {
			high, fits := low.Add(types.Int128Of(count))
			if !fits || high.Cmp(last) > 0 {
				high = last
			}
			return fmt.Sprintf("p_%s_%s", low.Append(nil), high.Append(nil)), high
		}, nil
	}
	unit, err := partitionUnit(d.table, def.Unit.Text, def.Unit)
	calendar, previous := d.table.Calendar(), ""
	return func(low, last types.Int128) (string, types.Int128) {
		name := seriesName(calendar, unit, low.Int64())
		if name == previous { // The clocks were put back.
			name += "_2"
		}
		previous = name
		return name, types.Int128Of(min(calendar.Start(low.Int64(), unit, int(count)), last.Int64()))
	}, err
}

func seriesName(calendar catalog.Calendar, unit types.Unit, start int64) string {
	if moment := calendar.Moment(start); unit == types.Week {
		return fmt.Sprintf("p_%04d_%02d", moment.ISOYear(), moment.ISOWeek())
	}
	digits := map[types.Unit]int{types.Year: 4, types.Quarter: 6, types.Month: 6, types.Day: 8, types.Hour: 10}
	return "p_" + calendar.Digits(start)[:digits[unit]]
}
