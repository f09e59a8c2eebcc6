package catalog

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// DefaultDeleteSignSeconds is a week.
	DefaultDeleteSignSeconds = 7 * 24 * 60 * 60
	// maxSeconds is a century, which fits a time.Duration.
	maxSeconds = 36525 * 24 * 60 * 60
	// maxMergeDelaySeconds is ten years, since the second level waits ten times as long.
	maxMergeDelaySeconds = maxSeconds / 10
	maxColumnsPerGroup   = 10_000
	megabyte             = 1 << 20
)

// DefaultCompaction returns Doris's defaults.
func DefaultCompaction() Compaction {
	return Compaction{ColumnsPerGroup: 5, GoalBytes: 1024 * megabyte, Files: 2000, Seconds: 3600, EmptyRowsets: 5, Levels: 1}
}

// Property is one entry of PROPERTIES (...). Its Name is in lower case.
type Property struct{ Name, Value string }

// Invalid refuses the property's value, for a reason.
func (p Property) Invalid(reason string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for property "%s": "%s"`, p.Name, p.Value).WithDetail(reason, args...)
}

// Choice reports whether the value is yes, and fails unless it is that or no.
func (p Property) Choice(yes, no string) (bool, *sqlerr.Error) {
	if value := strings.ToLower(p.Value); value == yes || value == no {
		return value == yes, nil
	}
	return false, p.Invalid("Valid values are %s and %s.", yes, no)
}

// Number returns the value, which must be an integer from low to high.
func (p Property) Number(low, high int64) (int64, *sqlerr.Error) {
	n, err := strconv.ParseInt(p.Value, 10, 64)
	if err != nil || n < low || n > high {
		return 0, p.Invalid("Valid values are between %d and %d.", low, high)
	}
	return n, nil
}

// tuning is a property that may change at any time, since no stored row depends on it.
type tuning struct {
	name string
	get  func(*Table) string
	set  func(*Table, Property) *sqlerr.Error
}

func choice(name, yes, no string, field func(*Table) *bool) tuning {
	get := func(t *Table) string {
		if *field(t) {
			return yes
		}
		return no
	}
	return tuning{name, get, func(t *Table, p Property) (err *sqlerr.Error) {
		*field(t), err = p.Choice(yes, no)
		return err
	}}
}

// number is a tuning whose field holds its value times unit.
func number[N int | int64](name string, low, high, unit int64, field func(*Table) *N) tuning {
	get := func(t *Table) string { return strconv.FormatInt(int64(*field(t))/unit, 10) }
	return tuning{name, get, func(t *Table, p Property) *sqlerr.Error {
		n, err := p.Number(low, high)
		*field(t) = N(n * unit)
		return err
	}}
}

const (
	timeSeriesPrefix  = "time_series_compaction_"
	retentionProperty = "delete_sign_retention_seconds"
	// RowStoreProperty sets Table.RowStore.
	RowStoreProperty = "store_row_column"
)

// The lower bounds are Doris's.
var tunings = []tuning{
	choice("disable_auto_compaction", "true", "false", func(t *Table) *bool { return &t.DisableAutoCompaction }),
	choice("compaction_policy", "time_series", "size_based", func(t *Table) *bool { return &t.Compaction.TimeSeries }),
	number(timeSeriesPrefix+"goal_size_mbytes", 10, math.MaxInt32, megabyte, func(t *Table) *int64 { return &t.Compaction.GoalBytes }),
	number(timeSeriesPrefix+"file_count_threshold", 10, math.MaxInt32, 1, func(t *Table) *int { return &t.Compaction.Files }),
	number(timeSeriesPrefix+"time_threshold_seconds", 60, maxMergeDelaySeconds, 1, func(t *Table) *int64 { return &t.Compaction.Seconds }),
	number(timeSeriesPrefix+"empty_rowsets_threshold", 2, math.MaxInt32, 1, func(t *Table) *int { return &t.Compaction.EmptyRowsets }),
	number(timeSeriesPrefix+"level_threshold", 1, 2, 1, func(t *Table) *int { return &t.Compaction.Levels }),
	number("vertical_compaction_num_columns_per_group", 1, maxColumnsPerGroup, 1, func(t *Table) *int { return &t.Compaction.ColumnsPerGroup }),
	choice(RowStoreProperty, "true", "false", func(t *Table) *bool { return &t.RowStore }),
	number("row_store_page_size", 4<<10, 10*megabyte, 1, func(t *Table) *int { return &t.RowPageBytes }),
	number(retentionProperty, 0, maxSeconds, 1, func(t *Table) *int64 { return &t.DeleteSignSeconds }),
	{StoragePolicyProperty, func(t *Table) string { return t.StoragePolicy }, func(t *Table, p Property) *sqlerr.Error {
		t.StoragePolicy = p.Value
		return nil
	}},
}

func findTuning(name string) int {
	return slices.IndexFunc(tunings, func(t tuning) bool { return t.name == name })
}

// IsTuning reports whether Tune takes the property of this name.
func IsTuning(name string) bool { return findTuning(name) >= 0 }

// Tune sets a property of a table that is in no catalog. After an error the table is of no use.
func (t *Table) Tune(p Property) *sqlerr.Error {
	switch err := tunings[findTuning(p.Name)].set(t, p); {
	case err != nil:
		return err
	case t.Model == Unique && (t.Compaction.TimeSeries || strings.HasPrefix(p.Name, timeSeriesPrefix)):
		return p.Invalid("Time-series compaction does not apply to a table with a unique key, whose rows replace each other.")
	case t.Model == Aggregate && t.RowStore && p.Name == RowStoreProperty:
		return p.Invalid("The rows of an Aggregate table are combined as they are read.")
	case t.Sequence == 0 && p.Name == retentionProperty:
		return p.Invalid("The property applies only to a table with a sequence column.")
	}
	return nil
}

// Tunings returns the properties for Tune that are not at their defaults.
func (t *Table) Tunings() []Property {
	defaults := &Table{Compaction: DefaultCompaction()}
	if t.Sequence != 0 {
		defaults.DeleteSignSeconds = DefaultDeleteSignSeconds
	}
	var changed []Property
	for _, tuning := range tunings {
		if value := tuning.get(t); value != tuning.get(defaults) {
			changed = append(changed, Property{tuning.name, value})
		}
	}
	return changed
}
