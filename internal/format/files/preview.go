package files

import (
	"bytes"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/compress"
	"github.com/troupe-db/troupe/internal/format/parquet"
	"github.com/troupe-db/troupe/internal/format/sniff"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// A preview is enough to recognize a file by.
const (
	previewRows       = 20
	previewValueBytes = 256
)

// Sample is the first SampleBytes of a client's file, or the last if its name ends in .parquet.
type Sample struct {
	Name      string
	SizeBytes int64
	Data      []byte
}

// Preview is the table that a file makes.
type Preview struct {
	Function Function
	Codec    compress.Codec
	Columns  []catalog.Column
	// Rows are the first few as text, with nil for NULL.
	Rows [][]*string
}

var startsAsJSON = regexp.MustCompile(`^\x{FEFF}?\s*(\[\s*)?\{\s*"`)

// Preview works out the format, and then calls optionsFor.
func (s Sample) Preview(optionsFor func(Function) (*Options, error), account *memory.Account) (_ *Preview, err error) {
	if want := min(s.SizeBytes, SampleBytes); int64(len(s.Data)) != want {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the sample of a file of %d bytes must have %d of them, not %d", s.SizeBytes, want, len(s.Data))
	}
	codec, plainName := compress.OfPath(s.Name)
	p := &Preview{Function: ReadCSV, Codec: codec, Rows: [][]*string{}}
	var h head
	extension := strings.ToLower(path.Ext(plainName))
	if extension == ".parquet" {
		p.Function = ReadParquet
	} else if h, err = s.head(codec, account); err != nil {
		return nil, err
	} else if slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension) || extension != ".csv" && startsAsJSON.Match(h.data) {
		p.Function = ReadJSON
	}
	o, err := optionsFor(p.Function)
	if err != nil {
		return nil, err
	} else if p.Function == ReadParquet {
		return p, (&file{path: s.Name}).locate(p.readParquet(s, o, account))
	}
	t, err := openHead(s.Name, h, *o)
	if err != nil {
		return nil, err
	}
	p.Columns = t.Columns
	return p, forClient(p.readText(t, account))
}

func (s Sample) isCut() bool { return int64(len(s.Data)) < s.SizeBytes }

// endOfSample follows the bytes of a file that goes on, so that a codec does not report them as cut short.
type endOfSample struct{}

func (endOfSample) Error() string { return "the sample has ended" }

func (e endOfSample) Read([]byte) (int, error) { return 0, e }

func (s Sample) head(codec compress.Codec, account *memory.Account) (head, error) {
	stored := io.Reader(bytes.NewReader(s.Data))
	if s.isCut() {
		stored = io.MultiReader(stored, endOfSample{})
	}
	plain, err := codec.Reader(stored)
	if err != nil {
		return head{}, err
	}
	defer plain.Close()
	h, err := readHead(plain, account)
	if err == (endOfSample{}) {
		h.isCut, err = true, nil
	}
	return h, (&file{path: s.Name}).locate(err)
}

func (p *Preview) readText(t *Table, account *memory.Account) error {
	stream := t.Stream(allPositions(len(t.Columns)), account)
	defer stream.Close()
	for len(p.Rows) < previewRows {
		piece, err := stream.Cut()
		if piece != nil {
			piece.Prepare()
			err = p.add(piece, t.Options)
		}
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func allPositions(count int) []int {
	positions := make([]int, count)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// readParquet has rows only if the sample is the whole file.
func (p *Preview) readParquet(s Sample, o *Options, account *memory.Account) error {
	if p.Codec != compress.None {
		return sqlerr.Unsupported("inferring the columns of a Parquet file that is compressed as a whole")
	}
	in, err := parquet.OpenEnd(s.Data, s.SizeBytes)
	if err != nil {
		return err
	}
	in.ChargeTo(account)
	if p.Columns = in.Columns(); len(p.Columns) > maxColumns {
		return tooManyColumns(&file{path: s.Name})
	}
	for i, name := range sniff.Names(namesOf(p.Columns), !o.keepsNames) {
		p.Columns[i].Name = name
	}
	for group := 0; err == nil && !s.isCut() && group < in.Groups() && len(p.Rows) < previewRows; group++ {
		err = p.add(in.Read(group, allPositions(len(p.Columns))), o)
	}
	return err
}

func (p *Preview) add(source vector.Source, o *Options) error {
	defer source.Close()
	var text []byte
	for len(p.Rows) < previewRows {
		batch, err := source.Next()
		if batch == nil {
			return err
		}
		for row := range min(batch.Len, previewRows-len(p.Rows)) {
			values := make([]*string, len(batch.Columns))
			for i, v := range batch.Columns {
				if v.IsNull(row) {
					continue
				}
				if text = format.AppendTextAt(o.Clock, text[:0], v, row); len(text) > previewValueBytes {
					text = append(bytes.ToValidUTF8(text[:previewValueBytes], nil), "…"...)
				}
				values[i] = new(string(text))
			}
			p.Rows = append(p.Rows, values)
		}
	}
	return nil
}
