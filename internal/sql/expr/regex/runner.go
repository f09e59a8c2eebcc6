package regex

import (
	"bytes"
	"regexp/syntax"
	"unicode/utf8"
)

const (
	// A runner gives up after so many steps for each byte of text, and a few more.
	stepsPerByte = 4
	spareSteps   = 256
	// It leaves longer text to Go's matcher, which needs no memory for each byte.
	maxRunnerBytes = 1 << 14
	// After giving up it declines so many searches, since they are likely to go the same way.
	runnerRest = 32
	// Its memory is not charged to a query, so these keep it small: 24 bytes for a choice, and up to 312 for an instruction.
	maxChoices      = 1024
	maxInstructions = 512
)

// runner finds what Go's matcher would, by trying a program's paths one after another. It is several times quicker,
// since it takes a repeated character or class in one loop and keeps no record of where it has been. But then
// a pattern could cost it any time, so it gives up once it has spent more than the text's length allows.
type runner struct {
	code     []instruction
	start    uint32
	anchored bool
	// prefix is what every match starts with.
	prefix []byte

	resting, steps int
	choices        []choice
	offsets, best  []int
}

type instruction struct {
	syntax.Inst
	// takes has the ASCII characters that it matches.
	takes *[256]bool
	// repeats is set on a choice whose first path takes one character and comes back, and takesAll if any will do.
	repeats, takesAll bool
}

// choice is a path yet to be tried at each character from place back to first. If first is restores, it gives offset `at` its old place back.
type choice struct {
	at           uint32
	first, place int
}

const restores = -1

// newRunner returns nil for a pattern that is too large.
func newRunner(parsed *syntax.Regexp) (*runner, error) {
	groups := parsed.MaxCap()
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil || len(program.Inst) > maxInstructions {
		return nil, err
	}
	prefix, _ := program.Prefix()
	r := &runner{
		code: make([]instruction, len(program.Inst)), start: uint32(program.Start),
		anchored: program.StartCond()&syntax.EmptyBeginText != 0, prefix: []byte(prefix), offsets: make([]int, 2*groups+2),
	}
	for at, inst := range program.Inst {
		if r.code[at].Inst = inst; inst.Op == syntax.InstAlt {
			body := &program.Inst[inst.Out]
			r.code[at].repeats, r.code[at].takesAll = body.Op >= syntax.InstRune && body.Out == uint32(at), body.Op == syntax.InstRuneAny
		}
	}
	return r, nil
}

// table is made when first needed, since a pattern may be compiled for just one row.
func (i *instruction) table() *[256]bool {
	if i.takes == nil {
		i.makeTable()
	}
	return i.takes
}

func (i *instruction) makeTable() {
	i.takes = new([256]bool)
	for char := range rune(utf8.RuneSelf) {
		i.takes[char] = i.MatchRune(char)
	}
}

// sizeOfWide returns that of the character at the start of text, if it is not ASCII and matches, or else 0.
func (i *instruction) sizeOfWide(text []byte) int {
	if len(text) > 0 && text[0] >= utf8.RuneSelf {
		if char, size := utf8.DecodeRune(text); i.MatchRune(char) {
			return size
		}
	}
	return 0
}

// skip returns the first place, from the given one on, whose character does not match.
func (i *instruction) skip(text []byte, place int) int {
	for takes := i.table(); ; {
		for place < len(text) && takes[text[place]] {
			place++
		}
		size := i.sizeOfWide(text[place:])
		if place += size; size == 0 {
			return place
		}
	}
}

// find returns the first of the longest matches that start first, or nil, unless it gives up.
func (r *runner) find(text []byte) (match []int, ok bool) {
	if r.resting > 0 || len(text) > maxRunnerBytes {
		r.resting = max(r.resting-1, 0)
		return nil, false
	}
	r.steps, r.best = stepsPerByte*len(text)+spareSteps, r.best[:0]
	for i := range r.offsets {
		r.offsets[i] = -1
	}
	for start := 0; ; {
		if len(r.prefix) > 0 {
			skipped := bytes.Index(text[start:], r.prefix)
			if start += skipped; skipped < 0 {
				return nil, true
			}
		}
		switch r.try(text, start); {
		case r.steps < 0:
			r.resting = runnerRest
			return nil, false
		case len(r.best) > 0:
			return r.best, true
		case r.anchored || start == len(text):
			return nil, true
		}
		_, size := utf8.DecodeRune(text[start:])
		start += size
	}
}

// try follows every path from one start, or those up to the first that takes all the text.
func (r *runner) try(text []byte, start int) {
	r.offsets[0], r.choices = start, r.choices[:0]
	r.follow(text, r.start, start)
	for len(r.choices) > 0 && r.steps >= 0 && (len(r.best) == 0 || r.best[1] < len(text)) {
		last := len(r.choices) - 1
		c := r.choices[last]
		if c.first == restores {
			r.offsets[c.at], r.choices = c.place, r.choices[:last]
			continue
		} else if c.place == c.first {
			r.choices = r.choices[:last]
		} else {
			_, size := utf8.DecodeLastRune(text[c.first:c.place])
			r.choices[last].place -= size
		}
		r.follow(text, c.at, c.place)
	}
}

// follow goes down one path until it fails or matches, and notes the choices on the way.
func (r *runner) follow(text []byte, at uint32, place int) {
	for r.steps--; r.steps >= 0; r.steps-- {
		inst := &r.code[at]
		switch at = inst.Out; inst.Op {
		case syntax.InstFail:
			return
		case syntax.InstNop:
		case syntax.InstMatch:
			if len(r.best) == 0 || place > r.best[1] {
				r.best = append(r.best[:0], r.offsets...)
				r.best[1] = place
			}
			return
		case syntax.InstAlt, syntax.InstAltMatch:
			first := place
			if inst.repeats && inst.takesAll {
				place = len(text)
			} else if inst.repeats {
				place = r.code[at].skip(text, place)
				r.steps -= (place - first) / 4
			}
			r.note(choice{inst.Arg, first, place})
			if inst.repeats {
				return
			}
		case syntax.InstCapture:
			r.note(choice{inst.Arg, restores, r.offsets[inst.Arg]})
			r.offsets[inst.Arg] = place
		case syntax.InstEmptyWidth:
			if !inst.MatchEmptyWidth(byteAt(text, place-1), byteAt(text, place)) {
				return
			}
		default:
			if place < len(text) && inst.table()[text[place]] {
				place++
			} else if size := inst.sizeOfWide(text[place:]); size > 0 {
				place += size
			} else {
				return
			}
		}
	}
}

// note keeps a choice for later, and gives the search up if there are too many.
func (r *runner) note(c choice) {
	if r.choices = append(r.choices, c); len(r.choices) == maxChoices {
		r.steps = -1
	}
}

// byteAt is as good as the character there to an anchor, which knows only ASCII.
func byteAt(text []byte, place int) rune {
	if place < 0 || place >= len(text) {
		return -1
	}
	return rune(text[place])
}
