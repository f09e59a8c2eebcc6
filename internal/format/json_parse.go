package format

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
)

// jsonParser finds the rows of a block, and gathers their fields in tiles.
type jsonParser struct {
	table   string
	columns []catalog.Column
	options Options
	// root is nil without json_root.
	root, targets *jsonTarget
	// wildcards has for each path what is left of it at its target: nothing, or the steps from a [*] on.
	wildcards []jsonPath
	jsonMatcher
	values jsonConverter
	// fields are those of the tile's rows, row after row.
	fields []field
	tile   []jsonRow

	jsonBlock
}

// jsonRow is a row of a tile.
type jsonRow struct {
	start, end int
	line       int64
	// err, if set, is why a column refused its value.
	err    error
	column int
}

// jsonBlock is what a parser knows of the block that it is in.
type jsonBlock struct {
	block Block
	out   *builder
	rows  Rows
	// fatal ends the load even if the options are Tolerant.
	fatal error
	// dropped are those of out's rows that have a bad value.
	dropped []int
	// text is the block's head or its Data, and before is how many bytes came earlier. The scanner has text up to the end of a piece.
	text      []byte
	before    int
	validText bool
	// line is the number of the line at the offset counted. Within a message it stands still.
	line    int64
	counted int
}

func newJSONParser(table string, fields []catalog.Column, o Options) *jsonParser {
	rows := max(tileFields/len(fields), 1)
	p := &jsonParser{table: table, columns: fields, options: o, fields: make([]field, rows*len(fields)), tile: make([]jsonRow, 0, rows)}
	p.values.options = &p.options
	if p.targets = targetsByPath(o.JSON.paths...); o.JSON.paths == nil {
		p.targets = targetsByName(fields)
	}
	for _, path := range o.JSON.paths {
		_, rest := path.cutAtWildcard()
		p.wildcards = append(p.wildcards, rest)
	}
	if len(o.JSON.root) > 0 {
		p.root = targetsByPath(o.JSON.root)
	}
	return p
}

func (p *jsonParser) Parse(b Block) (Rows, error) {
	if err := p.options.JSON.validate(JSON, len(p.columns)); err != nil {
		return Rows{}, err
	}
	defer p.release()
	p.jsonBlock = jsonBlock{block: b, out: newBuilder(p.columns, 0, len(b.head)+len(b.Data)), line: b.FirstLine}
	// Rows in another encoding never reach the builder.
	p.out.validText, p.out.offsets = true, p.options.Clock.Offsets()
	for i, text := range [][]byte{b.head, b.Data} {
		if len(text) == 0 {
			continue
		}
		if err := p.read(text, b.json.inArray[i], b.json.inArray[i+1]); err != nil {
			return Rows{}, err
		}
	}
	return p.finish(), nil
}

// read adds the rows of a block's head, or of its Data.
func (p *jsonParser) read(text []byte, startsInArray, endsInArray bool) error {
	p.before += len(p.text)
	p.text, p.data, p.counted, p.validText = text, text, 0, types.CheckEncoding(text) == nil
	switch {
	case p.block.recordEnds != nil:
		p.readMessages()
	case !p.block.json.bracketed:
		p.readLines(0, len(text))
	default:
		if value, fault := p.readValues(0, startsInArray, endsInArray); fault < 0 {
			p.flush()
			p.fatal = p.unreadable(value, ^fault)
		}
		p.lineAt(len(text))
	}
	if p.flush(); p.rows.Count > 0 && !p.options.Tolerant {
		return p.rows.First[0].Err
	}
	return p.fatal
}

func (p *jsonParser) release() {
	p.jsonBlock, p.data = jsonBlock{}, nil
	if p.values.sizeBytes()+cap(p.name)+cap(p.inexact) > keptScratchBytes {
		p.values, p.jsonMatcher = jsonConverter{options: &p.options}, jsonMatcher{}
	}
}

func (p *jsonParser) stopped() bool {
	return p.fatal != nil || p.rows.Count > 0 && !p.options.Tolerant
}

// lineAt takes offsets that never fall.
func (p *jsonParser) lineAt(offset int) int64 {
	if p.block.json.bracketed {
		p.line, p.counted = p.line+countLines(p.data[p.counted:offset]), offset
	}
	return p.line
}

