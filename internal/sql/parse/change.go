package parse

import "github.com/troupe-db/troupe/internal/sqlerr"

// queryOrChange reads any of the statements that WITH may come before.
func (p *parser) queryOrChange() Statement {
	at, with := p.pos(), p.with()
	switch {
	case p.accept("insert"):
		change := p.insert(at, with)
		p.hinted = &change.Hints
		return change
	case p.accept("update"):
		change := p.update(at, with)
		p.hinted = &change.Hints
		return change
	case p.accept("delete"):
		change := p.delete(at, with)
		p.hinted = &change.Hints
		return change
	case p.accept("merge"):
		change := p.merge(at, with)
		p.hinted = &change.Hints
		return change
	default:
		return p.queryAfter(with)
	}
}

func (p *parser) insert(at Pos, with *With) *Insert {
	insert := &Insert{Pos: at, With: with, Overwrite: p.accept("overwrite table", "overwrite")}
	if !insert.Overwrite {
		p.expect("into")
	}
	insert.Table = p.tableName()
	if at := p.pos(); insert.Overwrite && p.accept("partition ( * )") {
		insert.Partitions = &PartitionChoice{Pos: at}
	} else {
		insert.Partitions = p.partitionChoice()
	}
	if p.accept("as") {
		insert.Alias = p.ident()
	}
	if !p.at("with label as", "with label (") {
		p.refuseAfter("INSERT ... ", "with label")
	}
	if p.at("(") && !p.at("( (") && !p.atSubquery() {
		insert.Columns = parenthesizedList(p, p.assignedColumn)
	}
	insert.Overriding = p.overriding()
	if insert.Columns != nil || insert.Overriding != "" || !p.accept("default values") {
		query := p.query()
		if values, ok := query.From.(*Values); ok && query.With == nil && query.OrderBy == nil && query.Limit == nil && query.Offset == nil && query.Locks == nil {
			insert.Values = values
		} else {
			insert.Query = query
		}
	}
	p.refusePhrases("on duplicate key")
	if p.at("on") {
		insert.OnConflict = p.onConflict()
	}
	insert.Returning = p.returning()
	return insert
}

func (p *parser) overriding() Overriding {
	switch {
	case p.accept("overriding system value"):
		return OverridingSystem
	case p.accept("overriding user value"):
		return OverridingUser
	default:
		return ""
	}
}

func (p *parser) onConflict() *OnConflict {
	conflict := &OnConflict{Pos: p.pos()}
	p.expect("on conflict")
	if p.accept("on constraint") {
		conflict.Constraint = p.ident()
	} else if p.at("(") {
		conflict.Columns = parenthesizedList(p, p.conflictColumn)
		p.refuseAs("a partial index as the target of ON CONFLICT", "where")
	}
	p.expect("do")
	if p.accept("nothing") {
		return conflict
	}
	p.expect("update")
	if conflict.Columns == nil && conflict.Constraint.Text == "" {
		failSyntax(conflict.Pos, "ON CONFLICT DO UPDATE requires inference specification or constraint name")
	}
	conflict.Set = p.assignments()
	if p.accept("where") {
		conflict.Where = p.expr()
	}
	return conflict
}

func (p *parser) conflictColumn() Ident {
	if p.at("(") || p.peek(1).is("(") {
		refuse(p.pos(), "an expression as the target of ON CONFLICT")
	}
	column := p.ident()
	p.refusePhrases("collate")
	return column
}

func (p *parser) update(at Pos, with *With) *Update {
	update := &Update{Pos: at, With: with, Table: p.changedTable(), Set: p.assignments()}
	if p.accept("from") {
		update.From = p.fromList()
	}
	update.Where, update.Returning = p.changedRows("UPDATE"), p.returning()
	return update
}

func (p *parser) delete(at Pos, with *With) *Delete {
	p.expect("from")
	del := &Delete{Pos: at, With: with, Table: p.changedTable()}
	if p.accept("using") {
		del.Using = p.fromList()
	}
	del.Where, del.Returning = p.changedRows("DELETE"), p.returning()
	return del
}

func (p *parser) changedTable() *TableRef {
	table := p.tableRef()
	if p.accept("as") || p.token.isName() && !p.at("set") {
		table.Alias.Ident = p.ident()
	}
	return table
}

// changedRows reads a command's WHERE clause, if it has one.
func (p *parser) changedRows(command string) (where Expr) {
	p.refusePhrases("where current of")
	if p.accept("where") {
		where = p.expr()
	}
	p.refuseAfter(command+" ... ", "order by", "limit")
	return where
}

func (p *parser) assignments() (set []Assignment) {
	p.expect("set")
	for more := true; more; more = p.accept(",") {
		if p.at("(") {
			set = append(set, p.rowAssignment()...)
			continue
		}
		column := p.assignedColumn()
		p.expect("=")
		set = append(set, Assignment{column, p.expr()})
	}
	return set
}

func (p *parser) rowAssignment() []Assignment {
	columns := parenthesizedList(p, p.assignedColumn)
	p.expect("=")
	at := p.pos()
	var values []Expr
	switch source := p.expr().(type) {
	case *Row:
		values = source.Fields
	case *Nested:
		if source.Kind == ScalarQuery {
			for i := range columns {
				values = append(values, &RowItem{Pos: at, Query: source.Query, Column: i, Width: len(columns)})
			}
		}
	default:
		fail(at, sqlerr.New(sqlerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression"))
	}
	if len(values) != len(columns) {
		failSyntax(at, "number of columns does not match number of values")
	}
	set := make([]Assignment, len(columns))
	for i, column := range columns {
		set[i] = Assignment{column, values[i]}
	}
	return set
}

func (p *parser) assignedColumn() Ident {
	column := p.ident()
	p.refuseAs("a qualified target column", ".")
	p.refuseAs("assigning to an element", "[")
	return column
}

func (p *parser) returning() []SelectItem {
	if !p.accept("returning") {
		return nil
	}
	p.refuseAfter("RETURNING ", "with")
	return list(p, p.selectItem)
}
