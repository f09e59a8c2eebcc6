package bind

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxPartitionColumns is PostgreSQL's.
const maxPartitionColumns = 32

// definePartitioning divides a table that has its key and its distribution. The clause may be nil.
func (b *binder) definePartitioning(table *catalog.Table, clause *parse.Partitioning, properties []parse.Property) ([]sqlerr.Notice, error) {
	if clause == nil {
		return nil, nil
	}
	positions, err := columnPositions(table.Columns, clause.Columns, "named in partition key")
	if err != nil {
		return nil, err
	} else if len(positions) > maxPartitionColumns {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "cannot partition using more than %d columns", maxPartitionColumns)
	}
	p := &catalog.Partitioning{Kind: catalog.ByRange, Auto: clause.Auto, Buckets: table.Buckets()}
	if clause.List {
		p.Kind = catalog.ByList
	}
	for i, position := range positions {
		if err := checkPartitionColumn(table, p.Kind, position, clause.Columns[i]); err != nil {
			return nil, err
		}
		// The partitions' bounds are read by the columns' ids, so those are needed before CreateTable gives them.
		table.Columns[position].ID = catalog.DeclaredID(position)
		p.Columns = append(p.Columns, table.Columns[position].ID)
	}
	table.Partitioning = p
	if err := cmp.Or(b.defineZone(table, properties), defineAutoUnit(table, clause)); err != nil {
		return nil, err
	}
	d := partitionDraft{binder: b, table: table}
	for i := range clause.Partitions {
		if err := d.add(&clause.Partitions[i]); err != nil {
			return nil, err
		}
	}
	table.Partitions, err = table.Arranged(nil, d.partitions)
	return d.notices, err
}

func isDated(t types.Type) bool {
	return t.Kind == types.Date || t.Kind == types.Timestamp || t.Kind == types.TimestampTZ
}

func checkPartitionColumn(table *catalog.Table, kind catalog.PartitionKind, position int, at parse.Node) error {
	column := &table.Columns[position]
	switch t := column.Type; {
	case !t.IsInteger() && !isDated(t) && (kind == catalog.ByRange || !t.IsText() && t.Kind != types.Bool):
		return invalidDefinition(at, `column "%s" of type %s cannot be in a %s partition key`, column.Name, t, kind).
			WithHint("RANGE takes integers, dates and timestamps. LIST also takes booleans and text.")
	case table.Model != catalog.Duplicate && !slices.Contains(table.Key, position):
		return invalidDefinition(at, `partition column "%s" must be in the %s KEY`, column.Name, keyKeyword(table)).
			WithDetail("Rows of equal key must meet in one partition.")
	}
	return nil
}

func defineAutoUnit(table *catalog.Table, clause *parse.Partitioning) error {
	switch {
	case clause.Unit == nil && clause.Auto && !clause.List:
		return invalidDefinition(clause, "automatic range partitions need a unit of time").
			WithHint("Write AUTO PARTITION BY RANGE (date_trunc(column, 'month')).")
	case clause.Unit == nil:
		return nil
	case clause.List:
		return invalidDefinition(clause.Unit, "date_trunc is for RANGE partitions, and not for a LIST")
	}
	table.Partitioning.Unit = strings.ToLower(clause.Unit.Text)
	_, err := partitionUnit(table, clause.Unit.Text, clause.Unit)
	return err
}

// partitionUnit returns a unit of time by which the table's first partition column can be cut.
func partitionUnit(table *catalog.Table, name string, at parse.Node) (types.Unit, error) {
	switch unit, t := types.UnitNamed([]byte(name)), table.PartitionType(0); {
	case !isDated(t):
		return 0, invalidDefinition(at, "a partition column of type %s has no units of time", t)
	case unit < types.Second || unit > types.Year:
		return 0, invalidDefinition(at, `unit "%s" is not one for partitions`, name).
			WithHint("Use year, quarter, month, week, day, hour, minute or second.")
	case unit < types.Day && t.Kind == types.Date:
		return 0, invalidDefinition(at, `unit "%s" is too short for a partition column of type date`, name)
	default:
		return unit, nil
	}
}

// partitionDraft gathers the partitions that a statement declares.
type partitionDraft struct {
	*binder
	table      *catalog.Table
	partitions []catalog.Partition
	notices    []sqlerr.Notice
}

