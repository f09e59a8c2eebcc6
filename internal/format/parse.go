package format

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// keptScratchBytes is the most rewritten text that a Parser keeps room for between blocks.
const keptScratchBytes = 256 << 10

// textParser reads the formats of COPY, and Delimited.
type textParser struct {
	table   string
	columns []catalog.Column
	scanner scanner
	pass
}

// pass is a textParser's state within one block.
type pass struct {
	out    *builder
	result Rows
	// dropped are the bad ones of the builder's rows, in order.
	dropped []int
	// line is that of the scanner's data at the offset counted. A record is all on one line.
	line     int64
	counted  int
	inRecord bool
}

func (p *textParser) Parse(b Block) (Rows, error) {
	o := &p.scanner.options
	if o.Kind == Binary {
		batch, err := p.parseBinary(b)
		return Rows{Batch: batch}, err
	}
	defer p.release()
	size := len(b.head) + len(b.Data)
	// A row has a line or a record of its own, and a byte for each field.
	headLines, records := o.lineEnds(b.head), len(b.recordEnds)
	capacity := min(int(headLines+o.lineEnds(b.Data))+records, (size+records)/len(p.columns)) + 1
	p.out = newBuilder(p.columns, capacity, size)
	p.out.offsets = o.Clock.Offsets()
	if o.Tolerant {
		p.result.Lines = make([]int64, 0, capacity)
	}
	var err error
	if b.recordEnds != nil {
		err = p.parseRecords(b)
	} else if err = p.parseLines(b.head, b.FirstLine, false); err == nil {
		err = p.parseLines(b.Data, b.FirstLine+headLines, true)
	}
	if err != nil {
		return Rows{}, err
	}
	p.result.Batch = withoutRows(p.out.finish(), p.dropped)
	return p.result, nil
}

func (p *textParser) release() {
	if p.pass, p.scanner.data = (pass{}), nil; cap(p.scanner.decoded) > keptScratchBytes {
		p.scanner.decoded = nil
	}
}

func (p *textParser) parseRecords(b Block) error {
	p.inRecord = true
	start := 0
	for i, end := range b.recordEnds {
		p.scanner.data, p.line = bytes.TrimPrefix(b.Data[start:end], []byte(byteOrderMark)), b.FirstLine+int64(i)
		if err := p.parseRows(0, false); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// parseLines adds the rows of data, which starts at a line and may be the last of its block.
func (p *textParser) parseLines(data []byte, line int64, last bool) error {
	s := &p.scanner
	s.data, p.line, p.counted = data, line, 0
	if line > 1 || s.options.hasPreamble() {
		return p.parseRows(0, last)
	}
	s.data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if s.options.Header == NoHeader || len(s.data) == 0 || s.isMarker(0) {
		return p.parseRows(0, last)
	}
	header := s.readRow(0)
	if err := p.checkHeader(header); err != nil {
		return err
	}
	return p.parseRows(header.next, last)
}

// parseRows adds the rows of the scanner's data from an offset on.
func (p *textParser) parseRows(from int, last bool) (err error) {
	s, o := &p.scanner, &p.scanner.options
	p.out.validText = o.delimitersAreText() && types.CheckEncoding(s.data) == nil
	for from < len(s.data) && err == nil {
		if s.isMarker(from) {
			if last && isBlank(s.data[from+len(endMarker):]) {
				break
			}
			return p.locate(dataAfterMarker(), p.lineAt(from), "")
		}
		// An empty line can be a row only of a single column.
		if next := s.nextRow(from); next >= 0 && (len(p.columns) > 1 || o.Kind == Delimited) {
			from = next
		} else if rows := s.scanTile(from); rows > 0 {
			from, err = int(s.rowStarts[rows]), p.addTile(rows)
		} else {
			from, err = p.addMisshapen(s.readRow(from))
		}
	}
	return err
}

// addTile converts the scanner's rows, and sets the bad ones aside.
func (p *textParser) addTile(rows int) error {
	s, first := &p.scanner, p.out.rows
	if row, err := p.out.addTile(s, rows); err != nil {
		return p.locate(err, p.lineAt(int(s.rowStarts[row])), "")
	}
	slices.Sort(p.out.bad)
	bad := slices.Compact(p.out.bad)
	if !s.options.Tolerant {
		if len(bad) == 0 {
			return nil
		}
		start := int(s.rowStarts[bad[0]])
		return p.diagnose(s.readRow(start), p.lineAt(start))
	}
	// Where no row takes two lines, one count serves them all.
	line, lastStart := p.lineAt(int(s.rowStarts[0])), int(s.rowStarts[rows-1])
	lineEach := !p.inRecord && len(s.options.lineEnd) == 1 && s.options.lineEnds(s.data[p.counted:lastStart]) == int64(rows-1)
	for i, start := range s.rowStarts[:rows] {
		if lineEach {
			p.line, p.counted = line+int64(i), int(start)
		} else {
			p.lineAt(int(start))
		}
		if len(bad) == 0 || bad[0] != i {
			p.result.Lines = append(p.result.Lines, p.line)
			continue
		}
		bad, p.dropped = bad[1:], append(p.dropped, first+i)
		p.result.Add(func() Reject { return p.reject(s.readRow(int(start))) })
	}
	return nil
}

// addMisshapen deals with a row that no tile takes, and returns the offset after it.
func (p *textParser) addMisshapen(r row) (next int, err error) {
	o := &p.scanner.options
	switch {
	case o.Origin != ByCopy && r.isBlank():
		return r.next, nil
	case !o.Tolerant || r.next < 0 || r.next-r.start > maxRowBytes:
		return 0, p.diagnose(r, p.lineAt(r.start))
	}
	p.result.Add(func() Reject { return p.reject(r) })
	if r.flaw != flawless {
		// A stray quote swallows the lines after it. They count too, lest the share of bad rows hide them.
		p.result.Count += o.lineEnds(bytes.TrimSuffix(r.text, []byte(o.lineEnd)))
	}
	return r.next, nil
}

func (p *textParser) reject(r row) Reject {
	line := p.lineAt(r.start)
	return Reject{Line: line, Err: p.diagnose(r, line), Source: clipped(r.text, sourceBytes)}
}

// lineAt returns the line of the scanner's data at an offset, which is no less than the last one asked for.
func (p *textParser) lineAt(offset int) int64 {
	if !p.inRecord {
		p.line, p.counted = p.line+p.scanner.options.lineEnds(p.scanner.data[p.counted:offset]), offset
	}
	return p.line
}

// withoutRows returns a batch's other rows than the given ones, which ascend.
func withoutRows(batch *vector.Batch, dropped []int) *vector.Batch {
	if len(dropped) == 0 {
		return batch
	}
	kept := make([]int32, 0, batch.Len-len(dropped))
	for row := range batch.Len {
		if len(dropped) > 0 && dropped[0] == row {
			dropped = dropped[1:]
		} else {
			kept = append(kept, int32(row))
		}
	}
	rest := vector.NewBatch(batch.Types())
	rest.AppendRows(batch, kept)
	return rest
}
