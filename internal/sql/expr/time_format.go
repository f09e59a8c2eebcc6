package expr

import (
	"github.com/troupe-db/troupe/internal/sql/expr/timefmt"
	"github.com/troupe-db/troupe/internal/types"
)

func timeFormatFunctions() []function {
	return []function{
		neverFailing(define("to_char", types.Text, timeToChar, types.Timestamp, types.Text)),
		neverFailing(define("to_char", types.Text, timeToChar, types.TimestampTZ, types.Text)),
		define("to_char", types.Text, timeToChar, types.Interval, types.Text),
		define("to_date", types.Date, timeFromChar, types.Text, types.Text),
		define("to_timestamp", types.TimestampTZ, timeFromChar, types.Text, types.Text),
	}
}

// lastTemplate is the template that a step compiled last.
type lastTemplate struct {
	source   string
	template *timefmt.Template
}

func (s *step) templateAt(arg *operand, row int32) *timefmt.Template {
	last := kept[lastTemplate](s)
	if source := arg.textAt(row); last.template == nil || !arg.isConst() && last.source != string(source) {
		last.source = string(source)
		last.template = timefmt.Compile(last.source)
	}
	return last.template
}

func timeToChar(s *step) error {
	arg := s.args[0]
	offsets := s.offsetsFor(arg.Type.Kind)
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		if arg.infiniteAt(row) != 0 || len(s.args[1].textAt(row)) == 0 {
			s.setNull(row)
			return dst, nil
		}
		switch template := s.templateAt(s.args[1], row); arg.Type.Kind {
		case types.Interval:
			return template.AppendSpan(dst, arg.spanAt(row))
		case types.Timestamp:
			return template.AppendTimestamp(dst, arg.intAt(row)), nil
		default:
			return template.AppendInstant(dst, arg.intAt(row), &offsets), nil
		}
	})
}

func timeFromChar(s *step) error {
	offsets := s.call.clock.Offsets()
	return s.eachTime(func(row int32) (int64, error) {
		template, text := s.templateAt(s.args[1], row), s.args[0].textAt(row)
		if s.call.t.Kind == types.Date {
			return template.ReadDate(text, s.call.clock.Zone)
		}
		return template.ReadInstant(text, s.call.clock.Zone, &offsets)
	})
}
