package models

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The functions that make a write also apply it to the table's rows, unless it must be refused.

func (t *table) randomCode(r *rand.Rand, at int) int {
	switch {
	case t.unique && at == t.sign:
		return r.IntN(2)
	case r.IntN(12) == 0 && !(t.primary && at < t.keys):
		return null
	case at < t.keys:
		return r.IntN(t.keySpace) - t.keySpace/3
	case at == t.sequence:
		// Few values, so that ties are common.
		return r.IntN(8)
	default:
		return r.IntN(200) - 50
	}
}

// randomRows has defaults in the columns that are not given. Half of the keys are ones that the table has or had.
func (t *table) randomRows(r *rand.Rand, n int, given []int) []row {
	rows := make([]row, n)
	for i := range rows {
		for _, c := range t.columns {
			rows[i] = append(rows[i], c.fallback)
		}
		for _, at := range given {
			rows[i][at] = t.randomCode(r, at)
		}
		if len(t.stored) > 0 && r.IntN(2) == 0 {
			copy(rows[i], pick(r, t.stored)[:t.keys])
		}
	}
	return rows
}

func randomSize(r *rand.Rand) int { return 1 + r.IntN(pick(r, []int{1, 3, 3, 40, 40, 300, 4000})) }

// firstOfEachKey drops the rows that repeat a key.
func (t *table) firstOfEachKey(rows []row) []row {
	seen := map[key]bool{}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		repeated := seen[t.keyOf(r)]
		seen[t.keyOf(r)] = true
		return repeated
	})
}

func (t *table) repeatsKey(rows []row) bool { return len(t.firstOfEachKey(rows)) < len(rows) }

// whole lists the columns of a write that leaves out nothing but the sign.
func (t *table) whole() []int { return upTo(max(t.declared, t.sequence+1)) }

// someValues lists the keys and a random choice of the other columns of whole, in any order.
func (t *table) someValues(r *rand.Rand) []int {
	given := slices.DeleteFunc(t.whole(), func(at int) bool { return at >= t.keys && r.IntN(2) == 0 })
	r.Shuffle(len(given), func(i, j int) { given[i], given[j] = given[j], given[i] })
	return given
}

func (t *table) insertOf(kind string, rows []row, given []int) statement {
	tuples := make([]string, len(rows))
	for i, r := range rows {
		tuples[i] = "(" + t.join(given, ", ", func(at int, c column) string { return c.literal(r[at]) }) + ")"
	}
	return statement{
		kind: kind, tag: fmt.Sprint("INSERT 0 ", len(rows)),
		sql: fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", t.name, t.names(given), strings.Join(tuples, ", ")),
	}
}

func (t *table) copyOf(kind string, rows []row, given []int) statement {
	var csv strings.Builder
	for _, r := range rows {
		csv.WriteString(t.join(given, ",", func(at int, c column) string { return c.text(r[at], "") }) + "\n")
	}
	return statement{kind: kind, tag: fmt.Sprint("COPY ", len(rows)), sql: fmt.Sprintf("COPY %s (%s) FROM STDIN CSV", t.name, t.names(given)), csv: csv.String()}
}

func (t *table) loadOf(kind string, rows []row, given []int) statement {
	if len(rows) > 50 {
		return t.copyOf(kind, rows, given)
	}
	return t.insertOf(kind, rows, given)
}

// load writes whole rows. A column that it leaves out takes its default.
func (t *table) load(r *rand.Rand) statement {
	kind, given := "load", t.whole()
	if r.IntN(4) == 0 {
		given = t.someValues(r)
	}
	if t.unique && !t.primary && r.IntN(3) == 0 {
		kind, given = "signs", append(given, t.sign)
	}
	rows := t.randomRows(r, randomSize(r), given)
	taken := func(next row) bool { return t.find(next) != nil }
	if t.primary {
		// Only new keys, or those and one other.
		fresh := slices.DeleteFunc(t.firstOfEachKey(rows), taken)
		if len(fresh) == 0 || r.IntN(3) == 0 {
			fresh = slices.Insert(fresh, r.IntN(len(fresh)+1), pick(r, rows))
		}
		rows = fresh
	}
	s := t.loadOf(kind, rows, given)
	if kind == "load" && s.csv == "" && t.model != aggregate {
		s = t.maybeReturning(r, s, rows)
	}
	switch {
	case t.sequenced && !slices.Contains(given, t.sequence):
		return s.refused(missingSequence)
	case t.primary && (t.repeatsKey(rows) || slices.ContainsFunc(rows, taken)):
		return s.refused("23505")
	}
	t.write(rows)
	return s
}

