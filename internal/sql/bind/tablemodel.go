package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	// defaultBuckets is few, since one tablet's scan already uses every core and each bucket multiplies a load's files.
	defaultBuckets = 4
	// maxImpliedKeyColumns is Doris's.
	maxImpliedKeyColumns = 3
)

func invalidDefinition(at parse.Node, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTableDefinition, format, args...).At(at.Position())
}

// defineModel sets the model and the key, and checks every column against them.
func defineModel(table *catalog.Table, s *parse.CreateTable) error {
	var err error
	switch {
	case len(s.PrimaryKeys) > 1:
		err = multiplePrimaryKeys(table, s.PrimaryKeys[1])
	case s.PrimaryKeys != nil && s.Key != nil:
		err = invalidDefinition(s.Key.Model, "a table cannot have both PRIMARY KEY and %s KEY", strings.ToUpper(s.Key.Model.Text))
	case s.PrimaryKeys != nil:
		err = definePrimaryKey(table, s.PrimaryKeys[0])
	case s.Key != nil:
		table.Model = catalog.Model(s.Key.Model.Text)
		table.Key, err = columnPositions(table.Columns, s.Key.Columns, "named in key")
	default:
		if table.Model, table.Key = impliedKey(table.Columns, s); table.Model == catalog.Aggregate && len(table.Key) == 0 {
			err = invalidDefinition(s.Columns[0].Name, "an Aggregate table needs a key column").
				WithHint("Put the key columns first, or name them in AGGREGATE KEY(...).")
		}
	}
	if err != nil {
		return err
	}
	table.MergeOnWrite = table.Model == catalog.Unique
	isKey := marked(table.Key, len(table.Columns))
	for i, def := range s.Columns {
		if err := checkColumnRole(table, &table.Columns[i], def, isKey[i]); err != nil {
			return err
		}
	}
	return nil
}

// impliedKey is Doris's rule for a table with no key clause, except that a
// table written as in PostgreSQL, with none of Doris's clauses, has no key at all.
func impliedKey(columns []catalog.Column, s *parse.CreateTable) (catalog.Model, []int) {
	model := catalog.Duplicate
	firstValue := slices.IndexFunc(columns, func(c catalog.Column) bool { return c.Aggregation != "" })
	if firstValue >= 0 {
		model = catalog.Aggregate
	}
	var key []int
	for i, def := range s.Columns {
		if def.Key || i < firstValue {
			key = append(key, i)
		}
	}
	if key != nil || model == catalog.Aggregate || s.Distribution == nil {
		return model, key
	}
	for i, column := range columns[:min(len(columns), maxImpliedKeyColumns)] {
		if column.Type.Class() == types.Floating || column.Type.Kind == types.Text || !column.Type.IsPlain() {
			break
		}
		if key = append(key, i); column.Type.Kind == types.Varchar {
			break
		}
	}
	return model, key
}

func checkColumnRole(table *catalog.Table, column *catalog.Column, def parse.ColumnDef, isKey bool) error {
	model, name, aggregated := table.Model, column.Name, column.Aggregation != ""
	switch {
	case def.Key && !isKey:
		return invalidDefinition(def.Name, `column "%s" is declared KEY but is not in the key clause`, name)
	case aggregated && model != catalog.Aggregate:
		return invalidDefinition(def.Aggregation, `column "%s" cannot have an aggregate function in a table with a %s KEY`, name, keyKeyword(table))
	case aggregated && isKey:
		return invalidDefinition(def.Aggregation, `key column "%s" cannot have an aggregate function`, name)
	case !aggregated && !isKey && model == catalog.Aggregate && column.Type.IsSketch():
		return invalidDefinition(def.Name, `value column "%s" of an Aggregate table needs an aggregate function`, name).
			WithHint("Add %s after its type.", mergingOf(column.Type))
	case !aggregated && !isKey && model == catalog.Aggregate:
		return invalidDefinition(def.Name, `value column "%s" of an Aggregate table needs an aggregate function`, name).
			WithHint("Add SUM, MIN, MAX, REPLACE or REPLACE_IF_NOT_NULL after its type, or add it to the key.")
	case isKey && !column.Type.IsPlain():
		return notPlain(def.Type, column, "be in a key")
	case (column.Aggregation == catalog.Min || column.Aggregation == catalog.Max) && !column.Type.IsPlain():
		return notPlain(def.Aggregation, column, "be aggregated by MIN or MAX")
	case isKey && model != catalog.Duplicate && column.Type.Class() == types.Floating:
		return floatInKey(def.Type, table, column)
	case column.Aggregation.United() != types.Unknown && column.Aggregation.United() != column.Type.Kind:
		return invalidDefinition(def.Aggregation, `column "%s" of type %s cannot be aggregated by %s`, name, column.Type, column.Aggregation)
	case column.Counter != nil && model == catalog.Aggregate:
		return counterInAggregate(def.Name)
	case column.Aggregation == catalog.Sum && !column.Type.IsNumber():
		return invalidDefinition(def.Aggregation, `column "%s" of type %s cannot be aggregated by SUM`, name, column.Type)
	case column.Aggregation == catalog.Sum && column.Type.Kind == types.Numeric:
		return invalidDefinition(def.Type, `SUM column "%s" needs a precision and a scale`, name).
			WithHint("Declare it as DECIMAL(p, s).")
	}
	return nil
}

