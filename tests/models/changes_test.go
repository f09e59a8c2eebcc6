package models

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	unsupported     = "0A000"
	missingSequence = "23502"
	loweredSequence = "23514"
)

func add(a, b int) int {
	if a == null || b == null {
		return null
	}
	return a + b
}

func (t *table) lowers(old, next row) bool { return t.sequenced && next[t.sequence] < old[t.sequence] }

// randomTarget picks the rows of an UPDATE or DELETE, in each of the ways that the engine tells apart.
func (t *table) randomTarget(r *rand.Rand) (kind string, where condition) {
	switch choice := r.IntN(20); {
	case choice == 0:
		return "of all", always
	case choice < 6:
		return "of a key", t.randomKey(r)
	case choice < 10:
		return "by keys", t.randomSimple(r, t.keys, 1+r.IntN(2))
	}
	value := t.randomComparison(r, t.keys+r.IntN(t.declared-t.keys))
	if r.IntN(2) == 0 {
		return "by values", t.randomSimple(r, t.declared, r.IntN(2)).and(value)
	}
	return "by OR", t.randomKey(r).or(value)
}

func (t *table) delete(r *rand.Rand) statement {
	kind, where := t.randomTarget(r)
	rows := t.matching(where)
	s := statement{kind: "delete " + kind, sql: "DELETE FROM " + t.name + where.clause(), tag: fmt.Sprint("DELETE ", len(rows))}
	if t.model == aggregate && (kind == "by values" || kind == "by OR") {
		return s.refused(unsupported)
	}
	t.remove(where.holds)
	return t.maybeReturning(r, s, rows)
}

// randomAssignment returns an expression for a column, and its value in a row.
func (t *table) randomAssignment(r *rand.Rand, at int) (sql string, value func(row) int) {
	c, from, code := t.columns[at], r.IntN(t.declared), t.randomCode(r, at)
	switch {
	case from != at && at >= t.keys && t.columns[from].sql == c.sql && r.IntN(2) == 0:
		return t.columns[from].name, func(old row) int { return old[from] }
	case c.numeric && r.IntN(3) > 0:
		step := r.IntN(7) - 1
		return c.name + " + " + c.literal(step), func(old row) int { return add(old[at], step) }
	default:
		return c.literal(code), func(row) int { return code }
	}
}

func (t *table) update(r *rand.Rand) statement {
	kind, where := t.randomTarget(r)
	assigned := r.Perm(t.declared - t.keys)[:1+r.IntN(2)]
	for i := range assigned {
		assigned[i] += t.keys
	}
	movesKey := r.IntN(4) == 0
	if movesKey {
		kind, assigned[0] = "to new keys", r.IntN(t.keys)
	}
	before := t.matching(where)
	after := make([]row, len(before))
	for i := range before {
		after[i] = slices.Clone(before[i])
	}
	set := t.join(assigned, ", ", func(at int, c column) string {
		sql, value := t.randomAssignment(r, at)
		for i := range before {
			after[i][at] = value(before[i])
		}
		return c.name + " = " + sql
	})
	s := statement{kind: "update " + kind, sql: "UPDATE " + t.name + " SET " + set + where.clause(), tag: fmt.Sprint("UPDATE ", len(after))}
	s = t.maybeReturning(r, s, after)
	if t.model == aggregate || movesKey && (t.mergesOnRead || t.sequenced) {
		return s.refused(unsupported)
	}
	for i, next := range after {
		if t.lowers(before[i], next) {
			return s.refused(loweredSequence)
		}
		// Keys must be distinct once the whole statement is done, so a row may take one that another gives up.
		if holder := t.find(next); t.unique && holder != nil && !where.holds(holder) {
			return s.refused("23505")
		}
	}
	if t.unique && t.repeatsKey(after) {
		return s.refused("23505")
	}
	t.remove(where.holds)
	t.write(after)
	return s
}

// addPrimaryKey rids a keyless table of NULL keys, tries the key if some repeat, and adds it once those are gone too.
func (t *table) addPrimaryKey() (all []statement) {
	purge := func(where condition) {
		all = append(all, statement{kind: "purge", sql: "DELETE FROM " + t.name + where.clause(), tag: fmt.Sprint("DELETE ", len(t.matching(where)))})
		t.remove(where.holds)
	}
	alter := statement{kind: "add primary key", sql: fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s)", t.name, t.names(upTo(t.keys)))}
	if strings.Contains(t.ddl, "time_series") { // No Unique table takes that policy.
		return []statement{alter.refused("42P16")}
	}
	purge(t.equals(0, null).or(t.equals(t.keys-1, null)))
	repeated := map[int]bool{}
	for at, r := range t.stored {
		if t.byKey[t.keyOf(r)] != at {
			repeated[r[0]] = true
		}
	}
	if len(repeated) > 0 {
		all = append(all, alter.refused("23505"))
		var literals []string
		for _, code := range slices.Sorted(maps.Keys(repeated)) {
			literals = append(literals, t.columns[0].literal(code))
		}
		purge(condition{t.columns[0].name + " IN (" + strings.Join(literals, ", ") + ")", func(r row) bool { return repeated[r[0]] }})
	}
	t.unique, t.primary = true, true
	t.addSign()
	return append(all, alter)
}
