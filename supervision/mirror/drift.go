package mirror

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
)

// drift is what DDL at the source has done to a table. The stream shows none of it, and the source's catalog
// only its sum. So it is followed in place only if no history that leads to that sum could have changed a row.
type drift struct {
	was  *catalog.SourceTable
	now  *replication.Published
	here *catalog.Table

	// copyFor, unless empty, is why the rows must be copied again. pauseFor is why a person must agree to that, as queries may break.
	copyFor, pauseFor string
	// actions are those of ALTER TABLE, in order. With a pauseFor, they need the table empty.
	actions []string
	// vanished are partitions whose rows can be deleted by their bounds, once all their changes have arrived.
	vanished []catalog.SourcePart
	// refiled are parts that have a new file, which may be of a time as an unlogged table unless the stream has had their truncation.
	refiled []catalog.SourcePart
	// isRewritten says that some rows have moved to another file, which a VACUUM FULL or a TRUNCATE does too.
	isRewritten bool
}

func driftOf(was *catalog.SourceTable, now *replication.Published, here *catalog.Table) *drift {
	d := &drift{was: was, now: now, here: here}
	switch {
	case now.Refusal != nil:
		d.pause("%v", now.Refusal)
		return d
	case was.OID != now.OID:
		d.recopy("another table has taken its name at the source")
	case was.Terms != now.Terms || was.ViaRoot != now.ViaRoot:
		d.recopy("its publication has changed")
	}
	d.compareParts()
	keyHolds := d.keyHolds()
	if !keyHolds {
		d.dropKey()
	}
	d.compareColumns()
	d.suspectSwap()
	// A table that is emptied anyway takes a key that the source has gained, unless its user has laid it out.
	gainsKey := len(was.Key) == 0 && d.copyFor+d.pauseFor != "" && len(here.Key) == 0 && here.Partitioning == nil
	if (!keyHolds || gainsKey) && hasUsableKey(&now.SourceTable) {
		d.act("ADD PRIMARY KEY (%s)", spellNames(now.Key))
	}
	return d
}

func (d *drift) recopy(format string, args ...any) {
	d.copyFor = cmp.Or(d.copyFor, fmt.Sprintf(format, args...))
}

func (d *drift) pause(format string, args ...any) {
	d.pauseFor = cmp.Or(d.pauseFor, fmt.Sprintf(format, args...))
}

func (d *drift) act(format string, args ...any) {
	d.actions = append(d.actions, fmt.Sprintf(format, args...))
}

func (d *drift) statements(table string) []string {
	statements := make([]string, len(d.actions))
	for i, action := range d.actions {
		statements[i] = "ALTER TABLE " + table + " " + action
	}
	return statements
}

// compareParts lets rows vanish from the source alone if its publication leaves out some deletions anyway.
func (d *drift) compareParts() {
	isBounded := isAllBounded(d.was) && isAllBounded(&d.now.SourceTable)
	for _, old := range d.was.Parts {
		part := d.now.Part(old.OID)
		if part == nil {
			if d.was.HasAllChanges && isBounded && conditionOf(&old, d.was, d.here) != "" {
				d.vanished = append(d.vanished, old)
			} else if d.was.HasAllChanges {
				d.recopy(`its partition "%s" was dropped or detached`, old.Name)
			}
			continue
		}
		if part.Attached != old.Attached {
			d.recopy(`its partition "%s" was detached and attached again`, part.Name)
		}
		if part.Filter != old.Filter {
			d.recopy("its row filter has changed")
		}
		if part.File != old.File {
			if d.isRewritten = true; d.was.ViaRoot && d.was.HasAllChanges {
				d.recopy(`its partition "%s" was truncated or rewritten, which the source does not publish`, part.Name)
			}
			if d.now.MayLapse && old.Toast == 0 {
				d.refiled = append(d.refiled, *part)
			} else if d.now.MayLapse && old.Toast != part.Toast {
				d.suspectLapse(part)
			}
		}
	}
	for _, part := range d.now.Parts {
		if d.was.Part(part.OID) == nil && !d.now.BeganEmpty[part.OID] {
			d.recopy(`its partition "%s" was attached`, part.Name)
		}
	}
}

func (d *drift) suspectLapse(part *catalog.SourcePart) {
	d.recopy(`"%s" was rewritten at the source, and may have changed while it was unlogged`, part.Name)
}

// successor returns what has become of a column, or nil.
func (d *drift) successor(old *catalog.SourceColumn) *catalog.SourceColumn {
	if d.was.OID != d.now.OID {
		return d.now.Column(old.Name)
	}
	if at := slices.IndexFunc(d.now.Columns, func(c catalog.SourceColumn) bool { return c.Number == old.Number }); at >= 0 {
		return &d.now.Columns[at]
	}
	return nil
}

// keyHolds reports whether the table's unique key here, if it has one, can stay.
func (d *drift) keyHolds() bool {
	key := uniqueKey(d.here)
	for i, name := range key {
		next := d.successor(d.was.Column(name))
		if next == nil {
			return false
		}
		if here := columnOf(d.here, name).Type; !next.FitsIn(here) && !catalog.Widens(here, next.Type) {
			d.pause(`its key column "%s" has become %s at the source`, next.Name, next.Type)
			return false
		}
		key[i] = next.Name
	}
	return key == nil || keySuits(key, &d.now.SourceTable)
}