func (p *jsonParser) readMessages() {
	from := 0
	for _, to := range p.block.recordEnds {
		message := bytes.TrimSpace(p.text[from:to])
		if bytes.IndexByte(message, '\n') >= 0 && p.options.JSON.framingOf(message) == byLine {
			p.readLines(from, to)
		} else {
			p.readPiece(from, to)
		}
		from, p.line = to, p.line+1
	}
}

func (p *jsonParser) readLines(from, to int) {
	for from < to && !p.stopped() {
		end := to
		if length := bytes.IndexByte(p.text[from:to], '\n'); length >= 0 {
			end = from + length
		}
		p.readPiece(from, end)
		if from = end + 1; p.block.recordEnds == nil {
			p.line++
		}
	}
}

// readPiece reads a line or a message. If that is malformed, it is one bad row and has no good ones.
func (p *jsonParser) readPiece(from, to int) {
	p.data = p.text[:to]
	start := p.gap(from)
	if p.root == nil && p.at(start) == '{' {
		if end := p.matchRow(start); end >= 0 && p.space(end) == to {
			p.keepRow(start, end)
			return
		}
	}
	for i := start; i < to; {
		end := p.skip(i, 0)
		if end < 0 {
			p.rejectMalformed(from, start, i, ^end)
			return
		}
		i = p.gap(end)
	}
	p.readValues(start, false, false)
}

// readValues reads up to the end of data. At a fault it returns that, and the start of the value that has it.
func (p *jsonParser) readValues(i int, inArray, endsInArray bool) (value, fault int) {
	strips := p.options.JSON.stripsInput()
	for !p.stopped() {
		if i = p.space(i); !inArray {
			i = p.gap(i)
		}
		switch c := p.at(i); {
		case i == len(p.data) && (!inArray || endsInArray):
			return i, 0
		case inArray && c == ']':
			i, inArray = i+1, false
			continue
		case inArray && c != ',':
			return betweenElements, ^i
		case inArray:
			i = p.space(i + 1)
		case c == '[' && strips:
			if i, inArray = p.space(i+1), true; p.at(i) == ']' {
				continue
			}
		}
		end := p.readValue(i)
		if end < 0 {
			return i, end
		}
		i = end
	}
	return i, 0
}

// betweenElements stands for the start of a value where a comma is missing.
const betweenElements = -1

// readValue reads a value that is outermost, or an element of an outermost array.
func (p *jsonParser) readValue(i int) int {
	if p.root == nil {
		return p.readRow(i)
	}
	found := p.nextFields()[:1]
	end := p.match(p.root, found, i)
	switch {
	case end < 0:
	case found[0] == absentField || found[0] == nullField:
		p.rejectRow(i, end, missingRoot)
	default:
		if start, _ := p.span(found[0]); p.data[start] != '[' || p.options.JSON.rowsMayBeArrays() {
			p.readRow(start)
		} else {
			for element := range p.elements(start) {
				p.readRow(element)
			}
		}
	}
	return end
}

func (p *jsonParser) readRow(start int) int {
	end := p.matchRow(start)
	if end >= 0 {
		p.keepRow(start, end)
	}
	return end
}

// nextFields returns the room for the fields of the tile's next row.
func (p *jsonParser) nextFields() []field {
	return p.fields[len(p.tile)*len(p.columns):][:len(p.columns)]
}

func (p *jsonParser) matchRow(start int) int { return p.match(p.targets, p.nextFields(), start) }

// keepRow adds the row that was just matched to the tile, or rejects it.
func (p *jsonParser) keepRow(start, end int) {
	for n, wildcard := range p.wildcards {
		if wildcard != nil && !p.isArray(p.row[n]) {
			p.row[n] = absentField
		}
	}
	switch {
	case !p.validText && types.CheckEncoding(p.data[start:end]) != nil:
		p.rejectMisencoded(start, end)
	case p.data[start] != '{' && (p.data[start] != '[' || !slices.ContainsFunc(p.options.JSON.paths, jsonPath.startsInArray)):
		p.rejectRow(start, end, notAnObject)
	case !slices.ContainsFunc(p.row, func(f field) bool { return f != absentField }):
		p.rejectRow(start, end, p.unmatched)
	default:
		if p.tile = append(p.tile, jsonRow{start: start, end: end, line: p.lineAt(start)}); len(p.tile) == cap(p.tile) {
			p.flush()
		}
	}
}

func (p *jsonParser) isArray(f field) bool {
	if f == absentField || f == nullField {
		return false
	}
	start, _ := p.span(f)
	return p.data[start] == '['
}
