package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func partitionNamed(table *catalog.Table, name parse.Ident) (*catalog.Partition, error) {
	if p := table.PartitionNamed(name.Text); p != nil {
		return p, nil
	}
	return nil, table.NoPartitionNamed(name.Text).At(name.Position())
}

// enterGate has the statement wait for those that hold the whole table, and for no writer.
func (a *alteration) enterGate(at parse.Node) error {
	if a.table.Partitioning == nil {
		return a.table.NotPartitioned().At(at.Position())
	}
	a.Enters = a.stored
	return nil
}

func (a *alteration) draftPartitions(def *parse.PartitionDef) ([]catalog.Partition, error) {
	if err := a.enterGate(def); err != nil {
		return nil, err
	}
	d := partitionDraft{binder: a.binder, table: a.table}
	err := d.add(def)
	a.Notices = append(a.Notices, d.notices...)
	return d.partitions, err
}

func (a *alteration) addPartition(s *parse.AddPartition) error {
	partitions, err := a.draftPartitions(&s.PartitionDef)
	if err != nil {
		return err
	}
	edit, was := catalog.AddPartitions{Table: a.table.ID, Partitions: partitions, IfNotExists: s.IfNotExists}, a.table
	if s.Temporary {
		return a.addTemporary(edit)
	}
	fallback := was.DefaultPartition()
	if fallback != nil && was.PartitionNamed(partitions[0].Name) == nil {
		edit.Searched = fallback.ID
	}
	if err := a.edit(edit); err != nil || len(a.table.Partitions) == len(was.Partitions) {
		return err
	}
	// A range must start at commit where it does now, since the transaction may go on to write to it.
	p := &partitions[0]
	if p.Low = a.table.PartitionNamed(p.Name).Low; fallback == nil {
		return nil
	}
	listed, err := a.hasKey(a.table, p.Values)
	a.prove(listed, defaultHasRowsOf(p, fallback))
	return err
}

// withStoredPartitions returns the table as the actions so far leave it, less the partitions that they add.
func (a *alteration) withStoredPartitions() *catalog.Table {
	if a.Enters == nil {
		return a.table
	}
	return a.table.WithPartitions(slices.DeleteFunc(slices.Clone(a.table.Partitions), func(p catalog.Partition) bool { return !a.stored.Holds(p.FirstTablet) }))
}

// hasKey returns the condition that a row's partition key is one of some. It reads the columns by their positions.
func (b *binder) hasKey(table *catalog.Table, keys []catalog.PartitionKey) (expr.Expr, error) {
	var listed []expr.Expr
	for _, key := range keys {
		var tests []expr.Expr
		for i, position := range table.PartitionColumns() {
			column := &expr.Column{Index: position, T: table.Columns[position].Type}
			test, err := b.build.Operator("=", column, &expr.Const{Value: key[i].Value(), T: column.T})
			if err != nil {
				return nil, err
			} else if key[i] == catalog.MinValue {
				test = expr.Is(column, expr.IsNull)
			}
			tests = append(tests, test)
		}
		listed = append(listed, expr.And(tests))
	}
	return expr.Or(listed), nil
}

func defaultHasRowsOf(p, fallback *catalog.Partition) error {
	return sqlerr.New(sqlerr.CheckViolation, `the default partition "%s" has rows that belong in partition "%s"`, fallback.Name, p.Name).
		WithHint("Move them out of the table first.")
}

// committedPartition returns one that an edit can name by its id: those of the statement's own additions are not settled yet.
func (a *alteration) committedPartition(name parse.Ident) (*catalog.Partition, error) {
	p, err := partitionNamed(a.table, name)
	if err == nil && a.stored.PartitionByID(p.ID) == nil {
		return nil, sqlerr.Unsupported("changing a partition in the statement that adds it").At(name.Position())
	}
	return p, err
}

func (a *alteration) dropPartition(s *parse.DropPartition) error {
	if err := a.enterGate(s); err != nil {
		return err
	}
	if s.Temporary {
		return a.dropTemporary(s)
	}
	if s.IfExists && a.table.PartitionNamed(s.Name.Text) == nil {
		a.Notices = append(a.Notices, sqlerr.Noticef(sqlerr.Success, "%s, skipping", a.table.NoPartitionNamed(s.Name.Text).Message))
		return nil
	}
	p, err := a.committedPartition(s.Name)
	if err != nil {
		return err
	}
	a.Empties = append(a.Empties, *p)
	return a.edit(catalog.DropPartitions{Table: a.table.ID, Partitions: []catalog.ID{p.ID}, Disposal: a.disposal(s.Force)})
}

func (a *alteration) renamePartition(s *parse.RenamePartition) error {
	if err := cmp.Or(a.enterGate(s), checkNameLength(s.To.Text, s.To)); err != nil {
		return err
	}
	p, err := a.committedPartition(s.Name)
	if err != nil {
		return err
	}
	return a.edit(catalog.RenamePartition{Table: a.table.ID, Partition: p.ID, From: p.Name, Name: s.To.Text})
}

func (a *alteration) modifyPartitions(s *parse.ModifyPartitions) error {
	for _, name := range s.Names {
		if _, err := partitionNamed(a.table, name); err != nil {
			return err
		}
	}
	d := partitionDraft{binder: a.binder, table: a.table}
	policy, err := d.policyAmong(s.Properties)
	if a.Notices = append(a.Notices, d.notices...); err != nil || policy == nil {
		return err
	}
	return a.setPartitionPolicy(s, *policy)
}

func (a *alteration) modifyDistribution(s *parse.ModifyDistribution) (err error) {
	edit := catalog.SetBuckets{Table: a.table.ID, Buckets: defaultBuckets}
	if s.Buckets != nil {
		edit.Buckets, err = bucketCount(s.Buckets)
	}
	if err := cmp.Or(err, a.enterGate(s), checkSameHash(a.table, s.Distribution)); err != nil {
		return err
	}
	return a.edit(edit)
}