// dropKey can do nothing about a UNIQUE KEY, which the table is then found not to suit.
func (d *drift) dropKey() {
	if d.pause("its key has changed at the source"); d.here.PrimaryKey == "" {
		return
	}
	d.act("DROP CONSTRAINT %s", parse.QuoteName(d.here.PrimaryKey))
	for _, name := range uniqueKey(d.here) {
		d.act("ALTER COLUMN %s DROP NOT NULL", parse.QuoteName(name))
	}
}

func (d *drift) compareColumns() {
	formerNames := map[*catalog.SourceColumn]string{}
	var renamed, added []*catalog.SourceColumn
	for i := range d.was.Columns {
		old := &d.was.Columns[i]
		next := d.successor(old)
		if next == nil {
			d.act("DROP COLUMN %s", parse.QuoteName(old.Name))
			continue
		}
		d.compareColumn(old, next)
		if formerNames[next] = old.Name; next.Name != old.Name {
			renamed = append(renamed, next)
		}
	}
	// By way of names that PostgreSQL is too short for, columns can swap theirs.
	const interim = `"%064d"`
	for _, column := range renamed {
		d.act("RENAME COLUMN %s TO "+interim, parse.QuoteName(formerNames[column]), column.Number)
	}
	for _, column := range renamed {
		d.act("RENAME COLUMN "+interim+" TO %s", column.Number, parse.QuoteName(column.Name))
	}
	for i := range d.now.Columns {
		if column := &d.now.Columns[i]; formerNames[column] == "" {
			added = append(added, column)
		}
	}
	// Otherwise changes on their way may be of an earlier column that had the same name and place.
	isPlainGrowth := len(formerNames) == len(d.was.Columns) && len(added) == int(d.now.LastNumber-d.was.LastNumber)
	for _, column := range added {
		if !isPlainGrowth || d.isRewritten || column.Number <= d.was.LastNumber {
			d.recopy(`only the source knows its new column "%s" for the old rows`, column.Name)
		}
	}
	for _, column := range added {
		d.add(column)
	}
}

// suspectSwap is for changes that come under partitions, whose columns are found by name. Those fit just as well while two of one type have each other's.
func (d *drift) suspectSwap() {
	if d.was.ViaRoot || d.was.Part(d.was.OID) != nil {
		return
	}
	for i := range d.was.Columns {
		old := &d.was.Columns[i]
		if next := d.successor(old); next == nil || next.Version == old.Version {
			continue
		}
		for j := range d.was.Columns {
			other := &d.was.Columns[j]
			if j == i || other.TypeOID != old.TypeOID || other.Modifier != old.Modifier {
				continue
			}
			if next := d.successor(other); next == nil || next.Version != other.Version {
				d.recopy(`its columns "%s" and "%s" have both been altered, and may have swapped their names`, old.Name, other.Name)
				return
			}
		}
	}
}

func (d *drift) compareColumn(old, next *catalog.SourceColumn) {
	onlyLosesLimit := old.Type.Kind == types.Varchar && next.Type.Kind == types.Text && !d.isRewritten
	switch {
	case old.TypeOID != next.TypeOID && !onlyLosesLimit, d.isRewritten && old.Version != next.Version:
		d.recopy(`its column "%s" was rewritten at the source`, next.Name)
	case len(next.Labels) < len(old.Labels) || !slices.Equal(old.Labels, next.Labels[:len(old.Labels)]):
		d.recopy(`a label of its column "%s" was renamed at the source`, next.Name)
	}
	d.retype(columnOf(d.here, old.Name), next)
}

func (d *drift) retype(here *catalog.Column, next *catalog.SourceColumn) {
	switch {
	case next.FitsIn(here.Type):
	case catalog.Widens(here.Type, next.Type):
		d.act("ALTER COLUMN %s TYPE %s", parse.QuoteName(here.Name), next.Type)
	default:
		d.pause(`its column "%s" has become %s at the source, and is %s here`, next.Name, next.Type, here.Type)
		d.act("ALTER COLUMN %s TYPE %s USING NULL", parse.QuoteName(here.Name), next.Type)
	}
}

func (d *drift) add(column *catalog.SourceColumn) {
	if here := columnOf(d.here, column.Name); here != nil && d.was.Column(column.Name) == nil {
		d.recopy(`the source has gained its column "%s"`, column.Name)
		d.retype(here, column)
		return
	}
	var missing string
	var hasMissing bool
	for i, part := range d.was.Parts {
		text, has := d.now.Missing[column.Name][part.OID]
		if i > 0 && (text != missing || has != hasMissing) {
			d.recopy(`its new column "%s" differs by partition`, column.Name)
		}
		missing, hasMissing = text, has
	}
	if hasMissing && !holdsExactly(column.Type, []byte(missing)) {
		// The copy pauses on the value, if a row still has it.
		d.recopy(`the default of its new column "%s" does not fit`, column.Name)
	}
	name := parse.QuoteName(column.Name)
	if !hasMissing || d.copyFor+d.pauseFor != "" {
		d.act("ADD COLUMN %s %s", name, column.Type)
		return
	}
	d.act("ADD COLUMN %s %s DEFAULT %s", name, column.Type, parse.QuoteString(missing))
	d.act("ALTER COLUMN %s DROP DEFAULT", name)
}

func holdsExactly(t types.Type, text []byte) bool {
	_, err := types.ParseText(t, text)
	return err == nil && types.CheckExact(t, text) == nil
}
