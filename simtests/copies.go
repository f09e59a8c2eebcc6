package simtests

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/supervision"
)

// tableCopy is a table that one CREATE TABLE AS makes of some rows of another, and that is only read after that.
// It must be absent, or hold what a read of its source could have given while that statement ran.
type tableCopy struct {
	name      string
	source    *table
	where     model.Where
	temporary bool
}

// creation is what a run has seen of a tableCopy.
type creation struct {
	session *supervision.Session
	// call has no End until the statement is known to have ended, and no Result until the copy has been read.
	call model.Call
	// made and failed are both unset while the outcome is unknown. rows is the count of one that was made.
	made, failed bool
	rows         int
	// seen is when the first read that found it ended.
	seen int64
}

func (a *author) copyTable() *statement {
	w, condition := a.where(true)
	if a.oneIn(2) {
		w, condition = model.Everything, ""
	}
	c := &tableCopy{name: fmt.Sprint("copy", len(a.copies)+1), source: a.table, where: w, temporary: a.oneIn(2)}
	a.copies = append(a.copies, c)
	temporary := ""
	if c.temporary {
		temporary = "TEMP "
	}
	// No two rows have the same k and note, so a unique key loses none.
	layout := oneOf(a.dice, "", "DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 2", "UNIQUE KEY(k, note) DISTRIBUTED BY HASH(k) BUCKETS 2")
	return &statement{sql: fmt.Sprintf("CREATE %sTABLE %s %s AS SELECT %s FROM %s%s", temporary, c.name, layout, allColumns, a.name, condition), makes: c}
}

func readCopy(c *tableCopy) *statement {
	return &statement{table: c.source, sql: "SELECT " + allColumns + " FROM " + c.name, reads: c}
}

// rereadCopy is sent by any client, though only one may see a temporary table.
func (a *author) rereadCopy() *statement {
	if len(a.copies) == 0 {
		return nil
	}
	return readCopy(oneOf(a.dice, a.copies...))
}

// view makes or reads one that shows a whole table, and goes with it.
func (a *author) view() *statement {
	if a.oneIn(3) {
		return &statement{sql: fmt.Sprintf("CREATE OR REPLACE VIEW view_of_%s AS SELECT %s FROM %[1]s", a.name, allColumns)}
	}
	w, condition := a.where(true)
	return &statement{sql: "SELECT * FROM view_of_" + a.name + condition, op: model.Read{Where: w}, throughView: true}
}

func (c *client) beginCreation(st *statement, call *model.Call) {
	if made := st.makes; made != nil {
		c.creations[made] = &creation{session: c.session, call: model.Call{Name: call.Name, Table: made.source.place, Op: model.Read{Where: made.where}, Begin: call.Begin}}
	}
}

func (s *simulation) isCopying() bool {
	return slices.ContainsFunc(s.clients, func(c *client) bool { return c.running && c.current != nil && c.current.makes != nil })
}

func (s *simulation) endCreation(st *statement, a answer) {
	made := s.creations[st.makes]
	if made == nil || isInDoubt(st, a.err) {
		return
	}
	made.call.End, made.made, made.failed, made.rows = s.world.Tick(), a.err == nil, a.err != nil, a.count
	if made.failed && made.call.Result != "" {
		s.fail("result", "%s failed, but its table has been read", made.call.Name)
	}
}

// checkCopy judges a read of one, and leaves the rows that it first shows to the model of its source.
func (c *client) checkCopy(copied *tableCopy, read *model.Call, rows int) {
	made := c.creations[copied]
	hidden := made == nil || made.failed || copied.temporary && made.session != c.session
	switch {
	case read.Result == model.NoTable:
		if !hidden && (made.made && made.call.End < read.Begin || made.call.Result != "" && made.seen < read.Begin) {
			c.fail("result", "%s finds no table", read.Name)
		}
	case hidden:
		c.fail("result", "%s finds a table that is not there for it", read.Name)
	case made.made && made.rows != rows, made.call.Result != "" && made.call.Result != read.Result:
		c.fail("result", "%s gives other rows than %s made", read.Name, made.call.Name)
	case made.call.Result == "":
		made.call.Result, made.seen = read.Result, read.End
		first := made.call
		first.End = cmp.Or(first.End, read.End)
		c.calls = append(c.calls, &first)
		c.reachIf(copyInDoubt, !made.made)
	}
}

// checkCatalogAtRest runs when no client is connected.
func (s *simulation) checkCatalogAtRest(c *catalog.Catalog) {
	if left := c.TemporarySchemas(); len(left) > 0 {
		s.fail("leak", "%d temporary schemas have outlived their connections", len(left))
	}
	if left := c.Bin(); len(left) > 0 {
		s.fail("leak", "%d entries of the recycle bin have not expired", len(left))
	}
	for _, t := range c.AllTables() {
		if t.Building() != nil {
			s.fail("leak", "%s has an index that nobody builds", t.Name)
		}
	}
	for _, view := range c.Views(c.Schema(c.Database(catalog.FirstDatabase).ID, catalog.PublicSchema).ID) {
		if c.TableByID(view.Reads()[0]) == nil {
			s.fail("leak", "%s has outlived its table", view.Name)
		}
	}
}
