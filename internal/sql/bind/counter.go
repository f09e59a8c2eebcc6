package bind

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// serialTypes gives the type behind each spelling of a serial column.
var serialTypes = map[string]string{
	"smallserial": "int2", "serial2": "int2", "serial": "int4", "serial4": "int4", "bigserial": "int8", "serial8": "int8",
}

// serialNames has an entry for each kind of column that may have a counter.
var serialNames = map[types.Kind]string{types.SmallInt: "smallserial", types.Int: "serial", types.BigInt: "bigserial"}

// defineCounter makes a column generate its values, if its definition says so.
func defineCounter(column *catalog.Column, def parse.ColumnDef) (err error) {
	_, isSerial := serialTypes[def.Type.Name]
	conflict := func(what string) error {
		return sqlerr.New(sqlerr.SyntaxError, `column "%s" generates its values, so it cannot also %s`, column.Name, what).At(def.Name.Position())
	}
	switch {
	case !isSerial && def.Counter == nil:
		return nil
	case isSerial && def.Counter != nil, def.Default != nil:
		return conflict("have a default or an identity")
	case def.Nullable:
		return conflict("be declared NULL")
	}
	column.NotNull = true
	if column.Counter, err = newCounter(column, cmp.Or(def.Counter, &parse.Counter{})); isSerial && err == nil {
		column.Counter.Kind = catalog.Serial
	}
	return pointAt(def.Type, err)
}

func newCounter(column *catalog.Column, def *parse.Counter) (*catalog.Counter, error) {
	if serialNames[column.Type.Kind] == "" {
		return nil, invalidOption(`the type of column "%s" must be smallint, integer, or bigint, since it generates its values`, column.Name)
	}
	counter, options := &catalog.Counter{Kind: identityKind(def.Always)}, def.Options
	if def.AutoIncrement {
		if counter.Kind = catalog.AutoIncrement; options.Start != nil && options.Start.Text == "0" {
			options.Min = options.Start
		}
	}
	sequence, err := newSequence(column.Type, options)
	if counter.Sequence = sequence; options.Name != nil {
		counter.Name, err = options.Name.Last(), cmp.Or(err, checkNameLength(options.Name.Last(), options.Name))
	}
	return counter, pointAt(def, cmp.Or(checkIdentityOptions(options), err))
}

func identityKind(always bool) catalog.CounterKind {
	if always {
		return catalog.IdentityAlways
	}
	return catalog.IdentityByDefault
}

// checkIdentityOptions refuses those that the column decides.
func checkIdentityOptions(o parse.SequenceOptions) error {
	switch {
	case o.Type != nil:
		return sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.Type.Position())
	case o.OwnedBy != nil:
		return sqlerr.Unsupported("OWNED BY for an identity column").At(o.OwnedBy.Position())
	}
	return nil
}

// checkCounterSchema sees that a counter, which may be nil, names no other schema than its table's.
func (b *binder) checkCounterSchema(def *parse.Counter, schema catalog.ID) error {
	if def == nil || def.Options.Name == nil || len(def.Options.Name.Parts) == 1 {
		return nil
	}
	at, err := b.creationPlace(*def.Options.Name, false)
	if err == nil && at.schema != schema {
		return sqlerr.New(sqlerr.ObjectNotInState, "sequence must be in same schema as table it is linked to")
	}
	return err
}

func counterInAggregate(column parse.Ident) error {
	return invalidDefinition(column, `column "%s" of an Aggregate table cannot generate its values`, column.Text)
}

// counterSQL returns the words that declare a column's counter. Those of a serial column stand in place of its type.
func counterSQL(column catalog.Column) string {
	counter, when := column.Counter, "BY DEFAULT"
	switch counter.Kind {
	case catalog.Serial:
		return serialNames[column.Type.Kind]
	case catalog.AutoIncrement:
		return fmt.Sprintf("AUTO_INCREMENT(%d)", counter.Start)
	case catalog.IdentityAlways:
		when = "ALWAYS"
	}
	options := []string{fmt.Sprintf("START WITH %d INCREMENT BY %d", counter.Start, counter.Step)}
	if least, greatest := defaultBounds(counter.Series); counter.Min != least || counter.Max != greatest {
		options = append(options, fmt.Sprintf("MINVALUE %d MAXVALUE %d", counter.Min, counter.Max))
	}
	if counter.Cycle {
		options = append(options, "CYCLE")
	}
	return fmt.Sprintf("GENERATED %s AS IDENTITY (%s)", when, strings.Join(options, " "))
}

// generatedAlways refuses a value for an identity column. The message has a verb for the column's name.
func generatedAlways(column *catalog.Column, message string) *sqlerr.Error {
	return sqlerr.New(sqlerr.GeneratedAlways, message, column.Name).
		WithDetail(`Column "%s" is an identity column defined as GENERATED ALWAYS.`, column.Name)
}
