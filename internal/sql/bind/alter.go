package bind

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	alterTag = "ALTER TABLE"
	// maxAlterations bounds the copies of the catalog that binding makes, and the scans.
	maxAlterations = 1600
)

// alteration is an ALTER TABLE while it is being bound.
type alteration struct {
	*binder
	Define
	actions []parse.Alteration
	// stored is the table as its rows know it. edited and table are as the actions so far leave them.
	stored, table *catalog.Table
	edited        *catalog.Catalog
	// breaches are the conditions that no stored row may meet, one for each of Proofs.
	breaches []breach
	method   method
	// sources has for each converted column an expression over the stored row.
	sources map[catalog.ColumnID]catalog.Text
}

// breach is a condition that reads the columns of a table by their positions.
type breach struct {
	condition expr.Expr
	table     *catalog.Table
}

func (b *binder) bindAlterTable(s *parse.AlterTable) (Statement, error) {
	table, err := b.resolveTable(s.Table)
	if skipped := skipMissing(alterTag, s.IfExists, s.Table, err); skipped != nil {
		return skipped, nil
	}
	switch {
	case err != nil:
		return nil, err
	case len(s.Actions) > maxAlterations:
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "ALTER TABLE can have at most %d actions", maxAlterations)
	}
	if _, addsRollups := s.Actions[0].(*parse.AddRollups); addsRollups {
		return bindAddRollups(table, s.Actions)
	}
	a := &alteration{binder: b, Define: Define{Tag: alterTag}, stored: table, table: table, edited: b.env.Catalog, sources: map[catalog.ColumnID]catalog.Text{}}
	if replace, isReplace := s.Actions[0].(*parse.ReplaceTable); isReplace && len(s.Actions) == 1 {
		return a.replaceTable(replace)
	}
	a.actions = inPasses(s.Actions)
	for _, action := range a.actions {
		if err := a.alter(action); err != nil {
			return nil, err
		}
	}
	if err := a.rebindTexts(); err != nil {
		return nil, err
	}
	if !slices.EqualFunc(table.Visible(), a.table.Visible(), func(was, is catalog.Column) bool { return was.ID == is.ID }) {
		a.Notices = append(a.Notices, b.jobWarnings(table.ID)...)
	}
	if a.method != inPlace && a.Enters != nil {
		return nil, sqlerr.Unsupported("changing partitions beside a rewrite").WithHint("Give each a statement of its own.")
	} else if a.method != inPlace {
		return a.rewrite()
	}
	a.Online = a.onlineEdits()
	return &a.Define, a.planBreaches(a.Proofs, a.breaches)
}

func (a *alteration) alter(action parse.Alteration) error {
	switch s := action.(type) {
	case *parse.AddPartition:
		return a.addPartition(s)
	case *parse.DropPartition:
		return a.dropPartition(s)
	case *parse.RenamePartition:
		return a.renamePartition(s)
	case *parse.ModifyPartitions:
		return a.modifyPartitions(s)
	case *parse.ModifyDistribution:
		return a.modifyDistribution(s)
	case *parse.SetProperties:
		return a.setProperties(s.Properties)
	case *parse.CreateIndex:
		return a.addIndex(s)
	case *parse.DropIndex:
		return a.edit(catalog.DropIndex{Table: a.table.ID, Name: s.Name.Text, IfExists: s.IfExists})
	case *parse.PrimaryKey:
		return a.addPrimaryKey(s)
	case *parse.ReplaceTable:
		return sqlerr.Unsupported("REPLACE WITH TABLE beside other actions").At(s.Position()).WithHint("Give it a statement of its own.")
	case *parse.ReplacePartition:
		return a.replacePartitions(s)
	case *parse.AddRollups:
		return rollupBesideOthers(s)
	case *parse.DropRollups:
		return a.dropRollups(s)
	case *parse.Check:
		return a.addCheck(s)
	case *parse.ValidateConstraint:
		return a.validate(s.Name.Text)
	case *parse.DropConstraint:
		if s.Name.Text == a.table.PrimaryKey {
			return a.dropPrimaryKey(s.Cascade)
		}
		return a.edit(catalog.DropConstraint{Table: a.table.ID, Name: s.Name.Text, IfExists: s.IfExists})
	case *parse.NotNull:
		return a.setNotNull(s)
	case *parse.DropNotNull:
		return a.dropNotNull(s)
	case *parse.AddColumns:
		return a.addColumns(s)
	case *parse.DropColumn:
		return a.dropColumn(s)
	case *parse.SetType:
		return a.setType(s)
	case *parse.ModifyColumn:
		return a.modifyColumn(s)
	case *parse.ModifyComment:
		return a.modifyComment(s)
	case *parse.OrderColumns:
		return a.orderColumns(s)
	case *parse.SetDefault:
		return a.setDefault(s)
	case *parse.AddIdentity:
		return a.addIdentity(s)
	case *parse.SetIdentity:
		return a.setIdentity(s)
	case *parse.DropIdentity:
		return a.dropIdentity(s)
	default:
		panic(fmt.Sprintf("bind: unhandled alteration %T", s))
	}
}

