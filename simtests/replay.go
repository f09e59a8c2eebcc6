package simtests

import (
	"fmt"
	"strings"
)

// replayer acts as a recorded trace says, and holds the run to the rest of what it says.
type replayer struct {
	lines []string
	// checked counts the lines that the run has been found to match.
	checked int
}

// replay follows a trace. Its error says where the two part; what the run itself breaks is the simulation's violation.
func replay(text string) (*simulation, error) {
	// An editor may have added a byte order mark, carriage returns or blank lines at the end.
	r := &replayer{lines: strings.Split(strings.TrimRight(strings.TrimPrefix(text, "\uFEFF"), " \r\n"), "\n")}
	for i, line := range r.lines {
		r.lines[i] = strings.TrimRight(line, " \r")
	}
	t, err := parseTrial(r.lines[0])
	if err != nil {
		return nil, fmt.Errorf("line 1 is %.200q: %w", r.lines[0], err)
	}
	s := newSimulation(t, t.plan())
	s.run(t, r)
	if s.violation == nil || s.violation.kind != mismatch {
		broken := s.violation
		if s.violation = nil; r.compare(s) && r.checked < len(r.lines) {
			r.differ(s, "the run has ended")
		}
		if s.violation == nil {
			s.violation = broken
			return s, nil
		}
	}
	return s, s.violation
}

const mismatch = "the trace does not fit"

func (r *replayer) act(s *simulation) {
	if !r.compare(s) {
		return
	}
	if r.checked == len(r.lines) {
		r.differ(s, "the run goes on")
	} else if err := s.do(r.lines[r.checked]); err != nil {
		r.differ(s, fmt.Sprintf("%v; these can: %v", err, s.ready))
	}
}

func (r *replayer) compare(s *simulation) bool {
	for ; r.checked < len(s.trace.lines); r.checked++ {
		if got := s.trace.lines[r.checked]; r.checked == len(r.lines) || strings.TrimRight(got, " ") != r.lines[r.checked] {
			r.differ(s, fmt.Sprintf("the run has %q", got))
			return false
		}
	}
	return true
}

func (r *replayer) differ(s *simulation, how string) {
	if r.checked == len(r.lines) {
		s.fail(mismatch, "it ends after line %d, but %s", r.checked, how)
	} else {
		s.fail(mismatch, "line %d is %.300q, but %s", r.checked+1, r.lines[r.checked], how)
	}
}
