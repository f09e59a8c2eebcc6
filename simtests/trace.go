package simtests

import (
	"strings"

	"github.com/zeebo/xxh3"
)

// observationPrefix marks a line that says what came of an action.
const observationPrefix = "  = "

// trace is a run as text: its trial, then a line for each action and each observation.
type trace struct {
	lines []string
	off   bool
}

func (t *trace) add(line string) {
	if !t.off {
		t.lines = append(t.lines, strings.ReplaceAll(line, "\n", " | "))
	}
}

func (t *trace) String() string { return strings.Join(t.lines, "\n") + "\n" }

func (t *trace) hash() uint64 { return xxh3.HashString(t.String()) }
