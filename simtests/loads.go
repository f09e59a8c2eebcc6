package simtests

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/simtests/model"
)

// feed is one way to load a table as Stream Load and Routine Load do.
type feed struct {
	table  *table
	update parse.UpdateMode
	merge  parse.MergeType
	isJSON bool
	// gives says which of k, a, b, s and note the rows may have.
	gives [5]bool
}

var fieldNames = strings.Split(allColumns, ", ")

func (a *author) feed() *feed {
	f := &feed{table: a.table, isJSON: a.oneIn(3), gives: [5]bool{true, true, true, true, true}}
	switch isUnique := a.Keying == model.Replaces || a.kind == primary; {
	case !isUnique:
	case !a.mergesReads && a.oneIn(2):
		f.update, f.isJSON = parse.UpdateFlexible, true
	case !a.mergesReads && a.oneIn(3):
		f.update, f.gives = parse.UpdateFixed, a.someColumns()
	default:
		f.merge = oneOf(a.dice, parse.Append, parse.Append, parse.MergeOrDelete, parse.MergeOrDelete, parse.DeleteAll)
	}
	return f
}

// records returns some rows that suit a feed.
func (a *author) records(f *feed) (patches []model.Patch) {
	for _, r := range a.rows() {
		p := model.Patch{Row: r, Gives: f.gives}
		p.Deleted = f.merge == parse.DeleteAll || f.merge == parse.MergeOrDelete && a.oneIn(2)
		if f.update == parse.UpdateFlexible {
			p.Deleted, p.Gives = a.oneIn(6), [5]bool{true, a.oneIn(2), a.oneIn(2), a.oneIn(2), a.oneIn(2)}
		}
		patches = append(patches, p)
	}
	return patches
}

func (a *author) streamLoad() *statement {
	f := a.feed()
	return f.send(a.records(f))
}

// send returns the load of some records, one to a line.
func (f *feed) send(records []model.Patch) *statement {
	s := &statement{table: f.table, load: parse.NewLoad(parse.Name{Parts: strings.Split(f.table.name, ".")}), op: f.op(records)}
	options := f.options()
	for _, option := range options {
		name, value, _ := strings.Cut(option, ": ")
		if known, err := s.load.Set(name, value); !known || err != nil {
			panic(fmt.Sprintf("a load does not take %q: %v", option, err))
		}
	}
	var lines []string
	for _, r := range records {
		lines = append(lines, f.line(r))
	}
	s.sql, s.input = fmt.Sprintf("LOAD %s (%s)", f.table.name, strings.Join(options, "; ")), strings.Join(lines, "\n")
	return s
}

func (f *feed) options() []string {
	options := []string{"column_separator: ,"}
	if f.isJSON {
		options = []string{"format: json"}
	}
	var columns []string
	for i, name := range fieldNames {
		if f.gives[i] {
			columns = append(columns, name)
		}
	}
	switch {
	case f.update == parse.UpdateFlexible:
		return append(options, "unique_key_update_mode: UPDATE_FLEXIBLE_COLUMNS")
	case f.update == parse.UpdateFixed:
		options = append(options, "partial_columns: true")
	case f.merge == parse.DeleteAll:
		options = append(options, "merge_type: DELETE")
	case f.merge == parse.MergeOrDelete:
		options, columns = append(options, "merge_type: MERGE", "delete: op = 1"), append(columns, "op")
	}
	return append(options, "columns: "+strings.Join(columns, ","))
}

func (f *feed) line(r model.Patch) string {
	var fields []string
	add := func(name, value string) {
		switch {
		case !f.isJSON:
			value = strings.Replace(value, "NULL", `\N`, 1)
		case name == "note":
			value = fmt.Sprintf("%q:%q", name, value)
		default:
			value = fmt.Sprintf("%q:%s", name, strings.ToLower(value))
		}
		fields = append(fields, value)
	}
	for i, value := range r.Fields() {
		if r.Gives[i] {
			add(fieldNames[i], value)
		}
	}
	switch {
	case f.merge == parse.MergeOrDelete && r.Deleted:
		add("op", "1")
	case f.merge == parse.MergeOrDelete:
		add("op", "0")
	case f.update == parse.UpdateFlexible && r.Deleted:
		add("__DORIS_DELETE_SIGN__", "1")
	}
	if f.isJSON {
		return "{" + strings.Join(fields, ",") + "}"
	}
	return strings.Join(fields, ",")
}

func (f *feed) op(records []model.Patch) model.Op {
	if f.update != parse.Upsert {
		return model.Partial{Patches: records}
	}
	load := model.Load{Upserts: true}
	for _, r := range records {
		load.Rows = append(load.Rows, r.Row)
	}
	return load
}
