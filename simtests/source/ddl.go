package source

import (
	"maps"
	"slices"
	"strconv"
)

func (x *transaction) truncate(t *Table, _ step) {
	c := change{table: t}
	for i := range t.parts {
		t.parts[i].file, c.truncated = x.nextID(), append(c.truncated, i)
	}
	if t.rows = nil; t.Name == Rooted {
		c.truncated = c.truncated[:1]
	}
	x.record(c)
}

func (x *transaction) truncatePart(t *Table, s step) {
	i := s.numbers[0]
	if !t.isPartitioned() || i >= len(t.parts) {
		return
	}
	t.parts[i].file = x.nextID()
	if hadRows := t.empty(i); t.Name == Rooted {
		t.IsBlurred = t.IsBlurred || hadRows
	} else {
		x.record(change{table: t, truncated: []int{i}})
	}
}

func (t *Table) empty(part int) (hadRows bool) {
	count := len(t.rows)
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool { return t.partOf(r.key) == part })
	return len(t.rows) < count
}

func (x *transaction) attachPart(t *Table, s step) {
	if t.isPartitioned() {
		t.rows, t.IsBlurred = append(t.rows, t.newRow(len(t.parts)*KeysPerPart, s.numbers[0])), true
		t.parts = append(t.parts, part{oid: x.nextID(), file: x.nextID()})
	}
}

func (x *transaction) dropPart(t *Table, _ step) {
	if last := len(t.parts) - 1; last > 0 {
		t.empty(last)
		t.IsBlurred, t.parts = true, t.parts[:last]
	}
}

func (x *transaction) addPart(t *Table, _ step) {
	if t.isPartitioned() {
		t.parts = append(t.parts, x.newPart())
	}
}

func (x *transaction) vacuum(t *Table, _ step) {
	for i := range t.parts {
		t.parts[i].file = x.nextID()
	}
	for i := range t.columns {
		t.columns[i].missing = nil
	}
}

func (x *transaction) add(t *Table, s step) {
	name, value := s.words[0], s.words[1]
	if t.column(name) >= 0 {
		return
	}
	c := t.addColumn(name, integerOID, x.id)
	t.IsBlurred = t.IsBlurred || slices.Contains(t.formerNames, name)
	if value == "null" {
		return
	}
	c.missing = map[uint32]string{}
	for _, p := range t.parts {
		c.missing[p.oid] = value
	}
	for i, r := range t.rows {
		t.rows[i].values = maps.Clone(r.values)
		if t.rows[i].values[c.Number] = value; value == "random" {
			t.rows[i].values[c.Number] = strconv.Itoa(x.chance.IntN(100))
		}
	}
	if value == "random" {
		x.vacuum(t, s)
	}
}

func (x *transaction) drop(t *Table, s step) {
	if at := t.column(s.words[0]); at > 0 {
		t.columns, t.formerNames = slices.Delete(t.columns, at, at+1), append(slices.Clip(t.formerNames), s.words[0])
	}
}

func (x *transaction) rename(t *Table, s step) {
	if at := t.column(s.words[0]); at > 0 && t.column(s.words[1]) < 0 {
		t.IsBlurred = t.IsBlurred || slices.Contains(t.formerNames, s.words[1]) && t.Name == Parted
		t.columns[at].Name, t.columns[at].Version, t.formerNames = s.words[1], x.id, append(slices.Clip(t.formerNames), s.words[0])
	}
}

func (x *transaction) widen(t *Table, s step) {
	if at := t.column(s.words[0]); at > 0 && t.columns[at].TypeOID == integerOID {
		c := &t.columns[at]
		c.TypeOID, c.Type.Kind, c.Version = bigintOID, kinds[bigintOID], x.id
		x.vacuum(t, s)
	}
}

func (x *transaction) remake(t *Table, _ step) {
	anew := x.newTable(t.Name)
	anew.IsPublished, anew.alterations, anew.behind = t.IsPublished, t.alterations, t.behind
	anew.IsBlurred, anew.WasRemade = t.IsBlurred || t.WasRemade || t.isPartitioned(), true
	*t = *anew
}
