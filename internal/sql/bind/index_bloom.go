package bind

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	filterColumnsProperty = "bloom_filter_columns"
	filterShareProperty   = "bloom_filter_fpp"
	// The bounds of the share of false positives are Doris's, and the greater is the default.
	leastFalsePositives, mostFalsePositives = 0.0001, 0.05
)

func isFilterProperty(name string) bool {
	return name == filterColumnsProperty || name == filterShareProperty
}

// defineFilters is for a table whose columns have no ids yet.
func defineFilters(table *catalog.Table, properties []placedProperty) (notices []sqlerr.Notice, err error) {
	numbered := *table
	numbered.Columns = slices.Clone(table.Columns)
	for i := range numbered.Columns {
		numbered.Columns[i].ID = catalog.DeclaredID(i)
	}
	table.Filters, notices, err = filtersBy(&numbered, properties)
	return notices, err
}

func (a *alteration) setFilters(properties []placedProperty) error {
	if !slices.ContainsFunc(properties, func(p placedProperty) bool { return isFilterProperty(p.Name) }) {
		return nil
	}
	filters, notices, err := filtersBy(a.table, properties)
	if err != nil {
		return err
	}
	a.Notices = append(a.Notices, notices...)
	return a.edit(catalog.SetFilters{Table: a.table.ID, Filters: filters})
}

// filtersBy returns a table's Bloom filters as some properties leave them.
func filtersBy(table *catalog.Table, properties []placedProperty) (filters []catalog.Structure, notices []sqlerr.Notice, err error) {
	filters, share := slices.Clone(table.Filters), mostFalsePositives
	if len(filters) > 0 {
		share = filters[0].FalsePositives
	}
	for _, p := range properties {
		if p.Name == filterColumnsProperty {
			if filters, notices, err = listedFilters(table, p.Property); err != nil {
				return nil, nil, pointAt(p, err)
			}
		}
	}
	for _, p := range properties {
		if p.Name != filterShareProperty {
			continue
		}
		if share, err = strconv.ParseFloat(p.Value, 64); err != nil || !(share >= leastFalsePositives && share <= mostFalsePositives) {
			return nil, nil, p.Invalid("Valid values are between %v and %v.", leastFalsePositives, mostFalsePositives).At(p.Position())
		} else if len(filters) == 0 {
			return nil, nil, p.Invalid(`The property applies only to a table with "%s".`, filterColumnsProperty).At(p.Position())
		}
	}
	for i := range filters {
		filters[i].FalsePositives = share
	}
	return filters, notices, nil
}

func listedFilters(table *catalog.Table, p catalog.Property) (filters []catalog.Structure, notices []sqlerr.Notice, _ error) {
	if strings.TrimSpace(p.Value) == "" {
		return nil, nil, nil
	}
	reader := csv.NewReader(strings.NewReader(p.Value))
	reader.TrimLeadingSpace, reader.FieldsPerRecord = true, -1
	lines, err := reader.ReadAll()
	if err != nil {
		return nil, nil, p.Invalid("A name that has a comma or a quote must stand in double quotes.")
	}
	for _, name := range slices.Concat(lines...) {
		position := catalog.FindColumn(table.Visible(), name)
		if name = strings.TrimSpace(name); position < 0 {
			position = catalog.FindColumn(table.Visible(), name)
		}
		if position < 0 {
			return nil, nil, p.Invalid(`The table has no column "%s".`, name)
		}
		column := &table.Columns[position]
		if slices.ContainsFunc(filters, func(s catalog.Structure) bool { return s.Column == column.ID }) {
			return nil, nil, p.Invalid(`It lists column "%s" twice.`, column.Name)
		}
		if filters = append(filters, catalog.Structure{Kind: catalog.Bloom, Column: column.ID}); !table.CanIndex(position) {
			notices = append(notices, mergedNotice(column))
		}
	}
	return filters, notices, checkFit(table, filters...)
}

// filterProperties returns those that give a table equal Bloom filters.
func filterProperties(table *catalog.Table) []catalog.Property {
	if len(table.Filters) == 0 {
		return nil
	}
	var names []string
	for _, s := range table.Filters {
		name := table.Columns[table.Position(s.Column)].Name
		if strings.ContainsAny(name, ",\"\n") || name != strings.TrimSpace(name) {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		names = append(names, name)
	}
	return []catalog.Property{
		{Name: filterColumnsProperty, Value: strings.Join(names, ", ")},
		{Name: filterShareProperty, Value: strconv.FormatFloat(table.Filters[0].FalsePositives, 'f', -1, 64)},
	}
}
