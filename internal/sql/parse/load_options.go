package parse

import (
	"slices"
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
		l.Columns, err = mentioning(l, name, value, (*parser).loadColumns)
	case "hidden_columns":
		l.Hidden, err = run(value, (*parser).labels)
	case "partitions", "temporary_partitions":
		choice := &PartitionChoice{Temporary: name != "partitions"}
		if choice.Names, err = run(value, (*parser).labels); l.Partitions != nil && l.Partitions.Temporary != choice.Temporary {
			err = sqlerr.New(sqlerr.InvalidParameterValue, "a load cannot name both partitions and temporary ones")
		}
		l.Partitions = choice
	case "function_column.sequence_col":
		l.Sequence, err = run(value, (*parser).label)
	case "preceding_filter":
		l.Preceding, err = mentioning(l, name, value, (*parser).loadCondition)
	case "where":
		l.Where, err = mentioning(l, name, value, (*parser).loadCondition)
	case "delete":
		l.Delete, err = mentioning(l, name, value, (*parser).loadCondition)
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

// mentioning parses an option that has expressions, and notes the names that they read.
func mentioning[T any](l *Load, option, value string, rule func(*parser) T) (T, error) {
	return run(value, func(p *parser) T {
		parsed, counts := rule(p), map[string]int{}
		for _, name := range p.mentions {
			counts[strings.ToLower(name)]++
		}
		if l.mentions == nil {
			l.mentions = map[string]map[string]int{}
		}
		l.mentions[option] = counts
		return parsed
	})
}

// Mentions counts the places where the load's options read a name, in any letter case.
func (l *Load) Mentions(name string) (count int) {
	for _, counts := range l.mentions {
		count += counts[strings.ToLower(name)]
	}
	if strings.EqualFold(l.Sequence.Text, name) && name != "" {
		count++
	}
	return count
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
			before := len(p.mentions)
			column.Value = p.loadCondition()
			column.ReadsItself = slices.ContainsFunc(p.mentions[before:], func(name string) bool { return strings.EqualFold(name, column.Name.Text) })
		}
		return column
	})
}

func (p *parser) loadCondition() Expr {
	p.inLoad = true
	defer func() { p.inLoad = false }()
	return p.expr()
}
