package expr

import (
	"github.com/troupe-db/troupe/internal/sql/expr/numfmt"
	"github.com/troupe-db/troupe/internal/types"
)

func numberFormatFunctions() []function {
	all := []function{define("to_number", types.Numeric, textToNumber, types.Text, types.Text)}
	for _, kind := range []types.Kind{types.Int, types.BigInt, types.Numeric, types.Real, types.Double} {
		all = append(all, define("to_char", types.Text, numberToText, kind, types.Text))
	}
	return all
}

// lastNumberFormat spares parsing a format for every row.
type lastNumberFormat struct {
	source   string
	template *numfmt.Template
}

func (s *step) numberFormat(row int32) (_ *numfmt.Template, err error) {
	last, source := kept[lastNumberFormat](s), s.args[1].textAt(row)
	if last.template == nil || last.source != string(source) {
		last.source = string(source)
		last.template, err = numfmt.Parse(last.source)
	}
	return last.template, err
}

func numberToText(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		template, err := s.numberFormat(row)
		if err != nil {
			return nil, err
		}
		return template.Append(dst, s.args[0].Type.Kind, s.args[0].valueAt(row))
	})
}

func textToNumber(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		template, err := s.numberFormat(row)
		if err != nil {
			return types.Value{}, err
		}
		return template.Read(string(s.args[0].textAt(row)))
	})
}
