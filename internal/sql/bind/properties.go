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

// tableProperty is a property that has an effect.
type tableProperty struct {
	name string
	set  func(table *catalog.Table, value string) *sqlerr.Error
	// get returns "" where the property does not apply.
	get func(table *catalog.Table) string
}

var tableProperties = []tableProperty{
	{"compression", setCompression, func(t *catalog.Table) string { return string(t.Compression) }},
	{"storage_page_size", setPageSize, func(t *catalog.Table) string { return strconv.Itoa(t.PageBytes) }},
	{"enable_unique_key_merge_on_write", setMergeOnWrite, func(t *catalog.Table) string {
		if t.Model != catalog.Unique {
			return ""
		}
		return strconv.FormatBool(t.MergeOnWrite)
	}},
	{
		"disable_auto_compaction",
		func(t *catalog.Table, value string) *sqlerr.Error { return setFlag(&t.DisableAutoCompaction, value) },
		func(t *catalog.Table) string { return strconv.FormatBool(t.DisableAutoCompaction) },
	},
}

// idleProperties tune parts of Doris that Troupe does without. None changes what a query returns.
var idleProperties = strings.Fields(`replication_num replication_allocation min_load_replica_num storage_format storage_medium
	storage_cooldown_time inverted_index_storage_format is_being_synced in_memory enable_single_replica_compaction
	light_schema_change skip_write_index_on_load store_row_column row_store_columns row_store_page_size storage_dict_page_size
	group_commit_interval_ms group_commit_data_bytes group_commit_mode enable_mow_light_delete estimate_partition_size
	colocate_with file_cache_ttl_seconds auto_analyze_policy enable_duplicate_without_keys_by_default`)

// unsupportedProperties are prefixes of the properties of features that Troupe lacks.
var unsupportedProperties = strings.Fields(`function_column. sequence_mapping. dynamic_partition. bloom_filter_ binlog.
	compaction_policy time_series_compaction_ vertical_compaction_num_columns_per_group delete_sign_retention_seconds
	enable_unique_key_skip_bitmap_column storage_policy storage_vault_ partition.retention_count data_sort. variant_ tde_algorithm`)

// unusedFeatures are the values with which Doris's SHOW CREATE TABLE says that such a feature is off.
var unusedFeatures = map[string]string{
	"dynamic_partition.enable": "false", "binlog.enable": "false", "compaction_policy": "size_based", "bloom_filter_columns": "",
	"enable_unique_key_skip_bitmap_column": "false", "variant_enable_flatten_nested": "false", "storage_policy": "",
}

// applyProperties changes a table or, given nil, checks the properties of a database.
func applyProperties(table *catalog.Table, properties []parse.Property) ([]sqlerr.Notice, error) {
	var notices []sqlerr.Notice
	seen := map[string]bool{}
	for _, property := range properties {
		name, value := strings.ToLower(property.Name), strings.ToLower(property.Value)
		effective := slices.IndexFunc(tableProperties, func(p tableProperty) bool { return p.name == name })
		off, canBeOff := unusedFeatures[name]
		var err *sqlerr.Error
		switch {
		case seen[name]:
			err = sqlerr.New(sqlerr.InvalidParameterValue, `property "%s" specified more than once`, name)
		case effective >= 0 && table != nil:
			if err = tableProperties[effective].set(table, value); err != nil {
				err = sqlerr.New(err.State, `invalid value for property "%s": "%s"`, name, property.Value).WithDetail("%s", err.Message)
			}
		case slices.Contains(idleProperties, name), canBeOff && value == off:
			notices = append(notices, sqlerr.Noticef(sqlerr.Success, `property "%s" has no effect in Troupe`, name))
		case slices.ContainsFunc(unsupportedProperties, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			err = sqlerr.Unsupported(`property "%s"`, name)
		default:
			err = sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized property "%s"`, property.Name)
		}
		if err != nil {
			return nil, err.At(property.Position())
		}
		seen[name] = true
	}
	return notices, nil
}

func setCompression(table *catalog.Table, value string) *sqlerr.Error {
	switch compression := catalog.Compression(value); compression {
	case catalog.LZ4, catalog.Zstd, catalog.Snappy, catalog.Zlib, catalog.Uncompressed:
		table.Compression = compression
	case "lz4f", "lz4hc":
		table.Compression = catalog.LZ4
	default:
		return sqlerr.New(sqlerr.InvalidParameterValue, "Valid values are lz4, zstd, snappy, zlib and no_compression.")
	}
	return nil
}

func setPageSize(table *catalog.Table, value string) *sqlerr.Error {
	size, err := strconv.Atoi(value)
	if err != nil || size < pageUnitBytes || size > maxPageBytes {
		return sqlerr.New(sqlerr.InvalidParameterValue, "Valid values are between %d and %d.", pageUnitBytes, maxPageBytes)
	}
	table.PageBytes = (size + pageUnitBytes - 1) / pageUnitBytes * pageUnitBytes
	return nil
}

func setMergeOnWrite(table *catalog.Table, value string) *sqlerr.Error {
	if table.Model != catalog.Unique {
		return sqlerr.New(sqlerr.InvalidParameterValue, "The property applies only to a table with a UNIQUE KEY.")
	}
	return setFlag(&table.MergeOnWrite, value)
}

func setFlag(flag *bool, value string) *sqlerr.Error {
	if value != "true" && value != "false" {
		return sqlerr.New(sqlerr.InvalidParameterValue, "Valid values are true and false.")
	}
	*flag = value == "true"
	return nil
}
