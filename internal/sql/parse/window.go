package parse

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (p *parser) namedWindow() *Window {
	name := p.ident()
	p.expect("as")
	window := p.window()
	window.Name = name
	return window
}

// over reads what follows the word.
func (p *parser) over() *Window {
	if p.at("(") {
		return p.window()
	}
	return &Window{Pos: p.pos(), Base: p.ident(), Bare: true}
}

func (p *parser) window() *Window {
	window := &Window{Pos: p.pos()}
	p.expect("(")
	if p.token.isName() && !p.at("partition", "range", "rows", "groups") {
		window.Base = p.ident()
	}
	if p.accept("partition") {
		p.expect("by")
		window.Partition = list(p, p.expr)
	}
	window.OrderBy = p.orderBy()
	if p.at("range", "rows", "groups") {
		window.Frame = p.frame()
	}
	p.expect(")")
	return window
}

func (p *parser) frame() *Frame {
	frame := &Frame{Pos: p.pos(), Unit: strings.ToUpper(p.next().text)}
	between := p.accept("between")
	frame.Start = p.bound()
	frame.End = Bound{Pos: frame.Start.Pos, Kind: CurrentRow}
	if between {
		p.expect("and")
		frame.End = p.bound()
	}
	invalid := func(at Pos, message string) { fail(at, sqlerr.New(sqlerr.WindowingError, "%s", message)) }
	switch start, end := frame.Start, frame.End; {
	case start.Kind == UnboundedFollowing:
		invalid(start.Pos, "frame start cannot be UNBOUNDED FOLLOWING")
	case end.Kind == UnboundedPreceding:
		invalid(end.Pos, "frame end cannot be UNBOUNDED PRECEDING")
	case end.Kind >= start.Kind:
	case !between:
		invalid(end.Pos, "frame starting from following row cannot end with current row")
	case start.Kind == CurrentRow:
		invalid(end.Pos, "frame starting from current row cannot have preceding rows")
	default:
		invalid(end.Pos, "frame starting from following row cannot have preceding rows")
	}
	if p.accept("exclude") && !p.accept("no others") {
		if p.at("group", "ties") {
			frame.Exclude = strings.ToUpper(p.next().text)
		} else {
			p.expect("current row")
			frame.Exclude = "CURRENT ROW"
		}
	}
	return frame
}

func (p *parser) bound() Bound {
	bound := Bound{Pos: p.pos()}
	switch {
	case p.accept("unbounded preceding"):
		bound.Kind = UnboundedPreceding
	case p.accept("unbounded following"):
		bound.Kind = UnboundedFollowing
	case p.accept("current row"):
		bound.Kind = CurrentRow
	default:
		if bound.Offset, bound.Kind = p.expr(), Preceding; !p.accept("preceding") {
			p.expect("following")
			bound.Kind = Following
		}
	}
	return bound
}
