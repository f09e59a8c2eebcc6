package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// The sizes of a page are Doris's.
const (
	defaultPageBytes = 64 << 10
	pageUnitBytes    = 4 << 10
	maxPageBytes     = 10 << 20
)

// fixedProperty is a property that stored rows depend on, so that only CREATE TABLE sets it. The catalog has the others.
type fixedProperty struct {
	name string
	set  func(*catalog.CreateTable, catalog.Property) *sqlerr.Error
	// get returns "" where the property does not apply.
	get func(*catalog.Table) string
}

var fixedProperties = []fixedProperty{
	{"compression", setCompression, func(t *catalog.Table) string { return string(t.Compression) }},
	{"storage_page_size", setPageSize, func(t *catalog.Table) string { return strconv.Itoa(t.PageBytes) }},
	{"enable_unique_key_merge_on_write", setMergeOnWrite, func(t *catalog.Table) string {
		if t.Model != catalog.Unique {
			return ""
		}
		return strconv.FormatBool(t.MergeOnWrite)
	}},
	{partitionZoneProperty, checkPartitionZone, partitionZoneOf},
	{"function_column.sequence_col", setSequenceColumn, func(t *catalog.Table) string {
		if t.Sequence == 0 || t.Sequence == catalog.SequenceID {
			return ""
		}
		return t.Columns[t.Position(t.Sequence)].Name
	}},
	{"function_column.sequence_type", setSequenceType, func(t *catalog.Table) string {
		if t.Sequence != catalog.SequenceID {
			return ""
		}
		return t.Columns[t.Position(t.Sequence)].Type.String()
	}},
}

// idleProperties tune parts of Doris that Troupe does without. None changes what a query returns.
var idleProperties = strings.Fields(`replication_num replication_allocation min_load_replica_num storage_format storage_medium
	storage_cooldown_time inverted_index_storage_format is_being_synced in_memory enable_single_replica_compaction
	light_schema_change skip_write_index_on_load storage_dict_page_size
	group_commit_interval_ms group_commit_data_bytes group_commit_mode enable_mow_light_delete estimate_partition_size
	colocate_with file_cache_ttl_seconds auto_analyze_policy enable_duplicate_without_keys_by_default enable_unique_key_skip_bitmap_column
	default.replication_num default.replication_allocation
	dynamic_partition.replication_num dynamic_partition.replication_allocation dynamic_partition.hot_partition_num dynamic_partition.storage_medium`)

// idleParameters tune PostgreSQL's storage of a table or an index, as do those of autovacuum.
var idleParameters = strings.Fields(`fillfactor toast_tuple_target parallel_workers log_autovacuum_min_duration user_catalog_table
	vacuum_index_cleanup vacuum_truncate vacuum_max_eager_freeze_failure_rate
	deduplicate_items buffering fastupdate gin_pending_list_limit pages_per_range autosummarize`)

func isIdle(name string) bool {
	parameter := strings.TrimPrefix(name, "toast.")
	return slices.Contains(idleProperties, name) || slices.Contains(idleParameters, parameter) || strings.HasPrefix(parameter, "autovacuum_")
}

// unsupportedProperties are prefixes of the properties of features that Troupe lacks.
var unsupportedProperties = strings.Fields(`sequence_mapping. dynamic_partition.storage_policy binlog.
	row_store_columns storage_vault_ data_sort. variant_ tde_algorithm`)

// unusedFeatures are the values with which Doris's SHOW CREATE TABLE says that such a feature is off.
var unusedFeatures = map[string]string{
	"dynamic_partition.storage_policy": "", "binlog.enable": "false",
	"variant_enable_flatten_nested": "false", "row_store_columns": "",
}

func findFixedProperty(name string) int {
	return slices.IndexFunc(fixedProperties, func(p fixedProperty) bool { return p.name == name })
}

func isTableProperty(name string) bool {
	return findFixedProperty(name) >= 0 || catalog.IsTuning(name) || catalog.IsRotating(name) || isFilterProperty(name)
}

// placedProperty is a property and its place in a statement.
type placedProperty struct {
	catalog.Property
	parse.Pos
}

