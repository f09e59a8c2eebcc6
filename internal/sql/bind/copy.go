package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func (b *binder) bindCopy(s *parse.Copy) (Statement, error) {
	if s.Outside != nil {
		if err := b.checkCopyOutside(s); err != nil {
			return nil, err
		}
	}
	if s.From {
		return b.bindCopyFrom(s)
	}
	return b.bindCopyTo(s)
}

func (b *binder) bindCopyFrom(s *parse.Copy) (*CopyFrom, error) {
	table, err := b.resolveTableFor(s.Table, catalog.Insert)
	if err != nil {
		return nil, err
	}
	l, err := b.newLoading(table, s.Columns)
	if err != nil {
		return nil, err
	}
	bound := &CopyFrom{Table: table, File: copyFile(s), Row: make([]expr.Expr, len(l.columns))}
	if bound.Load, err = l.load(false); err != nil {
		return nil, err
	}
	givesSign := l.givesSign()
	for i, position := range l.targets {
		field := l.columns[position]
		// Whether such a NULL is allowed shows only in the finished row, which the loader checks.
		if slices.Contains(bound.Generate, position) || givesSign && !slices.Contains(table.Key, position) {
			field.NotNull = false
		}
		bound.Fields, bound.Row[position] = append(bound.Fields, field), &expr.Column{Index: i, T: field.Type}
	}
	if bound.Options, err = b.copyOptions(s, bound.Fields); err != nil {
		return nil, err
	}
	if err := l.completeCopy(bound); err != nil {
		return nil, err
	}
	return bound, b.labelCopy(bound, s.Options)
}

// completeCopy gives their defaults to the columns that the input leaves out, or that a row of it may.
func (l *loading) completeCopy(bound *CopyFrom) (err error) {
	bound.Defaults = make([]expr.Expr, len(bound.Fields))
	for i := range l.columns {
		column := &l.columns[i]
		switch field, isField := bound.Row[i].(*expr.Column); {
		case bound.Row[i] == nil:
			bound.Row[i], err = l.bindDefault(column)
		case !isField || bound.Fields[field.Index].ID != column.ID || !namesFields(bound.Options.Kind):
		case column.Counter != nil && !slices.Contains(bound.Generate, i):
			bound.Generate = append(bound.Generate, i)
		case !column.Default.IsZero():
			var value expr.Expr
			if value, err = l.bindDefault(column); err == nil {
				isAbsent := &expr.Column{Index: 1, T: types.Of(types.Bool)}
				bound.Defaults[field.Index] = expr.Case([]expr.Expr{isAbsent}, []expr.Expr{value}, &expr.Column{T: field.T})
			}
		}
		if err != nil {
			return err
		}
	}
	if l.givesSign() {
		return l.storeSign(bound.Row)
	}
	return nil
}

func (b *binder) bindCopyTo(s *parse.Copy) (*CopyTo, error) {
	query, err := b.copySource(s)
	if err != nil {
		return nil, err
	}
	fields := make([]catalog.Column, len(query.Columns))
	for i, column := range query.Columns {
		fields[i].Name = column.Name
	}
	options, err := b.copyOptions(s, fields)
	if err == nil && options.Kind == format.Parquet {
		err = checkParquetColumns(fields)
	}
	return &CopyTo{Query: query, Options: options, File: copyFile(s)}, err
}

func (b *binder) copySource(s *parse.Copy) (*Query, error) {
	if s.Query != nil {
		return b.bindQuery(s.Query)
	}
	if named, _ := b.lookUp(s.Table); named.virtual != nil && !named.virtual.IsView {
		return b.bindQuery(copiedColumns(s))
	}
	table, err := b.resolveTableFor(s.Table, catalog.Select)
	if err != nil {
		return nil, err
	}
	positions, err := resolveColumns(table, s.Columns)
	if err := cmp.Or(err, b.checkPopulated(table)); err != nil {
		return nil, err
	}
	all := b.statementScope()
	scan := all.scan(table)
	fields := all.tableSource(table, scan.Columns, false).fields
	var items []selectItem
	for _, position := range positions {
		items = append(items, selectItem{s, fields[position].name, b.useField(fields[position], s)})
	}
	query := &Query{Columns: b.columnsOf(items), Tag: "SELECT"}
	node, ids := all.compute(scan, valuesOf(items))
	return query, b.plan(&query.Plan, node, ids)
}

// copiedColumns returns the query that a COPY of a table stands for.
func copiedColumns(s *parse.Copy) *parse.Select {
	query := &parse.Select{Pos: s.Pos, From: &parse.TableRef{Pos: s.Table.Pos, Name: s.Table}}
	for _, column := range s.Columns {
		query.Items = append(query.Items, parse.SelectItem{Expr: &parse.ColumnRef{Pos: column.Pos, Column: column.Text}})
	}
	if s.Columns == nil {
		query.Items = []parse.SelectItem{{Expr: &parse.Star{Pos: s.Pos}}}
	}
	return query
}

var copyFormats = map[string]format.Kind{"text": format.Text, "csv": format.CSV, "binary": format.Binary, "parquet": format.Parquet, "json": format.JSON}

