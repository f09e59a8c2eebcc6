package expr

import (
	"bytes"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// anyChar stands for _ in a compiled pattern. UTF-8 has no such byte.
const anyChar = 0xff

// maxWildRunBytes bounds a run that has a _ and may be anywhere, since it is tried at every place.
const maxWildRunBytes = 1024

// pattern is the runs of characters that a LIKE pattern has around its % signs.
// Each is matched at the first place it can be and never tried again.
type pattern struct {
	machine    *machine
	runs       []byte
	ends       []int
	hasAnyChar bool
	// dangles is set if the pattern ends in an escape. As in PostgreSQL, that is an
	// error only for text that reaches it, which is then what the pattern matches.
	dangles bool
}

func danglingEscape() error {
	return sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
}

func (p *pattern) compile(source []byte) error {
	p.runs, p.ends, p.hasAnyChar, p.dangles = p.runs[:0], p.ends[:0], false, false
	for i := 0; i < len(source); i++ {
		switch source[i] {
		case '%':
			p.ends = append(p.ends, len(p.runs))
		case '_':
			p.runs, p.hasAnyChar = append(p.runs, anyChar), true
		case '\\':
			if i++; i == len(source) {
				p.runs, p.hasAnyChar, p.dangles = append(p.runs, anyChar), true, true
				p.ends = append(p.ends, len(p.runs))
				break
			}
			fallthrough
		default:
			p.runs = append(p.runs, source[i])
		}
	}
	p.ends = append(p.ends, len(p.runs))
	for i := 1; i < len(p.ends)-1; i++ {
		if len(p.run(i)) > maxWildRunBytes && p.isWild(p.run(i)) {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a part of a LIKE pattern that has _ between two %% exceeds %d bytes", maxWildRunBytes)
		}
	}
	return nil
}

func (p *pattern) isWild(run []byte) bool {
	return p.hasAnyChar && bytes.IndexByte(run, anyChar) >= 0
}

func (p *pattern) run(i int) []byte {
	if i == 0 {
		return p.runs[:p.ends[0]]
	}
	return p.runs[p.ends[i-1]:p.ends[i]]
}

func (p *pattern) matches(text []byte) bool {
	last := len(p.ends) - 1
	text, ok := p.cutPrefix(text, p.run(0))
	if last == 0 {
		return ok && len(text) == 0
	}
	for i := 1; ok && i < last; i++ {
		text, ok = p.cutThrough(text, p.run(i))
	}
	return ok && p.hasSuffix(text, p.run(last))
}

// scan matches every row of plain text by one search of its buffer, for the longest
// of the runs that may be anywhere. It declines if there is no such run.
func (p *pattern) scan(v *vector.Vector, out []int64) bool {
	var longest []byte
	for i := 1; i < len(p.ends)-1; i++ {
		if run := p.run(i); len(run) > len(longest) {
			longest = run
		}
	}
	if p.hasAnyChar || longest == nil {
		return false
	}
	clear(out)
	offsets := v.Offsets[:len(out)+1]
	text := v.Bytes[:offsets[len(out)]]
	for row := 0; row < len(out); row++ {
		// A search may compare the whole run, which only a row as long pays for.
		if int(offsets[row+1]-offsets[row]) < len(longest) {
			continue
		}
		skipped := kernel.Index(text[offsets[row]:], longest)
		if skipped < 0 {
			break
		}
		for hit := offsets[row] + uint32(skipped); offsets[row+1] <= hit; {
			row++
		}
		out[row] = int64(oneIf(p.matches(text[offsets[row]:offsets[row+1]])))
	}
	return true
}

func (p *pattern) cutPrefix(text, run []byte) ([]byte, bool) {
	if !p.hasAnyChar {
		return bytes.CutPrefix(text, run)
	}
	for _, want := range run {
		switch {
		case len(text) > 0 && want == anyChar:
			text = text[charOffset(text, 1):]
		case len(text) > 0 && want == text[0]:
			text = text[1:]
		default:
			return nil, false
		}
	}
	return text, true
}

const triesPerCheck = 256

// cutThrough returns what follows the first match of run.
func (p *pattern) cutThrough(text, run []byte) ([]byte, bool) {
	if !p.isWild(run) {
		_, rest, ok := kernel.Cut(text, run)
		return rest, ok
	}
	for tries := 1; ; tries++ {
		// A search that may not go on leaves its error to the step.
		if tries%triesPerCheck == 0 && p.machine.spend(triesPerCheck*len(run)/2) != nil {
			return nil, false
		}
		if rest, ok := p.cutPrefix(text, run); ok || len(text) == 0 {
			return rest, ok
		}
		text = text[charOffset(text, 1):]
	}
}

func (p *pattern) hasSuffix(text, run []byte) bool {
	if !p.hasAnyChar {
		return bytes.HasSuffix(text, run)
	}
	// Each anyChar counts as one character, as any stray byte does.
	_, ok := p.cutPrefix(text[charOffsetFromEnd(text, int64(utf8.RuneCount(run))):], run)
	return ok
}