// partialUpdate must run with enable_unique_key_partial_update.
func (t *table) partialUpdate(r *rand.Rand) statement {
	given := t.someValues(r)
	signed := r.IntN(4) == 0
	if signed {
		given = append(given, t.sign)
	}
	rows := t.randomRows(r, randomSize(r), given)
	if signed {
		// Nothing says whether a row sees a sign that came before it in the same load.
		rows = t.firstOfEachKey(rows)
	}
	s := t.loadOf("partial", rows, given)
	for _, next := range rows {
		if at, found := t.byKey[t.keyOf(next)]; found {
			for _, c := range t.whole() {
				// A deleted key keeps only its sequence.
				if !slices.Contains(given, c) && (!t.deleted(t.stored[at]) || c == t.sequence) {
					next[c] = t.stored[at][c]
				}
			}
		}
	}
	t.write(rows)
	return s
}

func (t *table) insertOrSkip(r *rand.Rand) statement {
	rows := t.randomRows(r, randomSize(r), t.whole())
	s := t.insertOf("do nothing", rows, t.whole())
	added := slices.DeleteFunc(t.firstOfEachKey(rows), func(next row) bool { return t.find(next) != nil })
	s.sql, s.tag = s.sql+" ON CONFLICT DO NOTHING", fmt.Sprint("INSERT 0 ", len(added))
	t.write(added)
	return t.maybeReturning(r, s, added)
}

func (t *table) insertOrUpdate(r *rand.Rand) statement {
	rows, at := t.firstOfEachKey(t.randomRows(r, randomSize(r), t.whole())), t.keys+r.IntN(t.declared-t.keys)
	c, where := t.columns[at], always
	set, assign := "excluded."+c.name, func(_, proposed int) int { return proposed }
	if c.numeric && r.IntN(2) == 0 {
		set, assign = fmt.Sprintf("%s.%s + %s", t.name, c.name, set), add
	}
	switch choice := r.IntN(6); {
	case choice < 2:
		where = t.randomComparison(r, r.IntN(t.declared))
		where.sql = t.name + "." + where.sql
	case choice == 2 && at != t.sequence:
		rows = append(rows, pick(r, rows))
	}
	s := t.insertOf("do update", rows, t.whole())
	s.sql += fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s = %s%s", t.names(upTo(t.keys)), c.name, set, where.clause())
	if t.repeatsKey(rows) {
		return s.refused("21000")
	}
	var written []row
	for _, proposed := range rows {
		switch old := t.find(proposed); {
		case old == nil:
			written = append(written, proposed)
		case where.holds(old):
			next := slices.Clone(old)
			if next[at] = assign(old[at], proposed[at]); t.lowers(old, next) {
				return s.refused(loweredSequence)
			}
			written = append(written, next)
		}
	}
	s.tag = fmt.Sprint("INSERT 0 ", len(written))
	t.write(written)
	return t.maybeReturning(r, s, written)
}

// insertSelected copies some of the table's rows, to other keys where those are numbers.
func (t *table) insertSelected(r *rand.Rand) statement {
	where := t.randomSimple(r, t.declared, 1+r.IntN(2))
	rows := t.matching(where)
	// Doubling a large table is slow, and a hidden sequence cannot be selected.
	if len(rows) > 2000 || t.sequence >= t.declared {
		return t.load(r)
	}
	first, step := t.columns[0], 0
	selected := first.name
	if first.numeric {
		step = 1 + r.IntN(3)
		selected += " + " + first.literal(step)
	}
	for i := range rows {
		rows[i] = slices.Clone(rows[i])
		rows[i][0] = add(rows[i][0], step)
	}
	s := statement{kind: "insert selected", sql: fmt.Sprintf("INSERT INTO %s SELECT %s, %s FROM %[1]s%[4]s", t.name, selected, t.names(t.whole()[1:]), where.clause())}
	if t.primary {
		s.sql += " ON CONFLICT DO NOTHING"
		rows = slices.DeleteFunc(rows, func(next row) bool { return t.find(next) != nil })
	}
	s.tag = fmt.Sprint("INSERT 0 ", len(rows))
	t.write(rows)
	return s
}
