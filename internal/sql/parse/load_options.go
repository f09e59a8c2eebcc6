package parse

import (
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

var (
	mergeTypes  = map[string]MergeType{"append": Append, "delete": DeleteAll, "merge": MergeOrDelete}
	updateModes = map[string]UpdateMode{"upsert": Upsert, "update_fixed_columns": UpdateFixed, "update_flexible_columns": UpdateFlexible}
)

// Set takes an option by the name of its Stream Load header, and reports whether it knows that.
func (l *Load) Set(name, value string) (known bool, err error) {
	switch word := strings.ToLower(strings.TrimSpace(value)); name {
	case "columns":
		l.Columns, err = run(value, (*parser).loadColumns)
	case "hidden_columns":
		l.Hidden, err = run(value, (*parser).labels)
	case "partitions":
		l.Partitions, err = run(value, (*parser).labels)
	case "function_column.sequence_col":
		l.Sequence, err = run(value, (*parser).label)
	case "preceding_filter":
		l.Preceding, err = run(value, (*parser).loadCondition)
	case "where":
		l.Where, err = run(value, (*parser).loadCondition)
	case "delete":
		l.Delete, err = run(value, (*parser).loadCondition)
	case "merge_type":
		l.Merge, err = chosen(mergeTypes, word, "APPEND, MERGE or DELETE")
	case "unique_key_update_mode":
		l.Update, err = chosen(updateModes, word, "UPSERT, UPDATE_FIXED_COLUMNS or UPDATE_FLEXIBLE_COLUMNS")
		l.namesMode = true
	case "partial_columns":
		var mode UpdateMode
		if mode, err = chosen(map[string]UpdateMode{"true": UpdateFixed, "false": Upsert}, word, "true or false"); !l.namesMode {
			l.Update = mode
		}
	case "partial_update_new_key_behavior":
		if word != "append" {
			err = sqlerr.Unsupported("any value but APPEND")
		}
	case "max_filter_ratio":
		if l.MaxFilterRatio, err = strconv.ParseFloat(word, 64); err != nil || !(l.MaxFilterRatio >= 0 && l.MaxFilterRatio <= 1) {
			err = sqlerr.New(sqlerr.InvalidParameterValue, "%.40q is not a number from 0 to 1", value)
		}
	default:
		return l.Format.Set(name, value)
	}
	if err != nil {
		named := *sqlerr.From(err)
		named.Message, named.Position = name+": "+named.Message, 0
		return true, &named
	}
	return true, nil
}

func chosen[T MergeType | UpdateMode](choices map[string]T, word, wanted string) (T, error) {
	choice, ok := choices[word]
	if !ok {
		return choice, sqlerr.New(sqlerr.InvalidParameterValue, "%.40q is not %s", word, wanted)
	}
	return choice, nil
}

func (p *parser) labels() []Ident { return list(p, p.label) }

func (p *parser) loadColumns() []LoadColumn {
	return list(p, func() LoadColumn {
		column := LoadColumn{Name: p.label()}
		if p.accept("=") {
			column.Value = p.loadCondition()
		}
		return column
	})
}

// loadCondition reads an expression of a load, which is one of Doris's places: "x" is a string there.
func (p *parser) loadCondition() Expr {
	p.quotesStrings = true
	defer func() { p.quotesStrings = false }()
	return p.expr()
}
