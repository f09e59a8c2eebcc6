package format

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

func (p *jsonParser) describe(err *sqlerr.Error, line int64, place string, row []byte) Reject {
	return Reject{Line: line, Err: p.options.locate(err, p.table, line, place), Source: clipped(row, sourceBytes)}
}

func (p *jsonParser) rejectValue(r jsonRow, f field) {
	p.rows.Add(func() Reject {
		name, row := p.columns[r.column].Name, p.text[r.start:r.end]
		if r.err == errNull {
			return p.describe(sqlerr.NullIn(p.table, name), r.line, ": "+shown(row), row)
		}
		return p.describe(sqlerr.From(r.err), r.line, p.shownField(r.column, f), row)
	})
}

func (p *jsonParser) shownField(column int, f field) string {
	if f.start < 0 {
		f = field{^f.start, ^f.end}
	}
	return fmt.Sprintf(", column %s: %s", p.columns[column].Name, shown(p.text[f.start:f.end]))
}

// reject counts a bad row that is not in the tile, after those that are.
func (p *jsonParser) reject(describe func() Reject) {
	if len(p.rows.First) < MaxRejects {
		p.flush()
	}
	p.rows.Add(describe)
}

func (p *jsonParser) rejectRow(start, end int, reason func() *sqlerr.Error) {
	row := p.data[start:end]
	p.reject(func() Reject { return p.describe(reason(), p.lineAt(start), ": "+shown(row), row) })
}

// rejectMisencoded is given the row that was just matched.
func (p *jsonParser) rejectMisencoded(start, end int) {
	row := p.data[start:end]
	p.reject(func() Reject {
		place := ": " + shown(row)
		for column, f := range p.row {
			if f != absentField && f != nullField && types.CheckEncoding(p.written(f)) != nil {
				place = p.shownField(column, f)
				break
			}
		}
		return p.describe(sqlerr.From(types.CheckEncoding(row)).WithHint("Save the file as UTF-8."), p.lineAt(start), place, row)
	})
}

// rejectMalformed is given the offsets of a line or a message, of its first value, of one of its values, and of a fault in that.
func (p *jsonParser) rejectMalformed(from, start, value, fault int) {
	piece := bytes.TrimRight(p.data[start:], "\r\n")
	p.reject(func() Reject {
		err := p.syntaxError(value, fault)
		if fault == len(p.data) && p.block.recordEnds == nil {
			err = sqlerr.New(sqlerr.BadCopyFormat, "invalid JSON: the line ends within a value").
				WithHint("If values span lines, set read_json_by_line to false.")
		}
		place := positionAfter(indentAfter(0, p.data[from:fault])) + ": " + p.shownAround(start, fault, start+len(piece))
		return p.describe(err, p.line, place, piece)
	})
}

// unreadable returns the error for a fault after which no row can be told from the next.
func (p *jsonParser) unreadable(value, fault int) error {
	err := p.syntaxError(value, fault)
	if err.Hint == "" && p.options.Tolerant {
		err = err.WithHint("A syntax error ends the load, since values may span lines. If none does, set read_json_by_line to true.")
	}
	// What follows the fault, or comes before its value, may be in another block.
	from, place := value, ""
	if value == betweenElements {
		from = fault
	}
	if from += bytes.LastIndexByte(p.data[from:fault], '\n') + 1; from < len(p.data) {
		place = ": " + p.shownAround(from, fault, min(fault+1, len(p.data)))
	}
	indent := p.block.json.indent
	if p.before > 0 {
		indent = indentAfter(indent, p.block.head)
	}
	return p.options.locate(err, p.table, p.lineAt(fault), positionAfter(indentAfter(indent, p.data[:fault]))+place)
}

func positionAfter(indent int) string { return fmt.Sprintf(", position %d", indent+1) }

// shownAround shows a part of data[from:to] that has the fault.
func (p *jsonParser) shownAround(from, fault, to int) string {
	const before = shownBytes * 3 / 4
	if fault = min(fault, to); fault-from <= before {
		return shown(p.data[from:to])
	}
	return shown(append([]byte("..."), p.data[fault-before:min(to, fault+shownBytes)]...))
}

// syntaxError has the JSON library put a fault into words.
func (p *jsonParser) syntaxError(value, fault int) *sqlerr.Error {
	switch {
	case fault == len(p.data):
		return jsonCutShort()
	case value == fault && p.options.Origin == ByCopy && bytes.HasPrefix(p.data[fault:], []byte(endMarker)):
		return sqlerr.New(sqlerr.BadCopyFormat, "end-of-copy marker is not alone on the last line")
	case value == betweenElements:
		return sqlerr.New(sqlerr.BadCopyFormat, `invalid JSON: expected "," or "]" after an array's element`)
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(p.data[value:]), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	reason := "a number has a leading zero"
	for {
		_, err := decoder.ReadToken()
		if decoder.StackDepth() > jsonb.MaxDepth {
			return jsonTooDeep()
		}
		if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			reason = syntactic.Err.Error()
		}
		if err != nil || decoder.StackDepth() == 0 {
			break
		}
	}
	err := sqlerr.New(sqlerr.BadCopyFormat, "invalid JSON: %s", reason)
	switch rest := p.data[fault:]; {
	case rest[0] == 0 || rest[0] >= 0xfe:
		return err.WithHint("If the file is UTF-16, or is compressed, save it as plain UTF-8.")
	case rest[0] == ',' && fault == value && !p.block.json.bracketed:
		return err.WithHint("Commas part values only within an array. Remove them, or put [ and ] around the rows.")
	case (rest[0] == ']' || rest[0] == '}') && bytes.HasSuffix(bytes.TrimSpace(p.data[:fault]), []byte{','}):
		return err.WithHint("Remove the comma before the closing bracket.")
	case rest[0] == 'N' || rest[0] == 'I':
		return err.WithHint(`JSON has no NaN or Infinity. Write them as strings, in quotes.`)
	}
	return err
}

func jsonCutShort() *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFormat, "invalid JSON: the input ends within a value").
		WithHint("It was cut short, or a quote or a bracket is never closed.")
}

func jsonTooDeep() *sqlerr.Error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "JSON is nested deeper than the limit of %d levels", jsonb.MaxDepth)
}

func grewTooLarge(column string) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, `the values of column "%s" take over %d times the size of their input`, column, maxColumnGrowth).
		WithHint("A jsonb value holds its numbers without exponents. A json value keeps them.")
}

func missingRoot() *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFormat, "json_root selects nothing in the JSON value")
}

func notAnObject() *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFormat, "JSON row is not an object").
		WithHint(`If rows are arrays, pick their elements by jsonpaths, as in ["$[0]", "$[1]"].`)
}

func (p *jsonParser) unmatched() *sqlerr.Error {
	if p.options.JSON.paths != nil {
		return sqlerr.New(sqlerr.BadCopyFormat, "no path of jsonpaths selects anything in the JSON row").
			WithHint("Paths start at the row, and their letter case matters. If an array holds the rows, set strip_outer_array to true.")
	}
	names := make([]string, len(p.columns))
	for i, column := range p.columns {
		names[i] = column.Name
	}
	return sqlerr.New(sqlerr.BadCopyFormat, "no key of the JSON object matches a column: expected any of %s", clipped([]byte(strings.Join(names, ", ")), shownBytes)).
		WithHint("If the rows lie within the object, select them by json_root. If the keys have other names, map them by jsonpaths.")
}
