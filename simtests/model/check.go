package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"
)

// mostSteps is far more than a history takes unless many outcomes are unknown at once.
const mostSteps = 200_000

// Call is one statement as its client saw it.
type Call struct {
	// Name says which statement it was.
	Name string
	Op   Op
	// Begin and End are moments on any clock that all clients share.
	Begin, End int64
	// Committed, unless 0, is the moment of its effect. Knowing that keeps the search short.
	Committed int64
	// Result is empty if the outcome is unknown: the statement took effect before End, or never.
	Result Result
}

// state is a table, and the rows that each Change under way has picked.
type state struct {
	*table
	picked map[*Call][]Row
}

// moment is a call's effect, or a Change's pick before that.
type moment struct {
	*Call
	picks bool
}

// Check looks for an order of a table's calls, each between its beginning and its end, in which a
// plain table gives every result that was seen. The table starts out empty. If there is none, it says where the best order fails.
func Check(schema Schema, calls []*Call) error {
	var history []porcupine.Operation
	for _, call := range calls {
		end := cmp.Or(call.Committed, call.End)
		if _, isChange := call.Op.(Change); isChange {
			history = append(history, porcupine.Operation{Input: moment{call, true}, Call: call.Begin, Return: end})
		}
		history = append(history, porcupine.Operation{Input: moment{call, false}, Call: cmp.Or(call.Committed, call.Begin), Return: end})
	}
	start := state{table: &table{Schema: schema, exists: true}}
	steps := 0
	specification := porcupine.NondeterministicModel{
		Init: func() []any { return []any{start} },
		Step: func(before, input, _ any) (after []any) {
			if steps++; steps > mostSteps {
				return nil
			}
			for _, s := range before.(state).step(schema, input.(moment)) {
				after = append(after, s)
			}
			return after
		},
		Equal: func(a, b any) bool {
			return a.(state).equal(b.(state).table) && maps.EqualFunc(a.(state).picked, b.(state).picked, slices.Equal)
		},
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
	return explain(schema, start, history, best)
}

// step returns the states that can follow a moment.
func (s state) step(schema Schema, m moment) []state {
	if m.picks {
		picked := map[*Call][]Row{m.Call: s.matching(m.Op.(Change).Where)}
		maps.Copy(picked, s.picked)
		return []state{{s.table, picked}}
	}
	after, result, possible := s.run(schema, m.Call)
	switch {
	case possible && m.Result == "":
		return []state{after, {s.table, after.picked}}
	case possible && m.Result == result:
		return []state{after}
	default:
		return nil
	}
}

func (s state) run(schema Schema, call *Call) (after state, result Result, possible bool) {
	op := call.Op
	switch o := op.(type) {
	case Change:
		if o.picked, possible = s.picked[call]; !possible || s.exists && !o.stillFinds(s.table) {
			return s, "", false
		}
		op, s.picked = o, maps.Clone(s.picked)
		delete(s.picked, call)
	case Create, Drop:
		if !s.exists {
			s.table = &table{Schema: schema, exists: true}
		}
	}
	if !s.exists {
		return s, NoTable, true
	}
	changed := s.clone()
	if result = op.apply(changed); !strings.HasPrefix(string(result), "error") {
		s.table = changed
	}
	return s, result, true
}

// explain follows the longest order that works, and tells how the first call to end that it leaves out would have gone.
func explain(schema Schema, start state, history []porcupine.Operation, order []int) error {
	states := []state{start}
	for _, i := range order {
		var next []state
		for _, s := range states {
			for _, after := range s.step(schema, history[i].Input.(moment)) {
				if !slices.ContainsFunc(next, func(other state) bool { return other.equal(after.table) }) {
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
	// The pick that was tried need not be the best, so it is made anew.
	last := states[0]
	if _, isChange := stuck.Op.(Change); isChange {
		last = state{table: last.table}.step(schema, moment{stuck, true})[0]
	}
	_, want, _ := last.run(schema, stuck)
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
