package format

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// keptScratchBytes is the most rewritten text that a Parser keeps room for between blocks.
const keptScratchBytes = 256 << 10

// textParser reads the formats of COPY.
type textParser struct {
	table   string
	columns []catalog.Column
	scanner scanner
}

func (p *textParser) Parse(b Block) (Rows, error) {
	batch, err := p.parse(b)
	return Rows{Batch: batch}, err
}

func (p *textParser) parse(b Block) (*vector.Batch, error) {
	if p.scanner.options.Kind == Binary {
		return p.parseBinary(b)
	}
	defer p.release()
	size := len(b.head) + len(b.Data)
	// A row has a line of its own, and a byte for each field.
	headLines := countLines(b.head)
	out := newBuilder(p.columns, min(int(headLines+countLines(b.Data)), size/len(p.columns))+1, size)
	out.offsets = p.scanner.options.Clock.Offsets()
	if err := p.parseRows(out, b.head, b.FirstLine, false); err != nil {
		return nil, err
	}
	if err := p.parseRows(out, b.Data, b.FirstLine+headLines, true); err != nil {
		return nil, err
	}
	return out.finish(), nil
}

func (p *textParser) release() {
	if p.scanner.data = nil; cap(p.scanner.decoded) > keptScratchBytes {
		p.scanner.decoded = nil
	}
}

// parseRows adds the rows of data, which starts at a line and may be the last of its block.
func (p *textParser) parseRows(out *builder, data []byte, line int64, last bool) error {
	s, from := &p.scanner, 0
	if line == 1 {
		data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	}
	s.data = data
	if line == 1 && s.options.Header != NoHeader && len(data) > 0 && !s.isMarker(0) {
		header := s.readRow(0)
		if err := p.checkHeader(header); err != nil {
			return err
		}
		from = header.next
	}
	// If the whole is valid, then so is each field: they end at ASCII bytes.
	out.validText = types.CheckEncoding(data) == nil
	for from < len(data) {
		if s.isMarker(from) {
			if last && isBlank(data[from+len(endMarker):]) {
				break
			}
			return p.locate(dataAfterMarker(), line+countLines(data[:from]), "")
		}
		// An empty line can be a row only of a single column.
		if next := s.nextRow(from); next >= 0 && len(p.columns) > 1 {
			from = next
			continue
		}
		rows := s.scanTile(from)
		good := out.addTile(s, rows)
		if from = int(s.rowStarts[good]); good < rows || rows == 0 {
			return p.diagnose(s.readRow(from), line+countLines(data[:from]))
		}
	}
	return nil
}