func (d *partitionDraft) add(def *parse.PartitionDef) (err error) {
	p := catalog.Partition{Name: def.Name.Text}
	policy, err := d.policyAmong(def.Properties)
	if err := cmp.Or(checkNameLength(p.Name, def.Name), d.checkKind(def), err, checkSameHash(d.table, def.Distribution)); err != nil {
		return err
	}
	if policy != nil {
		p.StoragePolicy = *policy
	}
	if def.Buckets != nil {
		if p.Buckets, err = bucketCount(def.Buckets); err != nil {
			return err
		}
	}
	if def.Step != nil {
		return d.addSeries(def, p)
	}
	if def.Low != nil {
		p.Low, err = d.bound(def.Low, true)
	}
	if def.High != nil && err == nil {
		p.High, err = d.bound(def.High, false)
	}
	if err == nil {
		p.Values, err = d.listed(def.Values)
	}
	d.partitions = append(d.partitions, p)
	return err
}

func (d *partitionDraft) checkKind(def *parse.PartitionDef) error {
	switch p := d.table.Partitioning; {
	case p.Kind == catalog.ByRange && def.High == nil:
		return invalidDefinition(def, "invalid bound specification for a range partition").WithHint("Write VALUES LESS THAN (high), or VALUES [(low), (high)).")
	case p.Kind == catalog.ByList && def.High != nil:
		return invalidDefinition(def, "invalid bound specification for a list partition").WithHint("Write VALUES IN (...).")
	case p.Kind == catalog.ByList && p.Auto && def.Values == nil:
		return invalidDefinition(def, "a table with automatic partitions cannot have a default one")
	}
	return nil
}

// policyAmong returns the storage policy of a partition's properties, or nil. It lets those pass that have no effect, and says so once for each.
func (d *partitionDraft) policyAmong(written []parse.Property) (policy *string, _ error) {
	properties, notices, err := effectiveProperties(written, func(name string) bool { return name == "mutable" || isTableProperty(name) })
	for _, p := range properties {
		if p.Name == catalog.StoragePolicyProperty {
			policy, err = &p.Value, d.checkPolicyNamed(p)
		} else if p.Name != "mutable" || !strings.EqualFold(p.Value, "true") {
			return nil, sqlerr.Unsupported(`the property "%s" = "%s" of a partition`, p.Name, p.Value).At(p.Position())
		}
	}
	for _, notice := range notices {
		if !slices.ContainsFunc(d.notices, func(given sqlerr.Notice) bool { return given.Message == notice.Message }) {
			d.notices = append(d.notices, notice)
		}
	}
	return policy, err
}

// checkSameHash lets a clause, which may be nil, differ from the table's only in its buckets.
func checkSameHash(table *catalog.Table, clause *parse.Distribution) error {
	if clause == nil {
		return nil
	}
	positions, err := columnPositions(table.Columns, clause.Columns, "named in DISTRIBUTED BY")
	if err == nil && !slices.Equal(positions, table.HashedOn) {
		return invalidDefinition(clause, "a partition must be distributed as its table is").WithDetail("Only the number of buckets may differ.")
	}
	return err
}

