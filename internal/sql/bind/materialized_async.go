package bind

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	gracePeriod = "grace_period"
	// maxScheduleUnits keeps the longest period, of weeks, within a time.Duration.
	maxScheduleUnits = 10_000
)

// bindAsyncView defines a view that is refreshed. The notices go with the statement.
func (b *binder) bindAsyncView(s *parse.CreateMaterializedView, query catalog.View, at place, notices []sqlerr.Notice) (Statement, error) {
	define := &Define{Tag: createMaterializedTag, Notices: notices}
	create, more, err := b.defineAsyncView(s, query, at)
	if define.Notices = append(notices, more...); err != nil {
		return nil, err
	}
	view := &create.Table
	r, err := b.env.newRefresher(view, b.role(), !s.NoData && !s.Deferred)
	if err == nil && s.PartitionBy != nil {
		err = pointAt(s.PartitionBy, r.definePartitions(s.PartitionBy))
	}
	if err != nil {
		return nil, err
	}
	if s.NoData || s.Deferred {
		view.View.Built = r.emptied(s.Deferred)
		view.View.Built.Serial, view.View.Built.At = 0, time.Time{}
		define.Edits = []catalog.Edit{create}
		return define, nil
	}
	view.View.Built = r.built(r.parts)
	fill := &Fill{Create: create, Notices: define.Notices}
	return fill, r.plan(&fill.Plan, r.result.node, r.result.ids())
}

// defineAsyncView leaves out only the partitions and the rows.
func (b *binder) defineAsyncView(s *parse.CreateMaterializedView, query catalog.View, at place) (catalog.CreateTable, []sqlerr.Notice, error) {
	view, columns := &catalog.Materialized{Definition: query, Policy: catalog.RefreshPolicy{Trigger: catalog.OnManual}}, query.Columns
	view.Definition.Name, view.Definition.Columns = "", nil
	alter, properties, err := b.upkeepOf(s.Refresh, s.Properties)
	if err != nil {
		return catalog.CreateTable{}, nil, err
	}
	alter.ApplyTo(view)
	table := &parse.CreateTable{Name: s.Name, IfNotExists: s.IfNotExists, Key: s.Key, Comment: s.Comment, Distribution: s.Distribution, Properties: properties}
	for _, column := range columns {
		table.Columns = append(table.Columns, impliedDefinition(column, s.Name.Pos))
	}
	create, notices, err := b.defineTable(table, columns, at)
	create.Table.View, create.Versions = view, b.versionsRead(&query)
	return create, notices, err
}

// upkeepOf reads a REFRESH clause, which may be nil, and a view's own properties. It returns the others, which are a table's.
func (b *binder) upkeepOf(clause *parse.RefreshPolicy, properties []parse.Property) (alter catalog.AlterMaterialized, rest []parse.Property, err error) {
	for _, p := range properties {
		if name := strings.ToLower(p.Name); strings.HasPrefix(name, "dynamic_partition.") || strings.HasPrefix(name, "partition.") {
			return alter, nil, sqlerr.Unsupported(`property "%s" on a materialized view`, name).At(p.Position()).
				WithHint("Set it on the table, whose partitions the view follows.")
		} else if name != gracePeriod {
			rest = append(rest, p)
			continue
		}
		seconds, invalid := catalog.Property{Name: gracePeriod, Value: p.Value}.Number(0, math.MaxInt32)
		if alter.GraceSeconds != nil {
			invalid = repeatedProperty(gracePeriod)
		}
		if invalid != nil {
			return alter, nil, invalid.At(p.Position())
		}
		alter.GraceSeconds = &seconds
	}
	if clause != nil && clause.Method != "" {
		alter.Complete = new(clause.Method == "complete")
	}
	if clause != nil && clause.Trigger != "" {
		alter.Timing, err = b.timingOf(clause)
	}
	return alter, rest, err
}

func (b *binder) timingOf(clause *parse.RefreshPolicy) (*catalog.RefreshPolicy, error) {
	policy := &catalog.RefreshPolicy{Trigger: catalog.RefreshTrigger(strings.ToUpper(clause.Trigger))}
	if policy.Trigger != catalog.OnSchedule {
		return policy, nil
	}
	every, err := strconv.ParseInt(clause.Every.Text, 10, 64)
	if err != nil || every < 1 || every > maxScheduleUnits {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "EVERY must count between 1 and %d units", maxScheduleUnits).At(clause.Every.Position())
	}
	policy.Every, policy.Unit = every, strings.ToUpper(clause.Unit.Text)
	if clause.Starts == nil {
		policy.Starts = b.env.StatementBegan.UTC().Truncate(time.Microsecond).Add(time.Duration(every) * catalog.ScheduleUnits[policy.Unit])
		return policy, nil
	}
	starts, err := b.build.Cast(&expr.Const{Value: types.TextValue(clause.Starts.Text)}, types.Of(types.TimestampTZ), expr.Explicit)
	if err != nil {
		return nil, pointAt(clause.Starts, err)
	}
	micros, epoch := starts.(*expr.Const).Value.Int.Int64(), time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)
	if micros < types.TimestampOf(epoch.AddDate(1, 0, 0)) || micros >= types.TimestampOf(epoch.AddDate(9998, 0, 0)) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "STARTS must be in the years 2 to 9998").At(clause.Starts.Position())
	}
	policy.Starts = time.UnixMicro(micros - types.TimestampOf(time.Unix(0, 0).UTC())).UTC()
	return policy, nil
}

func (b *binder) bindAlterMaterializedView(s *parse.AlterMaterializedView) (*Define, error) {
	tag := "ALTER MATERIALIZED VIEW"
	if s.Verb != "" {
		tag = s.Verb + " MATERIALIZED VIEW JOB"
	}
	var notices []sqlerr.Notice
	define, err := b.editObject(tag, s.Object, func(id catalog.ID) ([]catalog.Edit, error) {
		if b.env.Catalog.TableByID(id) == nil {
			return nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is a synchronous view, which needs no refresh`, s.Name.Last())
		}
		alter, rest, err := b.upkeepOf(s.Refresh, s.Properties)
		if alter.View = id; s.Verb != "" {
			alter.Paused = new(s.Verb == "PAUSE")
		}
		if err != nil || rest == nil {
			return []catalog.Edit{alter}, err
		}
		table := b.env.Catalog.TableByID(id)
		a := &alteration{binder: b, stored: table, table: table, edited: b.env.Catalog}
		err = a.setProperties(rest)
		notices = a.Notices
		return append(a.Edits, alter), err
	})
	if err != nil {
		return nil, err
	}
	define.Notices = append(define.Notices, notices...)
	return define, nil
}

// unchangeableView refuses any write to an asynchronous view but a refresh's.
func unchangeableView(name parse.Name) error {
	return sqlerr.New(sqlerr.WrongObjectType, `cannot change materialized view "%s"`, name.Last()).At(name.Position()).
		WithHint("Use REFRESH MATERIALIZED VIEW or ALTER MATERIALIZED VIEW.")
}

// checkPopulated lets a statement name a view that has no data as long as it does not read it.
func (b *binder) checkPopulated(table *catalog.Table) error {
	if table.View == nil || table.View.Built.Populated || b.params.describing || b.onlyExplains || b.views.references != nil {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInState, `materialized view "%s" has not been populated`, table.Name).
		WithHint("Use the REFRESH MATERIALIZED VIEW command.")
}
