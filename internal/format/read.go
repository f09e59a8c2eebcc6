package format

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// Block is some whole rows.
type Block struct {
	// head has the few rows that come before Data. It spares a copy of Data.
	head []byte
	Data []byte
	// FirstLine is the number of the block's first line, counted from 1.
	FirstLine int64
	// rows is counted only in the binary format.
	rows int
	// recordEnds is set if Data is messages of a stream, end to end.
	recordEnds []int
	// decoded is set, in place of Data, in the Parquet format.
	decoded *decoded
	json    jsonPlace
	// Parser, unless nil, reads the block in place of the one for its load's format. Other threads use it too.
	Parser Parser
}

// Records returns a block of a stream's messages. Each has any number of whole rows, and counts as
// one line. Nothing in a message, such as an unclosed quote, reaches into the next.
func Records(first int64, messages [][]byte) Block {
	b := Block{FirstLine: first, recordEnds: make([]int, len(messages))}
	for i, message := range messages {
		b.Data = append(b.Data, message...)
		b.recordEnds[i] = len(b.Data)
	}
	return b
}

// SizeBytes returns the memory that the block holds. It is 0 only if there is no row.
func (b Block) SizeBytes() int64 {
	if b.decoded != nil {
		return b.decoded.sizeBytes((*vector.Vector).SizeBytes)
	}
	return int64(len(b.Data))
}

// Splitter cuts a stream into blocks.
type Splitter interface {
	// Split takes over the next chunk of the stream, and returns the rows that end in it, if any do.
	Split(chunk []byte) (Block, error)
	// Finish ends the stream, and returns the last row if it had no newline.
	Finish() (Block, error)
}

// NewSplitter returns a Splitter for the start of a stream.
func NewSplitter(o Options) Splitter {
	if o.Kind == JSON {
		return &jsonSplitter{options: o, line: 1}
	}
	return newTextSplitter(o)
}

// Parser turns blocks into rows. It is for one thread.
type Parser interface {
	// Parse returns rows that share nothing with the block's Data. Unless the options are Tolerant, the first bad row is the error.
	Parse(Block) (Rows, error)
}

// NewParser returns a Parser for rows of the given fields, of which there is
// at least one. The table's name is for errors.
func NewParser(table string, fields []catalog.Column, o Options) Parser {
	if o.Kind == Parquet {
		return newDecodedParser(table, fields, o)
	}
	if o.Kind == JSON {
		return newJSONParser(table, fields, o)
	}
	return &textParser{table: table, columns: fields, scanner: newScanner(o, len(fields))}
}

// Rows are a block's good rows, with no Sel and no Dict, and its bad ones.
type Rows struct {
	*vector.Batch
	// Lines has the line on which each row starts. It is set only if the options are Tolerant.
	Lines []int64
	// Absent says for each field which rows lack it, in a format that names its fields. Those rows
	// have NULL, even in a field that is NotNull. It, or a field's entry, is nil if no row does.
	Absent [][]bool
	Rejects
}

// Reject is a bad row.
type Reject struct {
	Line int64
	// Err says what is wrong, and its Where names the line, the column and the value.
	Err *sqlerr.Error
	// Source is the start of the row as it was written.
	Source string
}

// MaxRejects is how many bad rows are described, however many there are.
const MaxRejects = 100

// Rejects counts bad rows, and describes the first of them.
type Rejects struct {
	Count int64
	First []Reject
}

// Add counts a bad row, and calls describe only if it is among the first.
func (r *Rejects) Add(describe func() Reject) {
	if r.Count++; len(r.First) < MaxRejects {
		r.First = append(r.First, describe())
	}
}