// bound fills in MINVALUE for the columns that are left out, or MAXVALUE after one.
func (d *partitionDraft) bound(written []parse.PartitionValue, isLow bool) (catalog.PartitionKey, error) {
	key := d.table.Partitioning.LeastKey()
	if len(written) > len(key) {
		return nil, d.wrongWidth(written)
	}
	for i := range key {
		var err error
		switch {
		case i >= len(written) && key[i-1] == catalog.MaxValue, i < len(written) && written[i].Max:
			key[i] = catalog.MaxValue
		case i >= len(written) || written[i].Min || written[i].Null:
		case (isLow || i > 0) && isDorisMinimum(d.table.PartitionType(i), written[i].Text):
		default:
			key[i], err = d.datum(i, written[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return key, nil
}

// isDorisMinimum reports whether text is how Doris prints MINVALUE.
func isDorisMinimum(t types.Type, text string) bool {
	if t.Kind == types.LargeInt {
		return text == "-170141183460469231731687303715884105728"
	} else if t.IsInteger() {
		least, _ := t.IntRange()
		return text == string(least.Append(nil))
	}
	return strings.HasPrefix(text, "0000-01-01")
}

func (d *partitionDraft) listed(written [][]parse.PartitionValue) (keys []catalog.PartitionKey, err error) {
	for _, values := range written {
		key := d.table.Partitioning.LeastKey()
		if len(values) != len(key) {
			return nil, d.wrongWidth(values)
		}
		for i, value := range values {
			if value.Min || value.Max {
				return nil, invalidDefinition(value, "a list partition cannot have MINVALUE or MAXVALUE")
			} else if value.Null {
				continue
			}
			if key[i], err = d.datum(i, value); err != nil {
				return nil, err
			}
		}
		keys = append(keys, key)
	}
	slices.SortFunc(keys, catalog.PartitionKey.Compare)
	return slices.CompactFunc(keys, slices.Equal), nil
}

func (d *partitionDraft) wrongWidth(written []parse.PartitionValue) error {
	return invalidDefinition(written[0], "the partition key has %d columns, but %d values are given", len(d.table.Partitioning.Columns), len(written))
}

func (d *partitionDraft) datum(column int, written parse.PartitionValue) (catalog.Datum, error) {
	if len(written.Text) > catalog.MaxListedBytes {
		return catalog.Datum{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "a partition's value can have at most %d bytes", catalog.MaxListedBytes).At(written.Position())
	}
	clock := types.Clock{Zone: d.env.Settings.Location(), Now: d.env.Now}
	t, text := d.table.PartitionType(column), written.Text
	if isDated(t) {
		text = inFull(text)
	}
	value, err := clock.ParseText(t, []byte(text))
	if value.Text = strings.Clone(value.Text); err != nil {
		return catalog.Datum{}, pointAt(written, err)
	}
	return catalog.DatumOf(value), nil
}

var (
	shortDate   = regexp.MustCompile(`^\d{4}(-\d\d(-\d\d \d\d)?)?$`)
	compactTime = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$`)
)

// inFull spells out the times that only Doris reads: a year, a month, an hour, and fourteen digits.
func inFull(time string) string {
	if shortDate.MatchString(time) {
		return time + "0001-01-01 00:00"[len(time):]
	}
	return compactTime.ReplaceAllString(time, "$1-$2-$3 $4:$5:$6")
}

// partitioningSQL returns the clause that creates a table's partitions as they are now.
func partitioningSQL(table *catalog.Table) string {
	p, columns := table.Partitioning, columnNamesSQL(table, table.PartitionColumns())
	if p.Unit != "" {
		columns = "date_trunc(" + columns + ", " + parse.QuoteString(p.Unit) + ")"
	}
	clause := "PARTITION BY " + string(p.Kind) + "(" + columns + ") "
	if p.Auto {
		clause = "AUTO " + clause
	}
	if len(table.Partitions) == 0 {
		return clause + "()"
	}
	items := make([]string, len(table.Partitions))
	for i := range table.Partitions {
		partition := &table.Partitions[i]
		if items[i] = strings.TrimSpace("PARTITION " + parse.QuoteName(partition.Name) + " " + table.ValuesSQL(partition)); partition.Buckets != p.Buckets {
			items[i] += " BUCKETS " + strconv.Itoa(partition.Buckets)
		}
		if partition.StoragePolicy != "" {
			items[i] += " PROPERTIES (" + propertyItems([]catalog.Property{{Name: catalog.StoragePolicyProperty, Value: partition.StoragePolicy}})[0] + ")"
		}
	}
	return clause + indentedList(items)
}

// copyPartitions gives a table, which has source's declared columns in their order, partitions like source's.
func copyPartitions(table, source *catalog.Table) {
	table.Plane, table.Partitions = 0, slices.Clone(source.Partitions)
	for i := range table.Partitions {
		table.Partitions[i].ID = 0
	}
	if source.Partitioning == nil {
		table.Partitions[0].Name = table.Name
		return
	}
	table.Partitioning = new(*source.Partitioning)
	table.Partitioning.Columns = nil
	for _, position := range source.PartitionColumns() {
		table.Partitioning.Columns = append(table.Partitioning.Columns, catalog.DeclaredID(position))
	}
}