// edit tries an edit, so that later actions see its effect and no rows are scanned for one that must fail.
func (a *alteration) edit(edit catalog.Edit) error {
	tried, err := a.edited.Apply([]catalog.Edit{a.mirroring(edit)})
	if err == nil {
		a.Edits, a.edited, a.table = append(a.Edits, edit), tried.Catalog, tried.Catalog.TableByID(a.table.ID)
	}
	return err
}

// tryOnly is for an edit that has nothing to change. On a later catalog it might assert what no scan has proved.
func (a *alteration) tryOnly(edit catalog.Edit) error {
	_, err := a.edited.Apply([]catalog.Edit{a.mirroring(edit)})
	return err
}

// prove fails the statement if a stored row meets a condition, which reads the columns as the actions so far leave them.
func (a *alteration) prove(condition expr.Expr, err error) {
	a.Excludes, a.Proofs, a.breaches = []*catalog.Table{a.stored}, append(a.Proofs, Proof{Err: err}), append(a.breaches, breach{condition, a.withStoredPartitions()})
}

// planBreaches has each proof look for a row of its breach.
func (b *binder) planBreaches(proofs []Proof, breaches []breach) error {
	one := &expr.Const{Value: types.IntValue(1), T: types.Of(types.BigInt)}
	for i, breach := range breaches {
		// A fresh binder gives the scan's columns their positions for ids.
		s := b.textBinder(nil).statementScope()
		first := &logical.Limit{Input: &logical.Filter{Input: s.scan(breach.table), Condition: breach.condition}, Count: one}
		if err := s.plan(&proofs[i].Plan, first, nil); err != nil {
			return err
		}
	}
	return nil
}

func (a *alteration) addCheck(s *parse.Check) error {
	check, err := a.defineCheck(a.table, s)
	if err != nil {
		return err
	}
	edit := catalog.AddCheck{Table: a.table.ID, Check: check, IsOfNewColumns: a.holdsOfMissing(check)}
	if err := a.edit(edit); err != nil || edit.IsOfNewColumns {
		return err
	}
	if a.Excludes = []*catalog.Table{a.stored}; s.NotValid {
		return nil
	}
	return a.proveCheck(a.table.Checks[len(a.table.Checks)-1])
}

// holdsOfMissing reports whether a constraint is only on columns that the statement adds, and holds of what stored rows read there.
func (a *alteration) holdsOfMissing(check catalog.Check) bool {
	columns := check.Expr.Columns()
	broken, err := a.breaks(a.table, check)
	if err != nil || len(columns) == 0 || expr.IsVolatile(broken) || slices.ContainsFunc(columns, func(id catalog.ColumnID) bool { return a.stored.Position(id) >= 0 }) {
		return false
	}
	row := vector.NewBatch(catalog.TypesOf(a.table.Columns))
	for i, values := range row.Columns {
		values.Append(a.table.Columns[i].Missing.Value())
	}
	row.Len = 1
	verdict, err := expr.Compile([]expr.Expr{broken}).Eval(row)
	return err == nil && verdict.Columns[0].Value(0) != types.BoolValue(true)
}

func (a *alteration) validate(name string) error {
	edit, at := catalog.ValidateCheck{Table: a.table.ID, Name: name}, a.table.CheckNamed(name)
	if at < 0 || !a.table.Checks[at].NotValid {
		return a.tryOnly(edit)
	}
	if err := a.edit(edit); err != nil {
		return err
	}
	return a.proveCheck(a.table.Checks[at])
}

func (a *alteration) proveCheck(check catalog.Check) error {
	broken, err := a.breaks(a.table, check)
	a.prove(broken, sqlerr.New(sqlerr.CheckViolation, `check constraint "%s" of relation "%s" is violated by some row`, check.Name, a.table.Name).
		OfConstraint(a.table.Name, check.Name))
	return err
}

func (a *alteration) setProperties(written []parse.Property) error {
	properties, notices, err := effectiveProperties(written, isTableProperty)
	if err != nil {
		return err
	}
	edit, trial := catalog.AlterTable{ID: a.table.ID}, *a.table
	for _, p := range properties {
		if catalog.IsRotating(p.Name) || isFilterProperty(p.Name) {
			continue
		} else if !catalog.IsTuning(p.Name) {
			return sqlerr.Unsupported(`changing the property "%s"`, p.Name).At(p.Position())
		}
		if err := a.checkPolicyNamed(p); err != nil {
			return err
		}
		if err := trial.Tune(p.Property); err != nil {
			return err.At(p.Position())
		}
		notices = append(notices, idleTuningNotices(&trial, p.Name)...)
		edit.Set = append(edit.Set, p.Property)
	}
	a.Notices = append(a.Notices, notices...)
	if err := a.setFilters(properties); err != nil {
		return err
	}
	rotation, err := a.setRotation(a.table, properties)
	if err == nil && rotation.Set != nil {
		err = a.edit(rotation)
	}
	if err != nil {
		return err
	}
	return a.edit(edit)
}
