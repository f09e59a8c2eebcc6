package files

import (
	"io"
	"slices"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Stream reads the columns at some positions, a file after another.
func (t *Table) Stream(positions []int, account *memory.Account) vector.Stream {
	return &stream{Table: t, positions: positions, account: account, left: t.files, nulls: map[types.Type]*vector.Vector{}}
}

type stream struct {
	*Table
	positions []int
	account   *memory.Account
	left      []*file
	nulls     map[types.Type]*vector.Vector
	// current, unless nil, reads a file. constants has a BatchRows of each column that is not read from that.
	current   vector.Stream
	constants []*vector.Vector
}

func (s *stream) Cut() (vector.Piece, error) {
	if s.current == nil {
		if len(s.left) == 0 {
			return nil, io.EOF
		} else if err := s.startFile(s.left[0]); err != nil {
			return nil, err
		}
		s.left = s.left[1:]
	}
	piece, err := s.current.Cut()
	if err == io.EOF {
		s.Close()
		return nil, nil
	} else if piece == nil {
		return nil, err
	}
	return completed{piece, s.constants}, nil
}

func (s *stream) startFile(f *file) (err error) {
	var read []int
	s.constants = make([]*vector.Vector, len(s.positions))
	for i, position := range s.positions {
		t := s.Columns[position].Type
		switch {
		case position == s.stored:
			s.constants[i] = &vector.Vector{Type: t, Ints: make([]int64, vector.BatchRows), Dict: vector.New(t)}
			s.constants[i].Dict.Append(types.TextValue(f.path))
		case f.fields != nil && f.field(position) < 0:
			s.constants[i] = s.nullsOf(t)
		default:
			read = append(read, position)
		}
	}
	s.current, err = s.start(f, read, s.account)
	return err
}

func (s *stream) nullsOf(t types.Type) *vector.Vector {
	if s.nulls[t] == nil {
		s.nulls[t] = vector.New(t)
		for range vector.BatchRows {
			s.nulls[t].AppendNull()
		}
	}
	return s.nulls[t]
}

func (s *stream) Close() {
	if s.current != nil {
		s.current.Close()
		s.current = nil
	}
}

// completed adds the columns that are the same throughout a file.
type completed struct {
	vector.Piece
	constants []*vector.Vector
}

func (c completed) Next() (*vector.Batch, error) {
	read, err := c.Piece.Next()
	if read == nil {
		return nil, err
	}
	out, next := &vector.Batch{Columns: slices.Clone(c.constants), Len: read.Len}, 0
	for i, constant := range c.constants {
		if constant != nil {
			out.Columns[i] = constant.Slice(0, read.Len)
		} else {
			out.Columns[i], next = read.Columns[next], next+1
		}
	}
	return out, nil
}
