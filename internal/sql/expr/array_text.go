package expr

import (
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func arrayTextFunctions() []function {
	const text = types.Text
	split := func(SetCall) Generator { return new(splitter) }
	return []function{
		define("array_to_string", text, joinElements, anyArray, text).neverFailing(),
		define("array_to_string", text, joinElements, anyArray, text, text).takingNulls().neverFailing(),
		define("string_to_array", textArray, splitToArray, text, text).takingNulls().neverFailing(),
		define("string_to_array", textArray, splitToArray, text, text, text).takingNulls().neverFailing(),
		defineSet("string_to_table", text, split, text, text).takingNulls(),
		defineSet("string_to_table", text, split, text, text, text).takingNulls(),
	}
}

func joinElements(s *step) error {
	t := s.args[0].Type.Element()
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		if s.args[0].isNull(row) || s.args[1].isNull(row) {
			return s.nullText(dst, row)
		}
		a, showsNulls := s.args[0].arrayAt(row), len(s.args) == 3 && !s.args[2].isNull(row)
		var separator []byte
		for i := range a.Len() {
			switch err := s.afford(len(dst)); {
			case err != nil:
				return nil, err
			case !a.IsNull(i):
				dst = s.call.clock.AppendText(append(dst, separator...), t, a.Value(t, i))
			case showsNulls:
				dst = append(append(dst, separator...), s.args[2].textAt(row)...)
			default:
				continue
			}
			separator = s.args[1].textAt(row)
		}
		return dst, nil
	})
}

// splitter cuts text at a delimiter, or between all characters if that is NULL.
type splitter struct {
	rest []byte
	// nullText is the piece that stands for NULL.
	delimiter, nullText types.Value
	done                bool
}

func (p *splitter) begin(args int, arg func(int) types.Value) {
	*p = splitter{rest: arg(0).Bytes(), delimiter: arg(1), nullText: types.Null}
	if p.done = len(p.rest) == 0; args == 3 {
		p.nullText = arg(2)
	}
}

func (p *splitter) next() types.Value {
	piece, more := p.rest, false
	if p.delimiter.Null {
		_, size := utf8.DecodeRune(p.rest)
		piece, p.rest, more = p.rest[:size], p.rest[size:], size < len(p.rest)
	} else if p.delimiter.Text != "" {
		piece, p.rest, more = kernel.Cut(p.rest, p.delimiter.Bytes())
	}
	if p.done = !more; !p.nullText.Null && string(piece) == p.nullText.Text {
		return types.Null
	}
	return types.Borrowed(piece)
}

func (p *splitter) Start(args []*vector.Vector, row int) error {
	p.begin(len(args), func(i int) types.Value { return Borrow(args[i], row) })
	return nil
}

func (p *splitter) Append(out []*vector.Vector, limit int) (rows int, _ error) {
	for ; rows < limit && !p.done; rows++ {
		out[0].Append(p.next())
	}
	return rows, nil
}

func splitToArray(s *step) error {
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		if s.args[0].isNull(row) {
			return s.nullText(dst, row)
		}
		var p splitter
		for p.begin(len(s.args), func(i int) types.Value { return s.args[i].borrow(row) }); !p.done && b.Err() == nil; {
			b.Add(textType, p.next())
		}
		return b.AppendTo(dst)
	})
}
