package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"
)

// mostSteps is far more than a history takes unless many outcomes are unknown at once.
const mostSteps = 500_000

// Call is one statement as its client saw it.
type Call struct {
	// Name says which statement it was.
	Name string
	// Table is the place of its table among the schemas. Op may be nil if the Result is a conflict.
	Table int
	Op    Op
	// Column, unless empty, is an added one that the statement writes, tests or reads.
	Column string
	// Beside, unless nil, is what the same statement read of another table, and may have more beside it.
	Beside *Call
	// In is nil for a statement that commits by itself. Follows are its transaction's earlier calls that have not been rolled back.
	In      *Transaction
	Follows []*Call
	// Begin and End are moments on any clock that all clients share.
	Begin, End int64
	// Committed, unless 0, is the moment of its effect. Knowing that keeps the search short.
	Committed int64
	// Result is empty if the outcome is unknown: the statement took effect before End, or never.
	Result Result

	// overtaken says that it did not fail, and that b became narrow or NOT NULL while it ran.
	overtaken bool
}

// looksFirst reports whether a call that commits by itself finds its rows, its table or its column at an earlier moment than that.
func (c *Call) looksFirst() bool {
	_, isPicker := c.Op.(picker)
	return c.In == nil && (isPicker || (c.Result == NoTable || c.Column != "") && !Reads(c.Op))
}

// Transaction is what some calls share. If it commits, its last is a Commit.
type Transaction struct {
	Repeatable bool
	// MayLoseLocks says that an actor has restarted under it.
	MayLoseLocks bool
	// Begin is that of its first statement that could take a snapshot.
	Begin int64
}

// moment is something that happens at one instant on behalf of a call.
type moment struct {
	*Call
	stage stage
}

type stage int

const (
	acts stage = iota
	// picks is for a call that looksFirst.
	picks
	// opens and closes are a transaction's, around all its calls.
	opens
	closes
)

func moments(calls []*Call) (history []porcupine.Operation) {
	add := func(call *Call, stage stage, from, to int64) {
		history = append(history, porcupine.Operation{Input: moment{call, stage}, Call: from, Return: to})
	}
	calls = slices.SortedStableFunc(slices.Values(calls), func(a, b *Call) int { return cmp.Compare(a.Begin, b.Begin) })
	last := map[*Transaction]*Call{}
	for _, call := range calls {
		end := cmp.Or(call.Committed, call.End)
		if call.looksFirst() {
			add(call, picks, call.Begin, end)
		}
		if t := call.In; t != nil && last[t] == nil && t.Repeatable {
			add(call, opens, t.Begin, end)
		} else if t != nil && last[t] == nil {
			add(call, opens, t.Begin, t.Begin)
		}
		add(call, acts, cmp.Or(call.Committed, call.Begin), end)
		last[call.In] = call
	}
	for _, call := range calls {
		if call.In != nil && last[call.In] == call {
			add(call, closes, call.End+1, call.End+1)
		}
	}
	return history
}

// Check looks for an order of the calls, each between its beginning and its end, in which plain tables give every result that was seen.
// The tables start out empty. If there is no such order, it says where the best one fails.
func Check(schemas []Schema, calls []*Call) error {
	noteOvertaken(calls)
	history, start := moments(calls), state{}
	for place, schema := range schemas {
		t := newTable(schema)
		t.born = int64(-1 - place)
		start.tables = append(start.tables, t)
	}
	steps := 0
	specification := porcupine.NondeterministicModel{
		Init: func() []any { return []any{start} },
		Step: func(before, input, _ any) (after []any) {
			if steps++; steps > mostSteps {
				return nil
			}
			for _, s := range before.(state).step(input.(moment)) {
				after = append(after, s)
			}
			return after
		},
		Equal: func(a, b any) bool { return a.(state).equal(b.(state)) },
	}
	if porcupine.CheckOperations(specification.ToModel(), history) {
		return nil
	}
	if steps > mostSteps {
		return errors.New("the statements have too many orders to try")
	}
	steps = 0
	_, info := porcupine.CheckOperationsVerbose(specification.ToModel(), history, 0)
	var best []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(best) || len(order) == len(best) && slices.Compare(order, best) < 0 {
			best = order
		}
	}
	return explain(start, history, best)
}

// explain follows the longest order that works, and tells how the first call to end that it leaves out would have gone.
func explain(start state, history []porcupine.Operation, order []int) error {
	states := []state{start}
	for _, i := range order {
		var next []state
		for _, s := range states {
			for _, after := range s.step(history[i].Input.(moment)) {
				if !slices.ContainsFunc(next, after.equal) {
					next = append(next, after)
				}
			}
		}
		states = next
	}
	var stuck *Call
	var end int64
	for i, operation := range history {
		if !slices.Contains(order, i) && (stuck == nil || operation.Return < end) {
			stuck, end = operation.Input.(moment).Call, operation.Return
		}
	}
	last := states[0]
	if stuck.looksFirst() {
		// The pick that was tried need not be the best, so it is made anew.
		last = last.pick(stuck)
	}
	_, want := last.run(stuck, false)
	for want == stuck.Result && stuck.Beside != nil {
		stuck = stuck.Beside
		_, want = last.run(stuck, false)
	}
	return fmt.Errorf("no order of the statements explains %s\nonly the engine has: %s\nonly the model has:  %s",
		stuck.Name, surplus(stuck.Result, want), surplus(want, stuck.Result))
}

// surplus returns the first few lines of a that b does not match.
func surplus(a, b Result) string {
	const most = 8
	lines := strings.Split(string(a), "\n")
	for line := range strings.SplitSeq(string(b), "\n") {
		if i := slices.Index(lines, line); i >= 0 {
			lines = slices.Delete(lines, i, i+1)
		}
	}
	return strings.Join(lines[:min(len(lines), most)], " | ")
}