// notPlain refuses a use for which storage would have to compare values as they are held.
func notPlain(at parse.Node, column *catalog.Column, use string) error {
	return invalidDefinition(at, `column "%s" of type %s cannot %s`, column.Name, column.Type, use)
}

func floatInKey(at parse.Node, table *catalog.Table, column *catalog.Column) error {
	return invalidDefinition(at, `column "%s" of type %s cannot be in a %s KEY`, column.Name, column.Type, keyKeyword(table)).
		WithHint("Use an exact type such as DECIMAL.")
}

// keyKeyword returns the word before KEY in a table's definition.
func keyKeyword(table *catalog.Table) string {
	if table.PrimaryKey != "" {
		return "PRIMARY"
	}
	return strings.ToUpper(string(table.Model))
}

// defineDistribution sets the hash columns and the one partition. The clause may be nil.
func defineDistribution(table *catalog.Table, clause *parse.Distribution) error {
	partition := catalog.Partition{Name: table.Name, Buckets: defaultBuckets}
	switch {
	case clause != nil:
		var err error
		if table.HashedOn, err = hashColumns(table, clause); err != nil {
			return err
		}
		if clause.Buckets != nil {
			if partition.Buckets, err = bucketCount(clause.Buckets); err != nil {
				return err
			}
		}
	case len(table.Key) > 0:
		table.HashedOn = slices.Clone(table.Key)
	default:
		partition.Buckets = 1
	}
	table.Partitions = []catalog.Partition{partition}
	return nil
}

func bucketCount(written *parse.Literal) (int, error) {
	buckets, err := strconv.Atoi(written.Text)
	if err != nil || buckets < 1 || buckets > catalog.MaxBuckets {
		return 0, invalidDefinition(written, "the number of buckets must be between 1 and %d", catalog.MaxBuckets)
	}
	return buckets, nil
}

// hashColumns makes sure that rows which must replace each other meet in one tablet.
func hashColumns(table *catalog.Table, clause *parse.Distribution) ([]int, error) {
	positions, err := columnPositions(table.Columns, clause.Columns, "named in DISTRIBUTED BY")
	for i, position := range positions {
		if column := &table.Columns[position]; !column.Type.IsPlain() {
			return nil, notPlain(clause.Columns[i], column, "be hashed on")
		}
	}
	if err != nil || table.Model == catalog.Duplicate {
		return positions, err
	}
	replaces := table.Model == catalog.Unique || slices.ContainsFunc(table.Columns, func(c catalog.Column) bool {
		return c.Aggregation == catalog.Replace || c.Aggregation == catalog.ReplaceIfNotNull
	})
	if replaces && len(positions) == 0 {
		return nil, invalidDefinition(clause, "a table whose rows replace each other cannot be DISTRIBUTED BY RANDOM").
			WithHint("Distribute it by HASH of key columns.")
	}
	isKey := marked(table.Key, len(table.Columns))
	for i, position := range positions {
		if !isKey[position] {
			return nil, invalidDefinition(clause.Columns[i], `hash column "%s" must be in the %s KEY`, clause.Columns[i].Text, keyKeyword(table))
		}
	}
	return positions, nil
}
