package pgcatalog

import (
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/sql/unparse"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
)

func (r *Reader) style(pretty bool) unparse.Style {
	return unparse.Style{Pretty: pretty, Type: func(name parse.TypeName) string {
		t, err := r.ResolveType(name)
		if err != nil {
			return ""
		}
		return formatType(t)
	}}
}

func formatType(t types.Type) string { return pgtype.Format(pgtype.OID(t), pgtype.Modifier(t)) }

// expression returns "" if there is no text.
func (r *Reader) expression(table *catalog.Table, stored catalog.Text, pretty bool) string {
	if stored.IsZero() {
		return ""
	}
	return r.style(pretty).Expr(must(parse.ParseExpr(r.Expr(table, stored))))
}

// Expression implements expr.Catalogs. A pg_node_tree holds SQL: an expression, or a list of them.
func (r *Reader) Expression(tree string, pretty bool) string {
	if !pretty {
		return tree
	}
	parsed, _ := parse.ParseExpr("ROW(" + tree + ")")
	row, isList := parsed.(*parse.Row)
	if !isList {
		return tree
	}
	return strings.Join(mapped(row.Fields, r.style(true).Expr), ", ")
}

// defaultOf writes a string as the value that it was read as, and with its type, as PostgreSQL does.
func (r *Reader) defaultOf(a attribute) string {
	stored, t := a.column().ShownDefault(), a.column().Type
	e := must(parse.ParseExpr(r.Expr(a.table, stored)))
	if literal, ok := e.(*parse.Literal); ok && literal.Kind == parse.StringLiteral {
		written := types.Clock{Zone: time.UTC}
		if stored.Zone != "" {
			written.Zone = zone.Named(stored.Zone)
		}
		bare, _ := pgtype.TypeOf(pgtype.OID(t))
		if v, err := written.ParseText(bare, []byte(literal.Text)); err == nil && (!t.IsTemporal() || strings.ContainsAny(literal.Text, "0123456789")) {
			shown := string(types.Clock{Zone: r.Settings.Location()}.AppendText(nil, bare, v))
			switch {
			case t.Kind == types.Bool:
				return either(shown == "t", "true", "false")
			case t.Kind == types.Int && v.Int.Sign() >= 0:
				return shown
			}
			return parse.QuoteString(shown) + "::" + formatType(bare)
		}
	}
	return r.style(false).Expr(e)
}

func (r *Reader) indexExpressions(c *class) string {
	keys := kept(c.index.Keys, func(key catalog.IndexKey) bool { return key.Column == 0 })
	return strings.Join(mapped(keys, func(key catalog.IndexKey) string { return r.expression(c.table, key.Expr, false) }), ", ")
}

// keyText returns an index's column or expression, as it can stand in CREATE INDEX.
func (r *Reader) keyText(a attribute, pretty bool) string {
	if column := a.column(); column != nil {
		return parse.QuoteName(column.Name)
	}
	e := must(parse.ParseExpr(r.Expr(a.table, a.key().Expr)))
	if _, isCall := e.(*parse.Call); isCall {
		return r.style(pretty).Expr(e)
	}
	return "(" + r.style(pretty).Expr(e) + ")"
}

func (r *Reader) indexDefinition(c *class, pretty bool) string {
	keys := mapped(c.attributes(), func(a attribute) string {
		sql, key := r.keyText(a, pretty), a.key()
		if key.Class != "" && !r.operatorClassOf(a).isDefault {
			sql += " " + key.Class
		}
		if key.Descending {
			return sql + either(key.NullsFirst, " DESC", " DESC NULLS LAST")
		}
		return sql + either(key.NullsFirst, " NULLS FIRST", "")
	})
	table := r.class(c.table.ID)
	sql := either(c.index.Unique, "CREATE UNIQUE INDEX ", "CREATE INDEX ") + parse.QuoteName(c.name) +
		" ON " + either(pretty, r.className(table), r.qualifiedName(table)) +
		" USING " + c.index.Method + " (" + strings.Join(keys[:len(c.index.Keys)], ", ") + ")"
	if included := keys[len(c.index.Keys):]; len(included) > 0 {
		sql += " INCLUDE (" + strings.Join(included, ", ") + ")"
	}
	if sql += spell.With(c.index.Properties); !c.index.Where.IsZero() {
		sql += " WHERE " + r.expression(c.table, c.index.Where, pretty)
	}
	return sql
}

// IndexDefinition implements expr.Catalogs.
func (r *Reader) IndexDefinition(oid uint32, column int, pretty bool) value {
	switch c := r.class(catalog.ID(oid)); {
	case c == nil || c.index == nil:
		return null
	case column == 0:
		return text(r.indexDefinition(c, pretty))
	case column < 0 || column > c.width():
		return text("")
	default:
		return text(r.keyText(attribute{c, column}, pretty))
	}
}

func (r *Reader) constraintDefinition(c constraint, pretty bool) string {
	if c.check != nil {
		return "CHECK (" + r.expression(c.table, c.check.Expr, pretty) + ")" + either(c.check.NotValid, " NOT VALID", "")
	}
	names := unparse.Names(mapped(c.constrained(), func(number int) string { return c.columns[number-1].Name }))
	return either(c.isKey(), "PRIMARY KEY ("+names+")", "NOT NULL "+names)
}

// ConstraintDefinition implements expr.Catalogs.
func (r *Reader) ConstraintDefinition(oid uint32, pretty bool) value {
	if c, ok := r.constraint(catalog.ID(oid)); ok {
		return text(r.constraintDefinition(c, pretty))
	}
	return null
}

// viewDefinition returns "" for what is not a view, and for the catalogs' own, which have no SQL.
func (r *Reader) viewDefinition(c *class, pretty bool) string {
	if c == nil || c.view == nil {
		return ""
	}
	sql := r.View(c.view)
	// Naming its columns may nest a query beyond the parser's limit.
	if query, _, err := parse.ParseQuery(sql); err == nil {
		sql = r.style(pretty).Query(query)
	}
	return sql + ";"
}

// ViewDefinition implements expr.Catalogs.
func (r *Reader) ViewDefinition(oid uint32, pretty bool) value {
	return optional(r.viewDefinition(r.class(catalog.ID(oid)), pretty))
}

// RuleDefinition implements expr.Catalogs.
func (r *Reader) RuleDefinition(oid uint32, pretty bool) value {
	c, _ := r.partOf(pgRewrite, catalog.ID(oid))
	if c == nil {
		return null
	}
	name := either(pretty, r.className(c), r.qualifiedName(c))
	return text("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO " + name + " DO INSTEAD " + r.viewDefinition(c, pretty))
}
