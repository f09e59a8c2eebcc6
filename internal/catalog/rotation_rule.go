package catalog

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	// DynamicPrefix begins the names of the properties of dynamic partitions.
	DynamicPrefix = "dynamic_partition."
	// ZoneProperty is the one whose value the binder turns into Rotation.Zone.
	ZoneProperty  = DynamicPrefix + "time_zone"
	countProperty = "partition.retention_count"

	// KeepsAll is the Start of a rule that drops nothing.
	KeepsAll = math.MinInt32
	// maxDynamicPartitions is how many one turn may add. The figure is Doris's.
	maxDynamicPartitions = 500
)

// Rule is what a Rotation's properties say.
type Rule struct {
	// Enabled, and all but Count, are about dynamic partitions. A table without those has no Unit.
	Enabled      bool
	Unit, Prefix string
	// Start and End count units from the current one.
	Start, End int64
	// Buckets is 0 for the table's own number.
	Buckets int
	// FirstWeekday is 1 for Monday.
	FirstWeekday, FirstMonthday int64
	makesHistory                bool
	// history, unless -1, limits how many past partitions are made.
	history  int64
	reserved []period
	// Count, unless -1, is how many past partitions an automatic table keeps.
	Count int64
}

// period has the readings of a wall clock from first to last.
type period struct{ first, last time.Time }

type ruleProperty func(*Rule, Property) *sqlerr.Error

func ruleNumber(low, high int64, field func(*Rule) *int64) ruleProperty {
	return func(r *Rule, p Property) (err *sqlerr.Error) {
		*field(r), err = p.Number(low, high)
		return err
	}
}

func ruleSwitch(field func(*Rule) *bool) ruleProperty {
	return func(r *Rule, p Property) (err *sqlerr.Error) {
		*field(r), err = p.Choice("true", "false")
		return err
	}
}

var ruleProperties = map[string]ruleProperty{
	DynamicPrefix + "enable":                   ruleSwitch(func(r *Rule) *bool { return &r.Enabled }),
	DynamicPrefix + "create_history_partition": ruleSwitch(func(r *Rule) *bool { return &r.makesHistory }),
	DynamicPrefix + "start":                    ruleNumber(KeepsAll, -1, func(r *Rule) *int64 { return &r.Start }),
	DynamicPrefix + "end":                      ruleNumber(0, maxDynamicPartitions, func(r *Rule) *int64 { return &r.End }),
	DynamicPrefix + "history_partition_num":    ruleNumber(-1, math.MaxInt32, func(r *Rule) *int64 { return &r.history }),
	DynamicPrefix + "start_day_of_week":        ruleNumber(1, 7, func(r *Rule) *int64 { return &r.FirstWeekday }),
	DynamicPrefix + "start_day_of_month":       ruleNumber(1, 28, func(r *Rule) *int64 { return &r.FirstMonthday }),
	DynamicPrefix + "time_unit":                (*Rule).setUnit,
	DynamicPrefix + "prefix":                   (*Rule).setPrefix,
	DynamicPrefix + "buckets":                  (*Rule).setBuckets,
	DynamicPrefix + "reserved_history_periods": (*Rule).setReserved,
	ZoneProperty:                               func(*Rule, Property) *sqlerr.Error { return nil },
	countProperty:                              (*Rule).setCount,
}

// IsRotating reports whether a property is one of a Rotation's.
func IsRotating(name string) bool { return ruleProperties[name] != nil }

func (r *Rule) setUnit(p Property) *sqlerr.Error {
	if r.Unit = strings.ToUpper(p.Value); !slices.Contains([]string{"HOUR", "DAY", "WEEK", "MONTH", "YEAR"}, r.Unit) {
		return p.Invalid("Valid values are HOUR, DAY, WEEK, MONTH and YEAR.")
	}
	return nil
}

var validPrefix = regexp.MustCompile(`^\pL[\pL\d_]{0,31}$`)

func (r *Rule) setPrefix(p Property) *sqlerr.Error {
	if r.Prefix = p.Value; !validPrefix.MatchString(p.Value) {
		return p.Invalid("A prefix is a letter and up to 31 more letters, digits and underscores.")
	}
	return nil
}

