package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// maxIndents keeps the text of a very deep plan from growing with the square of its depth.
const maxIndents = 100

// Step is a node as EXPLAIN shows it.
type Step struct {
	Title string
	// Expression, unless empty, is what the node computes, if that is all there is to say.
	Expression string
	Details    []string
	Inputs     []*Step
	// Estimate is the rows that were expected, or 0.
	Estimate float64
	// Actual is nil unless the node ran. Skipped says that others did.
	Actual  *Actual
	Skipped bool
}

// List adds a detail, unless it has no items.
func (s *Step) List(label string, items []string, separator string) {
	if len(items) > 0 {
		s.Details = append(s.Details, label+": "+strings.Join(items, separator))
	}
}

// Lines has each node above its inputs.
func (s *Step) Lines(withTimes bool) []string { return s.appendLines(nil, 0, withTimes) }

func (s *Step) appendLines(lines []string, depth int, withTimes bool) []string {
	arrow, title := "", s.Title
	if depth > 0 {
		arrow = strings.Repeat(" ", 6*min(depth, maxIndents)-4) + "->  "
	}
	if s.Expression != "" {
		title += ": " + s.Expression
	}
	if s.Estimate > 0 {
		title += fmt.Sprintf(" (estimated rows=%.0f)", s.Estimate)
	}
	switch {
	case s.Skipped:
		title += " (never executed)"
	case s.Actual != nil && withTimes:
		title += fmt.Sprintf(" (actual time=%s ms rows=%d)", Milliseconds(s.Actual.Time), s.Actual.Rows)
	case s.Actual != nil:
		title += fmt.Sprintf(" (actual rows=%d)", s.Actual.Rows)
	}
	lines = append(lines, arrow+title)
	for _, detail := range s.Details {
		lines = append(lines, strings.Repeat(" ", len(arrow)+2)+detail)
	}
	for _, input := range s.Inputs {
		lines = input.appendLines(lines, depth+1, withTimes)
	}
	return lines
}

// Milliseconds spells a time as EXPLAIN does.
func Milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()*1000) }

// AppendJSON appends an object in PostgreSQL's shape, whose closing brace stands so many levels deep.
func (s *Step) AppendJSON(dst []byte, depth int, withTimes bool) []byte {
	newline := func(deeper int) string { return "\n" + strings.Repeat("  ", min(depth+deeper, maxIndents)) }
	member := func(name string) []byte { return fmt.Appendf(dst, `,%s"%s": `, newline(1), name) }
	dst = jsonb.AppendQuoted(append(dst, "{"+newline(1)+`"Node Type": `...), []byte(s.Title))

	details := s.Details
	if s.Expression != "" {
		details = append([]string{s.Expression}, details...)
	}
	dst = append(member("Details"), '[')
	for i, detail := range details {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = jsonb.AppendQuoted(dst, []byte(detail))
	}
	if dst = append(dst, ']'); s.Estimate > 0 {
		dst = fmt.Appendf(member("Plan Rows"), "%.0f", s.Estimate)
	}
	if s.Actual != nil || s.Skipped {
		actual, loops := Actual{}, 0
		if s.Actual != nil {
			actual, loops = *s.Actual, 1
		}
		dst = fmt.Append(member("Actual Rows"), actual.Rows)
		if dst = fmt.Append(member("Actual Loops"), loops); withTimes {
			dst = append(member("Self Time"), Milliseconds(actual.Time)...)
		}
	}
	if withTimes {
		dst = append(member("Actual Total Time"), Milliseconds(s.totalTime())...)
	}

	dst = append(member("Plans"), '[')
	for i, input := range s.Inputs {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = input.AppendJSON(append(dst, newline(2)...), depth+2, withTimes)
	}
	if len(s.Inputs) > 0 {
		dst = append(dst, newline(1)...)
	}
	return append(dst, "]"+newline(0)+"}"...)
}

func (s *Step) totalTime() (total time.Duration) {
	if s.Actual != nil {
		total = s.Actual.Time
	}
	for _, input := range s.Inputs {
		total += input.totalTime()
	}
	return total
}
