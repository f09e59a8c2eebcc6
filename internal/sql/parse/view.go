package parse

import (
	"fmt"
	"strings"
)

// ParseQuery reads a text that holds one query, and also returns the depth of its tree.
func ParseQuery(sql string) (query *Select, depth int, err error) {
	query, err = run(sql, func(p *parser) *Select {
		query := p.query()
		depth = p.deepest
		return query
	})
	return query, depth, err
}

func (p *parser) createView(create *CreateView) *CreateView {
	recursive := p.accept("recursive")
	p.expect("view")
	at := p.pos()
	if create.IfNotExists = p.accept("if not exists"); create.IfNotExists && create.OrReplace {
		failSyntax(at, "OR REPLACE and IF NOT EXISTS cannot be used together")
	}
	create.Name = p.tableName()
	if recursive || p.at("(") {
		create.Columns = parenthesizedList(p, func() Ident {
			name := p.ident()
			p.refuseAfter("a view column's ", "comment")
			return name
		})
	}
	p.refuseAfter("CREATE VIEW ... ", "with", "comment")
	p.expect("as")
	start := p.pos()
	create.Query = p.query()
	create.QuerySQL = p.textFrom(start)
	p.refusePhrases("with check option", "with local check option", "with cascaded check option")
	if recursive {
		create.makeRecursive()
	}
	return create
}

func (v *CreateView) makeRecursive() {
	at, name := v.Name.Pos, v.Name.Last()
	columns := make([]string, len(v.Columns))
	for i, column := range v.Columns {
		columns[i] = QuoteName(column.Text)
	}
	v.QuerySQL = fmt.Sprintf("WITH RECURSIVE %s (%s) AS (%s) SELECT %[2]s FROM %[1]s", QuoteName(name), strings.Join(columns, ", "), v.QuerySQL)
	cte := &CTE{Name: Ident{Pos: at, Text: name}, Columns: v.Columns, Query: v.Query}
	v.Query = &Select{Pos: at, From: &TableRef{Pos: at, Name: Name{Pos: at, Parts: []string{name}}}}
	for _, column := range v.Columns {
		v.Query.Items = append(v.Query.Items, SelectItem{Expr: &ColumnRef{Pos: column.Pos, Column: column.Text}})
	}
	v.Query.With = &With{Pos: at, Recursive: true, Queries: []*CTE{cte}}
}