func (r *Rule) setBuckets(p Property) *sqlerr.Error {
	n, err := p.Number(1, MaxBuckets)
	r.Buckets = int(n)
	return err
}

func (r *Rule) setCount(p Property) (err *sqlerr.Error) {
	if r.Count, err = p.Number(-1, MaxPartitions); err != nil || r.Count == 0 {
		return p.Invalid("Valid values are between 1 and %d, or -1 to keep all.", MaxPartitions)
	}
	return nil
}

var reservedPeriod = regexp.MustCompile(`^\s*\[\s*([^,]*?)\s*,\s*([^\]]*?)\s*\]\s*(?:,|$)`)

func (r *Rule) setReserved(p Property) *sqlerr.Error {
	if strings.EqualFold(p.Value, "NULL") {
		return nil
	}
	malformed := p.Invalid("Write periods as [2031-01-01,2031-01-31],[2031-06-01 08:00:00,2031-06-01 17:00:00], each with its start first.")
	for rest := p.Value; rest != ""; {
		match := reservedPeriod.FindStringSubmatch(rest)
		if match == nil {
			return malformed
		}
		first, _, firstErr := wallClock(match[1])
		last, lasts, lastErr := wallClock(match[2])
		if last = last.Add(lasts); firstErr != nil || lastErr != nil || last.Before(first) {
			return malformed
		}
		r.reserved, rest = append(r.reserved, period{first, last}), rest[len(match[0]):]
	}
	return nil
}

// wallClock reads a time or a date, which lasts to the end of its day.
func wallClock(text string) (_ time.Time, lasts time.Duration, _ error) {
	layout := time.DateTime
	if len(text) == len(time.DateOnly) {
		layout, lasts = time.DateOnly, 24*time.Hour-time.Microsecond
	}
	at, err := time.Parse(layout, text)
	return at, lasts, err
}

func readRule(properties []Property) (Rule, *sqlerr.Error) {
	r := Rule{Start: KeepsAll, End: -1, FirstWeekday: 1, FirstMonthday: 1, history: -1, Count: -1}
	r.Enabled = slices.ContainsFunc(properties, func(p Property) bool { return strings.HasPrefix(p.Name, DynamicPrefix) })
	for _, p := range properties {
		if err := ruleProperties[p.Name](&r, p); err != nil {
			return r, err
		}
	}
	return r, nil
}

// first returns the offset of the earliest unit that must have a partition.
func (r *Rule) first() int64 {
	switch {
	case !r.makesHistory:
		return 0
	case r.history >= 0:
		return max(r.Start, -r.history)
	default:
		return r.Start
	}
}

// check sees that the properties fit each other, and the table.
func (r *Rule) check(t *Table) *sqlerr.Error {
	invalid := func(format string, args ...any) *sqlerr.Error {
		return sqlerr.New(sqlerr.InvalidTableDefinition, format, args...)
	}
	by := t.Partitioning
	isTimed := by != nil && by.Kind == ByRange && len(by.Columns) == 1 &&
		slices.Contains([]types.Kind{types.Date, types.Timestamp, types.TimestampTZ}, t.PartitionType(0).Kind)
	switch {
	case r.Count > 0 && !(isTimed && by.Auto):
		return invalid(`the property "%s" needs a table with AUTO PARTITION BY RANGE`, countProperty)
	case !r.Enabled:
		return nil
	case r.Count > 0:
		return invalid(`a table cannot have both dynamic partitions and "%s"`, countProperty)
	case !isTimed:
		return invalid("dynamic partitions need a table that is partitioned by RANGE of one date or timestamp column")
	case r.Unit == "" || r.End < 0 || r.Prefix == "":
		return invalid(`dynamic partitions need the properties "%[1]stime_unit", "%[1]send" and "%[1]sprefix"`, DynamicPrefix)
	case r.Unit == "HOUR" && t.PartitionType(0).Kind == types.Date:
		return invalid("a date column cannot have a partition for each hour")
	case r.first() == KeepsAll:
		return invalid(`"%[1]screate_history_partition" needs "%[1]sstart" or "%[1]shistory_partition_num"`, DynamicPrefix)
	case r.End-r.first() > maxDynamicPartitions:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "dynamic partitions can span at most %d units, and these would span %d", maxDynamicPartitions, r.End-r.first())
	}
	return nil
}
