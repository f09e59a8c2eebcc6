package files

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/compress"
	"github.com/troupe-db/troupe/internal/format/sniff"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// chunkBytes take about a millisecond to convert.
	chunkBytes = 128 << 10
	// preparedValues are as many as a chunk has, unless its rows leave most columns out.
	preparedValues = chunkBytes / 2
	// growth is the memory that a block and its values take, for each of its bytes.
	growth = 4
)

// text is a file of CSV or JSON that is being read from its start.
type text struct {
	*file
	// handle is nil for a head.
	handle *os.File
	// stored are the file's bytes, and plain what they hold.
	stored   *io.SectionReader
	plain    io.ReadCloser
	codec    compress.Codec
	splitter format.Splitter
	// drained is set once the splitter has had all the bytes, and ended once it has been finished.
	drained, ended bool
}

func (t *Table) openText(f *file) (_ *text, err error) {
	in := &text{file: f}
	if f.head != nil {
		in.stored = io.NewSectionReader(bytes.NewReader(f.head.data), 0, int64(len(f.head.data)))
		in.plain = io.NopCloser(in.stored)
		return in, nil
	}
	if in.codec, _ = compress.OfPath(f.path); t.codec != nil {
		in.codec = *t.codec
	}
	if in.handle, err = f.open(); err != nil {
		return nil, err
	}
	in.stored = io.NewSectionReader(in.handle, 0, f.info.Size())
	if in.plain, err = in.codec.Reader(in.stored); err != nil {
		in.handle.Close()
		return nil, f.locate(err)
	}
	return in, nil
}

func (in *text) Close() {
	if in.plain.Close(); in.handle != nil {
		in.handle.Close()
	}
}

// isCut reports whether the file goes on past what can be read of it.
func (f *file) isCut() bool { return f.head != nil && f.head.isCut }

func (f *file) tooFewRows(causes string) error {
	sizeBytes := maxHeadBytes
	if f.head != nil {
		sizeBytes = SampleBytes
	}
	return f.locate(sqlerr.New(sqlerr.ProgramLimitExceeded, "too few rows end within the first %d MiB", sizeBytes>>20).WithHint("The usual causes are %s.", causes))
}

// read returns fewer bytes than asked for only at the end.
func (in *text) read(sizeBytes int) ([]byte, error) {
	if in.codec == compress.None {
		sizeBytes = int(min(int64(sizeBytes), in.stored.Size()-in.offset()+1))
	}
	chunk := make([]byte, sizeBytes)
	n, err := io.ReadFull(in.plain, chunk)
	if in.drained = err == io.EOF || err == io.ErrUnexpectedEOF; err != nil && !in.drained {
		return nil, in.locate(err)
	} else if in.drained && in.offset() < in.stored.Size() {
		return nil, in.changed()
	}
	return chunk[:n], nil
}

// offset returns how many of the stored bytes have been read.
func (in *text) offset() int64 {
	offset, _ := in.stored.Seek(0, io.SeekCurrent)
	return offset
}

// nextBlock may return one with no rows, and returns io.EOF at the end.
func (in *text) nextBlock(sizeBytes int) (b format.Block, err error) {
	if in.splitter == nil {
		in.splitter = format.NewSplitter(in.options)
	}
	switch {
	case in.ended, in.drained && in.isCut():
		return b, io.EOF
	case in.drained:
		in.ended = true
		b, err = in.splitter.Finish()
	default:
		var chunk []byte
		if chunk, err = in.read(sizeBytes); err != nil {
			return b, err
		}
		b, err = in.splitter.Split(chunk)
	}
	return b, in.locate(err)
}

// locate names the file in an error of a reader that knows at most a line.
func (f *file) locate(err error) error {
	if _, isOfDisk := errors.AsType[*fs.PathError](err); isOfDisk {
		return unreadable(f.path, err)
	} else if err == nil {
		return nil
	}
	located, place := *sqlerr.From(err), sniff.Sighting{File: f.path}.Place("")
	if _, line, hasLine := strings.Cut(located.Where, "line "); hasLine {
		place += ", line " + line
	}
	located.Where = place
	return &located
}

// badValue explains why a column has refused a value.
func badValue(err error, at sniff.Sighting, column string, isDeclared bool) error {
	located := *sqlerr.From(err)
	if located.Where = at.Place(column); !isDeclared && located.Hint == "" {
		located.Hint = "The type was inferred from a sample. Add sample_size => -1 to infer it from all rows, or give it, as in types => {'" +
			strings.ReplaceAll(column, "'", "''") + "': 'text'}."
	}
	return &located
}

// converter reads the rows of a block.
type converter interface {
	// appendRow may have added to some of the columns when it fails.
	appendRow(columns []*vector.Vector) (found bool, err error)
	// line is that of the last row. JSON has it only if the options are Tolerant.
	line() int64
}

// textStream cuts a file into blocks.
type textStream struct {
	*text
	types   []types.Type
	convert func(format.Block) converter
}

func (t *Table) streamText(f *file, columns []int, _ *memory.Account) (vector.Stream, error) {
	in, err := t.openText(f)
	if err != nil {
		return nil, err
	}
	s := &textStream{text: in, convert: func(b format.Block) converter { return t.convert(f, columns, b) }}
	for _, column := range columns {
		s.types = append(s.types, t.Columns[column].Type)
	}
	return s, nil
}

func (s *textStream) Cut() (vector.Piece, error) {
	b, err := s.nextBlock(chunkBytes)
	if err != nil || b.SizeBytes() == 0 {
		return nil, err
	}
	return &textPiece{types: s.types, start: func() converter { return s.convert(b) }, sizeBytes: growth * b.SizeBytes()}, nil
}

type textPiece struct {
	types     []types.Type
	start     func() converter
	sizeBytes int64

	// rows is nil past the last. err follows the rows that are ready.
	rows  converter
	ready []*vector.Batch
	err   error
}

func (p *textPiece) SizeBytes() int64 { return p.sizeBytes }

func (p *textPiece) Prepare() {
	p.rows, p.start = p.start(), nil
	for values := 0; p.rows != nil && values < preparedValues; {
		values += p.convertBatch() * max(len(p.types), 1)
	}
}

func (p *textPiece) convertBatch() (rows int) {
	most, out := min(vector.BatchRows, preparedValues/max(len(p.types), 1)), vector.NewBatch(p.types)
	for _, v := range out.Columns {
		if v.Type.Class() == types.Textual {
			v.Offsets = slices.Grow(v.Offsets, most+1)
		} else if v.Type.Class() == types.Integral {
			v.Ints = slices.Grow(v.Ints, most)
		}
	}
	for ; rows < most; rows++ {
		var found bool
		if found, p.err = p.rows.appendRow(out.Columns); !found || p.err != nil {
			p.rows = nil
			break
		}
	}
	if rows > 0 {
		p.ready = append(p.ready, out.Slice(0, rows))
	}
	return rows
}

func (p *textPiece) Next() (*vector.Batch, error) {
	if len(p.ready) == 0 && p.rows != nil {
		p.convertBatch()
	}
	if len(p.ready) == 0 {
		return nil, p.err
	}
	next := p.ready[0]
	p.ready = p.ready[1:]
	return next, nil
}

func (p *textPiece) Close() { p.start, p.rows, p.ready = nil, nil, nil }
