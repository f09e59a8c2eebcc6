// Package routine says what the options of a routine load mean. The binder checks them by it, and the job then runs by it.
package routine

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Spec is a job's options, understood.
type Spec struct {
	// Load lacks only its Table and its Advance.
	Load parse.Load
	Zone *time.Location
	// A batch ends at the first of these limits that it reaches.
	BatchInterval         time.Duration
	BatchRows, BatchBytes int64
	// The job pauses once its bad rows pass either of these.
	MaxErrors      int64
	MaxFilterRatio float64
	Source
}

// Defaults are the properties that a job has unless it is given others. All but the first two are Doris's.
var Defaults = []catalog.Property{
	{Name: "max_batch_interval", Value: "1"},
	{Name: "strict_mode", Value: "true"},
	{Name: "max_batch_rows", Value: "20000000"},
	{Name: "max_batch_size", Value: "1073741824"},
	{Name: "max_error_number", Value: "0"},
	{Name: "max_filter_ratio", Value: "1.0"},
	{Name: "format", Value: "csv"},
}

var (
	// loadProperties mean what the headers of Stream Load do.
	loadProperties = strings.Fields(`format strict_mode max_filter_ratio jsonpaths json_root strip_outer_array num_as_string fuzzy_parse
		enclose escape trim_double_quotes empty_field_as_null partial_columns unique_key_update_mode partial_update_new_key_behavior`)
	csvOptions     = strings.Fields(`column_separator enclose escape trim_double_quotes`)
	idleProperties = strings.Fields(`desired_concurrent_number exec_mem_limit send_batch_parallelism load_to_single_tablet
		memtable_on_sink_node workload_group`)
)

// IsIdle reports whether a name is that of a property which Doris knows, and which has no effect here.
func IsIdle(name string) bool { return slices.Contains(idleProperties, name) }

// Unused returns the options of CSV that a job of JSON has.
func (s *Spec) Unused(options catalog.JobOptions) (names []string) {
	for _, p := range slices.Concat(options.Clauses, options.Properties) {
		if s.Load.Format.Kind == format.JSON && slices.Contains(csvOptions, p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

// Read checks a job's options. It opens no file and reaches no broker.
func Read(options catalog.JobOptions) (*Spec, error) {
	s := &Spec{Load: *parse.NewLoad(parse.Name{}), Zone: time.UTC}
	for _, p := range With(Defaults, options.Properties) {
		if err := s.set(p); err != nil {
			return nil, err
		}
	}
	for _, clause := range options.Clauses {
		if _, err := s.Load.Set(clause.Name, clause.Value); err != nil {
			return nil, err
		}
	}
	if f := s.Load.Format; f.Kind != format.Delimited && f.Kind != format.JSON || f.Header != format.NoHeader {
		return nil, sqlerr.Unsupported(`a routine load of format "%s"`, catalog.Lookup(options.Properties, "format")).WithHint("Use csv or json.")
	}
	s.MaxFilterRatio = s.Load.MaxFilterRatio
	return s, s.Source.read(options, s.Zone)
}

func (s *Spec) set(p catalog.Property) error {
	var invalid *sqlerr.Error
	switch p.Name {
	case "max_batch_interval":
		var seconds int64
		seconds, invalid = p.Number(1, math.MaxInt32)
		s.BatchInterval = time.Duration(seconds) * time.Second
	case "max_batch_rows":
		s.BatchRows, invalid = p.Number(1, math.MaxInt32)
	case "max_batch_size":
		s.BatchBytes, invalid = p.Number(1, math.MaxInt64)
	case "max_error_number":
		s.MaxErrors, invalid = p.Number(0, math.MaxInt64)
	case "timezone":
		if s.Zone = settings.LoadZone(p.Value); s.Zone == nil {
			invalid = p.Invalid("Give a name such as Asia/Seoul, or an offset such as +09:00.")
		}
	default:
		if !slices.Contains(loadProperties, p.Name) {
			return unrecognized(p.Name)
		}
		_, err := s.Load.Set(p.Name, p.Value)
		return err
	}
	if invalid != nil {
		return invalid
	}
	return nil
}

func unrecognized(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized property "%s"`, name)
}

// With returns a list of properties in which some have changed or been added.
func With(old, changes []catalog.Property) []catalog.Property {
	merged := slices.Clone(old)
	for _, p := range changes {
		if i := slices.IndexFunc(merged, func(q catalog.Property) bool { return q.Name == p.Name }); i >= 0 {
			merged[i] = p
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// Alter returns the options after a CREATE or an ALTER, which begins a generation. An empty value takes a property away.
func Alter(old catalog.JobOptions, properties, source []catalog.Property, generation uint64) (catalog.JobOptions, error) {
	next := old
	partitions, offsets := catalog.Lookup(source, partitionsName), catalog.Lookup(source, offsetsName)
	topic := catalog.Lookup(old.Source, topicName)
	isNew := topic != cmp.Or(catalog.Lookup(source, topicName), topic)
	if next.Source = With(old.Source, source); isNew {
		next.Starts = nil
	} else if partitions != "" {
		// Of the same topic, partitions are named only to move them.
		next.Source = With(next.Source, []catalog.Property{{Name: partitionsName, Value: catalog.Lookup(old.Source, partitionsName)}})
	}
	next.Source = slices.DeleteFunc(next.Source, func(p catalog.Property) bool { return p.Value == "" || p.Name == offsetsName })
	next.Properties = slices.DeleteFunc(With(old.Properties, properties), func(p catalog.Property) bool { return p.Value == "" })
	if offsets == "" && (isNew || partitions == "") {
		return next, nil
	}
	named, err := readPartitions(partitions)
	if err != nil {
		return next, err
	}
	given := splitList(offsets)
	if len(given) != len(named) {
		return next, sqlerr.New(sqlerr.InvalidParameterValue, "%s names %d partitions, but %s has %d offsets", partitionsName, len(named), offsetsName, len(given))
	}
	next.Starts = slices.DeleteFunc(slices.Clone(next.Starts), func(s catalog.Start) bool { return slices.Contains(named, s.Partition) })
	for i, partition := range named {
		next.Starts = append(next.Starts, catalog.Start{Partition: partition, Offset: given[i], Generation: generation})
	}
	return next, nil
}

// TableOf returns the full name that the table of a job which has not ended has now.
func TableOf(c *catalog.Catalog, job *catalog.Job) parse.Name {
	table := c.TableByID(job.Table)
	schema := c.SchemaByID(table.Schema)
	return parse.Name{Parts: []string{c.DatabaseByID(schema.Database).Name, schema.Name, table.Name}}
}
