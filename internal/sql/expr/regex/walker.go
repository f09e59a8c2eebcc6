package regex

import (
	"math"
	"regexp/syntax"
	"sync/atomic"
	"unicode/utf8"
)

// The edges of words are translated to empty groups of these names.
const (
	wordStart  = "start"
	wordEnd    = "end"
	wordEdge   = "edge"
	noWordEdge = "inside"
)

// maxOffsets bounds the memory of a walker's threads.
const maxOffsets = 1 << 20

// walker runs a program of Go's by following all its paths in step. It does what Go's own matcher cannot: it knows
// words beyond ASCII and their starts from their ends, starts within a text, and can prefer the shortest match.
type walker struct {
	program  *syntax.Prog
	shortest bool
	// anchored is set if a match can only start where the text does.
	anchored bool
	// names has the name of each of Go's groups, and slots where each of the others is in a match.
	names []string
	slots []uint32

	now, next threads
	// visited has, for each instruction, the last round that reached it.
	visited []uint64
	round   uint64
	// before and after are the characters on either side of the place being visited, or -1.
	before, after rune
	blank, best   []int
}

// threads are the paths still alive, from the most preferred.
type threads struct {
	at []uint32
	// offsets has a match, as far as it is known, for each.
	offsets []int
}

func newWalker(translated string, shortest bool) (*walker, error) {
	parsed, err := syntax.Parse(translated, syntax.Perl)
	if err != nil {
		return nil, err
	}
	w := &walker{shortest: shortest, names: parsed.CapNames()}
	if w.program, err = syntax.Compile(parsed.Simplify()); err != nil {
		return nil, err
	}
	for _, name := range w.names {
		if w.slots = append(w.slots, uint32(len(w.blank))); name == "" {
			w.blank = append(w.blank, -1, -1)
		}
	}
	if len(w.blank)*len(w.program.Inst) > maxOffsets {
		return nil, invalid(tooComplex)
	}
	w.visited, w.anchored = make([]uint64, len(w.program.Inst)), w.program.StartCond()&syntax.EmptyBeginText != 0
	return w, nil
}

func (w *walker) find(text []byte, place int, stopped *atomic.Bool) []int {
	w.best, w.now, w.after = w.best[:0], threads{w.now.at[:0], w.now.offsets[:0]}, -1
	if place > 0 {
		w.after, _ = utf8.DecodeLastRune(text[:place])
	}
	for size := w.enter(text[place:]); ; {
		if stopped != nil && stopped.Load() {
			return nil
		}
		if len(w.best) == 0 && (place == 0 || !w.anchored) {
			w.blank[0] = place
			w.follow(&w.now, uint32(w.program.Start), place, w.blank)
		}
		if size == 0 || len(w.now.at) == 0 && (len(w.best) > 0 || w.anchored) {
			break
		}
		place += size
		size = w.enter(text[place:])
		w.advance(place)
	}
	if len(w.best) == 0 {
		return nil
	}
	return w.best
}

// enter moves to the place before rest, and returns the size of the character there.
func (w *walker) enter(rest []byte) (size int) {
	w.round++
	w.before, w.after = w.after, -1
	if len(rest) > 0 {
		w.after, size = utf8.DecodeRune(rest)
	}
	return size
}

// advance takes every thread over the character before a place.
func (w *walker) advance(place int) {
	w.next = threads{w.next.at[:0], w.next.offsets[:0]}
	for i, at := range w.now.at {
		offsets := w.now.offsets[i*len(w.blank):][:len(w.blank)]
		// A thread that ends here no better than the best may still go on.
		if inst := &w.program.Inst[at]; w.canWin(offsets[0], math.MaxInt) && inst.MatchRune(w.before) {
			w.follow(&w.next, inst.Out, place, offsets)
		}
	}
	w.now, w.next = w.next, w.now
}

// canWin reports whether a match from start to end would be better than the best so far.
func (w *walker) canWin(start, end int) bool {
	return len(w.best) == 0 || start < w.best[0] || start == w.best[0] && !w.shortest && end > w.best[1]
}

// follow goes through the instructions that take no character, and adds a thread for each one that does.
func (w *walker) follow(to *threads, at uint32, place int, offsets []int) {
	if w.visited[at] == w.round {
		return
	}
	w.visited[at] = w.round
	switch inst := &w.program.Inst[at]; inst.Op {
	case syntax.InstFail:
	case syntax.InstMatch:
		if w.canWin(offsets[0], place) {
			w.best = append(w.best[:0], offsets...)
			w.best[1] = place
		}
	case syntax.InstAlt, syntax.InstAltMatch:
		w.follow(to, inst.Out, place, offsets)
		w.follow(to, inst.Arg, place, offsets)
	case syntax.InstNop:
		w.follow(to, inst.Out, place, offsets)
	case syntax.InstEmptyWidth:
		if inst.MatchEmptyWidth(w.before, w.after) {
			w.follow(to, inst.Out, place, offsets)
		}
	case syntax.InstCapture:
		if name := w.names[inst.Arg/2]; name == "" {
			slot := &offsets[w.slots[inst.Arg/2]+inst.Arg%2]
			was := *slot
			*slot = place
			w.follow(to, inst.Out, place, offsets)
			*slot = was
		} else if w.isAt(name) {
			w.follow(to, inst.Out, place, offsets)
		}
	default:
		to.at, to.offsets = append(to.at, at), append(to.offsets, offsets...)
	}
}

func (w *walker) isAt(edge string) bool {
	before, after := isWordChar(w.before), isWordChar(w.after)
	switch edge {
	case wordStart:
		return !before && after
	case wordEnd:
		return before && !after
	default:
		return (before != after) == (edge == wordEdge)
	}
}