// effectiveProperties returns the properties that have an effect, and notices of those that have none. It refuses all others.
func effectiveProperties(written []parse.Property, hasEffect func(name string) bool) (effective []placedProperty, notices []sqlerr.Notice, _ error) {
	seen := map[string]bool{}
	for _, property := range written {
		name := strings.ToLower(property.Name)
		off, canBeOff := unusedFeatures[name]
		var err *sqlerr.Error
		switch {
		case seen[name]:
			err = repeatedProperty(name)
		case hasEffect(name):
			effective = append(effective, placedProperty{catalog.Property{Name: name, Value: property.Value}, property.Pos})
		case isIdle(name), canBeOff && strings.EqualFold(property.Value, off):
			notices = append(notices, idleNotice(name))
		case slices.ContainsFunc(unsupportedProperties, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			err = sqlerr.Unsupported(`property "%s"`, name)
		default:
			err = sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized property "%s"`, property.Name)
		}
		if err != nil {
			return nil, nil, err.At(property.Position())
		}
		seen[name] = true
	}
	return effective, notices, nil
}

func repeatedProperty(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `property "%s" specified more than once`, name)
}

func idleNotice(name string) sqlerr.Notice {
	return sqlerr.Noticef(sqlerr.Success, `property "%s" has no effect in Troupe`, name)
}

// idleTuningNotices tells of a property that has been set, but does nothing for a table of this kind.
func idleTuningNotices(table *catalog.Table, name string) []sqlerr.Notice {
	if name != catalog.RowStoreProperty || !table.RowStore || table.MergeOnWrite {
		return nil
	}
	return []sqlerr.Notice{sqlerr.Noticef(sqlerr.Success, `property "%s" has no effect on a table that does not merge on write`, name)}
}

// applyProperties sets the fixed properties first, since they decide which of the others apply.
func (b *binder) applyProperties(create *catalog.CreateTable, written []parse.Property) ([]sqlerr.Notice, error) {
	properties, notices, err := effectiveProperties(written, isTableProperty)
	if err != nil {
		return nil, err
	}
	for _, p := range properties {
		if fixed := findFixedProperty(p.Name); fixed >= 0 {
			if err := fixedProperties[fixed].set(create, p.Property); err != nil {
				return nil, err.At(p.Position())
			}
		}
	}
	for _, p := range properties {
		if err := b.checkPolicyNamed(p); err != nil {
			return nil, err
		}
		if catalog.IsTuning(p.Name) {
			if err := create.Table.Tune(p.Property); err != nil {
				return nil, err.At(p.Position())
			}
			notices = append(notices, idleTuningNotices(&create.Table, p.Name)...)
		}
	}
	ofFilters, err := defineFilters(&create.Table, properties)
	if err != nil {
		return nil, err
	}
	return append(notices, ofFilters...), b.defineRotation(&create.Table, properties)
}

// propertiesOf returns those that create an equal table.
func propertiesOf(table *catalog.Table) []catalog.Property {
	var properties []catalog.Property
	for _, fixed := range fixedProperties {
		if value := fixed.get(table); value != "" {
			properties = append(properties, catalog.Property{Name: fixed.name, Value: value})
		}
	}
	return slices.Concat(properties, filterProperties(table), table.Tunings(), rotationProperties(table.Rotation))
}

func setCompression(create *catalog.CreateTable, p catalog.Property) *sqlerr.Error {
	switch compression := catalog.Compression(strings.ToLower(p.Value)); compression {
	case catalog.LZ4, catalog.Zstd, catalog.Snappy, catalog.Zlib, catalog.Uncompressed:
		create.Table.Compression = compression
	case "lz4f", "lz4hc":
		create.Table.Compression = catalog.LZ4
	default:
		return p.Invalid("Valid values are lz4, zstd, snappy, zlib and no_compression.")
	}
	return nil
}

func setPageSize(create *catalog.CreateTable, p catalog.Property) *sqlerr.Error {
	size, err := p.Number(pageUnitBytes, maxPageBytes)
	create.Table.PageBytes = int(size+pageUnitBytes-1) / pageUnitBytes * pageUnitBytes
	return err
}

func setMergeOnWrite(create *catalog.CreateTable, p catalog.Property) (err *sqlerr.Error) {
	table := &create.Table
	if table.Model != catalog.Unique {
		return onlyForUnique(p)
	}
	if table.MergeOnWrite, err = p.Choice("true", "false"); err == nil && !table.MergeOnWrite && table.PrimaryKey != "" {
		return p.Invalid("A table with a PRIMARY KEY must look its keys up as it writes.")
	}
	return err
}

func onlyForUnique(p catalog.Property) *sqlerr.Error {
	return p.Invalid("The property applies only to a table with a UNIQUE KEY.")
}