func (b *binder) copyOptions(s *parse.Copy, fields []catalog.Column) (format.Options, error) {
	// The format decides the defaults, wherever in the list it stands.
	kind := impliedFormat(s)
	for _, option := range s.Options {
		if option.Name.Text == "format" {
			kind = copyFormats[option.Value]
		}
	}
	options := format.Defaults(kind)
	options.Clock, options.Fields = b.build.Clock, len(fields)
	seen := map[string]bool{}
	for _, option := range s.Options {
		if seen[option.Name.Text] {
			return options, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(option.Name.Position())
		}
		seen[option.Name.Text] = true
		if err := setCopyOption(&options, option, s.From, fields); err != nil {
			return options, pointAt(option.Name, err)
		}
	}
	if !seen["escape"] {
		options.Escape = options.Quote
	}
	return options, options.Validate()
}

func setCopyOption(options *format.Options, option parse.Option, from bool, fields []catalog.Column) (err error) {
	name := option.Name.Text
	if handled, err := setCopyParquetOption(options, option, from); handled {
		return err
	}
	if handled, err := setCopyJSONOption(options, option, from); handled {
		return err
	}
	switch {
	case slices.Contains([]string{"format", "delimiter", "null", "quote", "escape", "encoding", "on_error"}, name) && !option.HasValue:
		return sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", name)
	case slices.Contains([]string{"quote", "escape", "force_quote", "force_not_null", "force_null"}, name) && options.Kind != format.CSV:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s requires CSV mode", strings.ToUpper(name))
	case (name == "delimiter" || name == "null") && options.Kind == format.Binary:
		return sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(name))
	case name == "force_quote" && from:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY FORCE_QUOTE cannot be used with COPY FROM")
	case slices.Contains([]string{"force_not_null", "force_null", "label", "precommit"}, name) && !from:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s cannot be used with COPY TO", strings.ToUpper(name))
	}
	switch name {
	case "delimiter":
		options.Delimiter, err = byteOption(option)
	case "quote":
		options.Quote, err = byteOption(option)
	case "escape":
		options.Escape, err = byteOption(option)
	case "null":
		options.Null = option.Value
	case "header":
		if options.Header, err = headerOption(option, from); options.Header != format.NoHeader && options.Kind == format.Binary {
			err = sqlerr.New(sqlerr.FeatureNotSupported, "cannot specify HEADER in BINARY mode")
		}
	case "freeze":
		// No row ever needs a vacuum to freeze it, so every COPY FROM does what this asks.
		var on bool
		if on, err = boolOption(option); on && !from {
			err = sqlerr.New(sqlerr.InvalidParameterValue, "COPY FREEZE cannot be used with COPY TO")
		}
	case "label", "precommit":
	case "force_quote":
		options.ForceQuote, err = fieldsOption(option, fields)
	case "force_not_null":
		options.ForceNotNull, err = fieldsOption(option, fields)
	case "force_null":
		options.ForceNull, err = fieldsOption(option, fields)
	default:
		err = checkCopyOption(option)
	}
	return err
}

// checkCopyOption takes the options that set nothing: they either ask for what COPY does anyway, or are refused.
func checkCopyOption(option parse.Option) error {
	switch name, value := option.Name.Text, option.Value; name {
	case "format":
		if _, known := copyFormats[value]; !known {
			return sqlerr.New(sqlerr.InvalidParameterValue, `COPY format "%s" not recognized`, value)
		}
	case "encoding":
		if settings.Encoding(value) == "" {
			return sqlerr.Unsupported(`COPY in the encoding "%s"`, value).WithHint("Convert the data to UTF-8.")
		}
	case "on_error":
		if !strings.EqualFold(value, "stop") {
			return sqlerr.Unsupported("COPY ON_ERROR %s", value)
		}
	case "default", "log_verbosity", "reject_limit":
		return sqlerr.Unsupported("COPY %s", strings.ToUpper(name))
	default:
		return sqlerr.New(sqlerr.SyntaxError, `option "%s" not recognized`, name)
	}
	return nil
}

// boolOption reads an option that is true if it has no value.
func boolOption(option parse.Option) (bool, error) {
	switch value := strings.ToLower(option.Value); {
	case !option.HasValue && !option.All && option.Columns == nil, value == "true", value == "on", value == "1":
		return true, nil
	case value == "false", value == "off", value == "0":
		return false, nil
	default:
		return false, sqlerr.New(sqlerr.SyntaxError, "%s requires a Boolean value", option.Name.Text)
	}
}

func byteOption(option parse.Option) (byte, error) {
	if len(option.Value) != 1 {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", option.Name.Text)
	}
	return option.Value[0], nil
}

func headerOption(option parse.Option, from bool) (format.Header, error) {
	if strings.EqualFold(option.Value, "match") {
		if !from {
			return format.NoHeader, sqlerr.New(sqlerr.FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`)
		}
		return format.MatchHeader, nil
	}
	on, err := boolOption(option)
	if on {
		return format.SkipHeader, nil
	}
	return format.NoHeader, err
}

func fieldsOption(option parse.Option, fields []catalog.Column) ([]bool, error) {
	switch {
	case option.All:
		return slices.Repeat([]bool{true}, len(fields)), nil
	case option.Columns == nil:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `argument to option "%s" must be a list of column names`, option.Name.Text)
	}
	forced := make([]bool, len(fields))
	for _, name := range option.Columns {
		field := slices.IndexFunc(fields, func(c catalog.Column) bool { return c.Name == name.Text })
		switch {
		case field < 0:
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, `%s column "%s" not referenced by COPY`,
				strings.ToUpper(option.Name.Text), name.Text).At(name.Position())
		case forced[field]:
			return nil, repeatedColumnError(name)
		}
		forced[field] = true
	}
	return forced, nil
}
