package format

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// preamble is what a Splitter has yet to drop before the rows: a byte order mark, lines to skip, and
// the header with any blank lines above it. COPY leaves these to the Parser, which knows the columns.
type preamble struct {
	mayHaveMark           bool
	skipLines, headerRows int
	// names, unless nil, is called with the header's first row.
	names func(text []byte, line int64) error
}

func (o *Options) hasPreamble() bool { return o.Origin != ByCopy || o.SkipLines > 0 }

func newPreamble(o *Options) preamble {
	if !o.hasPreamble() {
		return preamble{}
	}
	return preamble{mayHaveMark: true, skipLines: o.SkipLines, headerRows: o.Header.rows()}
}

func (h Header) rows() int {
	return [...]int{NoHeader: 0, SkipHeader: 1, MatchHeader: 1, TypedHeader: 2}[h]
}

// skipStart returns what follows the byte order mark and the lines to skip. It carries any part of one.
func (s *textSplitter) skipStart(chunk []byte) (rest []byte, err error) {
	if !s.mayHaveMark && s.skipLines == 0 {
		return chunk, nil
	}
	lineEnd := []byte(s.options.lineEnd)
	searched := max(len(s.carry)-len(lineEnd), 0)
	if len(s.carry) > 0 {
		chunk, s.carry = append(s.carry, chunk...), nil
	}
	if s.mayHaveMark {
		if isPrefix(chunk, byteOrderMark) {
			s.carry = chunk
			return nil, nil
		}
		chunk, searched, s.mayHaveMark = bytes.TrimPrefix(chunk, []byte(byteOrderMark)), 0, false
	}
	for ; s.skipLines > 0; s.skipLines, s.line, searched = s.skipLines-1, s.line+1, 0 {
		i := bytes.Index(chunk[searched:], lineEnd)
		if i < 0 {
			if s.carry = chunk; len(chunk) > maxRowBytes {
				return nil, s.locate(rowTooLong(chunk, false))
			}
			return nil, nil
		}
		if err := s.checkSkipped(chunk[:searched+i], s.line); err != nil {
			return nil, err
		}
		chunk = chunk[searched+i+len(lineEnd):]
	}
	return chunk, nil
}

// checkSkipped refuses a line that may be the whole file, which would otherwise load as no rows.
func (s *textSplitter) checkSkipped(text []byte, line int64) error {
	if s.options.endsInBareCR(text) {
		return s.options.locate(bareCR.describe(&s.options), "", line, ": "+shown(text))
	}
	return nil
}

// dropHeader returns the rows of b that follow the header.
func (s *textSplitter) dropHeader(b Block) (Block, error) {
	if s.headerRows == 0 || len(b.Data) == 0 {
		return b, nil
	}
	p := textParser{scanner: newRowScanner(s.options, 0)}
	if b.head != nil {
		b.head, b.Data = nil, append(b.head, b.Data...)
	}
	for s.headerRows > 0 && len(b.Data) > 0 {
		p.scanner.data = b.Data
		r := p.scanner.readRow(0)
		if err := p.checkLine(r, b.FirstLine); err != nil {
			return Block{}, err
		}
		if err := s.checkSkipped(r.text, b.FirstLine); err != nil {
			return Block{}, err
		}
		if !r.isBlank() {
			if s.names != nil && s.headerRows == s.options.Header.rows() {
				if err := s.names(r.text, b.FirstLine); err != nil {
					return Block{}, err
				}
			}
			s.headerRows--
		}
		b.Data, b.FirstLine = b.Data[r.next:], b.FirstLine+s.options.lineEnds(b.Data[:r.next])
	}
	return b, nil
}

// HeaderNames returns the names in a load's header, without spaces around
// them, or nil if the input has no line. It only peeks, so the header must fit in's buffer.
func HeaderNames(in *bufio.Reader, o Options) (names []string, err error) {
	s := newTextSplitter(o)
	s.names = func(text []byte, line int64) (err error) {
		names, err = splitNames(s.options, text, line)
		return err
	}
	for seen := 0; names == nil; {
		peeked, err := in.Peek(max(in.Buffered(), seen+1))
		switch err {
		case nil:
			_, err = s.Split(bytes.Clone(peeked[seen:]))
		case io.EOF:
			_, err = s.Finish()
			return names, err
		case bufio.ErrBufferFull:
			tooLong := sqlerr.New(sqlerr.ProgramLimitExceeded, "the header does not end within the limit of %d KiB", in.Size()>>10)
			tooLong.Hint = rowTooLong(peeked, s.quoted).Hint
			err = s.locate(tooLong)
		}
		if seen = len(peeked); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func splitNames(o Options, text []byte, line int64) (names []string, err error) {
	s := newRowScanner(o, math.MaxInt)
	s.data = text
	r := s.readRow(0)
	isOneQuoted := text[0] == o.Quote && bytes.IndexByte(text[1:], o.Quote) == len(text)-2
	if other, count := otherDelimiter(&o, text, func(int) bool { return r.count == 1 && !isOneQuoted }); count > 0 {
		err := sqlerr.New(sqlerr.BadCopyFormat, "the header has a single name").WithHint("%s", delimiterHint(&o, other))
		return nil, o.locate(err, "", line, ": "+shown(text))
	}
	for i, f := range r.fields {
		name := ""
		if f != nullField {
			name = strings.TrimSpace(string(s.text(f)))
		}
		// Quotes are left where spaces stood outside them.
		if n := len(name); n >= 2 && name[0] == name[n-1] && (name[0] == o.Quote || name[0] == '"') {
			name = strings.TrimSpace(name[1 : n-1])
		}
		if name == "" {
			err := sqlerr.New(sqlerr.BadCopyFormat, "field %d of the header has no name", i+1).
				WithHint("Remove any separator that starts or ends each line, or name all the fields in columns.")
			return nil, o.locate(err, "", line, ": "+shown(text))
		}
		names = append(names, name)
	}
	return names, nil
}
