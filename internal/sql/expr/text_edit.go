package expr

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
)

// editingFunctions put text together. Those whose result may be huge reckon its size before they allocate.
func editingFunctions() []function {
	const text, bytea, integer = types.Text, types.Bytea, types.Int
	all := []function{
		define("concat", text, concatenate, anyAsIs).repeatingLast().takingNulls(),
		define("concat_ws", text, concatenateWith, text, anyAsIs).repeatingLast().takingNulls(),
		defineOperator("||", text, concatenate, text, text),
		defineOperator("||", text, concatenate, text, anyAsText),
		defineOperator("||", text, concatenate, anyAsText, text),
		defineOperator("||", bytea, concatenate, bytea, bytea),
		define("replace", text, replace, text, text, text),
		define("translate", text, translate, text, text, text).neverFailing(),
		define("repeat", text, repeat, text, integer),
		define("lpad", text, pad(true), text, integer),
		define("lpad", text, pad(true), text, integer, text),
		define("rpad", text, pad(false), text, integer),
		define("rpad", text, pad(false), text, integer, text),
	}
	for _, kind := range []types.Kind{text, bytea} {
		all = append(all,
			define("reverse", kind, reverse, kind).neverFailing(),
			define("overlay", kind, overlay, kind, kind, integer),
			define("overlay", kind, overlay, kind, kind, integer, integer),
		)
	}
	return all
}

// appendPiece appends an argument as it prints, or as it is held if it is of the result's own type.
func (s *step) appendPiece(dst []byte, arg *operand, row int32) ([]byte, error) {
	if arg.Type == s.call.t {
		return s.appendWithin(dst, arg.textAt(row))
	}
	return s.reserve(s.appendOutput(dst, arg, row), 0)
}

func concatenate(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) { return s.appendJoined(dst, s.args, nil, row) })
}

func concatenateWith(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		if s.args[0].isNull(row) {
			s.setNull(row)
			return dst, nil
		}
		return s.appendJoined(dst, s.args[1:], s.args[0].textAt(row), row)
	})
}

func (s *step) appendJoined(dst []byte, args []*operand, separator []byte, row int32) (_ []byte, err error) {
	var before []byte
	for _, arg := range args {
		if arg.isNull(row) {
			continue
		}
		if dst, err = s.appendPiece(append(dst, before...), arg, row); err != nil {
			return nil, err
		}
		before = separator
	}
	return dst, nil
}

func replace(s *step) error {
	return s.eachText(func(dst []byte, row int32) (_ []byte, err error) {
		text, old, with := s.args[0].textAt(row), s.args[1].textAt(row), s.args[2].textAt(row)
		if len(old) == 0 {
			return append(dst, text...), nil
		}
		if len(with) > len(old) {
			if dst, err = s.reserve(dst, int64(len(text)+kernel.Count(text, old)*(len(with)-len(old)))); err != nil {
				return nil, err
			}
		}
		for {
			before, after, found := kernel.Cut(text, old)
			if dst = append(dst, before...); !found {
				return dst, nil
			}
			dst, text = append(dst, with...), after
		}
	})
}

func translate(s *step) error {
	from := kept[charTable](s)
	var to []rune
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		if from.number(s.args[1].textAt(row), false); to == nil || !s.args[2].isConst() {
			to = bytes.Runes(s.args[2].textAt(row))
		}
		for text := s.args[0].textAt(row); len(text) > 0; {
			char, size := utf8.DecodeRune(text)
			if place := int(from.find(char)); place == 0 {
				dst = append(dst, text[:size]...)
			} else if place <= len(to) {
				dst = utf8.AppendRune(dst, to[place-1])
			}
			text = text[size:]
		}
		return dst, nil
	})
}

// appendCycled appends size bytes of piece, which starts again whenever it ends.
func (s *step) appendCycled(dst, piece []byte, size int64) ([]byte, error) {
	dst, err := s.reserve(dst, size)
	if err != nil {
		return nil, err
	}
	added := dst[len(dst) : len(dst)+int(size)]
	for done := copy(added, piece); done < len(added); done *= 2 {
		copy(added[done:], added[:done])
	}
	return dst[:len(dst)+len(added)], nil
}

func repeat(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text := s.args[0].textAt(row)
		return s.appendCycled(dst, text, int64(len(text))*max(s.args[1].intAt(row), 0))
	})
}

func pad(leading bool) func(*step) error {
	space := []byte{' '}
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) (_ []byte, err error) {
			text, width, filler := s.args[0].textAt(row), s.args[1].intAt(row), space
			if len(s.args) == 3 {
				filler = s.args[2].textAt(row)
			}
			text = text[:charOffset(text, width)]
			lacking, period := width-int64(utf8.RuneCount(text)), int64(utf8.RuneCount(filler))
			if lacking <= 0 || period == 0 {
				return append(dst, text...), nil
			}
			if !leading {
				dst, text = append(dst, text...), nil
			}
			dst, err = s.appendCycled(dst, filler, lacking/period*int64(len(filler))+int64(charOffset(filler, lacking%period)))
			return append(dst, text...), err
		})
	}
}

func reverse(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		for text := s.args[0].textAt(row); len(text) > 0; {
			_, size := lastUnit(text, s.call.t.Kind == types.Bytea)
			dst, text = append(dst, text[len(text)-size:]...), text[:len(text)-size]
		}
		return dst, nil
	})
}

func overlay(s *step) error {
	arg := s.args[0]
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		text, with, start := arg.textAt(row), s.args[1].textAt(row), s.args[2].intAt(row)
		end := start + arg.unitsIn(with)
		if len(s.args) == 4 {
			end = start + s.args[3].intAt(row)
		}
		switch {
		case start <= 0:
			return nil, negativeLength()
		case end > math.MaxInt32:
			return nil, types.Of(types.Int).RangeError()
		}
		dst = append(append(dst, text[:arg.offsetOf(text, start-1)]...), with...)
		return append(dst, text[arg.offsetOf(text, end-1):]...), nil
	})
}
